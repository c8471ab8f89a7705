//! Tries the install script as users run it, piped into a shell, against a release in a local folder.

use crate::{
    dist::{self, VERSION},
    installers::{self, FORMULA, SCRIPT},
    process::{self, command},
};
use anyhow::{Context, Result, ensure};
use std::{
    env, fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

/// What `uname -s` and `uname -m` print, whether Rosetta is translating, and the archive to choose.
const PLATFORMS: [(&str, &str, u8, &str); 5] = [
    ("Linux", "x86_64", 0, "x86_64-unknown-linux-gnu"),
    ("Linux", "aarch64", 0, "aarch64-unknown-linux-gnu"),
    ("Darwin", "x86_64", 0, "x86_64-apple-darwin"),
    ("Darwin", "arm64", 0, "aarch64-apple-darwin"),
    ("Darwin", "x86_64", 1, "aarch64-apple-darwin"),
];

/// A folder that stands for the repository's address, and for a user's home.
pub(crate) struct Trial {
    dir: PathBuf,
}

impl Trial {
    pub(crate) fn new(dir: &Path) -> Result<Self> {
        let trial = Self { dir: dir.to_owned() };
        [trial.release(), trial.home(), trial.stand_ins()].iter().try_for_each(fs::create_dir_all)?;
        Ok(trial)
    }

    pub(crate) fn release(&self) -> PathBuf {
        self.dir.join(installers::release_path())
    }

    fn home(&self) -> PathBuf {
        self.dir.join("user's home")
    }

    /// The first folder on the script's PATH.
    fn stand_ins(&self) -> PathBuf {
        self.dir.join("stand-ins")
    }

    /// Installs the real archive into `prefix`. Then damages the archive, which the script has to refuse.
    pub(crate) fn install(&self, archive: &Path, prefix: &Path) -> Result<()> {
        let script = self.write_installers()?;
        let args = ["--prefix", prefix.to_str().context("the prefix is not UTF-8")?];
        self.expect(&script, &args, Ok("is not on your PATH"))?;
        fs::File::options().write(true).open(archive)?.set_len(1000)?;
        self.expect(&script, &args, Err("has the checksum"))?;
        ensure!(fs::read_dir(prefix.join("bin"))?.count() == 1, "the script left more in bin than the program");
        Ok(())
    }

    fn write_installers(&self) -> Result<String> {
        installers::write(&format!("file://{}", self.dir.display()), &self.release())?;
        Ok(fs::read_to_string(self.release().join(SCRIPT))?)
    }

    /// `expected` has words of the script's output if it should succeed, or of its error if it should fail.
    fn expect(&self, script: &str, args: &[&str], expected: Result<&str, &str>) -> Result<()> {
        let path = format!("{}:{}", self.stand_ins().display(), env::var("PATH")?);
        let mut shell = command("/bin/sh");
        shell.args(["-s", "--"]).args(args).env_clear().env("HOME", self.home()).env("PATH", path);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        shell.stdin.take().context("stdin is piped")?.write_all(script.as_bytes())?;
        let output = shell.wait_with_output()?;
        let printed = String::from_utf8_lossy(if output.status.success() { &output.stdout } else { &output.stderr });
        let (Ok(words) | Err(words)) = expected;
        let is_expected = output.status.success() == expected.is_ok() && printed.contains(words);
        ensure!(is_expected, "expected {expected:?} from {SCRIPT}, which ended with {}:\n{printed}", output.status);
        Ok(())
    }

    /// Packs a script in the place of the program.
    fn pack_stand_in(&self, platform: &str, code: &str) -> Result<()> {
        let stage = tempfile::tempdir()?;
        let name = dist::name(platform);
        write_program(&stage.path().join(&name).join("bin/greenrail"), code)?;
        fs::write(dist::create_parent(stage.path().join(&name).join("share/doc/greenrail/README.md"))?, code)?;
        dist::compress(stage.path(), &name, &self.release()).map(drop)
    }

    fn imitate(&self, system: &str, processor: &str, rosetta: u8) -> Result<()> {
        let uname = format!("case $1 in -s) echo {system};; -m) echo {processor};; esac");
        write_program(&self.stand_ins().join("uname"), &uname)?;
        write_program(&self.stand_ins().join("sysctl"), &format!("echo {rosetta}"))?;
        write_program(&self.stand_ins().join("getconf"), "echo glibc 2.39")
    }

    fn expect_installed(&self, platform: &str) -> Result<()> {
        for file in ["bin/greenrail", "share/doc/greenrail/README.md"] {
            let content = fs::read_to_string(self.home().join(".local").join(file))?;
            ensure!(content.contains(platform), "{file} should be the one for {platform}, but has `{content}`");
        }
        Ok(())
    }
}

/// What one real archive cannot show. Scripts stand in for greenrail, and for the programs that name the platform.
pub(crate) fn with_stand_ins() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let trial = Trial::new(dir.path())?;
    for (.., platform) in PLATFORMS.iter().filter(|(_, _, rosetta, _)| *rosetta == 0) {
        trial.pack_stand_in(platform, &format!("echo {platform}"))?;
    }
    let script = trial.write_installers()?;
    process::run(command("shellcheck").arg(trial.release().join(SCRIPT)))?;
    process::run(command("ruby").arg("-wc").arg(trial.release().join(FORMULA)))?;

    trial.expect(script.trim_end().trim_end_matches('}'), &[], Err("end of file"))?;
    trial.expect(&script, &["--prefix"], Err("The only option"))?;
    trial.imitate("FreeBSD", "amd64", 0)?;
    trial.expect(&script, &[], Err("does not run on FreeBSD"))?;
    trial.imitate("Linux", "riscv64", 0)?;
    trial.expect(&script, &[], Err("no archive for riscv64"))?;
    trial.imitate("Linux", "x86_64", 0)?;
    write_program(&trial.stand_ins().join("getconf"), "exit 1")?;
    trial.expect(&script, &[], Err("musl"))?;
    ensure!(fs::read_dir(trial.home())?.count() == 0, "the script wrote files though it refused to install");

    for (system, processor, rosetta, platform) in PLATFORMS {
        trial.imitate(system, processor, rosetta)?;
        trial.expect(&script, &[], Ok(&format!("Installed greenrail {VERSION}")))?;
        trial.expect_installed(platform)?;
    }

    // A second link shows what a running greenrail would see of its own file.
    let running = dir.path().join("running");
    fs::hard_link(trial.home().join(".local/bin/greenrail"), &running)?;
    let old_program = fs::read(&running)?;
    trial.imitate("Linux", "x86_64", 0)?;
    trial.expect(&script, &[], Ok("Installed"))?;
    ensure!(fs::read(&running)? == old_program, "the script wrote into the old program's file");

    trial.pack_stand_in("x86_64-unknown-linux-gnu", "exit 1")?;
    trial.expect(&trial.write_installers()?, &[], Err("does not start"))?;
    trial.expect_installed("x86_64-unknown-linux-gnu")
}

fn write_program(file: &Path, code: &str) -> Result<()> {
    fs::write(dist::create_parent(file.to_owned())?, format!("#!/bin/sh\n{code}\n"))?;
    Ok(fs::set_permissions(file, fs::Permissions::from_mode(0o755))?)
}

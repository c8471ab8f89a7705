//! `cargo xtask dist`: the release archive for this machine's platform, laid out like a prefix such as `~/.local`.

use crate::{
    notices,
    process::{self, cargo, command, root, target},
};
use anyhow::{Context, Result, bail};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where each shell looks for completions, under `share`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/greenrail"),
    ("fish", "fish/vendor_completions.d/greenrail.fish"),
    ("zsh", "zsh/site-functions/_greenrail"),
];
/// The manual, and every file that it links to.
const DOCUMENTS: [&str; 10] = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "SECURITY.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "examples",
    "deploy",
    "crates/input/defaults.toml",
];

#[derive(Clone, Copy)]
pub(crate) enum Profile {
    Debug,
    Release,
}

impl Profile {
    pub(crate) fn from_args(args: &[String]) -> Result<Self> {
        match args {
            [] => Ok(Self::Release),
            [flag] if flag == "--debug" => Ok(Self::Debug),
            _ => bail!("the only argument that this takes is --debug"),
        }
    }

    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Debug => "--profile=dev",
            Self::Release => "--profile=release",
        }
    }

    pub(crate) fn binary(self) -> PathBuf {
        target().join(match self {
            Self::Debug => "debug/greenrail",
            Self::Release => "release/greenrail",
        })
    }

    /// Builds the binary, and returns its path.
    pub(crate) fn build(self) -> Result<PathBuf> {
        process::run(cargo().args(["build", "--locked", "--package", "greenrail", self.flag()]))?;
        Ok(self.binary())
    }
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    let binary = Profile::from_args(args)?.build()?;
    println!("{}", pack(&binary, &target().join("dist"))?.display());
    Ok(())
}

/// The name of an archive without its extension, and of the one folder in it.
pub(crate) fn name(platform: &str) -> String {
    format!("greenrail-{VERSION}-{platform}")
}

/// Writes the archive into `out`, with its checksum beside it in a file that ends in `.sha256`, and returns its path.
pub(crate) fn pack(binary: &Path, out: &Path) -> Result<PathBuf> {
    let platform = process::read(command("rustc").args(["--print", "host-tuple"]))?;
    let name = name(platform.trim());
    let stage = tempfile::tempdir()?;
    let prefix = stage.path().join(&name);
    let share = prefix.join("share");

    fs::copy(binary, create_parent(prefix.join("bin/greenrail"))?)?;
    process::run(command(binary).arg("man").arg(share.join("man/man1")))?;
    for (shell, file) in COMPLETIONS {
        fs::write(create_parent(share.join(file))?, process::read(command(binary).args(["completions", shell]))?)?;
    }
    let documents = process::read(command("git").args(["ls-files", "-z"]).args(DOCUMENTS))?;
    for file in documents.split_terminator('\0') {
        let copy = create_parent(share.join("doc/greenrail").join(file))?;
        fs::copy(root().join(file), copy).with_context(|| format!("cannot copy {file}"))?;
    }
    fs::write(share.join("doc/greenrail/THIRD-PARTY.txt"), notices::gather(platform.trim())?)?;
    compress(stage.path(), &name, out)
}

/// Makes an archive and its checksum from the folder `name` in `stage`.
pub(crate) fn compress(stage: &Path, name: &str, out: &Path) -> Result<PathBuf> {
    let file = format!("{name}.tar.gz");
    let archive = create_parent(out.join(&file))?;
    let mut tar = command("tar");
    // Unpacked by root, the files would otherwise belong to whoever has the builder's id. macOS would add `._` files.
    tar.args(["--owner=0", "--group=0", "--numeric-owner"]).env("COPYFILE_DISABLE", "1");
    process::run(tar.arg("-czf").arg(&archive).arg("-C").arg(stage).arg(name))?;
    let checksum = process::read(command("shasum").current_dir(out).args(["-a", "256", &file]))?;
    fs::write(archive.with_added_extension("sha256"), checksum)?;
    Ok(archive)
}

pub(crate) fn create_parent(file: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(file.parent().context("a file is in a folder")?)?;
    Ok(file)
}

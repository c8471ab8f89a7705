//! A user who is not root, with a new home folder and a clone of one project.

use super::upstream::git;
use crate::process::command;
use anyhow::{Context, Result, ensure};
use greenrail_testkit::{tools, unprivileged};
use serde_json::{Value, json};
use std::{
    env,
    ffi::OsString,
    fmt,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Stdio,
};

/// The only variables that the user gets from us. They say where the registries are, and which certificates to trust.
const REGISTRY_VARIABLES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    PIP_CERT PIP_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY CARGO_HTTP_CAINFO HTTP_PROXY HTTPS_PROXY NO_PROXY";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sandbox {
    Namespaces,
    Landlock,
}

impl fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
        })
    }
}

/// The programs that every user can run.
pub(super) struct Programs {
    greenrail: PathBuf,
    path: OsString,
}

impl Programs {
    pub(super) fn install(greenrail: &Path) -> Result<Self> {
        let greenrail = tools::unprivileged_copy(greenrail);
        let greenrail = greenrail.context("cannot copy greenrail")?;
        let mut folders = vec![tools::unprivileged_rust()?];
        for program in [tools::uv()?, which::which("node")?] {
            if unprivileged::can_reach(&program) {
                folders.extend(program.parent().map(Path::to_owned));
            }
        }
        folders.extend(["/usr/bin".into(), "/bin".into()]);
        Ok(Self { greenrail, path: env::join_paths(folders)? })
    }
}

pub(super) struct User<'a> {
    programs: &'a Programs,
    sandbox: Sandbox,
    /// Holds the home folder, the agent and the logs.
    dir: PathBuf,
    home: PathBuf,
    pub(super) checkout: PathBuf,
}

impl<'a> User<'a> {
    pub(super) fn new(programs: &'a Programs, sandbox: Sandbox, dir: &Path, origin: &Path) -> Result<Self> {
        let home = dir.join("home");
        let checkout = home.join("src/project");
        fs::create_dir_all(home.join(".config/greenrail"))?;
        fs::write(home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")?;
        fs::write(dir.join("agent.sh"), include_str!("agent.sh"))?;
        git(dir, &["clone", "--quiet", "--no-local", &origin.to_string_lossy(), &checkout.to_string_lossy()])?;
        let user = Self { programs, sandbox, dir: dir.to_owned(), home, checkout };
        user.configure(Path::new("/dev/null"), None)?;
        if let Some(id) = unprivileged::id() {
            unprivileged::hand_over(dir, id);
        }
        user.ensure_sandbox()?;
        Ok(user)
    }

    /// Writes the user's own settings. All that they leave out has its default.
    fn configure(&self, patch: &Path, attempts: Option<u32>) -> Result<()> {
        let agent = json!({ "kind": "command", "command": ["/bin/sh", self.dir.join("agent.sh"), patch] });
        let mut settings = json!({ "agents": { "scripted": agent } });
        if self.sandbox == Sandbox::Landlock {
            settings["sandbox"] = json!({ "namespaces": false });
        }
        if let Some(attempts) = attempts {
            settings["run"] = json!({ "attempts": attempts });
        }
        Ok(fs::write(self.home.join(".config/greenrail/config.toml"), toml::to_string(&settings)?)?)
    }

    /// Asks `doctor` outside the checkout, where it has no set-up to run and so fills no cache.
    fn ensure_sandbox(&self) -> Result<()> {
        let doctor = self.greenrail(&self.home, &["doctor", "--no-calls"], "doctor")?;
        let findings = doctor["findings"].as_array().into_iter().flatten();
        let finding = findings.into_iter().find(|finding| finding["topic"] == "sandbox");
        let text = finding.and_then(|finding| finding["text"].as_str()).unwrap_or("nothing about the sandbox");
        ensure!(text.to_lowercase().starts_with(&self.sandbox.to_string()), "`doctor` says: {text}");
        Ok(())
    }

    /// Has the scripted agent apply a patch in `run --land`. Returns the run's report, or the error that refused it.
    pub(super) fn run(&self, id: &str, patch: &Path, attempts: Option<u32>) -> Result<Value> {
        self.configure(patch, attempts)?;
        let args = ["run", "Apply the upstream change", "--land", "--planner", "single", "--id", id];
        let run = self.greenrail(&self.checkout, &args, id)?;
        if run["error"].is_object() {
            return Ok(run);
        }
        self.greenrail(&self.checkout, &["report", id], &format!("{id}-report"))
    }

    /// Keeps the command's output in `NAME.json` and `NAME.log`.
    fn greenrail(&self, folder: &Path, args: &[&str], name: &str) -> Result<Value> {
        let json = self.dir.join(format!("{name}.json"));
        let log = json.with_extension("log");
        let mut greenrail = command(&self.programs.greenrail);
        greenrail.args(args).arg("--json").current_dir(folder).env_clear();
        greenrail.envs(REGISTRY_VARIABLES.split(' ').filter_map(|name| Some((name, env::var_os(name)?))));
        greenrail.env("HOME", &self.home).env("PATH", &self.programs.path).env("LANG", "C.UTF-8");
        if let Some(id) = unprivileged::id() {
            greenrail.uid(id).gid(id);
        }
        let status =
            greenrail.stdin(Stdio::null()).stdout(File::create(&json)?).stderr(File::create(&log)?).status()?;
        let value = serde_json::from_slice(&fs::read(json)?);
        value.with_context(|| format!("greenrail printed no JSON ({status}); see {}", log.display()))
    }
}

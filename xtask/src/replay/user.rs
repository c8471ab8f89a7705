//! A user who is not root, with a new home folder and a clone of one project.

use super::git::git;
use crate::process::command;
use anyhow::{Context, Result};
use greenrail_testkit::{tools, unprivileged};
use serde_json::{Value, json};
use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Stdio,
};

/// The only variables that the user gets from us. They say where the registries are, and which certificates to trust.
const REGISTRY_VARIABLES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    PIP_CERT PIP_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY CARGO_HTTP_CAINFO HTTP_PROXY HTTPS_PROXY NO_PROXY";

/// What the scripted agent does with every review.
#[derive(Clone, Copy)]
pub(crate) enum Reviewer {
    Passes,
    Refuses,
}

/// The programs that every user can run.
pub(crate) struct Programs {
    greenrail: PathBuf,
    path: OsString,
}

impl Programs {
    /// The programs in `folders` come first on PATH.
    pub(crate) fn install(greenrail: &Path, mut folders: Vec<PathBuf>) -> Result<Self> {
        let greenrail = tools::unprivileged_copy(greenrail);
        let greenrail = greenrail.context("cannot copy greenrail")?;
        folders.push(tools::unprivileged_rust()?);
        for program in [tools::uv()?, which::which("node")?] {
            if unprivileged::can_reach(&program) {
                folders.extend(program.parent().map(Path::to_owned));
            }
        }
        folders.extend(["/usr/bin".into(), "/bin".into()]);
        Ok(Self { greenrail, path: env::join_paths(folders)? })
    }
}

pub(crate) struct User<'a> {
    programs: &'a Programs,
    /// Holds the home folder, the agent and the logs.
    dir: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) checkout: PathBuf,
}

impl<'a> User<'a> {
    pub(crate) fn new(programs: &'a Programs, dir: &Path, origin: &Path) -> Result<Self> {
        let home = dir.join("home");
        let checkout = home.join("src/project");
        fs::create_dir_all(home.join(".config/greenrail"))?;
        fs::write(home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")?;
        fs::write(dir.join("agent.sh"), include_str!("agent.sh"))?;
        git(dir, &["clone", "--quiet", "--no-local", &origin.to_string_lossy(), &checkout.to_string_lossy()])?;
        if let Some(id) = unprivileged::id() {
            unprivileged::hand_over(dir, id);
        }
        Ok(Self { programs, dir: dir.to_owned(), home, checkout })
    }

    /// Writes the user's own settings, with a scripted agent that applies `patch`. All else has its default.
    pub(crate) fn configure(&self, mut settings: Value, patch: &Path, reviewer: Reviewer) -> Result<()> {
        let answer = match reviewer {
            Reviewer::Passes => "PASS",
            Reviewer::Refuses => "The scripted reviewer refuses every change.",
        };
        let command = json!(["/bin/sh", self.dir.join("agent.sh"), patch, answer]);
        settings["agents"] = json!({ "scripted": { "kind": "command", "command": command } });
        Ok(fs::write(self.home.join(".config/greenrail/config.toml"), toml::to_string(&settings)?)?)
    }

    /// Runs the goal as one task. Returns the run's report, or the error that refused it.
    pub(crate) fn run(&self, id: &str, flags: &[&str]) -> Result<Value> {
        let args = [&["run", "Apply the upstream change", "--planner", "single", "--id", id], flags].concat();
        let run = self.greenrail(&self.checkout, &args, id)?;
        if run["error"].is_object() {
            return Ok(run);
        }
        self.greenrail(&self.checkout, &["report", id], &format!("{id}-report"))
    }

    /// The events in a run's journal.
    pub(crate) fn trace(&self, id: &str) -> Result<Vec<Value>> {
        self.json_values(&self.checkout, &["trace", id], &format!("{id}-trace"))
    }

    pub(crate) fn greenrail(&self, folder: &Path, args: &[&str], name: &str) -> Result<Value> {
        Ok(self.json_values(folder, args, name)?.remove(0))
    }

    /// Returns at least one value. Keeps the command's output in `NAME.json` and `NAME.log`.
    fn json_values(&self, folder: &Path, args: &[&str], name: &str) -> Result<Vec<Value>> {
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
        let values: Result<Vec<Value>, _> =
            serde_json::Deserializer::from_slice(&fs::read(json)?).into_iter().collect();
        let values = values.ok().filter(|values| !values.is_empty());
        values.with_context(|| format!("greenrail printed no JSON ({status}); see {}", log.display()))
    }
}

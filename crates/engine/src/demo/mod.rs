//! The demo: the real engine on a sample repository, in a folder that holds its home and its state too.
//!
//! The engine and git read the user's settings through the environment. So the demo runs through a launcher script that
//! clears it, and which afterwards lets the user look round in the same way.

pub(crate) mod agent;
mod sample;

use crate::{
    error::{Error, Kind, Result},
    nested_run::refuse_inside_a_run,
    self_command,
    service::{
        Service,
        runs::{prepare::StartRequest, session::Session, work::Work},
    },
};
use greenrail_core::run::Options;
use greenrail_git::Repo;
use greenrail_types::check::Argv;
use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

const STATE: &str = "state";
const GRAPH: &str = "graph.toml";
/// The variables that the launcher keeps: those that git needs, and those that describe the terminal.
const PASSED_ON: &str = "PATH LD_LIBRARY_PATH DEVELOPER_DIR TMPDIR LANG LC_ALL TERM NO_COLOR CLICOLOR_FORCE CI";

pub struct Demo {
    dir: PathBuf,
}

impl Demo {
    /// Makes a new folder with the sample's files. It is left for the user to look at.
    pub fn create() -> Result<Self> {
        refuse_inside_a_run()?;
        greenrail_git::git_version().map_err(Error::before_any_change)?;
        let root = std::env::temp_dir();
        let failed = |cause| {
            Error::failed_because(
                Kind::File,
                format!("cannot make the demo in {}: {cause}; set TMPDIR to another folder", root.display()),
                cause,
            )
        };
        let mut builder = tempfile::Builder::new();
        let dir = builder.prefix("greenrail-demo-").permissions(Permissions::from_mode(0o700)).tempdir_in(&root);
        let dir = dir.map_err(failed)?;
        let demo = Self { dir: dir.path().canonicalize().map_err(failed)? };
        demo.fill().map_err(failed)?;
        let _kept_path = dir.keep();
        Ok(demo)
    }

    /// For a service that a launcher started: commits the sample, and starts its run.
    pub fn start(service: &Service) -> Result<(Self, Session)> {
        let demo = Self { dir: service.dir().parent().unwrap_or(service.dir()).to_owned() };
        let is_fresh = service.dir() == demo.repository() && !service.dir().join(".git").exists();
        if !is_fresh || !demo.launcher().is_file() {
            return Err(Error::refused(
                Kind::InvalidArgument,
                "this is no new demo's folder; run greenrail demo with no options",
            ));
        }
        Repo::create(service.dir(), "Add a till that prints receipts")?;
        let request = StartRequest::of(Work::GraphFile(demo.dir.join(GRAPH)), Options::default());
        Ok((demo, service.start(service.prepare(&request)?)?))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn repository(&self) -> PathBuf {
        self.dir.join("till")
    }

    /// A script that takes greenrail's arguments.
    pub fn launcher(&self) -> PathBuf {
        self.dir.join("greenrail")
    }

    /// The command that runs the launcher. It goes through the shell, because a temporary folder may be mounted
    /// `noexec`.
    pub fn launch(&self) -> Command {
        let mut command = Command::new("/bin/sh");
        command.arg(self.launcher());
        command
    }

    /// How to type `greenrail ARGS` for this demo.
    pub fn command_line(&self, args: &str) -> String {
        format!("{} {args}", quoted(&self.launcher()))
    }

    fn fill(&self) -> io::Result<()> {
        let agent = serde_json::json!(self_command::demo_agent()?);
        let own = [
            ("home/.gitconfig", sample::GIT_CONFIG.to_owned()),
            ("home/.config/greenrail/config.toml", format!("{}command = {agent}\n", sample::USER_CONFIG)),
            (GRAPH, sample::GRAPH.to_owned()),
            ("greenrail", self.launcher_script()?),
        ];
        for (path, text) in &own {
            write(&self.dir.join(path), text)?;
        }
        for (path, text) in sample::FILES {
            write(&self.repository().join(path), text)?;
        }
        fs::set_permissions(self.launcher(), Permissions::from_mode(0o700))
    }

    fn launcher_script(&self) -> io::Result<String> {
        let passed: Vec<_> = PASSED_ON.split(' ').map(|name| format!("${{{name}+\"{name}=${name}\"}}")).collect();
        let [home, state, repository, program] =
            [self.dir.join("home"), self.dir.join(STATE), self.repository(), greenrail_os::installed_program()?]
                .map(|path| quoted(&path));
        // `env` would take a program with `=` in its path for a variable.
        Ok(format!(
            "#!/bin/sh\n# greenrail, on the demo's repository and state, with none of your own settings.\n\
             exec /usr/bin/env -i {} \\\n  HOME={home} GREENRAIL_HOME={state} GIT_CONFIG_NOSYSTEM=1 \\\n  \
             /bin/sh -c 'exec \"$@\"' sh {program} -C {repository} \"$@\"\n",
            passed.join(" ")
        ))
    }
}

fn quoted(path: &Path) -> String {
    Argv(vec![path.to_string_lossy().into_owned()]).to_string()
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

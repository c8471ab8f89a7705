//! Starts a tmux server that belongs to one test.

use super::{Running, World, text};
use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt, process::Command};
use tempfile::TempDir;

/// The server starts with the first session, in the world's environment, and ends when this is dropped.
pub(crate) struct Tmux {
    dir: TempDir,
    client: Box<dyn Fn() -> Command>,
}

impl Tmux {
    pub(crate) fn new(world: &World) -> Self {
        // A socket's path is limited to about a hundred bytes, which $TMPDIR can use up.
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        let sockets = dir.path().join(format!("tmux-{}", rustix::process::getuid().as_raw()));
        DirBuilder::new().mode(0o700).create(&sockets).unwrap();
        let env = world.env.clone();
        let repo = world.repo.clone();
        let client = move || {
            let mut command = Command::new(which::which("tmux").expect("the tests need tmux on PATH"));
            command.current_dir(&repo).env_clear().envs(&env).stdin(std::process::Stdio::null());
            command.args(["-u", "-f", "/dev/null", "-S"]).arg(sockets.join("default"));
            command
        };
        Self { dir, client: Box::new(client) }
    }

    /// Makes this the server that a plain `tmux` reaches.
    pub(crate) fn make_default(&self, world: &mut World) {
        world.add_tool("tmux");
        world.env.insert("TMUX_TMPDIR".into(), text(self.dir.path()));
    }

    #[track_caller]
    pub(crate) fn run(&self, args: &[&str]) -> String {
        Running::start((self.client)().args(args)).finish().exits(0).stdout
    }

    /// Like [`Self::run`], but returns an empty string if the server or the target does not exist.
    pub(crate) fn try_run(&self, args: &[&str]) -> String {
        Running::start((self.client)().args(args)).finish().stdout
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.try_run(&["kill-server"]);
    }
}

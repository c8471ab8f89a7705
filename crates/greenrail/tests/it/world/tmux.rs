//! Starts a tmux server that belongs to one test.

use super::{Running, World, process::eventually, text};
use greenrail_testkit::unprivileged;
use std::{
    fs::DirBuilder,
    os::unix::{fs::DirBuilderExt, process::CommandExt},
    process::Command,
};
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
        let user = world.user;
        if let Some(user) = user {
            unprivileged::hand_over(dir.path(), user);
        }
        let client = move || {
            let mut command = Command::new(which::which("tmux").expect("the tests need tmux on PATH"));
            command.current_dir(&repo).env_clear().envs(&env).stdin(std::process::Stdio::null());
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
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

    /// Starts greenrail in a session of its own. When it ends, the screen says `EXIT` and its code.
    pub(crate) fn start_greenrail(&self, world: &World, args: &str) {
        let script = format!("'{}' {args}; echo EXIT $?; cat", text(&world.binary()));
        self.run(&["new-session", "-d", "-x", "160", "-y", "50", "sh", "-c", &script]);
    }

    /// Waits until the screen or its history has this text, and returns them. Meanwhile it answers what the real agent
    /// programs ask a person.
    #[track_caller]
    pub(crate) fn wait_for(&self, part: &str) -> String {
        const ANSWERS: [(&str, &[&str]); 3] = [
            ("Do you want to use this API key?", &["Up", "Enter"]),
            ("2. Use existing model", &["Down", "Enter"]),
            ("Allow once", &["Enter"]),
        ];
        let mut unasked = ANSWERS.to_vec();
        let mut screen = String::new();
        eventually(|| {
            screen = self.run(&["capture-pane", "-p", "-J", "-S", "-"]);
            let is_over = screen.contains(part) || screen.contains("EXIT ");
            for (_, keys) in unasked.extract_if(.., |(question, _)| !is_over && screen.contains(*question)) {
                keys.iter().for_each(|key| self.press(key));
            }
            is_over
        });
        assert!(screen.contains(part), "{part:?} is missing from:\n{screen}");
        screen
    }

    /// These programs take keys that come without a pause for a paste, in which Enter only breaks the line.
    fn press(&self, key: &str) {
        std::thread::sleep(std::time::Duration::from_millis(300));
        self.run(&["send-keys", key]);
    }

    /// Types a line into a program that shows it.
    #[track_caller]
    pub(crate) fn type_line(&self, line: &str) {
        self.run(&["send-keys", "-l", line]);
        self.wait_for(line);
        self.press("Enter");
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

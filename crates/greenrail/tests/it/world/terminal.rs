//! Runs one greenrail command in a real terminal, a pane of tmux, so that a test can press keys and read the screen.
//! The pane stays open after the command has ended.

use super::{Tmux, World, until};

pub(crate) struct Terminal(Tmux);

impl Terminal {
    /// `prefix` is put before the command in the shell. It can set variables, or name a program that starts greenrail.
    pub(crate) fn run(world: &World, prefix: &str, args: &str) -> Self {
        Self::sized(world, (120, 200), prefix, args)
    }

    pub(crate) fn sized(world: &World, (columns, rows): (u16, u16), prefix: &str, args: &str) -> Self {
        let terminal = Self(Tmux::new(world));
        let script =
            format!("trap : INT; {prefix} '{}' {args}; echo \"[exit $?]\"; hold pane", env!("CARGO_BIN_EXE_greenrail"));
        let script = world.script("pane", &format!("set +e; {script}"));
        let columns = columns.to_string();
        let rows = rows.to_string();
        terminal.tmux(&["new-session", "-d", "-x", &columns, "-y", &rows, "sh", script[2].as_str().unwrap()]);
        terminal
    }

    #[track_caller]
    pub(crate) fn tmux(&self, args: &[&str]) -> String {
        self.0.run(args)
    }

    pub(crate) fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub(crate) fn resize(&self, columns: u16, rows: u16) {
        self.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// Waits until all of the parts are on the screen at the same time, and returns the screen.
    #[track_caller]
    pub(crate) fn wait_for_screen(&self, parts: &[&str]) -> String {
        let has_all = |screen: &str| parts.iter().all(|part| screen.contains(part));
        let mut screen = String::new();
        until(&format!("{parts:?}"), || {
            let last = std::mem::replace(&mut screen, self.tmux(&["capture-pane", "-p"]));
            if last != screen {
                // Print each screen, for the output of a test that fails.
                println!("Waiting for {parts:?} in:\n{}", screen.trim_end());
            }
            has_all(&screen) || screen.lines().any(|line| line.starts_with("[exit "))
        });
        assert!(has_all(&screen), "some of {parts:?} are missing from:\n{screen}");
        screen
    }

    /// Waits until the screen and its scrollback together hold `part` this many times, and returns them.
    #[track_caller]
    pub(crate) fn wait_for_history(&self, times: usize, part: &str) -> String {
        let mut screen = String::new();
        until(part, || {
            screen = self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
            screen.matches(part).count() >= times || screen.contains("[exit ")
        });
        assert!(screen.matches(part).count() >= times, "{part:?} is missing from:\n{screen}");
        screen
    }
}

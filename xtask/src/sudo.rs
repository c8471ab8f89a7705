//! Whether `cargo xtask setup` may use `sudo` to install system packages.

use anyhow::Result;
use std::{
    env,
    io::{self, BufRead, IsTerminal, Write},
};

/// Who started us, and how.
pub(crate) struct Caller {
    is_root: bool,
    /// The value of `$CI`.
    ci: Option<String>,
    has_terminal: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Sudo {
    NotNeeded,
    /// In CI, where nobody can type a password.
    WithoutPassword,
    /// The user agreed, and `sudo` may ask for a password.
    Allowed,
    NotAllowed,
}

impl Caller {
    pub(crate) fn of_this_process() -> Self {
        Self {
            is_root: rustix::process::geteuid().is_root(),
            ci: env::var("CI").ok(),
            has_terminal: io::stdin().is_terminal() && io::stderr().is_terminal(),
        }
    }

    /// Asks the user if that is needed and possible. Anything but a clear yes means no.
    pub(crate) fn decide(&self, packages: &[&str], mut input: impl BufRead, mut output: impl Write) -> Result<Sudo> {
        if self.is_root {
            return Ok(Sudo::NotNeeded);
        }
        if self.ci.as_deref().is_some_and(|value| !["", "0", "false"].contains(&value.to_lowercase().as_str())) {
            return Ok(Sudo::WithoutPassword);
        }
        if !self.has_terminal {
            return Ok(Sudo::NotAllowed);
        }
        writeln!(output, "The tests need these packages: {}", packages.join(" "))?;
        write!(output, "Install them with `sudo apt-get`? [y/N] ")?;
        output.flush()?;
        let mut answer = String::new();
        input.read_line(&mut answer)?;
        Ok(match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Sudo::Allowed,
            _ => Sudo::NotAllowed,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT_A_TERMINAL: Caller = Caller { is_root: false, ci: None, has_terminal: true };

    /// The decision, and the question that was shown.
    fn decide(caller: &Caller, typed: &str) -> (Sudo, String) {
        let mut shown = Vec::new();
        let decision = caller.decide(&["tmux", "zsh"], typed.as_bytes(), &mut shown).unwrap();
        (decision, String::from_utf8(shown).unwrap())
    }

    #[test]
    fn root_and_ci_are_not_asked() {
        let root = Caller { is_root: true, ..AT_A_TERMINAL };
        assert_eq!(decide(&root, ""), (Sudo::NotNeeded, String::new()));
        let ci = Caller { is_root: false, ci: Some("true".into()), has_terminal: false };
        assert_eq!(decide(&ci, ""), (Sudo::WithoutPassword, String::new()));
    }

    #[test]
    fn a_user_sees_the_packages_and_only_yes_allows_sudo() {
        assert!(decide(&AT_A_TERMINAL, "").1.contains("tmux zsh"));
        for typed in ["y\n", " Yes\r\n"] {
            assert_eq!(decide(&AT_A_TERMINAL, typed).0, Sudo::Allowed, "{typed:?}");
        }
        for typed in ["", "\n", "n\n", "yes please do not\n"] {
            assert_eq!(decide(&AT_A_TERMINAL, typed).0, Sudo::NotAllowed, "{typed:?}");
        }
    }

    #[test]
    fn without_a_terminal_sudo_is_not_used_even_if_stdin_says_yes() {
        for ci in [None, Some(""), Some("0"), Some("False")] {
            let script = Caller { is_root: false, ci: ci.map(String::from), has_terminal: false };
            assert_eq!(decide(&script, "y\n"), (Sudo::NotAllowed, String::new()), "{ci:?}");
        }
    }
}

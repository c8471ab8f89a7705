//! Describes a git command for the log and for errors, without the credentials that a URL in it may hold.

use std::{
    ffi::{OsStr, OsString},
    fmt, io,
    path::{Path, PathBuf},
    process::ExitStatus,
    time::Instant,
};

use tracing::debug;

use crate::Error;

/// A command can name hundreds of refs or paths. Its description is cut after this many bytes.
const MAX_DESCRIPTION_BYTES: usize = 2000;

/// The folder and the arguments of one git command. Its `Display` is the command line, safe to log.
#[derive(Clone)]
pub(crate) struct Invocation {
    dir: PathBuf,
    /// The subcommand and all that follows it. The `-c` settings before it are left out: they are nearly always the
    /// same, and are logged at the `trace` level.
    args: Vec<OsString>,
    started: Instant,
}

impl Invocation {
    pub(crate) fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), args: Vec::new(), started: Instant::now() }
    }

    pub(crate) fn push_arg(&mut self, arg: &OsStr) {
        self.args.push(arg.to_owned());
    }

    /// Starts the clock for the time that [`Invocation::log_exit`] reports.
    pub(crate) fn mark_started(&mut self) {
        self.started = Instant::now();
    }

    /// Logs how the command ended. `stderr` is logged only if the command failed.
    pub(crate) fn log_exit(&self, status: ExitStatus, stderr: &str) {
        let elapsed = self.started.elapsed();
        if status.success() {
            debug!(command = %self, %status, ?elapsed, "git succeeded");
        } else {
            debug!(command = %self, %status, ?elapsed, stderr = self.redact(stderr), "git did not succeed");
        }
    }

    /// The error for this command. `detail` says what went wrong, usually in git's own words.
    pub(crate) fn error(&self, detail: String, source: Option<io::Error>) -> Error {
        let subcommand = self.args.first().map(|arg| arg.to_string_lossy().into_owned()).unwrap_or_default();
        Error::Git { subcommand, command_line: self.to_string(), detail, source }
    }

    /// The error for a command that could not be started, read or waited for.
    pub(crate) fn io_error(&self, cause: io::Error) -> Error {
        debug!(command = %self, error = %cause, "could not run git");
        self.error(cause.to_string(), Some(cause))
    }

    /// Removes credentials from what git printed. Git and ssh may repeat those of an argument outside a whole URL.
    pub(crate) fn redact(&self, output: &str) -> String {
        let mut output = output.to_owned();
        for arg in &self.args {
            if let Some((_, credentials, _)) = split_at_credentials(&arg.to_string_lossy()) {
                output = output.replace(&format!("{credentials}@"), "***@");
            }
        }
        hide_credentials_in_prose(&output)
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = format!("git -C {:?}", self.dir);
        for arg in &self.args {
            if line.len() > MAX_DESCRIPTION_BYTES {
                line.push_str(" ...");
                break;
            }
            let arg = hide_credentials(&arg.to_string_lossy());
            if arg.is_empty() || arg.contains(|c: char| c.is_whitespace() || c.is_control()) {
                line.push_str(&format!(" {arg:?}"));
            } else {
                line.push_str(&format!(" {arg}"));
            }
        }
        f.write_str(&line)
    }
}

impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Replaces the user and the password of a URL in `text` with `***`. The user goes too, because it may be a token.
pub(crate) fn hide_credentials(text: &str) -> String {
    match split_at_credentials(text) {
        Some((before, _, after)) => format!("{before}://***@{after}"),
        None => text.to_owned(),
    }
}

/// Like [`hide_credentials`], for text in which URLs stand among other words.
fn hide_credentials_in_prose(text: &str) -> String {
    let mut hidden = String::new();
    let mut rest = text;
    while let Some(start) = rest.find("://") {
        let (url, after) = rest.split_at(start + length_of_url(&rest[start..]));
        hidden += &hide_credentials(url);
        rest = after;
    }
    hidden + rest
}

/// How far the URL may reach whose `://` starts `text`. It ends with its word, unless it has a password. That may hold
/// spaces, so everything before the next URL counts.
fn length_of_url(text: &str) -> usize {
    let word_end = text.find(char::is_whitespace).unwrap_or(text.len());
    let user_or_host = text["://".len()..word_end].split(['/', '@']).next().unwrap_or_default();
    let is_port = |after_colon: &str| after_colon.trim_end_matches(['\'', ':']).parse::<u16>().is_ok();
    if user_or_host.split_once(':').is_none_or(|(_, after_colon)| is_port(after_colon)) {
        return word_end;
    }
    text[word_end..].find("://").map_or(text.len(), |next| word_end + next)
}

/// Splits `text` at its first `://` and its last `@`. A password may hold any character, so all between them counts.
pub(crate) fn split_at_credentials(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("://")?;
    let (credentials, after) = rest.rsplit_once('@')?;
    Some((before, credentials, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_the_whole_command_and_no_credentials() {
        let mut invocation = Invocation::new(Path::new("/repo"));
        for arg in ["fetch", "--", "ssh://ada:hush @/hush@host/repo.git", "two words"] {
            invocation.push_arg(arg.as_ref());
        }
        let Error::Git { subcommand, command_line, .. } = invocation.error(String::new(), None) else {
            panic!("a failed command is a git error");
        };
        assert_eq!(subcommand, "fetch");
        assert_eq!(command_line, r#"git -C "/repo" fetch -- ssh://***@host/repo.git "two words""#);
        assert_eq!(invocation.redact("ada:hush @/hush@host: denied"), "***@host: denied");
        assert_eq!(invocation.redact("cannot reach 'https://hush@other/'"), "cannot reach 'https://***@other/'");
    }

    #[test]
    fn the_text_between_two_urls_is_kept() {
        let invocation = Invocation::new(Path::new("/repo"));
        for (printed, logged) in [
            ("https://one/a moved to https://ada:hush@two/b", "https://one/a moved to https://***@two/b"),
            ("https://ada:hush@one/a or https://hush@two/b", "https://***@one/a or https://***@two/b"),
            ("https://one:8443/a is locked; ask ops@one", "https://one:8443/a is locked; ask ops@one"),
            ("ssh://ada:hush @/hush@one/a and ssh://git@two/b", "ssh://***@one/a and ssh://***@two/b"),
        ] {
            assert_eq!(invocation.redact(printed), logged);
        }
    }
}

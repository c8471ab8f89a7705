//! The one place that starts git.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Confine, Error, Result, error::IoContext, files::Lock};
use greenrail_types::ids::Oid;

/// What a hook or an alias leaves in the environment, and would point git at other state or change how it reads ours.
const INHERITED: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_AUTHOR_DATE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const ALWAYS: &[&str] = &["core.fsmonitor=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false"];

/// Settings under which an index of ours could miss an edit, or would write into the user's git directory.
const PRIVATE_INDEX: &[&str] = &[
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
];

/// What git has of our terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terminal {
    None,
    /// Ctrl-C does not reach it.
    Background,
    Foreground,
}

/// One call of git. Settings come first, then [`Git::args`].
pub(crate) struct Git<'a> {
    command: Command,
    name: String,
    input: Vec<u8>,
    lock: Option<&'a Lock>,
    terminal: Terminal,
    confine: Option<(&'a Confine, Vec<PathBuf>)>,
}

impl<'a> Git<'a> {
    pub(crate) fn new(dir: &Path) -> Self {
        let mut command = Command::new("git");
        // With `-C`, a missing directory is git's clear error instead of looking like a missing git.
        command.arg("-C").arg(dir);
        for name in INHERITED {
            command.env_remove(name);
        }
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("LANGUAGE", "C")]);
        let git = Git {
            command,
            name: String::new(),
            input: Vec::new(),
            lock: None,
            terminal: Terminal::Background,
            confine: None,
        };
        git.settings(ALWAYS)
    }

    pub(crate) fn on(git_dir: &Path, work_tree: &Path) -> Self {
        let mut git = Git::new(work_tree);
        git.command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(work_tree);
        git
    }

    pub(crate) fn settings(mut self, settings: &[impl AsRef<str>]) -> Self {
        for setting in settings {
            self.command.args(["-c", setting.as_ref()]);
        }
        self
    }

    pub(crate) fn private_index(self, index: &Path) -> Self {
        self.settings(PRIVATE_INDEX).env("GIT_INDEX_FILE", index).env("GIT_INDEX_VERSION", "2")
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn args<S: AsRef<OsStr>>(self, args: impl IntoIterator<Item = S>) -> Self {
        args.into_iter().fold(self, Git::arg)
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        if self.name.is_empty() {
            self.name = arg.as_ref().to_string_lossy().into_owned();
        }
        self.command.arg(arg);
        self
    }

    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Makes the locked file git's stdin. Git then holds the lock for as long as it lives, even if we are killed,
    /// while the hooks and daemons that it starts do not.
    pub(crate) fn holding(mut self, lock: &'a Lock) -> Self {
        self.lock = Some(lock);
        self
    }

    /// With no terminal, a helper program that wants to prompt fails instead of stopping for ever.
    pub(crate) fn own_session(mut self) -> Self {
        self.terminal = Terminal::None;
        self
    }

    /// Lets git and ssh ask the person at our terminal for a password.
    pub(crate) fn in_foreground(mut self) -> Self {
        self.terminal = Terminal::Foreground;
        match std::env::var_os("GIT_TERMINAL_PROMPT") {
            Some(users_choice) => self.command.env("GIT_TERMINAL_PROMPT", users_choice),
            None => self.command.env_remove("GIT_TERMINAL_PROMPT"),
        };
        self
    }

    pub(crate) fn confined(mut self, confine: &'a Confine, writable: Vec<PathBuf>) -> Self {
        self.confine = Some((confine, writable));
        self
    }

    pub(crate) fn into_command(mut self) -> Command {
        self.command.stdin(Stdio::null()).process_group(0);
        self.command
    }

    fn spawn(&mut self, stdout: Stdio, stderr: Stdio) -> Result<Child> {
        // First, because a sandbox may replace the command with a wrapper.
        if let Some((confine, writable)) = &self.confine {
            confine(&mut self.command, writable);
        }
        let stdin = match self.lock {
            Some(lock) => filled(lock.share()?, &self.input).cannot("write", lock.path())?,
            None if self.input.is_empty() => Stdio::null(),
            None => tempfile::tempfile()
                .and_then(|file| filled(file, &self.input))
                .cannot("write a file in", &std::env::temp_dir())?,
        };
        self.spawn_on([stdin, stdout, stderr])
    }

    fn spawn_on(&mut self, [stdin, stdout, stderr]: [Stdio; 3]) -> Result<Child> {
        self.command.stdin(stdin).stdout(stdout).stderr(stderr);
        if self.terminal == Terminal::None {
            // SAFETY: `setsid` is async-signal-safe, and the closure touches no memory.
            unsafe { self.command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        } else if self.terminal == Terminal::Background {
            self.command.process_group(0);
        }
        match self.command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::GitMissing),
            Err(cause) if crate::error::is_out_of_descriptors(&cause) => Err(cause).cannot("start", Path::new("git")),
            spawned => spawned.map_err(|error| self.broken(&error)),
        }
    }

    fn broken(&self, error: &io::Error) -> Error {
        Error::Git { command: self.name.clone(), detail: error.to_string() }
    }

    /// Starts git for a dialogue, and gives the command's name too.
    pub(crate) fn start_piped(mut self, stderr: File) -> Result<(String, Child)> {
        self.command.env_remove("GIT_FLUSH");
        let child = self.spawn_on([Stdio::piped(), Stdio::piped(), stderr.into()])?;
        Ok((self.name, child))
    }

    /// Runs to the end, whatever the exit code.
    pub(crate) fn attempt(mut self) -> Result<Finished> {
        let child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let output = child.wait_with_output().map_err(|error| self.broken(&error))?;
        Ok(Finished::new(self.name, output))
    }

    /// Like [`Git::attempt`], but past the timeout it kills git and what git started, and gives `None`.
    pub(crate) fn attempt_within(mut self, timeout: Duration) -> Result<Option<Finished>> {
        let child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let group = Pid::from_child(&child);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output()));
        let Ok(output) = receiver.recv_timeout(timeout) else {
            let _ = kill_process_group(group, Signal::KILL);
            return Ok(None);
        };
        let output = output.map_err(|error| self.broken(&error))?;
        Ok(Some(Finished::new(self.name, output)))
    }

    /// Runs with its output in a file: writing to a pipe would kill git if we died first.
    pub(crate) fn attempt_logged(mut self, log: &Path) -> Result<Finished> {
        let file = File::create(log).cannot("create", log)?;
        let mut child = self.spawn(file.try_clone().cannot("open", log)?.into(), file.into())?;
        let status = child.wait().map_err(|error| self.broken(&error))?;
        let stderr = tail(File::open(log).cannot("read", log)?);
        Ok(Finished { name: self.name, status, stdout: Vec::new(), stderr })
    }

    /// Hands stdout to `read` as it comes. If that stops early, so does git.
    pub(crate) fn stream<T>(mut self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T> {
        let mut child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(self.broken(&io::ErrorKind::BrokenPipe.into()));
        };
        let stderr = thread::spawn(move || tail(stderr));
        let mut reader = BufReader::with_capacity(1 << 16, stdout);
        let value = read(&mut reader);
        let drained = reader.fill_buf().is_ok_and(|rest| rest.is_empty());
        drop(reader);
        let status = child.wait().map_err(|error| self.broken(&error))?;
        if drained && !status.success() {
            let stderr = stderr.join().unwrap_or_default();
            return Err(Finished { name: self.name, status, stdout: Vec::new(), stderr }.error());
        }
        value.map_err(|error| self.broken(&error))
    }

    pub(crate) fn run(self) -> Result<Vec<u8>> {
        self.attempt()?.success()
    }

    pub(crate) fn oid(self) -> Result<Oid> {
        Ok(Oid::from_output(&self.run()?)?)
    }

    /// For the commands that say "no" or "none" with exit code 1.
    pub(crate) fn query(self) -> Result<Option<Vec<u8>>> {
        let finished = self.attempt()?;
        if finished.status.code() == Some(1) { Ok(None) } else { finished.success().map(Some) }
    }
}

pub(crate) struct Finished {
    name: String,
    pub(crate) status: ExitStatus,
    pub(crate) stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Finished {
    fn new(name: String, output: Output) -> Self {
        Finished { name, status: output.status, stdout: output.stdout, stderr: tail(&output.stderr[..]) }
    }

    pub(crate) fn complaint(&self) -> String {
        complaint(&self.stderr[..])
    }

    pub(crate) fn error(&self) -> Error {
        let detail = if self.stderr.is_empty() { self.status.to_string() } else { self.complaint() };
        Error::Git { command: self.name.clone(), detail }
    }

    pub(crate) fn success(self) -> Result<Vec<u8>> {
        if self.status.success() { Ok(self.stdout) } else { Err(self.error()) }
    }
}

/// The file is never emptied, since ext4 hurries to the disk with one that is emptied and written again.
fn filled(mut file: File, input: &[u8]) -> io::Result<Stdio> {
    if input.is_empty() {
        file.seek(SeekFrom::End(0))?;
    } else {
        file.write_all_at(input, 0)?;
        file.set_len(input.len() as u64)?;
        file.rewind()?;
    }
    Ok(file.into())
}

/// What git complained of, on one line.
pub(crate) fn complaint(stderr: impl Read) -> String {
    let tail = tail(stderr);
    String::from_utf8_lossy(&tail).split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The end of what git said, where the fatal line is.
fn tail(mut source: impl Read) -> Vec<u8> {
    const KEPT: usize = 2000;
    let mut kept = Vec::new();
    while source.by_ref().take(1 << 16).read_to_end(&mut kept).is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT));
    }
    kept
}

/// For calls of git that do not depend on each other.
pub fn in_parallel<A: Send, B>(one: impl Fn() -> A + Sync, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let beside = thread::Builder::new().spawn_scoped(scope, &one);
        let other = other();
        (beside.ok().and_then(|beside| beside.join().ok()).unwrap_or_else(&one), other)
    })
}

/// The records of `-z` output.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub(crate) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// A pathspec for this very path, and all under it.
pub(crate) fn literal(path: &Path) -> OsString {
    OsString::from_iter([":(literal)".as_ref(), path.as_os_str()])
}

/// Paths as input for `-z --stdin`.
pub(crate) fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    let mut list = Vec::new();
    for path in paths {
        list.extend_from_slice(bytes_of(path.as_ref()));
        list.push(0);
    }
    list
}

pub(crate) fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// One value that git printed, without its newline.
pub(crate) fn line(output: &[u8]) -> &[u8] {
    output.strip_suffix(b"\n").unwrap_or(output)
}

/// As git reads a value or a path between quotes.
pub(crate) fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'\n' => quoted.extend(b"\\n"),
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

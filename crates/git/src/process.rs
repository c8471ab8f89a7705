//! The one place that starts git. It builds each command with safe settings, runs it, and logs how it ended.

use crate::{
    Error, Result,
    error::IoContext,
    files::FileLock,
    invocation::{Invocation, hide_credentials},
};
use std::{
    ffi::OsStr,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::{fs::FileExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::{Arc, mpsc},
    time::Duration,
};

use greenrail_os::threads;
use rustix::process::{Pid, Signal, kill_process_group};

use greenrail_types::ids::Oid;
use tracing::{debug, trace, warn};

/// Variables that are removed for every command. If a git hook or alias started greenrail they are set, and would point
/// git at another repository or index, or change how it reads ours.
const REMOVED_VARIABLES: &[&str] = &[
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

/// Settings for every command. They keep git from starting background work, and from entering submodules.
const BASE_SETTINGS: &[&str] =
    &["core.fsmonitor=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false"];

/// Settings for every command that uses one of greenrail's own index files. With the user's values, git could miss an
/// edit, or write into the user's git directory.
const PRIVATE_INDEX_SETTINGS: &[&str] = &[
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
];

/// Puts a git command in a sandbox, given the paths that it must be able to write. It may replace the command with
/// a wrapper that keeps its arguments and environment; standard streams and session are set afterwards.
pub type Confine = Arc<dyn Fn(&mut Command, &[PathBuf]) + Send + Sync>;

/// How git is attached to greenrail's terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terminal {
    /// Git runs in a session of its own, and has no terminal.
    None,
    /// Git runs in a process group of its own, so Ctrl-C does not reach it.
    Background,
    /// Git shares our process group, so it can prompt the user.
    Foreground,
}

/// A builder for one git command. Call [`Git::settings`] before [`Git::args`], because git takes settings only before
/// the subcommand.
pub(crate) struct Git<'a> {
    command: Command,
    invocation: Invocation,
    input: Vec<u8>,
    lock: Option<&'a FileLock>,
    terminal: Terminal,
    confine: Option<(&'a Confine, Vec<PathBuf>)>,
}

impl<'a> Git<'a> {
    /// A command that runs in `dir`, and finds the repository from there.
    pub(crate) fn new(dir: &Path) -> Self {
        let mut command = Command::new("git");
        // With `-C`, git reports a missing directory clearly. With `current_dir`, it would look as if git were missing.
        command.arg("-C").arg(dir);
        for name in REMOVED_VARIABLES {
            command.env_remove(name);
        }
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("LANGUAGE", "C")]);
        let git = Git {
            command,
            invocation: Invocation::new(dir),
            input: Vec::new(),
            lock: None,
            terminal: Terminal::Background,
            confine: None,
        };
        git.settings(BASE_SETTINGS)
    }

    /// A command on the given git directory and work tree. Git does not search for a repository.
    pub(crate) fn on(git_dir: &Path, work_tree: &Path) -> Self {
        let mut git = Git::new(work_tree);
        git.command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(work_tree);
        git
    }

    /// Adds `key=value` settings that hold for this command only.
    pub(crate) fn settings(mut self, settings: &[impl AsRef<str>]) -> Self {
        for setting in settings {
            self.command.args(["-c", setting.as_ref()]);
        }
        self
    }

    /// Makes git use the index file at `index` instead of the user's.
    pub(crate) fn private_index(self, index: &Path) -> Self {
        self.settings(PRIVATE_INDEX_SETTINGS).env("GIT_INDEX_FILE", index).env("GIT_INDEX_VERSION", "2")
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn args<S: AsRef<OsStr>>(self, args: impl IntoIterator<Item = S>) -> Self {
        args.into_iter().fold(self, Git::arg)
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.invocation.push_arg(arg.as_ref());
        self.command.arg(arg);
        self
    }

    /// Sets the bytes that git reads on stdin. They are never logged.
    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Makes the locked file git's stdin. Git then holds the lock for as long as it lives, even if we are killed,
    /// while the hooks and daemons that it starts do not.
    pub(crate) fn holding_lock(mut self, lock: &'a FileLock) -> Self {
        self.lock = Some(lock);
        self
    }

    /// Runs git with no terminal, so that a helper program that wants to prompt fails instead of waiting for ever.
    pub(crate) fn without_terminal(mut self) -> Self {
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

    /// Runs git in a sandbox, in which it may write only to `writable`.
    pub(crate) fn confined(mut self, confine: &'a Confine, writable: Vec<PathBuf>) -> Self {
        self.confine = Some((confine, writable));
        self
    }

    /// Hands the command to a caller outside this crate, which adds the arguments, runs it and logs it.
    pub(crate) fn into_command(mut self) -> Command {
        self.command.stdin(Stdio::null()).process_group(0);
        self.command
    }

    fn spawn(&mut self, stdout: Stdio, stderr: Stdio) -> Result<Child> {
        // The sandbox comes first, because it may replace the command with a wrapper, which would lose the streams.
        if let Some((confine, writable)) = &self.confine {
            confine(&mut self.command, writable);
        }
        let stdin = match self.lock {
            Some(lock) => stdin_from_file(lock.share()?, &self.input).cannot("write", lock.path())?,
            None if self.input.is_empty() => Stdio::null(),
            None => tempfile::tempfile()
                .and_then(|file| stdin_from_file(file, &self.input))
                .cannot("write a file in", &std::env::temp_dir())?,
        };
        self.spawn_on([stdin, stdout, stderr])
    }

    fn spawn_on(&mut self, [stdin, stdout, stderr]: [Stdio; 3]) -> Result<Child> {
        self.command.stdin(stdin).stdout(stdout).stderr(stderr);
        if self.terminal == Terminal::None {
            let leave_session = || match rustix::process::setsid() {
                // A sandbox has made git the leader of a process group, and keeps the terminal from it.
                Ok(_) | Err(rustix::io::Errno::PERM) => Ok(()),
                Err(error) => Err(error.into()),
            };
            // SAFETY: `setsid` is async-signal-safe, and the closure touches no memory.
            unsafe { self.command.pre_exec(leave_session) };
        } else if self.terminal == Terminal::Background {
            self.command.process_group(0);
        }
        self.invocation.mark_started();
        trace!(all_arguments = ?self.all_arguments(), "starting git");
        match self.command.spawn() {
            Ok(child) => Ok(child),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                debug!(command = %self.invocation, "git is not on PATH");
                Err(Error::GitMissing)
            }
            Err(cause) if crate::error::is_out_of_descriptors(&cause) => {
                debug!(command = %self.invocation, error = %cause, "could not start git");
                Err(cause).cannot("start", Path::new("git"))
            }
            Err(cause) => Err(self.invocation.io_error(cause)),
        }
    }

    /// Every argument, the settings included, in a form that is safe to log.
    fn all_arguments(&self) -> Vec<String> {
        self.command.get_args().map(|arg| hide_credentials(&arg.to_string_lossy())).collect()
    }

    /// Starts a git that answers many requests, with pipes for its stdin and stdout. The caller logs its end.
    pub(crate) fn start_piped(mut self, stderr: File) -> Result<(Invocation, Child)> {
        // With `GIT_FLUSH=0`, git would keep an answer in its buffer while we wait for it.
        self.command.env_remove("GIT_FLUSH");
        let child = self.spawn_on([Stdio::piped(), Stdio::piped(), stderr.into()])?;
        Ok((self.invocation, child))
    }

    /// Runs git and collects its output. A non-zero exit code is not an error here; the caller looks at it.
    pub(crate) fn output(mut self) -> Result<GitOutput> {
        let child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let output = child.wait_with_output().map_err(|cause| self.invocation.io_error(cause))?;
        Ok(GitOutput::log(self.invocation, output))
    }

    /// Like [`Git::output`], but after `timeout` it kills git and all that git started, and returns `None`.
    pub(crate) fn output_within(mut self, timeout: Duration) -> Result<Option<GitOutput>> {
        let child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let group = Pid::from_child(&child);
        let (sender, receiver) = mpsc::channel();
        threads::spawn("git-wait", move || sender.send(child.wait_with_output()))
            .map_err(|cause| self.invocation.io_error(cause))?;
        let Ok(output) = receiver.recv_timeout(timeout) else {
            warn!(command = %self.invocation, ?timeout, "git timed out; sending SIGKILL to its process group");
            if let Err(error) = kill_process_group(group, Signal::KILL) {
                debug!(%error, "could not kill git's process group");
            }
            return Ok(None);
        };
        let output = output.map_err(|cause| self.invocation.io_error(cause))?;
        Ok(Some(GitOutput::log(self.invocation, output)))
    }

    /// Runs git with its stdout and stderr in the file `log`. If greenrail dies first, git can then still finish,
    /// whereas writing to a pipe would kill it.
    pub(crate) fn output_to_file(mut self, log: &Path) -> Result<GitOutput> {
        let file = File::create(log).cannot("create", log)?;
        let mut child = self.spawn(file.try_clone().cannot("open", log)?.into(), file.into())?;
        let status = child.wait().map_err(|cause| self.invocation.io_error(cause))?;
        let stderr = tail(File::open(log).cannot("read", log)?);
        Ok(GitOutput::log(self.invocation, Output { status, stdout: Vec::new(), stderr }))
    }

    /// Passes git's stdout to `read` while git runs. If `read` stops early, git is ended by the closed pipe, and that
    /// is not an error.
    pub(crate) fn stream<T>(mut self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>) -> Result<T> {
        let mut child = self.spawn(Stdio::piped(), Stdio::piped())?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            return Err(self.invocation.io_error(io::ErrorKind::BrokenPipe.into()));
        };
        let stderr_reader =
            threads::spawn("git-stderr", move || tail(stderr)).map_err(|cause| self.invocation.io_error(cause))?;
        let mut reader = BufReader::with_capacity(1 << 16, stdout);
        let value = read(&mut reader);
        let was_read_to_end = reader.fill_buf().is_ok_and(|rest| rest.is_empty());
        drop(reader);
        let status = child.wait().map_err(|cause| self.invocation.io_error(cause))?;
        if was_read_to_end && !status.success() {
            let stderr = stderr_reader.join().unwrap_or_else(|_panic| {
                warn!("the thread that reads git's stderr panicked");
                Vec::new()
            });
            return Err(GitOutput::log(self.invocation, Output { status, stdout: Vec::new(), stderr }).error());
        }
        self.invocation.log_exit(status, "(not read, because greenrail closed git's output early)");
        value.map_err(|cause| self.invocation.io_error(cause))
    }

    /// Runs git and returns its stdout. A non-zero exit code is an error.
    pub(crate) fn run(self) -> Result<Vec<u8>> {
        self.output()?.success()
    }

    /// Runs a command that prints one object id, and returns that id.
    pub(crate) fn oid(self) -> Result<Oid> {
        Ok(Oid::from_output(&self.run()?)?)
    }

    /// Runs a command that answers "no" or "none" with exit code 1. Returns `None` in that case, and otherwise its
    /// stdout.
    pub(crate) fn query(self) -> Result<Option<Vec<u8>>> {
        let finished = self.output()?;
        if finished.status.code() == Some(1) { Ok(None) } else { finished.success().map(Some) }
    }
}

/// A git command that has ended, successfully or not.
pub(crate) struct GitOutput {
    invocation: Invocation,
    pub(crate) status: ExitStatus,
    pub(crate) stdout: Vec<u8>,
    /// Only the end of it.
    stderr: Vec<u8>,
}

impl GitOutput {
    /// Logs how the command ended, and keeps its output.
    fn log(invocation: Invocation, output: Output) -> Self {
        let Output { status, stdout, stderr } = output;
        let finished = GitOutput { invocation, status, stdout, stderr: tail(&stderr[..]) };
        finished.invocation.log_exit(status, &finished.stderr_line());
        finished
    }

    /// The end of git's stderr, on one line.
    pub(crate) fn stderr_line(&self) -> String {
        stderr_line(&self.stderr[..])
    }

    pub(crate) fn error(&self) -> Error {
        let detail = if self.stderr.is_empty() { self.status.to_string() } else { self.stderr_line() };
        self.invocation.error(detail, None)
    }

    /// Returns stdout if git exited with code 0, and otherwise an error.
    pub(crate) fn success(self) -> Result<Vec<u8>> {
        if self.status.success() { Ok(self.stdout) } else { Err(self.error()) }
    }
}

/// Prepares `file` as git's stdin, so that git reads exactly `input` from it.
///
/// The file is never truncated to zero bytes: ext4 flushes such a file to the disk when it is written again, which is
/// slow. For an empty input, the read position is put at the end instead.
fn stdin_from_file(mut file: File, input: &[u8]) -> io::Result<Stdio> {
    if input.is_empty() {
        file.seek(SeekFrom::End(0))?;
    } else {
        file.write_all_at(input, 0)?;
        file.set_len(input.len() as u64)?;
        file.rewind()?;
    }
    Ok(file.into())
}

/// The end of git's stderr, joined into one line.
pub(crate) fn stderr_line(stderr: impl Read) -> String {
    let tail = tail(stderr);
    String::from_utf8_lossy(&tail).split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Reads `source` to its end and returns the last bytes, because git prints its fatal error last.
fn tail(mut source: impl Read) -> Vec<u8> {
    const TAIL_BYTES: usize = 2000;
    let mut kept = Vec::new();
    while source.by_ref().take(1 << 16).read_to_end(&mut kept).is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
    kept
}

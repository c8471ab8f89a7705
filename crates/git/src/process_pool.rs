//! Pools of long-lived git processes, such as `git cat-file --batch-command`, that answer one request after another.
//! Starting git costs more than most of its answers, so a process is reused for a short time.

use crate::{
    Error, Result,
    error::IoContext,
    invocation::Invocation,
    process::{Git, stderr_line},
};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, Write},
    process::{ChildStdin, ChildStdout},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    time::{Duration, Instant},
};

use greenrail_os::threads;
use tracing::{debug, trace};

/// How long a process is reused. This is long enough for a burst of work. An older process could give stale answers,
/// because git caches the list of packs and the time of day. It also means that an idle run keeps no process.
const MAX_AGE: Duration = Duration::from_secs(1);

/// The idle processes of one git command. A thread that finds none starts its own.
#[derive(Debug, Default)]
pub(crate) struct ProcessPool(Arc<Mutex<Vec<PooledProcess>>>);

/// One long-lived git process. Git exits when its stdin closes: when this is dropped, or when greenrail dies.
#[derive(Debug)]
struct PooledProcess {
    invocation: Invocation,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    stderr: File,
    started_at: Instant,
    /// Dropping this wakes the thread that waits for the process to exit.
    _wake_on_drop: mpsc::Sender<()>,
}

impl ProcessPool {
    /// Sends `request` to an idle process, or to a new one made from `command`, and parses the answer with `read`.
    ///
    /// `read` must consume the whole answer. The request is written in full before the answer is read, so git must not
    /// print much before it has read all of a long request, or both sides would block.
    pub(crate) fn request<'a, T>(
        &self,
        command: impl FnOnce() -> Git<'a>,
        request: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        let idle = drop_expired(&self.0).pop();
        let mut process = match idle {
            Some(process) => process,
            None => self.start(command())?,
        };
        let sent_at = Instant::now();
        match process.requests.write_all(request).and_then(|()| read(&mut process.answers)) {
            Ok(answer) => {
                let elapsed = sent_at.elapsed();
                trace!(command = %process.invocation, request_bytes = request.len(), ?elapsed, "git answered a request");
                let mut idle = drop_expired(&self.0);
                if process.started_at.elapsed() < MAX_AGE {
                    idle.push(process);
                }
                Ok(answer)
            }
            Err(error) => Err(process.failure(error)),
        }
    }

    fn start(&self, git: Git<'_>) -> Result<PooledProcess> {
        let temp_dir = std::env::temp_dir();
        let stderr = tempfile::tempfile().cannot("write a file in", &temp_dir)?;
        let (invocation, mut child) = git.start_piped(stderr.try_clone().cannot("write a file in", &temp_dir)?)?;
        let (Some(requests), Some(answers)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(invocation.error("it has no pipes".into(), None));
        };
        debug!(command = %invocation, pid = child.id(), "started a long-lived git");
        let started_at = Instant::now();
        let pool = Arc::downgrade(&self.0);
        let (_wake_on_drop, dropped) = mpsc::channel();
        let invocation_for_log = invocation.clone();
        let wait_for_exit = move || {
            // Nothing is ever sent. This returns when the process is dropped or has expired, and both are expected.
            let _ = dropped.recv_timeout(MAX_AGE);
            if let Some(pool) = pool.upgrade() {
                drop(drop_expired(&pool));
            }
            // Its stderr is logged with the request that failed, in the span of the job that made that request.
            match child.wait() {
                Ok(status) => {
                    debug!(command = %invocation_for_log, %status, "a long-lived git ended, which later jobs may have shared")
                }
                Err(error) => debug!(command = %invocation_for_log, %error, "could not wait for a long-lived git"),
            }
        };
        threads::spawn("git-pool", wait_for_exit).map_err(|cause| invocation.io_error(cause))?;
        let answers = BufReader::with_capacity(1 << 16, answers);
        Ok(PooledProcess { invocation, requests, answers, stderr, started_at, _wake_on_drop })
    }
}

/// Locks a pool, and drops the processes in it that are too old to reuse.
fn drop_expired(pool: &Mutex<Vec<PooledProcess>>) -> MutexGuard<'_, Vec<PooledProcess>> {
    let mut pool = pool.lock().unwrap_or_else(PoisonError::into_inner);
    pool.retain(|process| process.started_at.elapsed() < MAX_AGE);
    pool
}

impl PooledProcess {
    /// The error for a request that failed. Git's own message is preferred, since `cause` is often just a broken pipe.
    fn failure(mut self, cause: io::Error) -> Error {
        let message = match self.stderr.rewind() {
            Ok(()) => stderr_line(&self.stderr),
            Err(error) => {
                debug!(%error, "could not read the stderr of a long-lived git");
                String::new()
            }
        };
        let invocation = &self.invocation;
        debug!(command = %invocation, error = %cause, stderr = invocation.redact(&message), "a request to git failed");
        let detail = if message.is_empty() { cause.to_string() } else { message };
        invocation.error(detail, Some(cause))
    }
}

/// Reads one field of an answer, and returns it without the byte `end` that closes it.
pub(crate) fn field(answer: &mut dyn BufRead, end: u8) -> io::Result<Vec<u8>> {
    let mut field = Vec::new();
    answer.read_until(end, &mut field)?;
    field.pop_if(|last| *last == end).ok_or_else(|| io::Error::other("it ended before it had answered"))?;
    Ok(field)
}

/// Reads one line of an answer, and fails if it is not `expected`.
pub(crate) fn expect_line(answer: &mut dyn BufRead, expected: &str) -> io::Result<()> {
    match field(answer, b'\n')? {
        line if line == expected.as_bytes() => Ok(()),
        line => Err(io::Error::other(format!("it printed {:?}, not {expected:?}", String::from_utf8_lossy(&line)))),
    }
}

//! Everything that can wake the supervisor, in one `poll`.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use crate::error::{Doing, Result};
use crate::layout::{self, JsonLines, Request};
use crate::wake::{Listener, Topic};

/// Keeps an endless deadline within what `poll` takes.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Events {
    stop_signals: UnixStream,
    child_signals: UnixStream,
    bell: Listener,
    inbox: JsonLines,
}

pub(super) struct Woken {
    pub(super) stop_signal: bool,
    pub(super) inbox: bool,
}

impl Events {
    pub(super) fn new(dir: &Path) -> Result<Self> {
        Ok(Self {
            stop_signals: signal_pipe(&[SIGTERM, SIGINT, SIGHUP]).doing("catch signals for", dir)?,
            child_signals: signal_pipe(&[SIGCHLD]).doing("catch signals for", dir)?,
            bell: Listener::new(dir, Topic::Inbox)?,
            inbox: JsonLines::open(&dir.join(layout::INBOX))?,
        })
    }

    /// Blocks until a signal, a request, output on one of `pipes`, or the timeout.
    pub(super) fn wait(&self, pipes: &[BorrowedFd<'_>], timeout: Duration) -> io::Result<Woken> {
        let own = [self.stop_signals.as_fd(), self.child_signals.as_fd(), self.bell.file().as_fd()];
        let mut fds: Vec<_> = own.iter().chain(pipes).map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let timeout = Timespec::try_from(timeout.min(LONGEST_WAIT)).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| poll(&mut fds, Some(&timeout)))?;
        let take = |index: usize, source: &mut dyn Read| {
            !fds[index].revents().is_empty() && source.read(&mut [0; 4096]).is_ok()
        };
        take(1, &mut &self.child_signals);
        Ok(Woken { stop_signal: take(0, &mut &self.stop_signals), inbox: take(2, &mut self.bell.file()) })
    }

    pub(super) fn next_request(&mut self) -> io::Result<Option<Request>> {
        self.inbox.read()
    }
}

fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

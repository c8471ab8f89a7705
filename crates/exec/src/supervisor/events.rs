//! Waits, in one `poll`, for everything that can wake the supervisor: output, a signal, a child's exit, a request in
//! the inbox, or a timeout.

use crate::{
    error::{IoContext, Result},
    layout::{self, InboxRequest, JsonLines},
    wake::{WakeListener, WakeTopic},
};
use std::{
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    path::Path,
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

/// The longest single wait. It keeps a deadline of "never" within the range that `poll` accepts.
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct EventSources {
    stop_signals: UnixStream,
    child_signals: UnixStream,
    inbox_listener: WakeListener,
    inbox: JsonLines,
}

/// Which sources had something when the wait ended.
pub(super) struct Woken {
    pub(super) stop_signal: bool,
    pub(super) inbox: bool,
}

impl EventSources {
    pub(super) fn new(dir: &Path) -> Result<Self> {
        Ok(Self {
            stop_signals: signal_pipe(&[SIGTERM, SIGINT, SIGHUP]).cannot("catch signals for", dir)?,
            child_signals: signal_pipe(&[SIGCHLD]).cannot("catch signals for", dir)?,
            inbox_listener: WakeListener::new(dir, WakeTopic::Inbox)?,
            inbox: JsonLines::open(&dir.join(layout::INBOX))?,
        })
    }

    /// Blocks until a signal, a request, output on one of `pipes`, or the timeout.
    pub(super) fn wait(&self, pipes: &[BorrowedFd<'_>], timeout: Duration) -> io::Result<Woken> {
        let own = [self.stop_signals.as_fd(), self.child_signals.as_fd(), self.inbox_listener.file().as_fd()];
        let mut fds: Vec<_> = own.iter().chain(pipes).map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let timeout = Timespec::try_from(timeout.min(MAX_WAIT)).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| poll(&mut fds, Some(&timeout)))?;
        let drain = |index: usize, source: &mut dyn Read| {
            !fds[index].revents().is_empty() && source.read(&mut [0; 4096]).is_ok()
        };
        // SIGCHLD only has to end the wait. The caller collects ended children every time anyway.
        drain(1, &mut &self.child_signals);
        Ok(Woken { stop_signal: drain(0, &mut &self.stop_signals), inbox: drain(2, &mut self.inbox_listener.file()) })
    }

    pub(super) fn next_request(&mut self) -> io::Result<Option<InboxRequest>> {
        self.inbox.read()
    }
}

/// A socket that becomes readable when one of `signals` arrives. The signal handler only writes a byte to it.
fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

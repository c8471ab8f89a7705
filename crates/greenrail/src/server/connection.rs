//! Refuses connections that come from a run's own agents or checks. Those processes can read the user's files, and so
//! may have found the token, but they must not act as the user.

use crate::blocking;
use axum::{extract::connect_info::Connected, serve::IncomingStream};
use greenrail_engine::{Peer, identify_peer};
use std::{
    io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};
use tokio::net::TcpListener;
use tracing::debug;

/// One TCP connection to the server.
#[derive(Clone)]
pub(super) struct Connection {
    local: Option<SocketAddr>,
    remote: SocketAddr,
    /// Set once the process at the other end has been accepted, so that later requests need not look it up again.
    is_admitted: Arc<AtomicBool>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let local =
            stream.io().local_addr().inspect_err(|error| debug!(%error, "cannot get a connection's address")).ok();
        Self { local, remote: *stream.remote_addr(), is_admitted: Arc::default() }
    }
}

impl Connection {
    /// Why the process at the other end may not use the server, or `None` if it may.
    pub(super) async fn refusal(&self) -> Option<String> {
        if self.is_admitted.load(Ordering::Relaxed) {
            return None;
        }
        match self.identify().await {
            Ok(Peer::Outside) => {
                self.is_admitted.store(true, Ordering::Relaxed);
                None
            }
            Ok(Peer::InCall) => Some(
                "this request comes from inside a greenrail run, which may not act as its user; put questions and \
                 `new_tasks` in the result instead"
                    .into(),
            ),
            Ok(Peer::Unidentified) => Some(
                "greenrail cannot tell which process of this machine sent this request, so it may be an agent's; try \
                 again, or use the command line"
                    .into(),
            ),
            Err(cause) => Some(format!(
                "greenrail cannot look up which process sent this request: {cause}; try again, or use the command line"
            )),
        }
    }

    async fn identify(&self) -> io::Result<Peer> {
        let Some(local) = self.local else { return Ok(Peer::Unidentified) };
        let remote = self.remote;
        blocking::spawn(move || identify_peer(local, remote)).await?
    }
}

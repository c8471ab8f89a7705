//! Keeps the processes of runs out. They can read what their user can, so the token alone does not.

use crate::threads;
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

/// The other end of one connection.
#[derive(Clone)]
pub(super) struct Connection {
    local: Option<SocketAddr>,
    remote: SocketAddr,
    /// Spares the later requests of a connection the search.
    is_admitted: Arc<AtomicBool>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self { local: stream.io().local_addr().ok(), remote: *stream.remote_addr(), is_admitted: Arc::default() }
    }
}

impl Connection {
    /// Why this caller may not use the token.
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
        threads::spawn_blocking(move || identify_peer(local, remote)).await?
    }
}

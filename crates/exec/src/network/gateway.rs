//! Accepts the connections of a call whose network is limited, and remembers which hosts it refused.

use std::{
    io,
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Resource, getrlimit},
};
use tracing::debug;

use super::{NetworkLimit, proxy};

const MOST_REFUSALS: usize = 10;
const MOST_CONNECTIONS: u64 = 2048;
/// The open files that stay free for the supervisor's own work.
const SPARE_FILES: u64 = 64;
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(20);

/// Its threads end with the supervisor.
#[derive(Clone)]
pub(crate) struct Gateway(Arc<Shared>);

struct Shared {
    limit: NetworkLimit,
    refused: Mutex<Vec<String>>,
    connections: AtomicU64,
}

impl Gateway {
    pub(crate) fn new(limit: NetworkLimit) -> Self {
        Self(Arc::new(Shared { limit, refused: Mutex::default(), connections: AtomicU64::new(0) }))
    }

    /// `listeners` are in the call's network, on [`NetworkLimit::addresses`].
    pub(crate) fn serve(&self, listeners: Vec<TcpListener>) -> io::Result<()> {
        for listener in &listeners {
            listener.set_nonblocking(true)?;
        }
        let gateway = self.clone();
        thread::Builder::new().name("gateway".into()).spawn(move || gateway.accept_for_ever(&listeners)).map(drop)
    }

    /// The first few hosts that were refused, each as `sandbox.hosts` would name it.
    pub(crate) fn refused(&self) -> Vec<String> {
        self.0.refused.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn accept_for_ever(&self, listeners: &[TcpListener]) {
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = (files.saturating_sub(SPARE_FILES + listeners.len() as u64) / 2).clamp(1, MOST_CONNECTIONS);
        let mut waited_on: Vec<_> = listeners.iter().map(|listener| PollFd::new(listener, PollFlags::IN)).collect();
        loop {
            if self.0.connections.load(Ordering::Relaxed) >= room || poll(&mut waited_on, None).is_err() {
                thread::sleep(PAUSE_WHEN_FULL);
                continue;
            }
            for (listener, _) in listeners.iter().zip(&waited_on).filter(|(_, state)| !state.revents().is_empty()) {
                if let Err(error) = listener.accept().and_then(|(client, _)| self.start(client)) {
                    debug!(%error, "cannot take a connection of the call");
                    thread::sleep(PAUSE_WHEN_FULL);
                }
            }
        }
    }

    fn start(&self, client: TcpStream) -> io::Result<()> {
        client.set_nonblocking(false)?;
        client.set_nodelay(true)?;
        let address = client.local_addr()?;
        let shared = self.0.clone();
        self.0.connections.fetch_add(1, Ordering::Relaxed);
        let started = thread::Builder::new().spawn(move || {
            let served = if address == shared.limit.proxy {
                proxy::serve(&client, &shared.limit, |host, port| shared.record_refusal(host, port))
            } else {
                proxy::relay(&client, address)
            };
            if let Err(error) = served {
                debug!(%error, "a connection of the call has failed");
            }
            shared.connections.fetch_sub(1, Ordering::Relaxed);
        });
        if started.is_err() {
            self.0.connections.fetch_sub(1, Ordering::Relaxed);
        }
        started.map(drop)
    }
}

impl Shared {
    fn record_refusal(&self, host: &str, port: u16) {
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let name = if port == 80 || port == 443 { host } else { format!("{host}:{port}") };
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.len() < MOST_REFUSALS && !refused.contains(&name) {
            refused.push(name);
        }
    }
}

//! The HTTP server of the stand-ins.

use axum::{
    Router,
    body::{self, Body, Bytes},
    extract,
    http::Response,
};
use serde_json::Value;
use std::{
    future,
    net::{SocketAddr, TcpListener},
    sync::Arc,
};
use tokio::runtime::{self, Runtime};

pub type Request = axum::http::Request<Bytes>;

#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) status: u16,
    headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
}

/// Listens on loopback until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    runtime: Option<Runtime>,
}

impl Server {
    /// Each request has a thread, so `answer` may block. `None` leaves the request unanswered.
    pub fn start(answer: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let answer = Arc::new(answer);
        let serve = async move |request: extract::Request| {
            let (head, body) = request.into_parts();
            // The client may have been killed meanwhile.
            let Ok(body) = body::to_bytes(body, usize::MAX).await else { return future::pending().await };
            match tokio::task::spawn_blocking(move || answer(&Request::from_parts(head, body))).await {
                Ok(Some(reply)) => reply.into_response(),
                Ok(None) => future::pending().await,
                Err(panic) => Reply::text(500, panic.to_string()).into_response(),
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        listener.set_nonblocking(true).expect("a socket that can be polled");
        let address = listener.local_addr().expect("an address");
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a runtime");
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().fallback(serve)).await
        });
        Self { address, runtime: Some(runtime) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Dropping the runtime would wait for an `answer` that still blocks.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

pub fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    fn into_response(self) -> Response<Body> {
        let head = Response::builder().status(self.status);
        let head = self.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        head.body(self.body.into()).expect("a valid status and headers")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{
        io::{Read, Write},
        net::TcpStream,
        time::Duration,
    };

    /// Agents that start together connect together, and keep their connections open.
    #[test]
    fn connections_that_come_at_once_are_all_served_while_the_others_stay_open() {
        let server = Server::start(|_| Some(Reply::text(200, "")));
        let connections: Vec<_> = (0..32).map(|_| TcpStream::connect(server.address).unwrap()).collect();
        for mut connection in &connections {
            connection.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
            connection.write_all(b"GET / HTTP/1.1\r\nhost: stand-in\r\n\r\n").unwrap();
            let mut start = [0; 12];
            connection.read_exact(&mut start).unwrap();
            assert_eq!(&start, b"HTTP/1.1 200");
        }
    }
}

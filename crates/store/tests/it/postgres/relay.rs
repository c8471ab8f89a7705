//! A TCP relay between a store and its PostgreSQL server, which a test can make drop answers or cut connections.

use greenrail_testkit::postgres::Postgres;
use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

#[derive(Default)]
pub(super) struct Relay {
    pub url: String,
    /// The next answer that holds these bytes is dropped, with its connection.
    doomed: Mutex<Option<&'static str>>,
    is_down: AtomicBool,
    /// The client's and the server's end of each connection.
    ends: Mutex<Vec<(TcpStream, TcpStream)>>,
}

impl Relay {
    pub(super) fn to(server: &Postgres) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.port();
        let url = server.url().replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
        let relay = Arc::new(Self { url, ..Self::default() });
        let shared = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if shared.is_down.load(SeqCst) {
                    continue;
                }
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                for (from, to, is_answer) in [(&client, &server, false), (&server, &client, true)] {
                    let relay = shared.clone();
                    let from = from.try_clone().unwrap();
                    let to = to.try_clone().unwrap();
                    thread::spawn(move || relay.pass(from, to, is_answer));
                }
                shared.ends.lock().unwrap().push((client, server));
            }
        });
        relay
    }

    /// The server is never told that a client has gone, as when a cable is pulled.
    fn pass(&self, mut from: TcpStream, mut to: TcpStream, is_answer: bool) {
        let mut buffer = [0; 1 << 16];
        to.set_nodelay(true).unwrap();
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            let bytes = &buffer[..len];
            let is_doomed = |mark: &mut &str| is_answer && String::from_utf8_lossy(bytes).contains(*mark);
            if self.doomed.lock().unwrap().take_if(is_doomed).is_some() || to.write_all(bytes).is_err() {
                break;
            }
        }
        if is_answer {
            let _ = to.shutdown(Shutdown::Both);
        }
    }

    /// Runs `call`, and loses the answer that holds `mark`.
    pub(super) fn losing<T>(&self, mark: &'static str, call: impl FnOnce() -> T) -> T {
        *self.doomed.lock().unwrap() = Some(mark);
        let value = call();
        assert_eq!(*self.doomed.lock().unwrap(), None, "no answer was lost");
        value
    }

    pub(super) fn cut(&self) {
        self.is_down.store(true, SeqCst);
        for (client, _) in self.ends.lock().unwrap().iter() {
            // This fails for a connection that has already closed.
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    pub(super) fn restore(&self) {
        self.is_down.store(false, SeqCst);
    }
}

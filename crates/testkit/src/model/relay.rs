//! A TCP relay in front of the scripted model, which lets a script drop a connection.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

/// When a response has this status, the relay closes the connection and does not forward it.
pub(super) const DROP: u16 = 599;

/// The relay stops listening when it is dropped.
pub(super) struct Relay {
    pub(super) address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Relay {
    pub(super) fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let relay = Self { address: listener.local_addr().expect("an address"), stopped: Arc::default() };
        let stopped = relay.stopped.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                thread::spawn(move || {
                    // Either side may go away at any time.
                    let _ = forward(&client, server);
                    let _ = client.shutdown(Shutdown::Both);
                });
            }
        });
        relay
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // This wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn forward(mut client: &TcpStream, server: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(server)?;
    let mut from_client = client.try_clone()?;
    let mut to_server = server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        let _ = to_server.shutdown(Shutdown::Both);
    });
    let dropped = format!("HTTP/1.1 {DROP}");
    let mut chunk = [0; 8192];
    loop {
        let length = server.read(&mut chunk)?;
        if length == 0 || chunk[..length].starts_with(dropped.as_bytes()) {
            return Ok(());
        }
        client.write_all(&chunk[..length])?;
    }
}

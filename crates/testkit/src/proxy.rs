//! A stand-in for a company's HTTP proxy, on loopback. It takes every host that ends in `.test` for loopback, so that a
//! test's own servers can have names that look remote.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

pub struct CompanyProxy {
    address: SocketAddr,
    asked: Arc<Mutex<Vec<String>>>,
}

impl CompanyProxy {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let proxy = Self { address: listener.local_addr().expect("an address"), asked: Arc::default() };
        let asked = proxy.asked.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let asked = asked.clone();
                thread::spawn(move || serve(&client, &asked));
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The names of the hosts that it was asked for, sorted, each once.
    pub fn hosts(&self) -> Vec<String> {
        let mut hosts = self.asked.lock().unwrap().clone();
        hosts.sort();
        hosts.dedup();
        hosts
    }
}

fn serve(mut client: &TcpStream, asked: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head)? > 0 {}
    let authority = head.split(' ').nth(1).unwrap_or_default().trim_start_matches("http://").split('/').next();
    let authority = authority.unwrap_or_default();
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    asked.lock().unwrap().push(host.to_owned());
    let (true, Ok(port @ 1024..)) = (host.ends_with(".test"), port.parse::<u16>()) else {
        return client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
    };
    let server = TcpStream::connect(("127.0.0.1", port))?;
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    } else {
        (&server).write_all(head.replacen(&format!("http://{authority}"), "", 1).as_bytes())?;
    }
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut reader, &mut &server).and_then(|_| server.shutdown(Shutdown::Write)));
        io::copy(&mut &server, &mut client)?;
        client.shutdown(Shutdown::Write)
    })
}

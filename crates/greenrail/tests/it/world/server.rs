//! Starts `greenrail serve` on a free loopback port, and sends raw HTTP requests to it.

use super::{Running, World};
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

pub(crate) struct TestServer {
    pub process: Running,
    /// The URL that the server printed, with the token.
    pub url: String,
}

impl TestServer {
    pub(crate) fn start(world: &World, flags: &str) -> Self {
        let mut process = world.spawn(&format!("serve --listen 127.0.0.1:0 {flags}"));
        Self { url: process.line(0), process }
    }

    pub(crate) fn address_and_token(&self) -> (&str, &str) {
        self.url.strip_prefix("http://").and_then(|rest| rest.split_once("/?token=")).unwrap()
    }

    /// Sends exactly these headers and this body, and gives the lines of the response.
    pub(crate) fn send(&self, request: &str, headers: &[&str], body: &str) -> impl Iterator<Item = String> + use<> {
        let mut stream = TcpStream::connect(self.address_and_token().0).unwrap();
        let usual = "Accept: application/json, text/event-stream\r\nContent-Type: application/json";
        // The server may answer before it has read all of this.
        let _ = write!(stream, "{request} HTTP/1.1\r\n{usual}\r\n{}\r\n\r\n{body}", headers.join("\r\n"));
        BufReader::new(stream).lines().map(Result::unwrap)
    }

    pub(crate) fn status(&self, request: &str, headers: &[&str], body: &str) -> u16 {
        self.send(request, headers, body).next().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    }
}

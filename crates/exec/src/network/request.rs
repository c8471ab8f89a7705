//! Reads what a program sends to the proxy: the head of an HTTP request, its body, and the start of a TLS connection.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use greenrail_types::config::split_host;
use rustls::server::Acceptor;

const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 200;

/// The headers that are not passed on, because the proxy sets them or they are meant for it.
const OWN_HEADERS: [&str; 6] =
    ["host", "connection", "keep-alive", "upgrade", "proxy-connection", "proxy-authorization"];

pub(super) struct Request {
    pub(super) host: String,
    pub(super) port: u16,
    /// `None` for `CONNECT`.
    pub(super) plain: Option<PlainRequest>,
}

pub(super) struct PlainRequest {
    pub(super) method: String,
    pub(super) authority: String,
    pub(super) path: String,
    /// Whole lines, without [`OWN_HEADERS`].
    pub(super) headers: Vec<u8>,
    pub(super) body: Body,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    Length(u64),
    Chunked,
}

pub(super) fn invalid(what: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}

/// Reads up to and including the empty line.
pub(super) fn read_head(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut limited = from.take(LONGEST_HEAD);
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if limited.read_until(b'\n', &mut head)? == 0 {
            return Err(invalid("the HTTP head is incomplete or too long"));
        }
    }
    Ok(head)
}

impl Request {
    pub(super) fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).ok().filter(httparse::Status::is_complete)?;
        let method = request.method?;
        if method == "CONNECT" {
            let (host, port) = split_host(request.path?)?;
            return Some(Self { host: host.to_owned(), port: port?, plain: None });
        }
        let address = request.path?.strip_prefix("http://")?;
        let (authority, path) = address.split_at(address.find(['/', '?']).unwrap_or(address.len()));
        let authority = authority.rsplit('@').next()?;
        let (host, port) = split_host(authority)?;
        let mut kept = Vec::new();
        let mut body = None;
        for httparse::Header { name, value } in request.headers {
            let framing = match name.to_ascii_lowercase().as_str() {
                "content-length" => Some(Body::Length(str::from_utf8(value).ok()?.parse().ok()?)),
                "transfer-encoding" if value.eq_ignore_ascii_case(b"chunked") => Some(Body::Chunked),
                "transfer-encoding" => return None,
                name if OWN_HEADERS.contains(&name) => continue,
                _ => None,
            };
            // With two lengths, the next server might take the end of the body for a request to another host.
            if framing.is_some_and(|framing| body.replace(framing).is_some()) {
                return None;
            }
            kept.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        let plain = PlainRequest {
            method: method.to_owned(),
            authority: authority.to_owned(),
            path: if path.starts_with('/') { path.to_owned() } else { format!("/{path}") },
            headers: kept,
            body: body.unwrap_or(Body::Length(0)),
        };
        Some(Self { host: host.to_owned(), port: port.unwrap_or(80), plain: Some(plain) })
    }
}

impl Body {
    /// Copies exactly the body. What follows it would be a request whose host nobody has checked.
    pub(super) fn copy(self, from: &mut impl BufRead, mut to: impl Write) -> io::Result<()> {
        if let Self::Length(length) = self {
            return io::copy(&mut from.take(length), &mut to).map(drop);
        }
        loop {
            let mut line = Vec::new();
            from.take(LONGEST_HEAD).read_until(b'\n', &mut line)?;
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
                return Err(invalid("a chunk has no valid size"));
            };
            to.write_all(format!("{size:x}\r\n").as_bytes())?;
            io::copy(&mut from.take(size), &mut to)?;
            to.write_all(b"\r\n")?;
            if size == 0 {
                return Ok(());
            }
            from.read_exact(&mut [0; 2])?;
        }
    }
}

/// Reads a TLS client's first message. Returns its bytes, and the name of the server that it asks for.
pub(super) fn read_client_hello(from: &mut impl BufRead) -> io::Result<(Vec<u8>, Option<String>)> {
    let mut acceptor = Acceptor::default();
    let mut bytes = Vec::new();
    loop {
        let available = from.fill_buf()?;
        let taken = acceptor.read_tls(&mut &*available)?;
        if taken == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        bytes.extend(&available[..taken]);
        from.consume(taken);
        if let Some(accepted) = acceptor.accept().map_err(|_| invalid("port 443 takes only TLS"))? {
            return Ok((bytes, accepted.client_hello().server_name().map(str::to_owned)));
        }
    }
}

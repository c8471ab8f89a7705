//! Serves one connection to a call's proxy, or to one of its relays.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{IpAddr, Shutdown, SocketAddr, TcpStream},
    thread,
};

use super::{
    NetworkLimit,
    request::{PlainRequest, Request, read_client_hello, read_head},
    upstream::{self, Proxy},
};

pub(super) fn relay(client: &TcpStream, address: SocketAddr) -> io::Result<()> {
    let server = upstream::connect(&address.ip().to_string(), address.port())?;
    join(client, &server, || pass_on(client, &server), || pass_on(&server, client))
}

/// `on_refusal` gets the host before the program learns of it, so that no refusal is missing from the call's outcome.
pub(super) fn serve(mut client: &TcpStream, limit: &NetworkLimit, on_refusal: impl Fn(&str, u16)) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let Some(Request { host, port, plain }) = Request::parse(&read_head(&mut reader)?) else {
        return reply(
            client,
            "400 Bad Request",
            "greenrail's proxy takes only CONNECT and requests for http:// addresses",
        );
    };
    if !limit.allows(&host, port) {
        on_refusal(&host, port);
        let why = format!("greenrail limits this run's network, and refused {host}:{port}; only the user can allow it");
        return reply(client, "403 Refused by greenrail", &why);
    }
    let proxy = limit.users_proxies.choose(&host, port, plain.is_some());
    let http_proxy = proxy.filter(|proxy| plain.is_some() && proxy.speaks_http());
    let connected = match (http_proxy, proxy) {
        (Some(proxy), _) => proxy.connect(),
        (None, Some(proxy)) => proxy.tunnel(&host, port),
        (None, None) => upstream::connect(&host, port),
    };
    let server = match connected {
        Ok(server) => server,
        Err(error) => return reply(client, "502 Bad Gateway", &format!("cannot reach {host}:{port}: {error}")),
    };
    if let Some(request) = plain {
        return forward(&request, reader, &server, http_proxy);
    }

    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    // A registry shares its servers with strangers' sites. The name in the TLS handshake chooses among them.
    if port == 443 {
        let (hello, name) = read_client_hello(&mut reader)?;
        match name {
            Some(name) if !limit.allows(&name, port) => {
                on_refusal(&name, port);
                return Ok(());
            }
            None if host.parse::<IpAddr>().is_err() => return Ok(()),
            _ => (&server).write_all(&hello)?,
        }
    }
    join(client, &server, || pass_on(reader, &server), || pass_on(&server, client))
}

/// Passes on one request and its response. The connection then ends, because the next request may name another host.
fn forward(
    request: &PlainRequest,
    mut reader: BufReader<&TcpStream>,
    mut server: &TcpStream,
    proxy: Option<&Proxy>,
) -> io::Result<()> {
    let PlainRequest { method, authority, path, headers, body } = request;
    let target = if proxy.is_some() { format!("http://{authority}{path}") } else { path.clone() };
    let login = proxy.map(Proxy::authorization).unwrap_or_default();
    let start = format!("{method} {target} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n{login}");
    server.write_all(&[start.as_bytes(), headers, b"\r\n"].concat())?;
    let client = *reader.get_ref();
    let send = || {
        body.copy(&mut reader, server)?;
        // Wait until the program hangs up, which also ends a response that is still streaming.
        io::copy(&mut reader, &mut io::sink())?;
        server.shutdown(Shutdown::Write)
    };
    join(client, server, send, || pass_response(BufReader::new(server), client))
}

/// Tells the program that the connection ends, whatever the server has said about that.
fn pass_response(mut from: impl BufRead, mut client: &TcpStream) -> io::Result<()> {
    loop {
        let head = read_head(&mut from)?;
        let mut lines = head.split_inclusive(|byte| *byte == b'\n');
        let status = lines.next().unwrap_or_default();
        if status.get(b"HTTP/1.1 ".len()) == Some(&b'1') {
            client.write_all(&head)?;
            continue;
        }
        let is_kept = |line: &&[u8]| {
            let line = line.to_ascii_lowercase();
            !line.starts_with(b"connection:") && !line.starts_with(b"proxy-connection:")
        };
        let own: [&[u8]; 2] = [status, b"Connection: close\r\n"];
        client.write_all(&own.into_iter().chain(lines.filter(is_kept)).collect::<Vec<_>>().concat())?;
        return pass_on(from, client);
    }
}

fn reply(mut client: &TcpStream, status: &str, text: &str) -> io::Result<()> {
    let length = text.len() + 1;
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
    client.write_all(format!("{head}\r\n\r\n{text}\n").as_bytes())?;
    // Closing with a body unread would reset the connection, and the program might never see the reply.
    client.shutdown(Shutdown::Write)?;
    io::copy(&mut client, &mut io::sink()).map(drop)
}

fn pass_on(mut from: impl io::Read, mut to: &TcpStream) -> io::Result<()> {
    io::copy(&mut from, &mut to)?;
    to.shutdown(Shutdown::Write)
}

/// Runs both directions of a connection. If one fails, the other is ended too.
fn join(
    client: &TcpStream,
    server: &TcpStream,
    send: impl FnOnce() -> io::Result<()> + Send,
    receive: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    // A socket that is closed already cannot be shut down, and need not be.
    let hang_up = |stream: &TcpStream| stream.shutdown(Shutdown::Both).unwrap_or_default();
    thread::scope(|scope| {
        // A server may answer and close before it has read all. Its answer must still get through.
        thread::Builder::new().spawn_scoped(scope, || send().inspect_err(|_| hang_up(server)))?;
        receive().inspect_err(|_| {
            hang_up(client);
            hang_up(server);
        })
    })
}

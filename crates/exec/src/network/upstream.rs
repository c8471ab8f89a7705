//! Connects to an allowed host: directly, or through the proxy that the user's own variables name.

use std::{
    ffi::OsStr,
    io::{self, BufReader, Read, Write},
    net::{IpAddr, TcpStream, ToSocketAddrs, UdpSocket},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use greenrail_types::config::split_host;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{
    is_loopback,
    request::{invalid, read_head},
};
use crate::env::Variables;

/// For each address of a host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct UsersProxies {
    http: Option<Proxy>,
    https: Option<Proxy>,
    all: Option<Proxy>,
    /// The entries of `NO_PROXY`.
    exceptions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Proxy {
    scheme: String,
    host: String,
    port: u16,
    /// The user's name and password.
    login: Option<(String, String)>,
}

impl UsersProxies {
    pub(super) fn named_in(users: &Variables) -> Self {
        let value = |name: &str| {
            let set = |name: &str| users.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty());
            set(name).or_else(|| set(&name.to_uppercase()))
        };
        let [http, https, all] = ["http_proxy", "https_proxy", "all_proxy"].map(|name| Proxy::parse(value(name)?));
        let exceptions = value("no_proxy").unwrap_or_default().split([',', ' ']).filter(|entry| !entry.is_empty());
        Self { http, https, all, exceptions: exceptions.map(str::to_lowercase).collect() }
    }

    /// Whether one of the proxies listens on this port of this machine. Only an address of this machine can be bound.
    pub(super) fn listens_on(&self, port: u16) -> bool {
        let mut proxies = [&self.http, &self.https, &self.all].into_iter().flatten();
        proxies
            .any(|proxy| proxy.port == port && (is_loopback(&proxy.host) || UdpSocket::bind((&*proxy.host, 0)).is_ok()))
    }

    /// The proxy that the user's own programs would take.
    pub(super) fn choose(&self, host: &str, port: u16, is_plain: bool) -> Option<&Proxy> {
        if is_loopback(host) || self.exceptions.iter().any(|entry| is_excepted(entry, &host.to_lowercase(), port)) {
            return None;
        }
        let own = if is_plain || port == 80 { &self.http } else { &self.https };
        own.as_ref().or(self.all.as_ref())
    }
}

/// Whether an entry of `NO_PROXY` covers a host. As in curl, it may be a domain or a range of addresses.
fn is_excepted(entry: &str, host: &str, port: u16) -> bool {
    if let Some((network, length)) = entry.split_once('/') {
        return match (network.parse(), host.parse(), length.parse::<u32>()) {
            (Ok(IpAddr::V4(network)), Ok(IpAddr::V4(ip)), Ok(length)) => {
                (network.to_bits() ^ ip.to_bits()).leading_zeros() >= length
            }
            (Ok(IpAddr::V6(network)), Ok(IpAddr::V6(ip)), Ok(length)) => {
                (network.to_bits() ^ ip.to_bits()).leading_zeros() >= length
            }
            _ => false,
        };
    }
    let domain = entry.trim_start_matches(['*', '.']).trim_end_matches(&format!(":{port}"));
    entry == "*" || host == domain || host.ends_with(&format!(".{domain}"))
}

pub(super) fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut error = invalid("the name has no address");
    for address in (host, port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(failure) => error = failure,
        }
    }
    Err(error)
}

impl Proxy {
    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (login, address) = rest.rsplit_once('@').map_or((None, rest), |(login, address)| (Some(login), address));
        let (host, port) = split_host(address.trim_end_matches('/'))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        Some(Self {
            scheme: scheme.to_lowercase(),
            host: host.to_owned(),
            port: port.unwrap_or(if scheme == "http" { 80 } else { 1080 }),
            login: login.map(|(name, password)| (decoded(name), decoded(password))),
        })
    }

    /// Whether it takes plain requests as they are. Many such proxies refuse a tunnel to port 80.
    pub(super) fn speaks_http(&self) -> bool {
        self.scheme == "http"
    }

    pub(super) fn connect(&self) -> io::Result<TcpStream> {
        connect(&self.host, self.port)
    }

    /// The header line that signs in to an HTTP proxy. Empty if there is no need.
    pub(super) fn authorization(&self) -> String {
        let line = |(name, password): &(String, String)| {
            format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(format!("{name}:{password}")))
        };
        self.login.as_ref().map(line).unwrap_or_default()
    }

    pub(super) fn tunnel(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        match self.scheme.as_str() {
            "http" => self.http_tunnel(host, port),
            "socks5" | "socks5h" => self.socks_tunnel(host, port),
            scheme => Err(invalid(&format!("your proxy uses {scheme}; name an http or socks5 proxy instead"))),
        }
    }

    fn http_tunnel(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let mut stream = self.connect()?;
        let target = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        stream.write_all(
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization()).as_bytes(),
        )?;
        // A larger buffer could swallow the first bytes of the host.
        let head = read_head(&mut BufReader::with_capacity(1, &stream))?;
        let head = String::from_utf8_lossy(&head);
        let status = head.lines().next().unwrap_or_default();
        if status.split(' ').nth(1).is_some_and(|code| code.starts_with('2')) {
            return Ok(stream);
        }
        Err(invalid(&format!("your proxy answered {status}")))
    }

    /// RFC 1928, with the sign-in of RFC 1929.
    fn socks_tunnel(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let mut stream = self.connect()?;
        let counted = |text: &str| {
            let length = u8::try_from(text.len()).map_err(|_| invalid("a name is too long for SOCKS"))?;
            io::Result::Ok([&[length], text.as_bytes()].concat())
        };
        let mut exchange = |message: &[u8], reply_length: usize| {
            let mut reply = vec![0; reply_length];
            stream.write_all(message)?;
            stream.read_exact(&mut reply).map(|()| reply)
        };
        let refused = || invalid("your SOCKS proxy refused the connection");
        match (exchange(&[5, 2, 0, 2], 2)?[1], &self.login) {
            (0, _) => {}
            (2, Some((name, password)))
                if exchange(&[vec![1], counted(name)?, counted(password)?].concat(), 2)?[1] == 0 => {}
            _ => return Err(refused()),
        }
        // The reply ends with an address and a port. Its fifth byte is the first of that address.
        let rest = match exchange(&[vec![5, 1, 0, 3], counted(host)?, port.to_be_bytes().into()].concat(), 5)?[..] {
            [_, 0, _, 1, _] => 3,
            [_, 0, _, 3, length] => usize::from(length),
            [_, 0, _, 4, _] => 15,
            _ => return Err(refused()),
        };
        exchange(&[], rest + 2)?;
        Ok(stream)
    }
}

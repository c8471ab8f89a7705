//! Tests of the proxy, against servers on loopback. One of them stands in for the user's own proxy.

use std::{
    io::{BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread::{self, JoinHandle},
};

use super::{request::read_head, *};

fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A server for one connection. It answers the first head with `reply`, and returns all that it received.
fn server(reply: &'static str) -> (SocketAddr, JoinHandle<Vec<u8>>) {
    let (listener, address) = listener();
    let received = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut received = read_head(&mut BufReader::with_capacity(1, &stream)).unwrap();
        stream.write_all(reply.as_bytes()).unwrap();
        stream.read_to_end(&mut received).unwrap();
        received
    });
    (address, received)
}

fn gateway(servers: &[SocketAddr], variables: &[(&str, String)]) -> (Gateway, SocketAddr) {
    let users = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let mut limit = NetworkLimit::new(vec!["allowed.test".parse().unwrap()], servers, &users);
    let (listener, address) = listener();
    limit.proxy = address;
    let gateway = Gateway::new(limit);
    gateway.serve(vec![listener]).unwrap();
    (gateway, address)
}

fn send(proxy: SocketAddr, request: &[u8]) -> String {
    let mut stream = TcpStream::connect(proxy).unwrap();
    stream.write_all(request).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn text(received: JoinHandle<Vec<u8>>) -> String {
    String::from_utf8(received.join().unwrap()).unwrap()
}

#[test]
fn only_one_checked_request_reaches_the_users_proxy() {
    for (framing, body) in [("Content-Length: 2", "hi"), ("Transfer-Encoding: chunked", "2\r\nhi\r\n0\r\n\r\n")] {
        let (address, received) = server("HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nok");
        let (_, proxy) = gateway(&[], &[("HTTP_PROXY", format!("http://me:p%40ss@{address}"))]);
        let first = format!("POST http://allowed.test/a HTTP/1.1\r\nHost: other.test\r\n{framing}\r\n\r\n{body}");
        let response = send(proxy, format!("{first}GET http://other.test/ HTTP/1.1\r\n\r\n").as_bytes());
        assert_eq!(response, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok");
        let head = "POST http://allowed.test/a HTTP/1.1\r\nHost: allowed.test\r\nConnection: close";
        assert_eq!(
            text(received),
            format!("{head}\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n{framing}\r\n\r\n{body}")
        );
    }
}

#[test]
fn other_hosts_ports_and_the_users_own_proxy_are_refused() {
    let (_users_proxy, address) = listener();
    let (gateway, proxy) = gateway(&[address], &[("https_proxy", address.to_string())]);
    for target in ["other.test:443", "allowed.test:22", "allowed.test.other.test:443", &address.to_string()] {
        assert!(send(proxy, format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes()).contains(" 403 "), "{target}");
    }
    assert!(send(proxy, b"GET http://allowed.test@third.test/ HTTP/1.1\r\n\r\n").contains(" 403 "));
    let expected = ["other.test", "allowed.test:22", "allowed.test.other.test", &address.to_string(), "third.test"];
    assert_eq!(gateway.refused(), expected);
    let two_lengths = "POST http://allowed.test/ HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 9\r\n\r\n";
    for request in [two_lengths, "GET / HTTP/1.1\r\n\r\n", "CONNECT allowed.test HTTP/1.1\r\n\r\n", "\0\r\n\r\n"] {
        assert!(send(proxy, request.as_bytes()).contains(" 400 "), "{request}");
    }
}

#[test]
fn a_server_on_loopback_is_reached_directly() {
    let (address, received) = server("HTTP/1.1 204 No Content\r\n\r\n");
    let (_, proxy) = gateway(&[address], &[("http_proxy", "proxy.invalid:1".into())]);
    assert!(send(proxy, format!("GET http://{address}?q HTTP/1.1\r\n\r\n").as_bytes()).contains(" 204 "));
    assert!(text(received).starts_with("GET /?q HTTP/1.1\r\n"));
}

#[test]
fn a_tunnel_carries_tls_only_for_an_allowed_name() {
    for (name, is_allowed) in [("allowed.test", true), ("other.test", false)] {
        #[expect(deprecated, reason = "ring is the one provider that is built")]
        let config = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth();
        let mut hello = Vec::new();
        rustls::ClientConnection::new(config.into(), name.try_into().unwrap()).unwrap().write_tls(&mut hello).unwrap();

        let (address, received) = server("HTTP/1.1 200 OK\r\n\r\n");
        let (gateway, proxy) = gateway(&[], &[("ALL_PROXY", format!("http://{address}/"))]);
        send(proxy, &[b"CONNECT allowed.test:443 HTTP/1.1\r\n\r\n", &hello[..]].concat());
        assert_eq!(received.join().unwrap().ends_with(&hello), is_allowed);
        assert_eq!(gateway.refused().is_empty(), is_allowed);
    }
}

#[test]
fn a_socks_proxy_gets_the_name_and_the_sign_in() {
    let (listener, address) = listener();
    let socks = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let steps: [(&[u8], &[u8]); 3] = [
            (b"\x05\x02\x00\x02", b"\x05\x02"),
            (b"\x01\x02me\x02pw", b"\x01\x00"),
            (b"\x05\x01\x00\x03\x0callowed.test\x00\x50", b"\x05\x00\x00\x01\0\0\0\0\0\0hello"),
        ];
        for (expected, reply) in steps {
            let mut received = vec![0; expected.len()];
            stream.read_exact(&mut received).unwrap();
            assert_eq!(received, expected);
            stream.write_all(reply).unwrap();
        }
    });
    let (_, proxy) = gateway(&[], &[("all_proxy", format!("socks5h://me:pw@{address}"))]);
    assert_eq!(send(proxy, b"CONNECT allowed.test:80 HTTP/1.1\r\n\r\n"), "HTTP/1.1 200 OK\r\n\r\nhello");
    socks.join().unwrap();
}

#[test]
fn no_proxy_names_domains_and_ranges() {
    let users = [("HTTPS_PROXY", "proxy.test:1"), ("no_proxy", ".corp.test, one.test:8443,192.0.2.0/24")];
    let proxies = UsersProxies::named_in(&users.map(|(name, value)| (name.into(), value.into())).into());
    let is_direct = |host| proxies.choose(host, 8443, false).is_none();
    assert!(["a.corp.test", "corp.test", "one.test", "192.0.2.7"].into_iter().all(is_direct));
    assert!(!["acorp.test", "198.51.100.7"].into_iter().any(is_direct));
}

#[test]
fn only_loopback_is_relayed_and_never_dns() {
    let servers = ["0.0.0.0:1", "[::]:2", "127.0.0.2:3", "192.0.2.1:4", "127.0.0.53:53"].map(|it| it.parse().unwrap());
    let relays = NetworkLimit::new(Vec::new(), &servers, &Variables::new()).relays;
    assert_eq!(format!("{relays:?}"), "[127.0.0.1:1, 127.0.0.1:2, [::1]:2, 127.0.0.2:3]");
}

#[test]
fn registries_are_told_from_other_addresses_in_settings() {
    let settings = r#"
        @corp:registry=https://a.test/npm/
        https-proxy=http://no.test:3128
        init-author-url=https://no.test/me
        # registry=https://no.test
        extra-index-url =
            https://user:pw@b.test:8443/simple
        registry = "sparse+https://c.test/index/"
        <settings xmlns="http://no.test/SETTINGS/1.0.0"
          xsi:schemaLocation="http://no.test/SETTINGS/1.0.0 https://no.test/xsd">
        <url>http://d.test/maven</url>
        GOPROXY=https://e.test,direct
        CARGO_HTTP_PROXY=http://no.test
        - https://f.test/"#;
    let found: Vec<_> = registries::in_settings(settings).iter().map(ToString::to_string).collect();
    assert_eq!(found, ["a.test:443", "b.test:8443", "c.test:443", "d.test:80", "e.test:443", "f.test:443"]);
}

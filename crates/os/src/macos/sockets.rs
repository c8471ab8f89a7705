//! Finds the process that owns a TCP socket on macOS, by running `lsof` and `netstat` and parsing their output.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    process::Command,
};

use tracing::debug;

use crate::{SocketOwner, plain_address};

pub fn socket_owner(local: SocketAddr, remote: SocketAddr) -> io::Result<SocketOwner> {
    let open_files = list_open_sockets("/usr/sbin/lsof", local.port())?;
    owner(local, remote, &open_files, || output("/usr/sbin/netstat", &["-anW", "-p", "tcp"]))
}

/// Runs `lsof`. Its output has a line `pID` for each process, followed by a line `nLOCAL->REMOTE` for each of that
/// process's sockets.
fn list_open_sockets(lsof: &str, port: u16) -> io::Result<String> {
    output(lsof, &["-nP", &format!("-iTCP:{port}"), "-Fpn"])
}

fn output(program: &str, args: &[&str]) -> io::Result<String> {
    let output = Command::new(program).args(args).output()?;
    debug!(program, ?args, status = %output.status, "listed open sockets");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn owner(
    local: SocketAddr,
    remote: SocketAddr,
    lsof: &str,
    netstat: impl FnOnce() -> io::Result<String>,
) -> io::Result<SocketOwner> {
    if let Some(pid) = process_with_socket(lsof, local, remote) {
        return Ok(SocketOwner::Process(pid));
    }
    // `lsof` shows only this user's processes, so a socket that it lacks is another user's, if it is still open.
    // But if it lacks our own end too, it has failed, and says nothing about the other.
    if process_with_socket(lsof, remote, local).is_some() && is_established(&netstat()?, local, remote) {
        return Ok(SocketOwner::AnotherUser);
    }
    Ok(SocketOwner::Unknown)
}

fn process_with_socket(lsof: &str, local: SocketAddr, remote: SocketAddr) -> Option<i32> {
    let mut pid = None;
    for line in lsof.lines() {
        if let Some(id) = line.strip_prefix('p') {
            pid = id.parse().ok();
        } else if let Some((from, to)) = line.strip_prefix('n').and_then(|name| name.split_once("->"))
            && parse_address(from, ':') == Some(local)
            && parse_address(to, ':') == Some(remote)
        {
            return pid;
        }
    }
    None
}

fn is_established(netstat: &str, local: SocketAddr, remote: SocketAddr) -> bool {
    netstat.lines().any(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_protocol, _received, _sent, from, to, "ESTABLISHED"] => {
            parse_address(from, '.') == Some(local) && parse_address(to, '.') == Some(remote)
        }
        _ => false,
    })
}

fn parse_address(text: &str, before_port: char) -> Option<SocketAddr> {
    let (ip, port) = text.rsplit_once(before_port)?;
    let ip = ip.trim_matches(['[', ']']);
    // An IPv6 socket that is connected over IPv4 may show as `::127.0.0.1`.
    let ipv4 = ip.strip_prefix("::").and_then(|rest| rest.parse().ok()).map(IpAddr::V4);
    Some(plain_address(SocketAddr::new(ipv4.or_else(|| ip.parse().ok())?, port.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    /// Written after netstat's manual, not taken from a Mac.
    const NETSTAT: &str = "Active Internet connections (including servers)\n\
        Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
        tcp4       0      0  127.0.0.1.7420         127.0.0.1.50001        ESTABLISHED\n\
        tcp4       0      0  127.0.0.1.50001        127.0.0.1.7420         ESTABLISHED\n\
        tcp6       0      0  ::1.50002              ::1.7420               ESTABLISHED\n\
        tcp4       0      0  127.0.0.1.50003        127.0.0.1.7420         FIN_WAIT_2\n\
        tcp46      0      0  *.7420                 *.*                    LISTEN\n";

    fn owner_of(client: &str, lsof: &str) -> SocketOwner {
        let client: SocketAddr = client.parse().unwrap();
        owner(client, SocketAddr::new(client.ip(), 7420), lsof, || Ok(NETSTAT.to_owned())).unwrap()
    }

    #[test]
    fn the_real_lsof_names_the_process() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let client = stream.local_addr().unwrap();
        let lsof = list_open_sockets("lsof", client.port()).unwrap();
        assert_eq!(process_with_socket(&lsof, client, server), Some(std::process::id().try_into().unwrap()), "{lsof}");
    }

    #[test]
    fn a_client_is_found_however_its_address_is_spelled() {
        for ip in ["127.0.0.1", "[::127.0.0.1]", "[::ffff:127.0.0.1]"] {
            let lsof = format!("p10\nf9\nn127.0.0.1:7420->127.0.0.1:50001\np20\nf3\nn{ip}:50001->{ip}:7420\n");
            assert_eq!(owner_of("127.0.0.1:50001", &lsof), SocketOwner::Process(20), "{ip}");
        }
        assert_eq!(owner_of("[::1]:50002", "p20\nf3\nn[::1]:50002->[::1]:7420\n"), SocketOwner::Process(20));
    }

    #[test]
    fn a_client_is_another_user_only_if_lsof_works_and_the_socket_is_open() {
        let our_end = |client: &str, server: &str| format!("p10\nf9\nn{server}->{client}\n");
        for (client, server) in [("127.0.0.1:50001", "127.0.0.1:7420"), ("[::1]:50002", "[::1]:7420")] {
            assert_eq!(owner_of(client, &our_end(client, server)), SocketOwner::AnotherUser);
            assert_eq!(owner_of(client, ""), SocketOwner::Unknown);
        }
        assert_eq!(owner_of("127.0.0.1:50003", &our_end("127.0.0.1:50003", "127.0.0.1:7420")), SocketOwner::Unknown);
    }
}

//! Finds the other end through `lsof` and `netstat`. This has never been run on macOS.

use std::io;
use std::net::SocketAddr;
use std::process::Command;

use super::{Peer, peer_of_process};

pub(super) fn look_up(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Peer> {
    // A line `pID` for each process, and after it a line `nLOCAL->REMOTE` for each of its sockets.
    let files = output("/usr/sbin/lsof", &["-nP", &format!("-iTCP:{}", theirs.port()), "-Fpn"])?;
    let their_socket = format!("n{theirs}->{ours}");
    let mut pid = None;
    for line in files.lines() {
        if let Some(id) = line.strip_prefix('p') {
            pid = id.parse().ok();
        } else if line == their_socket {
            return Ok(pid.map_or(Peer::Unidentified, peer_of_process));
        }
    }
    // `lsof` shows only this user's processes. So the socket is another user's, if it is still open.
    let [local, remote] = [theirs, ours].map(|end| format!("{}.{}", end.ip(), end.port()));
    let sockets = output("/usr/sbin/netstat", &["-anW", "-p", "tcp"])?;
    let is_open = sockets.lines().any(|row| row.split_whitespace().skip(3).eq([&*local, &*remote, "ESTABLISHED"]));
    Ok(if is_open { Peer::Outside } else { Peer::Unidentified })
}

fn output(program: &str, args: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&Command::new(program).args(args).output()?.stdout).into_owned())
}

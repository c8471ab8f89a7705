//! Tells whether the other end of a TCP connection is a process of a call. greenrail's HTTP server uses this to refuse
//! requests from agents.

use std::{
    io::{self, ErrorKind},
    net::{SocketAddr, UdpSocket},
    thread,
};

use greenrail_os::{self as os, SocketOwner, plain_address};
use tracing::debug;

use crate::{membership, processes};

/// How often to look for the peer. The system's lists of sockets and processes can skip an entry while they change.
const TRIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// A process of a call, of any run on this machine.
    InCall,
    /// Another process, another user, or another machine.
    Outside,
    /// It is on this machine, and may be a process of a call.
    Unidentified,
}

/// `ours` and `theirs` are the two ends of the connection. This blocks.
pub fn identify_peer(ours: SocketAddr, theirs: SocketAddr) -> io::Result<Peer> {
    if !is_on_this_machine(ours, theirs)? {
        return Ok(Peer::Outside);
    }
    for _ in 0..TRIES {
        match peer_of_socket(os::socket_owner(plain_address(theirs), plain_address(ours))?) {
            Peer::Unidentified => thread::sleep(processes::POLL_INTERVAL),
            known => return Ok(known),
        }
    }
    debug!(%theirs, "could not find the process at the other end of a local connection");
    Ok(Peer::Unidentified)
}

/// Whether `theirs` is an address of this machine. Only such an address can be bound and then used as a source. No
/// packet is sent.
fn is_on_this_machine(ours: SocketAddr, mut theirs: SocketAddr) -> io::Result<bool> {
    if theirs.ip().to_canonical().is_loopback() {
        return Ok(true);
    }
    theirs.set_port(0);
    match UdpSocket::bind(theirs) {
        // A system may be set to bind any address, but it finds no route from one that is not its own.
        Ok(socket) => Ok(socket.connect(ours).is_ok()),
        Err(error) if error.kind() == ErrorKind::AddrNotAvailable => Ok(false),
        Err(error) => Err(error),
    }
}

fn peer_of_socket(owner: SocketOwner) -> Peer {
    match owner {
        SocketOwner::Process(pid) => peer_of_process(pid),
        // This user's runs never start a process as another user.
        SocketOwner::AnotherUser => Peer::Outside,
        SocketOwner::OneOf(pids) if pids.iter().all(|&pid| peer_of_process(pid) == Peer::Outside) => Peer::Outside,
        SocketOwner::OneOf(_) | SocketOwner::Unknown => Peer::Unidentified,
    }
}

fn peer_of_process(pid: i32) -> Peer {
    match membership::belongs_to_a_call(pid) {
        Some(true) => Peer::InCall,
        Some(false) => Peer::Outside,
        None => Peer::Unidentified,
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_local_peer_is_identified_only_while_it_holds_its_socket() {
        for host in ["127.0.0.1", "::ffff:127.0.0.1"] {
            let listener = TcpListener::bind((host, 0)).unwrap();
            let ours = listener.local_addr().unwrap();
            let client = TcpStream::connect(plain_address(ours)).unwrap();
            let (_accepted, theirs) = listener.accept().unwrap();
            assert_eq!(identify_peer(ours, theirs).unwrap(), Peer::Outside, "{host}");
            drop(client);
            assert_eq!(identify_peer(ours, theirs).unwrap(), Peer::Unidentified, "{host}");
        }
    }
}

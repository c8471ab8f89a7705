//! Gives a view a network of its own, with only loopback. Sockets keep their network when they are passed on, so the
//! view's first process listens there, and sends the sockets out to the process that starts the view.

use std::{
    io::{self, IoSlice, IoSliceMut},
    mem::{self, MaybeUninit},
    net::{SocketAddr, TcpListener},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixDatagram,
    },
};

use rustix::{
    cmsg_space,
    io::Errno,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
};

use super::{cannot, check};

/// Linux takes at most 253 descriptors in one message.
const SOCKETS_AT_ONCE: usize = 250;

/// Runs in the view's first process. An address that cannot be bound is left out, unless it is the first: a system may
/// have no IPv6.
pub(super) fn enter(addresses: &[SocketAddr], outside: &UnixDatagram) -> io::Result<()> {
    // SAFETY: this takes no pointer.
    check(unsafe { libc::unshare(libc::CLONE_NEWNET) }).map_err(cannot("make a network namespace"))?;
    start_loopback().map_err(cannot("start loopback"))?;
    let mut listeners = Vec::new();
    for (at, address) in addresses.iter().enumerate() {
        match TcpListener::bind(address) {
            Ok(listener) => listeners.push(listener),
            Err(error) if at == 0 => return Err(cannot(format!("listen on {address}"))(error)),
            Err(_) => {}
        }
    }
    for batch in listeners.chunks(SOCKETS_AT_ONCE) {
        let sockets: Vec<_> = batch.iter().map(AsFd::as_fd).collect();
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(SOCKETS_AT_ONCE))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&sockets));
        sendmsg(outside, &[IoSlice::new(&[0])], &mut control, SendFlags::DONTWAIT)?;
    }
    Ok(())
}

fn start_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: all zeros are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: `request` outlives the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) }).map(drop)
}

/// The listening sockets that a view has sent. Call this once its program has been spawned.
pub fn view_listeners(report: &crate::SetupReport) -> io::Result<Vec<TcpListener>> {
    let mut listeners = Vec::new();
    while let Some(from_view) = &report.from_view {
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(SOCKETS_AT_ONCE))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        match recvmsg(from_view, &mut [IoSliceMut::new(&mut [0])], &mut control, flags) {
            Err(Errno::AGAIN) => break,
            received => received?,
        };
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(sockets) = message {
                listeners.extend(sockets.map(TcpListener::from));
            }
        }
    }
    Ok(listeners)
}

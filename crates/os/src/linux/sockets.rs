//! Finds the process that owns a TCP socket on Linux. It looks the socket up in `/proc/net`, and then searches the open
//! files of each process for it.

use std::{
    fs,
    io::{self, ErrorKind},
    net::{IpAddr, SocketAddr},
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::{process, process_ids};
use crate::{SocketOwner, plain_address};

const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];

/// A row of `/proc/net/tcp`.
struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    is_listening: bool,
    user: u32,
    /// The socket's inode. It is 0 once its process has closed it.
    inode: u64,
}

/// Who owns the socket from `local` to `remote`, whose other end belongs to this process. Both addresses must have gone
/// through [`plain_address`].
pub fn socket_owner(local: SocketAddr, remote: SocketAddr) -> io::Result<SocketOwner> {
    let Some(socket) = find_open_socket(local, remote)? else { return Ok(SocketOwner::Unknown) };
    let link = format!("socket:[{}]", socket.inode);
    let mut unreadable = Vec::new();
    // Start with the highest ids, because a client is more often a new process than an old one.
    for pid in process_ids()?.into_iter().rev() {
        match has_open(pid, Path::new(&link)) {
            Ok(true) => return Ok(SocketOwner::Process(pid)),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => unreadable.push(pid),
            // Any other error means that the process has just exited.
            Ok(false) | Err(_) => {}
        }
    }
    // Another user's open files cannot be read.
    if socket.user != rustix::process::geteuid().as_raw() {
        return Ok(SocketOwner::AnotherUser);
    }
    // Some of the user's own programs hide their open files, as the `sshd` at the end of a tunnel does.
    unreadable.retain(|&pid| is_live_process_of(socket.user, pid));
    Ok(if unreadable.is_empty() { SocketOwner::Unknown } else { SocketOwner::OneOf(unreadable) })
}

/// The kernel takes several milliseconds for each table, however few rows it has.
fn find_open_socket(local: SocketAddr, remote: SocketAddr) -> io::Result<Option<Socket>> {
    for table in TABLES {
        let found = sockets_in(table)?.into_iter().find(|it| it.local == local && it.remote == remote && it.inode != 0);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// The addresses on which this machine's TCP servers listen. Only a view has a use for this list.
pub fn listening_addresses() -> io::Result<Vec<SocketAddr>> {
    let tables = TABLES.into_iter().map(sockets_in).collect::<io::Result<Vec<_>>>()?;
    Ok(tables.into_iter().flatten().filter(|socket| socket.is_listening).map(|socket| socket.local).collect())
}

fn sockets_in(table: &str) -> io::Result<Vec<Socket>> {
    match fs::read_to_string(table) {
        // A system without IPv6 has no second table.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        rows => Ok(rows?.lines().filter_map(parse_row).collect()),
    }
}

fn parse_row(row: &str) -> Option<Socket> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    Some(Socket {
        local: parse_address(fields.get(1)?)?,
        remote: parse_address(fields.get(2)?)?,
        is_listening: *fields.get(3)? == "0A",
        user: fields.get(7)?.parse().ok()?,
        inode: fields.get(9)?.parse().ok()?,
    })
}

/// The address is one or four words of eight hex digits, each in the machine's byte order.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(plain_address(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?)))
}

fn has_open(pid: i32, link: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(format!("/proc/{pid}/fd"))? {
        match fs::read_link(entry?.path()) {
            Ok(target) if target == link => return Ok(true),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            // Another file, or one that has just been closed.
            Ok(_) | Err(_) => {}
        }
    }
    Ok(false)
}

fn is_live_process_of(user: u32, pid: i32) -> bool {
    let is_users = fs::metadata(format!("/proc/{pid}")).is_ok_and(|folder| folder.uid() == user);
    is_users && process(pid).is_some_and(|process| !process.dead)
}

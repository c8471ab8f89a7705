//! Lists the Unix sockets on which programs of this machine listen.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::PathBuf};

use tracing::debug;

/// The flag of a socket that accepts connections.
const LISTENING: &[u8] = b"00010000";

/// Only those that were made with an absolute path, and in this network namespace.
pub fn listening_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").inspect_err(|error| debug!(%error, "could not list the Unix sockets"));
    let table = table.unwrap_or_default();
    let paths = table.split(|&byte| byte == b'\n').filter_map(|row| {
        let (fields, path) = row.split_at(row.windows(2).position(|pair| pair == b" /")? + 1);
        let is_listening = fields.split(|&byte| byte == b' ').nth(3) == Some(LISTENING);
        is_listening.then(|| PathBuf::from(OsStr::from_bytes(path)))
    });
    paths.collect()
}

//! Converts between Rust values and the bytes that git reads and prints. Paths are raw bytes, and need not be UTF-8.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Splits the output of a command that was given `-z` into its records, each of which ends with a NUL.
pub(crate) fn nul_records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub(crate) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// A pathspec that matches exactly this path and all under it, even if the path holds `*` or other wildcards.
pub(crate) fn literal_pathspec(path: &Path) -> OsString {
    OsString::from_iter([":(literal)".as_ref(), path.as_os_str()])
}

/// A pathspec for just this file. A literal one would also match all files in a folder of that name.
pub(crate) fn file_pathspec(path: &Path) -> OsString {
    let bytes = bytes_of(path);
    let mut pattern = b":(glob)".to_vec();
    for (at, byte) in bytes.iter().enumerate() {
        // The last byte is always escaped, since git takes a pattern with no special character as a literal path.
        if b"*?[\\".contains(byte) || at + 1 == bytes.len() {
            pattern.push(b'\\');
        }
        pattern.push(*byte);
    }
    path_from(&pattern).into()
}

/// Joins paths into the input of a command that was given `-z --stdin`.
pub(crate) fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    let mut list = Vec::new();
    for path in paths {
        list.extend_from_slice(bytes_of(path.as_ref()));
        list.push(0);
    }
    list
}

pub(crate) fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// Removes the final newline from output that holds one value.
pub(crate) fn line(output: &[u8]) -> &[u8] {
    output.strip_suffix(b"\n").unwrap_or(output)
}

/// Puts `text` in double quotes, escaped as git expects for a configuration value or a path.
pub(crate) fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'\n' => quoted.extend(b"\\n"),
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

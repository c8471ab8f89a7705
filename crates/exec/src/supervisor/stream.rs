//! Reads the supervised program's stdout or stderr without blocking, masks it, and splits it into lines of bounded
//! length.

use crate::{MAX_LINE_BYTES, MaskStream, Masker, output_log::char_boundary};
use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

pub(super) const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StreamKind {
    Stdout,
    Stderr,
}

pub(super) struct OutputStream {
    pub(super) source: StreamKind,
    pipe: Option<File>,
    buffer: Vec<u8>,
    mask: MaskStream,
    line: Vec<u8>,
}

impl OutputStream {
    pub(super) fn new(source: StreamKind, pipe: OwnedFd, masker: &Masker) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self { source, pipe: Some(pipe.into()), buffer: vec![0; CHUNK_BYTES], mask: masker.stream(), line: vec![] })
    }

    /// The pipe to poll, or `None` once the stream is closed.
    pub(super) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(File::as_fd)
    }

    /// The next masked chunk, or None if nothing is waiting.
    pub(super) fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(pipe) = &mut self.pipe else { return Ok(None) };
        match pipe.read(&mut self.buffer) {
            Ok(0) => Ok(Some(self.close())),
            Ok(count) => {
                let mut masked = Vec::new();
                self.mask.push(&self.buffer[..count], &mut masked);
                Ok(Some(masked))
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Closes the stream, and returns the bytes that masking had held back.
    pub(super) fn close(&mut self) -> Vec<u8> {
        self.pipe = None;
        let mut rest = Vec::new();
        self.mask.finish(&mut rest);
        rest
    }

    /// Calls `on_line` with each line that the chunk `masked` completes. If the stream is closed, an unfinished last
    /// line counts too.
    pub(super) fn lines(&mut self, masked: &[u8], mut on_line: impl FnMut(&str)) {
        let mut give = |line: Vec<u8>| on_line(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
        for piece in masked.split_inclusive(|&byte| byte == b'\n') {
            if let Some(room) = MAX_LINE_BYTES.checked_sub(self.line.len()) {
                self.line.extend_from_slice(&piece[..char_boundary(piece, room)]);
            }
            if piece.ends_with(b"\n") {
                give(std::mem::take(&mut self.line));
            }
        }
        if self.pipe.is_none() && !self.line.is_empty() {
            give(std::mem::take(&mut self.line));
        }
    }
}

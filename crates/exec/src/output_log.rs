//! Stores a call's output on disk, within a size limit.
//!
//! `output.log` holds the start of the output. The rest goes into parts named `output.log.<offset>`, of which only the
//! last two are kept. Files are only appended to or removed, so reading needs no lock.

use crate::{
    error::{IoContext, Result},
    layout::{open_append, open_if_there},
};
use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

const HEAD: &str = "output.log";

fn part_path(dir: &Path, offset: u64) -> PathBuf {
    if offset == 0 { dir.join(HEAD) } else { dir.join(format!("{HEAD}.{offset}")) }
}

/// The first position at or after `at` that is not inside a UTF-8 character.
pub(crate) fn char_boundary(bytes: &[u8], at: usize) -> usize {
    let at = at.min(bytes.len());
    at + bytes[at..].iter().take(3).take_while(|byte| *byte & 0xC0 == 0x80).count()
}

/// Appends output, and starts a new part whenever the current one is full.
pub(crate) struct LogWriter {
    dir: PathBuf,
    file: File,
    written: u64,
    part_ends_at: u64,
    part_bytes: u64,
    /// The offsets of the parts after the head that still exist, oldest first.
    tail_parts: Vec<u64>,
}

impl LogWriter {
    pub(crate) fn create(dir: &Path, max_bytes: u64) -> Result<Self> {
        let part_bytes = (max_bytes / 4).max(256);
        let file = open_append(&part_path(dir, 0))?;
        Ok(Self { dir: dir.to_owned(), file, written: 0, part_ends_at: part_bytes * 2, part_bytes, tail_parts: vec![] })
    }

    pub(crate) fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        loop {
            let room = usize::try_from(self.part_ends_at.saturating_sub(self.written)).unwrap_or(usize::MAX);
            let (now, later) = bytes.split_at(char_boundary(bytes, room));
            self.file.write_all(now).cannot("write the log in", &self.dir)?;
            self.written += now.len() as u64;
            if later.is_empty() {
                return Ok(());
            }
            self.start_part()?;
            bytes = later;
        }
    }

    fn start_part(&mut self) -> Result<()> {
        if self.tail_parts.len() == 2 {
            let oldest = part_path(&self.dir, self.tail_parts.remove(0));
            fs::remove_file(&oldest).cannot("remove", &oldest)?;
        }
        self.file = open_append(&part_path(&self.dir, self.written))?;
        self.tail_parts.push(self.written);
        self.part_ends_at = self.written + self.part_bytes;
        Ok(())
    }
}

/// The note that is shown in place of output that was dropped.
pub fn dropped_note(bytes: u64) -> String {
    format!("[greenrail: {bytes} bytes of output dropped]")
}

/// The parts of a log and their offsets, in order.
pub(crate) fn parts(dir: &Path) -> Vec<(u64, PathBuf)> {
    let mut offsets = vec![0];
    for entry in greenrail_os::entries_if_readable(dir) {
        let name = entry.file_name();
        offsets.extend(name.to_str().and_then(|name| name.strip_prefix(HEAD)?.strip_prefix('.')?.parse::<u64>().ok()));
    }
    offsets.sort_unstable();
    offsets.into_iter().map(|offset| (offset, part_path(dir, offset))).collect()
}

/// Passes the output from `position` on to `sink`, with a note for each gap, and moves `position` to the end.
pub(crate) fn read_from(dir: &Path, position: &mut u64, sink: &mut dyn FnMut(&[u8])) -> Result<()> {
    let mut buffer = vec![0; 64 << 10];
    for (offset, path) in parts(dir) {
        let Some(mut file) = open_if_there(&path)? else { continue };
        if offset > *position {
            sink(format!("\n{}\n", dropped_note(offset - *position)).as_bytes());
            *position = offset;
        }
        file.seek(SeekFrom::Start(*position - offset)).cannot("read", &path)?;
        while let count @ 1.. = file.read(&mut buffer).cannot("read", &path)? {
            sink(&buffer[..count]);
            *position += count as u64;
        }
    }
    Ok(())
}

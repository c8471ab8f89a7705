//! Follows a JSON Lines file that an agent appends to.

use serde_json::Value;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

pub(super) const INTERVAL: Duration = Duration::from_millis(200);

/// A longer line is skipped.
const LINE_BYTES: u64 = 64 << 10;

/// Gives each whole line after `offset`, and moves `offset` past it. A file that is not there yet has none.
pub(super) fn read(path: &Path, offset: &mut u64, mut on_line: impl FnMut(Value)) {
    let mut read = || -> io::Result<()> {
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(*offset))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = file.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if length < LINE_BYTES && !line.ends_with(b"\n") {
                return Ok(());
            }
            *offset += length;
            if let Ok(value) = serde_json::from_slice(&line) {
                on_line(value);
            }
        }
    };
    // The agent could have put a named pipe there, and opening that would block.
    if path.is_file()
        && let Err(error) = read()
    {
        tracing::debug!(path = %path.display(), %error, "cannot read an agent's file; the next poll tries again");
    }
}

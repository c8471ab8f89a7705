//! A log file of bounded size, to which several processes may append.
//!
//! When the file is full it is renamed to `NAME.1`, in place of the previous one. So the newest lines always survive,
//! and the two files together hold at most about twice the limit.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub(super) struct LogFile {
    path: PathBuf,
    limit: u64,
    /// `None` before the first line, and after an error.
    file: Option<File>,
}

impl LogFile {
    pub(super) fn new(path: PathBuf, limit: u64) -> Self {
        Self { path, limit, file: None }
    }

    /// Appends a line with one write, so that lines of different processes do not mix. If that fails, the line is
    /// lost, and the next one opens the file again.
    pub(super) fn append(&mut self, line: &str) {
        self.file = self.file_with_room().and_then(|mut file| file.write_all(line.as_bytes()).map(|()| file)).ok();
    }

    fn file_with_room(&mut self) -> io::Result<File> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.open()?,
        };
        let mut size = file.metadata()?.len();
        // The file that we have open may be one that another process has rotated, and its successor may be full too.
        let mut rotations = 0;
        while size >= self.limit && rotations < 2 {
            self.rotate(&file)?;
            file = self.open()?;
            size = file.metadata()?.len();
            rotations += 1;
        }
        // The file only grows this far if a process was suspended in the middle of a rotation.
        if size >= 2 * self.limit {
            return Err(ErrorKind::StorageFull.into());
        }
        Ok(file)
    }

    /// Creates no folder, so that a thread that logs late cannot bring back the folder of a deleted run.
    fn open(&self) -> io::Result<File> {
        File::options().create(true).append(true).mode(0o600).open(&self.path)
    }

    /// The lock keeps two processes from both renaming, which would replace the full file with an empty one. Nobody
    /// waits for the lock, because its owner may be suspended.
    fn rotate(&self, full: &File) -> io::Result<()> {
        if full.try_lock().is_ok() && self.path.metadata()?.ino() == full.metadata()?.ino() {
            fs::rename(&self.path, rotated(&self.path))?;
        }
        Ok(())
    }
}

fn rotated(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

/// The last whole lines of a log, in at most `bytes`. A log that does not exist is empty.
pub(crate) fn read_tail(path: &Path, bytes: usize) -> io::Result<String> {
    let mut text = Vec::new();
    for part in [rotated(path), path.to_owned()] {
        let mut file = match File::open(part) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // One byte more than is wanted shows whether the first wanted byte starts a line.
        let length = file.metadata()?.len();
        let start = length.saturating_sub(bytes as u64 + 1);
        file.seek(SeekFrom::Start(start))?;
        file.take(length - start).read_to_end(&mut text)?;
    }
    if text.len() > bytes {
        let earliest = text.len() - bytes - 1;
        let line_end = text[earliest..].iter().position(|byte| *byte == b'\n');
        text.drain(..line_end.map_or(text.len(), |at| earliest + at + 1));
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_share_a_log_keep_it_bounded_and_lose_none_of_the_newest_lines() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let [mut busy, mut idle] = [(); 2].map(|()| LogFile::new(path.clone(), 100));
        for number in 1000..2000 {
            // The file is rotated several times between two lines of the idle writer.
            let writer = if number % 90 == 10 { &mut idle } else { &mut busy };
            writer.append(&format!("{number}\n"));
            let newest: String = (1000.max(number - 19)..=number).map(|number| format!("{number}\n")).collect();
            assert_eq!(read_tail(&path, 103).unwrap(), newest);
            assert!(read_tail(&path, 10_000).unwrap().len() <= 200);
        }
    }
}

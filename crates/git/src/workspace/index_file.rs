//! Git's index format, version 2 (`gitformat-index`), as far as it takes to cut an index and join it again.
//!
//! Git rewrites a whole index to change one entry. Given an index of only the entries at stake, it does the same work
//! on them, at a cost that does not grow with the repository.

use std::fs::{self, File, Metadata};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{Mode, Result, TreeEntry, error::IoContext, files, process::bytes_of};
use greenrail_types::ids::Oid;

const SIGNATURE: &[u8] = b"DIRC\0\0\0\x02";
/// Where an entry's numbers are.
const CHANGED: usize = 0;
const MODIFIED: usize = 8;
const INODE: usize = 20;
const MODE: usize = 24;
const SIZE: usize = 36;
const ID: usize = 40;
/// The other bits of the two bytes before the path are flags, which an index of ours never has.
const LONGEST_NAME: usize = 0xfff;
const SHA1_LEN: usize = 20;

/// Seconds and nanoseconds, cut to 32 bits as git cuts them.
type Time = (u32, u32);

pub(crate) struct IndexFile {
    bytes: Vec<u8>,
    id_len: usize,
    written: Time,
}

/// One entry, as it is stored.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    bytes: &'a [u8],
    id: &'a [u8],
    pub(crate) path: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnDisk {
    Untouched,
    /// Written within one tick of the clock before the index, so that an edit might not show in its times.
    Doubtful,
    Touched,
}

impl IndexFile {
    /// `like` is any id of the repository's.
    pub(crate) fn read(path: &Path, like: &Oid) -> Option<IndexFile> {
        let mut file = File::open(path).ok()?;
        let mut bytes = Vec::new();
        let found = file.metadata().ok()?;
        file.read_to_end(&mut bytes).ok()?;
        Some(IndexFile { bytes, id_len: like.raw_len(), written: (found.mtime() as u32, found.mtime_nsec() as u32) })
    }

    /// `None` for an index that is broken, or that holds anything but plain entries in their order.
    pub(crate) fn entries(&self) -> Option<Vec<Stored<'_>>> {
        let (count, mut rest) = self.bytes.strip_prefix(SIGNATURE)?.split_first_chunk()?;
        let mut entries = Vec::with_capacity(rest.len() / 64);
        for _ in 0..u32::from_be_bytes(*count) {
            let entry = Stored::first_of(rest, self.id_len)?;
            rest = &rest[entry.bytes.len()..];
            entries.push(entry);
        }
        (rest.len() >= self.id_len && entries.is_sorted_by(|one, other| one.path < other.path)).then_some(entries)
    }

    pub(super) fn compare(&self, entry: &Stored<'_>, found: &Metadata) -> OnDisk {
        let changed = (entry.number(CHANGED), entry.number(CHANGED + 4));
        // A git that is built without nanoseconds stores none.
        let is_at = |stored: Time, seconds: i64, nanos: i64| {
            stored.0 == seconds as u32 && (stored.1 == nanos as u32 || changed.1 == 0)
        };
        let is_same = files::is_file_or_link(found)
            && is_at(changed, found.ctime(), found.ctime_nsec())
            && is_at((entry.number(MODIFIED), entry.number(MODIFIED + 4)), found.mtime(), found.mtime_nsec())
            && (entry.number(INODE), entry.number(SIZE)) == (found.ino() as u32, found.size() as u32);
        match (changed.0, if changed.1 == 0 { u32::MAX } else { changed.1 }) {
            _ if !is_same => OnDisk::Touched,
            latest if latest >= self.written => OnDisk::Doubtful,
            _ => OnDisk::Untouched,
        }
    }

    /// Writes an index of the same kind, with these entries, which are in order.
    pub(super) fn write_other<'a>(&self, path: &Path, entries: impl Iterator<Item = &'a [u8]>) -> Result<File> {
        let mut bytes = [SIGNATURE, &[0; 4]].concat();
        let mut count = 0u32;
        for entry in entries {
            bytes.extend_from_slice(entry);
            count += 1;
        }
        bytes[SIGNATURE.len()..][..4].copy_from_slice(&count.to_be_bytes());
        if self.id_len == SHA1_LEN {
            bytes.extend(Sha1::digest(&bytes));
        } else {
            bytes.extend(Sha256::digest(&bytes));
        }
        // A new file: ext4 hurries to the disk with one that is emptied and written again.
        let _ = fs::remove_file(path);
        File::create(path).and_then(|mut file| file.write_all(&bytes).map(|()| file)).cannot("write", path)
    }

    /// Like [`IndexFile::write_other`], but dated so early that git believes no entry's times, and reads its file.
    pub(super) fn write_distrusted<'a>(&self, path: &Path, entries: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        self.write_other(path, entries)?.set_modified(UNIX_EPOCH + Duration::from_secs(1)).cannot("date", path)
    }
}

impl<'a> Stored<'a> {
    fn first_of(bytes: &'a [u8], id_len: usize) -> Option<Self> {
        let (head, rest) = bytes.split_at_checked(ID + id_len + 2)?;
        let name_len = usize::from(u16::from_be_bytes(*head.last_chunk()?));
        if !(1..LONGEST_NAME).contains(&name_len) || rest.get(name_len) != Some(&0) {
            return None;
        }
        let bytes = bytes.get(..padded(head.len() + name_len))?;
        Some(Stored { bytes, id: &head[ID..][..id_len], path: &rest[..name_len] })
    }

    fn number(&self, at: usize) -> u32 {
        self.bytes[at..].first_chunk().map_or(0, |number| u32::from_be_bytes(*number))
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        Mode::ALL.into_iter().find(|mode| mode.bits() == self.number(MODE))
    }

    /// Git stores a size of 0 where it does not know or trust the size.
    pub(crate) fn may_have_had_size(&self, size: u64) -> bool {
        [0, size as u32].contains(&self.number(SIZE))
    }

    pub(crate) fn oid(&self) -> Oid {
        Oid::from_raw(self.id)
    }

    pub(super) fn holds(&self, file: &TreeEntry) -> bool {
        self.number(MODE) == file.mode.bits() && file.oid.raw().eq(self.id.iter().copied())
    }
}

/// The entry of a file, with what is `found` of it on the disk once it has been written.
pub(super) fn entry(file: &TreeEntry, found: Option<&Metadata>) -> Vec<u8> {
    let numbers = found.map_or([0; ID / 4], |found| {
        let [changed, changed_nanos, modified, modified_nanos] =
            [found.ctime(), found.ctime_nsec(), found.mtime(), found.mtime_nsec()].map(|number| number as u32);
        let [device, inode, size] = [found.dev(), found.ino(), found.size()].map(|number| number as u32);
        [changed, changed_nanos, modified, modified_nanos, device, inode, 0, found.uid(), found.gid(), size]
    });
    let mut bytes = numbers.map(u32::to_be_bytes).concat();
    let path = bytes_of(&file.path);
    bytes[MODE..][..4].copy_from_slice(&file.mode.bits().to_be_bytes());
    bytes.extend(file.oid.raw());
    bytes.extend((path.len().min(LONGEST_NAME) as u16).to_be_bytes());
    bytes.extend(path);
    bytes.resize(padded(bytes.len()), 0);
    bytes
}

/// At least one NUL follows a path.
fn padded(len: usize) -> usize {
    (len + 1).next_multiple_of(8)
}

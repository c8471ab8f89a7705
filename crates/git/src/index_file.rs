//! Reads and writes git's index format, version 2 (see `gitformat-index`). It does just enough to split an index into
//! entries, and to write an index from chosen entries.
//!
//! This is for speed. Git rewrites a whole index to change one entry. Given a small index of only the entries that
//! matter, git does the same work on them, at a cost that does not grow with the repository.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use rustix::fs::{FileType, Stat};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{Mode, Result, TreeEntry, error::IoContext, git_text::bytes_of};
use greenrail_types::ids::Oid;
use tracing::debug;

const SIGNATURE: &[u8] = b"DIRC\0\0\0\x02";
/// The byte offsets of the fields in an entry.
const CTIME_OFFSET: usize = 0;
const MTIME_OFFSET: usize = 8;
const INODE_OFFSET: usize = 20;
const MODE_OFFSET: usize = 24;
const SIZE_OFFSET: usize = 36;
const ID_OFFSET: usize = 40;
/// The largest value of an entry's name length. The other bits of that two-byte field are flags, which greenrail's own
/// indexes never set.
const MAX_NAME_LEN: usize = 0xfff;
const SHA1_LEN: usize = 20;

/// Seconds and nanoseconds, cut to 32 bits as git cuts them.
type IndexTime = (u32, u32);

/// The bytes of an index file, and the time at which it was written.
pub(crate) struct IndexFile {
    bytes: Vec<u8>,
    id_len: usize,
    written: IndexTime,
}

/// One entry of an index, borrowed from the file's bytes.
#[derive(Clone, Copy)]
pub(crate) struct IndexEntry<'a> {
    bytes: &'a [u8],
    id: &'a [u8],
    pub(crate) path: &'a [u8],
}

/// What a file's metadata says about whether it still matches its index entry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileState {
    Untouched,
    /// The metadata matches, but the file was written in the same clock tick as the index. An edit in that tick would
    /// not show in its times, so the content has to be compared.
    NeedsContentCheck,
    Touched,
}

impl IndexFile {
    /// Reads the index at `path`, or returns `None` if it cannot be read. `like` is any id from the repository, and
    /// gives the length of ids.
    pub(crate) fn read(path: &Path, like: &Oid) -> Option<IndexFile> {
        match IndexFile::try_read(path, like) {
            Ok(index) => Some(index),
            Err(error) => {
                debug!(?path, %error, "could not read an index; git will do without the fast path");
                None
            }
        }
    }

    fn try_read(path: &Path, like: &Oid) -> io::Result<IndexFile> {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        let found = file.metadata()?;
        file.read_to_end(&mut bytes)?;
        Ok(IndexFile { bytes, id_len: like.raw_len(), written: (found.mtime() as u32, found.mtime_nsec() as u32) })
    }

    /// Parses the entries. `None` if the index is broken, is not sorted, or has an entry with flags.
    pub(crate) fn entries(&self) -> Option<Vec<IndexEntry<'_>>> {
        let (count, mut rest) = self.bytes.strip_prefix(SIGNATURE)?.split_first_chunk()?;
        let mut entries = Vec::with_capacity(rest.len() / 64);
        for _ in 0..u32::from_be_bytes(*count) {
            let entry = IndexEntry::parse_first(rest, self.id_len)?;
            rest = &rest[entry.bytes.len()..];
            entries.push(entry);
        }
        let has_checksum = rest.len() >= self.id_len;
        if has_checksum && entries.is_sorted_by(|one, other| one.path < other.path) { Some(entries) } else { None }
    }

    /// Whether the index was written in a later clock tick than the last change to this file or folder.
    pub(crate) fn is_newer_than(&self, found: &Stat) -> bool {
        (found.st_ctime as u32, found.st_ctime_nsec as u32) < self.written
    }

    /// Compares an entry with `found`, the current metadata of its file.
    pub(crate) fn compare(&self, entry: &IndexEntry<'_>, found: &Stat) -> FileState {
        let time_at = |offset| (entry.field_at(offset), entry.field_at(offset + 4));
        let changed = time_at(CTIME_OFFSET);
        // A git that is built without nanoseconds stores none.
        let is_at = |stored: IndexTime, now: IndexTime| stored.0 == now.0 && (stored.1 == now.1 || changed.1 == 0);
        let is_same = matches!(FileType::from_raw_mode(found.st_mode), FileType::RegularFile | FileType::Symlink)
            && is_at(changed, (found.st_ctime as u32, found.st_ctime_nsec as u32))
            && is_at(time_at(MTIME_OFFSET), (found.st_mtime as u32, found.st_mtime_nsec as u32))
            && entry.field_at(INODE_OFFSET) == found.st_ino as u32
            && entry.field_at(SIZE_OFFSET) == found.st_size as u32;
        // Without nanoseconds, assume the last moment of that second.
        let latest_change = (changed.0, if changed.1 == 0 { u32::MAX } else { changed.1 });
        if !is_same {
            FileState::Touched
        } else if latest_change >= self.written {
            FileState::NeedsContentCheck
        } else {
            FileState::Untouched
        }
    }

    /// Writes a new index at `path`, with the same hash function as this one. `entries` must be sorted by path.
    pub(crate) fn write_subset<'a>(&self, path: &Path, entries: impl Iterator<Item = &'a [u8]>) -> Result<File> {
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
        // Make a new file instead of truncating the old one. ext4 flushes a truncated file to the disk when it is
        // written again, which is slow.
        if let Err(error) = fs::remove_file(path)
            && error.kind() != io::ErrorKind::NotFound
        {
            debug!(?path, %error, "could not remove an old index; overwriting it");
        }
        File::create(path).and_then(|mut file| file.write_all(&bytes).map(|()| file)).cannot("write", path)
    }

    /// Like [`IndexFile::write_subset`], but gives the file a very old date. Git then trusts no entry's times, and
    /// compares the content of each file.
    pub(crate) fn write_subset_with_old_date<'a>(
        &self,
        path: &Path,
        entries: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.write_subset(path, entries)?.set_modified(UNIX_EPOCH + Duration::from_secs(1)).cannot("date", path)
    }
}

impl<'a> IndexEntry<'a> {
    /// Parses the entry at the start of `bytes`.
    fn parse_first(bytes: &'a [u8], id_len: usize) -> Option<Self> {
        let (head, rest) = bytes.split_at_checked(ID_OFFSET + id_len + 2)?;
        let name_len = usize::from(u16::from_be_bytes(*head.last_chunk()?));
        if !(1..MAX_NAME_LEN).contains(&name_len) || rest.get(name_len) != Some(&0) {
            return None;
        }
        let bytes = bytes.get(..padded(head.len() + name_len))?;
        Some(IndexEntry { bytes, id: &head[ID_OFFSET..][..id_len], path: &rest[..name_len] })
    }

    fn field_at(&self, at: usize) -> u32 {
        self.bytes[at..].first_chunk().map_or(0, |field_at| u32::from_be_bytes(*field_at))
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        Mode::ALL.into_iter().find(|mode| mode.bits() == self.field_at(MODE_OFFSET))
    }

    /// Whether the file may have had this size when it was checked out. Git stores 0 if it does not know or trust the
    /// size.
    pub(crate) fn may_have_had_size(&self, size: u64) -> bool {
        [0, size as u32].contains(&self.field_at(SIZE_OFFSET))
    }

    pub(crate) fn oid(&self) -> Oid {
        Oid::from_raw(self.id)
    }

    /// Whether this entry has the same mode and id as `file`.
    pub(crate) fn holds(&self, file: &TreeEntry) -> bool {
        self.field_at(MODE_OFFSET) == file.mode.bits() && file.oid.raw().eq(self.id.iter().copied())
    }
}

/// Encodes the index entry for `file`. `found` is its metadata on disk, or `None` if it has not been written yet.
pub(crate) fn encode_entry(file: &TreeEntry, found: Option<&Metadata>) -> Vec<u8> {
    let numbers = found.map_or([0; ID_OFFSET / 4], |found| {
        let [changed, changed_nanos, modified, modified_nanos] =
            [found.ctime(), found.ctime_nsec(), found.mtime(), found.mtime_nsec()].map(|field_at| field_at as u32);
        let [device, inode, size] = [found.dev(), found.ino(), found.size()].map(|field_at| field_at as u32);
        [changed, changed_nanos, modified, modified_nanos, device, inode, 0, found.uid(), found.gid(), size]
    });
    let mut bytes = numbers.map(u32::to_be_bytes).concat();
    let path = bytes_of(&file.path);
    bytes[MODE_OFFSET..][..4].copy_from_slice(&file.mode.bits().to_be_bytes());
    bytes.extend(file.oid.raw());
    bytes.extend((path.len().min(MAX_NAME_LEN) as u16).to_be_bytes());
    bytes.extend(path);
    bytes.resize(padded(bytes.len()), 0);
    bytes
}

/// The length of an entry with its padding: at least one NUL after the path, up to a multiple of eight bytes.
fn padded(len: usize) -> usize {
    (len + 1).next_multiple_of(8)
}

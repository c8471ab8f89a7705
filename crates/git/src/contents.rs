//! Scans and rewrites the contents of files in git, in bounded memory. The engine uses this to find and remove secrets.
//! For a file in Git LFS, it reads the real content instead of the pointer.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::PathBuf,
};

use crate::{Error, Repo, Result, TreeEntry, error::IoContext, git_text::bytes_of};
use greenrail_types::ids::Oid;
use tracing::debug;

/// The specification of Git LFS keeps a pointer below this size.
const MAX_LFS_POINTER_BYTES: u64 = 1024;

impl Repo {
    /// Calls `read` with the content that pushing each blob would publish: the blob itself or, for a Git LFS pointer,
    /// the file behind it. The result is `None` for a blob that is missing.
    pub fn scan_contents<'a, T>(
        &self,
        blobs: impl IntoIterator<Item = &'a Oid>,
        read: impl Fn(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let lfs_storage = self.lfs_storage();
        self.scan_blobs(blobs, |blob, size| {
            let Some(storage) = &lfs_storage else { return read(blob) };
            if size > MAX_LFS_POINTER_BYTES {
                return read(blob);
            }
            let mut small = Vec::new();
            blob.read_to_end(&mut small)?;
            if let Some(object) = lfs_object_path(&small) {
                match File::open(storage.join(&object)) {
                    Ok(file) => return read(&mut BufReader::new(file)),
                    Err(error) => debug!(object, %error, "could not open a Git LFS file; reading its pointer instead"),
                }
            }
            read(&mut small.as_slice())
        })
    }

    /// Passes a blob's content, as [`Repo::scan_contents`] reads it, through `rewrite`, and stores the result as a new
    /// blob.
    pub fn rewrite_content(
        &self,
        blob: &Oid,
        rewrite: impl Fn(&mut dyn BufRead, &mut dyn Write) -> io::Result<()>,
    ) -> Result<Oid> {
        let file = tempfile::NamedTempFile::new().cannot("write a file in", &std::env::temp_dir())?;
        let written = self.scan_contents([blob], |content| rewrite(content, &mut file.as_file()))?.pop().flatten();
        written.ok_or_else(|| Error::UnknownRevision { rev: blob.to_string() })?;
        self.git().args(["hash-object", "-w", "--no-filters", "--"]).arg(file.path()).oid()
    }

    /// Writes a copy of `tree` in which the file at each given path is replaced by the given entry. The entry may have
    /// another path.
    pub fn replace_files(&self, tree: &Oid, replacements: &[(PathBuf, TreeEntry)]) -> Result<Oid> {
        let mut edits: BTreeMap<_, _> = replacements.iter().map(|(old, _)| (bytes_of(old), None)).collect();
        for (_, new) in replacements {
            edits.insert(bytes_of(&new.path), Some((new.mode, new.oid.clone())));
        }
        self.edit_tree(tree, &Vec::from_iter(edits))
    }
}

/// The path, inside Git LFS's storage, of the file that `pointer` stands for. `None` if it is not a valid pointer.
fn lfs_object_path(pointer: &[u8]) -> Option<String> {
    let fields = str::from_utf8(pointer).ok()?.strip_prefix("version https://git-lfs.github.com/spec/v1\n")?;
    let mut lines = fields.lines();
    let id: Oid = lines.next()?.strip_prefix("oid sha256:")?.parse().ok()?;
    lines.next()?.strip_prefix("size ")?.parse::<u64>().ok()?;
    let id = id.as_str();
    if lines.next().is_some() {
        return None;
    }
    Some(format!("objects/{}/{}/{id}", &id[..2], &id[2..4]))
}

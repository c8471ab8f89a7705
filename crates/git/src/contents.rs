//! Reading and rewriting what the files of a tree hold, in bounded memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use crate::{Error, Repo, Result, TreeEntry, error::IoContext, process::bytes_of};
use greenrail_types::ids::Oid;

/// The specification of Git LFS keeps a pointer below this size.
const LONGEST_LFS_POINTER: u64 = 1024;

impl Repo {
    /// Gives `read` what a push of each blob would publish: the blob or, for a Git LFS pointer, the file behind it.
    pub fn scan_contents<'a, T>(
        &self,
        blobs: impl IntoIterator<Item = &'a Oid>,
        read: impl Fn(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let lfs_storage = self.lfs_storage();
        self.scan_blobs(blobs, |blob, size| {
            let Some(storage) = &lfs_storage else { return read(blob) };
            if size > LONGEST_LFS_POINTER {
                return read(blob);
            }
            let mut small = Vec::new();
            blob.read_to_end(&mut small)?;
            match lfs_object(&small).and_then(|object| File::open(storage.join(object)).ok()) {
                Some(file) => read(&mut BufReader::new(file)),
                None => read(&mut small.as_slice()),
            }
        })
    }

    /// A new blob, of what `rewrite` makes of the content that [`Repo::scan_contents`] gives.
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

    /// The tree in which the file at each path has given way to another, whose path may differ.
    pub fn replace_files(&self, tree: &Oid, replacements: &[(PathBuf, TreeEntry)]) -> Result<Oid> {
        let mut edits: BTreeMap<_, _> = replacements.iter().map(|(old, _)| (bytes_of(old), None)).collect();
        for (_, new) in replacements {
            edits.insert(bytes_of(&new.path), Some((new.mode, new.oid.clone())));
        }
        self.edit_tree(tree, &Vec::from_iter(edits))
    }
}

/// Where in the storage of Git LFS the file of a pointer is.
fn lfs_object(pointer: &[u8]) -> Option<String> {
    let fields = str::from_utf8(pointer).ok()?.strip_prefix("version https://git-lfs.github.com/spec/v1\n")?;
    let mut lines = fields.lines();
    let id: Oid = lines.next()?.strip_prefix("oid sha256:")?.parse().ok()?;
    lines.next()?.strip_prefix("size ")?.parse::<u64>().ok()?;
    let id = id.as_str();
    lines.next().is_none().then(|| format!("objects/{}/{}/{id}", &id[..2], &id[2..4]))
}

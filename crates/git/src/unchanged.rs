//! Telling an edit from a file that only looks edited.
//!
//! Git converts a file on its way in and compares that with the blob. Line endings, `ident`, encodings and filters need
//! not give the blob back, so git can call a file modified whose bytes nobody changed.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{
    Mode, Repo, Result,
    error::IoContext,
    files,
    process::{Git, bytes_of, path_list},
    workspace::IndexFile,
};
use greenrail_types::ids::Oid;

impl Repo {
    /// Those of `paths` under `root` whose bytes are what a checkout of `index` writes, or are the blob itself. The
    /// latter is what `git show` gives, and converting it would, for example, encrypt it twice.
    ///
    /// `git` works on `root` and `index`, and may write to `scratch`, which is made here and removed.
    pub(crate) fn unchanged_files(
        &self,
        git: Git<'_>,
        root: &Path,
        index: &IndexFile,
        scratch: &Path,
        paths: &[PathBuf],
    ) -> Result<HashSet<PathBuf>> {
        let entries = index.entries().unwrap_or_default();
        let modes_count = self.config().flag("core.filemode") != Some(false);
        let mut unchanged = HashSet::new();
        let mut doubtful = Vec::new();
        for path in paths {
            let Ok(at) = entries.binary_search_by_key(&bytes_of(path), |entry| entry.path) else { continue };
            let entry = &entries[at];
            let Some(found) = files::inspect_within(root, path)?.filter(|found| found.is_file()) else { continue };
            let is_executable = found.mode() & 0o100 != 0;
            let has_same_mode = match entry.mode() {
                Some(Mode::File) => !modes_count || !is_executable,
                Some(Mode::Executable) => !modes_count || is_executable,
                _ => false,
            };
            if !has_same_mode {
                continue;
            }
            let on_disk = blob_id(&root.join(path), &entry.oid())?;
            if on_disk == entry.oid() {
                unchanged.insert(path.clone());
            } else if entry.may_have_had_size(found.size()) {
                doubtful.push((path, on_disk));
            }
        }
        if doubtful.is_empty() {
            return Ok(unchanged);
        }

        files::remove(scratch)?;
        let mut prefix = scratch.as_os_str().to_owned();
        prefix.push("/");
        let check_out = git.args(["checkout-index", "--force", "-z", "--stdin", "--prefix"]).arg(prefix);
        // A file that git fails to write is not there below, and so counts as changed.
        check_out.input(path_list(doubtful.iter().map(|(path, _)| path))).attempt()?;
        for (path, on_disk) in doubtful {
            if blob_id(&scratch.join(path), &on_disk).is_ok_and(|written| written == on_disk) {
                unchanged.insert(path.clone());
            }
        }
        files::remove(scratch)?;
        Ok(unchanged)
    }
}

/// The id that a file's bytes have with no conversion. `like` is any id of the repository's.
fn blob_id(path: &Path, like: &Oid) -> Result<Oid> {
    let id = if like.raw_len() == Sha1::output_size() { hash::<Sha1>(path) } else { hash::<Sha256>(path) };
    id.cannot("read", path)
}

fn hash<D: Digest + io::Write>(path: &Path) -> io::Result<Oid> {
    let mut file = File::open(path)?;
    let mut hash = D::new_with_prefix(format!("blob {}\0", file.metadata()?.len()));
    io::copy(&mut file, &mut hash)?;
    Ok(Oid::from_raw(&hash.finalize()))
}

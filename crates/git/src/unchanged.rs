//! Tells a real edit from a file that only looks edited to git.
//!
//! To compare a file, git converts it as if adding it, and compares the result with the blob. Line endings, `ident`,
//! encodings and filters need not give the same blob back. So git can call a file modified although nobody changed its
//! bytes.

use std::{
    collections::HashSet,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{
    Mode, Repo, Result,
    error::IoContext,
    files,
    git_text::{bytes_of, path_list},
    index_file::IndexFile,
    process::Git,
};
use greenrail_types::ids::Oid;
use tracing::debug;

impl Repo {
    /// Those of `paths` under `root` that nobody edited. A file counts as unchanged if its bytes are what a checkout of
    /// `index` would write, or are the blob itself. The blob itself is what `git show` prints, and converting that
    /// again would, for example, encrypt it twice.
    ///
    /// `git` must work on `root` and `index`, and be allowed to write to `scratch`. This creates and removes that
    /// folder.
    pub(crate) fn unchanged_files(
        &self,
        git: Git<'_>,
        root: &Path,
        index: &IndexFile,
        scratch: &Path,
        paths: &[PathBuf],
    ) -> Result<HashSet<PathBuf>> {
        let Some(entries) = index.entries() else {
            debug!("could not parse the index; trusting git's list of modified files");
            return Ok(HashSet::new());
        };
        let modes_matter = self.config().flag("core.filemode") != Some(false);
        let mut unchanged = HashSet::new();
        let mut need_checkout = Vec::new();
        for path in paths {
            let Ok(at) = entries.binary_search_by_key(&bytes_of(path), |entry| entry.path) else { continue };
            let entry = &entries[at];
            let Some(found) = files::inspect_within(root, path)?.filter(|found| found.is_file()) else { continue };
            let is_executable = files::is_executable(&found);
            let has_same_mode = match entry.mode() {
                Some(Mode::File) => !modes_matter || !is_executable,
                Some(Mode::Executable) => !modes_matter || is_executable,
                _ => false,
            };
            if !has_same_mode {
                continue;
            }
            let on_disk = blob_id(&root.join(path), &entry.oid())?;
            if on_disk == entry.oid() {
                unchanged.insert(path.clone());
            } else if entry.may_have_had_size(found.len()) {
                need_checkout.push((path, on_disk));
            }
        }
        if need_checkout.is_empty() {
            return Ok(unchanged);
        }

        files::remove(scratch)?;
        let mut prefix = scratch.as_os_str().to_owned();
        prefix.push("/");
        let check_out = git.args(["checkout-index", "--force", "-z", "--stdin", "--prefix"]).arg(prefix);
        // The exit code is not checked. A file that git fails to write is missing in the loop below, and so counts as
        // changed.
        check_out.input(path_list(need_checkout.iter().map(|(path, _)| path))).output()?;
        for (path, on_disk) in need_checkout {
            if blob_id(&scratch.join(path), &on_disk).is_ok_and(|written| written == on_disk) {
                unchanged.insert(path.clone());
            }
        }
        files::remove(scratch)?;
        Ok(unchanged)
    }
}

/// The blob id of a file's bytes, with no conversion. `like` is any id from the repository, and selects SHA-1 or
/// SHA-256.
pub(crate) fn blob_id(path: &Path, like: &Oid) -> Result<Oid> {
    let id = if like.raw_len() == Sha1::output_size() { hash::<Sha1>(path) } else { hash::<Sha256>(path) };
    id.cannot("read", path)
}

fn hash<D: Digest + io::Write>(path: &Path) -> io::Result<Oid> {
    let mut file = File::open(path)?;
    let mut hash = D::new_with_prefix(format!("blob {}\0", file.metadata()?.len()));
    io::copy(&mut file, &mut hash)?;
    Ok(Oid::from_raw(&hash.finalize()))
}

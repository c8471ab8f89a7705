//! Lists the files of a commit or tree.
//!
//! The trees of one run differ in few files. So the last listing is cached, and the next one is made by applying a diff
//! to it, which is much faster than listing a large tree again.

use std::sync::{Arc, PoisonError};

use greenrail_types::ids::Oid;
use tracing::debug;

use crate::{
    Error, Mode, Repo, Result, TreeEntry,
    git_text::{bytes_of, nul_records, path_from, split_once},
    listing::{Listing, position},
};

impl Repo {
    /// Every file, link and gitlink of a commit or tree, in git's order.
    pub fn tracked_files(&self, commit: &Oid) -> Result<Listing> {
        let tree = self.tree_id(commit)?;
        let mut last = self.last_listing().0.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = match last.take() {
            Some((cached_tree, listing)) if cached_tree == tree => listing,
            Some((cached_tree, listing)) => match self.update_listing(listing, &cached_tree, &tree) {
                Ok(listing) => listing,
                // This happens if git has pruned the cached tree.
                Err(error) => {
                    debug!(%error, "could not update the cached list of files; listing the whole tree");
                    self.list_whole_tree(&tree)?
                }
            },
            None => self.list_whole_tree(&tree)?,
        };
        *last = Some((tree, listing.clone()));
        Ok(listing)
    }

    fn list_whole_tree(&self, tree: &Oid) -> Result<Listing> {
        let listing = self.git().args(["ls-tree", "-r", "-z", "--full-tree"]).arg(tree).run()?;
        let entry = |record| parse_tree_entry(record).ok_or_else(|| Error::unexpected("ls-tree", record));
        Ok(sorted(nul_records(&listing).map(entry).collect::<Result<_>>()?))
    }

    /// Turns the listing of the tree `from` into that of the tree `to`.
    fn update_listing(&self, listing: Listing, from: &Oid, to: &Oid) -> Result<Listing> {
        let differences = self.differences(from, to)?;
        let mut gone = vec![false; listing.len()];
        for at in differences.iter().filter_map(|difference| position(&listing, &difference.path)) {
            gone[at] = true;
        }
        let mut files = Arc::unwrap_or_clone(listing);
        let mut gone = gone.into_iter();
        files.retain(|_| gone.next() == Some(false));
        for difference in differences {
            if !is_safe_path(bytes_of(&difference.path)) {
                return Err(Error::unexpected("diff-tree", bytes_of(&difference.path)));
            }
            files.extend(difference.new.map(|(mode, oid)| TreeEntry { path: difference.path, mode, oid }));
        }
        Ok(sorted(files))
    }
}

fn sorted(mut files: Vec<TreeEntry>) -> Listing {
    files.sort_by(|one, other| bytes_of(&one.path).cmp(bytes_of(&other.path)));
    Arc::new(files)
}

fn parse_tree_entry(record: &[u8]) -> Option<TreeEntry> {
    let (head, path) = split_once(record, b'\t')?;
    let mut fields = head.split(|&byte| byte == b' ');
    let mode = Mode::parse(fields.next()?)?;
    let oid = Oid::from_output(fields.nth(1)?).ok()?;
    if is_safe_path(path) { Some(TreeEntry { path: path_from(path), mode, oid }) } else { None }
}

/// Whether the path stays inside the tree. Git refuses to check out any other path, and so must we.
fn is_safe_path(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
}

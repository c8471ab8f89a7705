//! The files of a tree. The trees of a run differ in few files, so each listing is made from the one before.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{
    Error, Mode, Repo, Result, TreeEntry,
    process::{bytes_of, path_from, records, split_once},
};
use greenrail_types::ids::Oid;

/// Every file, link and gitlink of a tree, in git's order: by the bytes of their paths.
pub(crate) type Listing = Arc<Vec<TreeEntry>>;

#[derive(Debug, Default)]
pub(crate) struct LastListing(Mutex<Option<(Oid, Listing)>>);

impl Repo {
    /// Every file, link and gitlink of a commit or tree, in git's order.
    pub fn tracked_files(&self, commit: &Oid) -> Result<Vec<TreeEntry>> {
        Ok(self.listing(commit)?.to_vec())
    }

    pub(crate) fn listing(&self, commit: &Oid) -> Result<Listing> {
        let tree = self.tree_of(commit)?;
        let mut last = self.last_listing().0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = match last.take() {
            Some((known, listing)) if known == tree => Some(listing),
            // This fails if the last tree has been pruned since.
            Some((known, listing)) => self.carried_over(listing, &known, &tree).ok(),
            None => None,
        };
        let listing = known.map_or_else(|| self.listed_anew(&tree), Ok)?;
        *last = Some((tree, listing.clone()));
        Ok(listing)
    }

    fn listed_anew(&self, tree: &Oid) -> Result<Listing> {
        let listing = self.git().args(["ls-tree", "-r", "-z", "--full-tree"]).arg(tree).run()?;
        let entry = |record| tree_entry(record).ok_or_else(|| Error::unexpected("ls-tree", record));
        Ok(in_order(records(&listing).map(entry).collect::<Result<_>>()?))
    }

    fn carried_over(&self, listing: Listing, from: &Oid, to: &Oid) -> Result<Listing> {
        let differences = self.differences(from, to)?;
        let mut gone = vec![false; listing.len()];
        for at in differences.iter().filter_map(|difference| position(&listing, &difference.path)) {
            gone[at] = true;
        }
        let mut files = Arc::unwrap_or_clone(listing);
        let mut gone = gone.into_iter();
        files.retain(|_| gone.next() == Some(false));
        for difference in differences {
            if !is_safe(bytes_of(&difference.path)) {
                return Err(Error::unexpected("diff-tree", bytes_of(&difference.path)));
            }
            files.extend(difference.new.map(|(mode, oid)| TreeEntry { path: difference.path, mode, oid }));
        }
        Ok(in_order(files))
    }
}

fn in_order(mut files: Vec<TreeEntry>) -> Listing {
    files.sort_by(|one, other| bytes_of(&one.path).cmp(bytes_of(&other.path)));
    Arc::new(files)
}

fn position(listing: &[TreeEntry], path: &Path) -> Option<usize> {
    listing.binary_search_by(|file| bytes_of(&file.path).cmp(bytes_of(path))).ok()
}

pub(crate) fn find<'a>(listing: &'a [TreeEntry], path: &Path) -> Option<&'a TreeEntry> {
    listing.get(position(listing, path)?)
}

pub(crate) fn has_directory(listing: &[TreeEntry], path: &Path) -> bool {
    let prefix = [bytes_of(path), b"/"].concat();
    let first = listing.partition_point(|file| bytes_of(&file.path) < &prefix[..]);
    listing.get(first).is_some_and(|file| bytes_of(&file.path).starts_with(&prefix))
}

fn tree_entry(record: &[u8]) -> Option<TreeEntry> {
    let (head, path) = split_once(record, b'\t')?;
    let mut fields = head.split(|&byte| byte == b' ');
    let mode = Mode::parse(fields.next()?)?;
    let oid = Oid::from_output(fields.nth(1)?).ok()?;
    is_safe(path).then(|| TreeEntry { path: path_from(path), mode, oid })
}

/// Git refuses to check any other path out, and so must we.
fn is_safe(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
}

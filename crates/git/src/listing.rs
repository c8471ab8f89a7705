//! A sorted list of all the files of a tree, and searches in it. `tracked_files.rs` makes such lists.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use crate::{TreeEntry, git_text::bytes_of};
use greenrail_types::ids::Oid;

/// Every file, link and gitlink of a tree, in git's order: by the bytes of their paths.
pub type Listing = Arc<Vec<TreeEntry>>;

/// The listing that was made last, with the id of its tree.
#[derive(Debug, Default)]
pub(crate) struct LastListing(pub(crate) Mutex<Option<(Oid, Listing)>>);

/// Where the file at `path` is in the listing.
pub(crate) fn position(listing: &[TreeEntry], path: &Path) -> Option<usize> {
    listing.binary_search_by(|file| bytes_of(&file.path).cmp(bytes_of(path))).ok()
}

pub(crate) fn find<'a>(listing: &'a [TreeEntry], path: &Path) -> Option<&'a TreeEntry> {
    listing.get(position(listing, path)?)
}

/// Whether the listing has any file under the directory `path`.
pub(crate) fn has_directory(listing: &[TreeEntry], path: &Path) -> bool {
    let prefix = [bytes_of(path), b"/"].concat();
    let first = listing.partition_point(|file| bytes_of(&file.path) < &prefix[..]);
    listing.get(first).is_some_and(|file| bytes_of(&file.path).starts_with(&prefix))
}

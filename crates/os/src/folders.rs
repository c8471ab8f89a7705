//! Lists folders that need not exist.

use std::{
    fs::{self, DirEntry},
    io::ErrorKind,
    path::Path,
};

use tracing::debug;

/// The entries of a folder that need not exist. If it cannot be listed, that is logged, and it counts as empty.
pub fn entries_if_readable(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let listing = fs::read_dir(dir);
    if let Err(error) = &listing
        && error.kind() != ErrorKind::NotFound
    {
        debug!(?dir, %error, "could not list a folder; treating it as empty");
    }
    listing.into_iter().flatten().flatten()
}

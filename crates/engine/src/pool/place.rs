//! Where a workspace lies when programs see it at its own path.
//!
//! Tools fail on a path with a space, and some take everything under a dot folder for hidden. The usual state folder is
//! under `~/.local`, so such a workspace moves out of it. It also gets the checkout's neighbours, for dependencies such
//! as `../shared`.

use super::Slot;
use crate::files::{create_private, entries, is_dangling, link_once, remove, resolved, short_digest};
use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The most neighbours that are linked.
const MAX_NEIGHBOURS: usize = 1000;
/// The link from a moved workspace's folder back to its slot.
const SLOT: &str = ".slot";

fn is_plain(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().iter().any(|byte| *byte == b'.' || byte.is_ascii_whitespace())
}

/// The folders that workspaces may move to, the best first. Other users can write above the second, where build tools
/// look for settings.
pub(crate) fn plain_folders(users_home: Option<&Path>) -> Vec<PathBuf> {
    let shared = PathBuf::from(format!("/var/tmp/greenrail-{}", rustix::process::geteuid().as_raw()));
    let folders = users_home.map(|home| home.join("greenrail-workspaces")).into_iter().chain([shared]);
    folders.map(|dir| resolved(&dir)).filter(|dir| is_plain(dir)).collect()
}

/// Whether the folder is there, or could be made, and is this user's alone.
fn claim(dir: &Path) -> bool {
    let is_own = |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    create_private(dir).is_ok() && dir.symlink_metadata().is_ok_and(is_own)
}

impl Slot {
    /// Gives the workspace a folder of its own at a plain path, unless it has one. Its files are lost, so call this
    /// only before a reset.
    pub(crate) fn move_to_plain_path(&self, users_home: Option<&Path>, checkout: &Path) -> io::Result<()> {
        if self.place().is_none() {
            let mut outside = plain_folders(users_home).into_iter().filter(|dir| !dir.starts_with(checkout));
            let root = if is_plain(self.dir()) { None } else { outside.find(|dir| claim(dir)) };
            if let Some(root) = &root {
                remove_abandoned(root)?;
            }
            remove(&self.files())?;
            let place = root.map_or(self.dir().join("beside"), |root| root.join(short_digest(self.dir())));
            link_once(&place, &self.place_link())?;
        }
        let Some(place) = self.place() else { return Ok(()) };
        create_private(&place)?;
        link_once(self.dir(), &place.join(SLOT)).map(drop)
    }

    /// Makes `../NAME` lead from the workspace to where it leads from the checkout.
    pub(crate) fn link_neighbours(&self, checkout: &Path) -> io::Result<()> {
        let (Some(place), Some(parent)) = (self.place(), checkout.parent()) else { return Ok(()) };
        let files = self.files();
        for neighbour in entries(parent).take(MAX_NEIGHBOURS) {
            let link = place.join(neighbour.file_name().unwrap_or_default());
            let is_hidden = neighbour.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if !is_hidden && link != files && !place.starts_with(&neighbour) && neighbour.is_dir() {
                link_once(if neighbour == checkout { &files } else { &neighbour }, &link)?;
            }
        }
        Ok(())
    }
}

/// Removes the workspaces whose state folder has been deleted.
fn remove_abandoned(root: &Path) -> io::Result<()> {
    entries(root).filter(|place| is_dangling(&place.join(SLOT))).try_for_each(|place| remove(&place))
}

//! Turns a policy into the list of what to mount. This happens before the fork, while every file still shows its true
//! owner.

use std::{
    fs, io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use super::layers::{Layers, StandIn};
use crate::{Policy, View, policy::Access};

pub(super) struct Plan {
    pub(super) view: View,
    pub(super) start_in: PathBuf,
    pub(super) layers: Layers,
    /// Hidden files that an overlay leaves out. Unlike a mount, that holds even if the real file is replaced.
    pub(super) left_out: Vec<PathBuf>,
    /// In the order of mounting.
    pub(super) mounts: Vec<(PathBuf, Mount)>,
}

/// Of two mounts on one path, the later kind lies on top.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mount {
    /// The real folder or file, read-only, in a split folder.
    SplitEntry,
    /// One of [`Layers::overlays`].
    Overlay(usize),
    /// An empty folder or file.
    Blank,
    Bind {
        writable: bool,
        from: PathBuf,
    },
    /// See [`crate::Moved::beneath`].
    Merged {
        from: PathBuf,
        beneath: PathBuf,
    },
}

impl Plan {
    pub(super) fn new(policy: &Policy, view: &View, start_in: PathBuf) -> io::Result<Self> {
        let paths = policy.real_paths();
        let hidden = paths.iter().filter(|(_, access)| *access == Access::Hidden).map(|(path, _)| path.clone());
        let hidden: Vec<PathBuf> = hidden.collect();
        let layers = Layers::plan(view, &hidden)?;

        let mut mounts = Vec::new();
        for (path, stand_in) in &layers.stand_ins {
            if matches!(stand_in, StandIn::MountPoint) {
                mounts.push((path.clone(), Mount::SplitEntry));
            }
        }
        mounts.extend(layers.overlays.iter().enumerate().map(|(at, it)| (it.dir.clone(), Mount::Overlay(at))));
        let mut left_out = Vec::new();
        for (path, access) in &paths {
            let decider = paths.iter().rfind(|(above, _)| above != path && path.starts_with(above));
            let access_around = decider.map(|(_, access)| *access);
            match access {
                Access::Hidden if access_around == Some(Access::Hidden) => {}
                Access::Hidden if access_around.is_none() && path.is_file() && layers.covers(path) => {
                    left_out.push(path.clone());
                }
                Access::Hidden => mounts.push((path.clone(), Mount::Blank)),
                // A mount would only make read-only what the layer lets the program change.
                Access::Read if access_around != Some(Access::Hidden) && !is_socket(path) => {}
                Access::Read | Access::Write => {
                    mounts.push((path.clone(), Mount::Bind { writable: *access == Access::Write, from: path.clone() }));
                }
            }
        }

        for moved in &view.moved {
            mounts.retain(|(path, mount)| match path.strip_prefix(&moved.to) {
                // What is mounted on the real folder must not cover a file of the one that takes its place.
                Ok(inside) => {
                    let mut folders = moved.beneath.iter().chain([&moved.from]);
                    matches!(mount, Mount::Bind { .. }) && folders.all(|folder| fits_on(path, &folder.join(inside)))
                }
                Err(_) => true,
            });
        }
        for moved in &view.moved {
            let Ok(from) = moved.from.canonicalize() else { continue };
            let still_hidden = hidden.iter().filter_map(|path| path.strip_prefix(&from).ok());
            let still_hidden = still_hidden.filter(|inside| !inside.as_os_str().is_empty());
            mounts.extend(still_hidden.map(|inside| (moved.to.join(inside), Mount::Blank)));
            let mount = match moved.beneath.clone() {
                Some(beneath) => Mount::Merged { from, beneath },
                None => Mount::Bind { writable: moved.writable, from },
            };
            mounts.push((moved.to.clone(), mount));
        }
        mounts.sort();
        Ok(Self { view: view.clone(), start_in, layers, left_out, mounts })
    }
}

pub(super) fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.file_type().is_socket())
}

/// Whether `source` can be mounted on `place` without covering a file, or leaving one that git would see.
fn fits_on(source: &Path, place: &Path) -> bool {
    let is_free = match place.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::read_dir(place).is_ok_and(|mut entries| entries.next().is_none()),
        Ok(found) => found.file_type().is_socket(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    is_free && (source.is_dir() || is_socket(source))
}

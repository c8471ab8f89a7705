//! Plans the overlays that send the changes of a folder to a layer, and works around what an overlay cannot do.
//!
//! - It cannot lie on a folder that has a mount below it. Such a folder is *split*: its overlay lies on stand-ins for
//!   its entries, and each subfolder gets an overlay of its own.
//! - It cannot change a file whose owner or group does not exist in the view, nor anything below such a folder. These
//!   get stand-ins too, which belong to the user.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ffi::OsString,
    fs::{self, Metadata},
    io,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{Access, access},
    process::{getegid, geteuid},
};

use crate::{View, entries_if_readable, linux::capabilities};

/// The most overlays in one view. Further subfolders of a split folder are read-only.
const MAX_OVERLAYS: usize = 200;
/// The most entries of one layered folder whose owners are looked at.
const MAX_INSPECTED: usize = 2000;
/// A larger file gets no copy as its stand-in, and stays read-only.
const MAX_COPIED_BYTES: u64 = 256 << 10;
/// File systems that may hang or be mounted on demand when they are looked at.
const REMOTE_KINDS: [&str; 6] = ["fuse", "nfs", "cifs", "smb", "autofs", "9p"];

pub(super) struct Overlay {
    pub(super) dir: PathBuf,
    pub(super) mode: u32,
    pub(super) is_split: bool,
    /// If an overlay that is not required cannot be mounted, its folder is read-only.
    pub(super) is_required: bool,
}

pub(super) enum StandIn {
    Folder {
        mode: u32,
    },
    Copy,
    Link,
    /// A place to mount the real thing on, read-only.
    MountPoint,
}

#[derive(Default)]
pub(super) struct Layers {
    /// A folder comes before those in it.
    pub(super) overlays: Vec<Overlay>,
    pub(super) stand_ins: BTreeMap<PathBuf, StandIn>,
}

impl Layers {
    pub(super) fn plan(view: &View, hidden: &[PathBuf]) -> io::Result<Self> {
        let mounts = Mounts::read()?;
        let real = |dirs: &[PathBuf]| -> BTreeSet<PathBuf> {
            let real = dirs.iter().filter_map(|dir| dir.canonicalize().ok());
            real.filter(|dir| dir.is_dir() && dir.parent().is_some()).collect()
        };
        let required = real(&view.layered);
        let mut optional = real(&view.layered_if_possible);
        // Such a folder would take the place of one that is required.
        optional.retain(|dir| !required.iter().any(|inside| inside.starts_with(dir)));
        let mut layers = Self::default();
        let has_all_ids = capabilities::may_map_all_ids();
        for dir in required.union(&optional) {
            if !layers.covers(dir) {
                layers.cover(dir, &mounts, hidden, required.contains(dir));
            }
            if !has_all_ids && required.contains(dir) {
                layers.stand_in_for_foreign(dir, &mounts, hidden);
            }
        }
        Ok(layers)
    }

    /// Whether the view shows `path` through an overlay.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let nearest = self.overlays.iter().filter(|it| path.starts_with(&it.dir)).max_by_key(|it| &it.dir);
        let is_mounted = |path: &Path| matches!(self.stand_ins.get(path), Some(StandIn::MountPoint));
        nearest.is_some_and(|it| !path.ancestors().take_while(|above| *above != it.dir).any(is_mounted))
    }

    fn cover(&mut self, dir: &Path, mounts: &Mounts, hidden: &[PathBuf], is_required: bool) {
        let Ok(found) = dir.metadata() else { return };
        let is_split = mounts.has_one_below(dir);
        self.overlays.push(Overlay { dir: dir.to_owned(), mode: found.mode(), is_split, is_required });
        if !is_split {
            return;
        }
        for entry in entries_if_readable(dir) {
            let path = entry.path();
            let found = if mounts.is_remote(&path) { None } else { entry.metadata().ok() };
            let stand_in = match &found {
                Some(found) if found.is_symlink() => StandIn::Link,
                Some(found) if is_small_file(found) && is_changeable(&path, found) => StandIn::Copy,
                _ => StandIn::MountPoint,
            };
            self.stand_ins.insert(path.clone(), stand_in);
            let wants_overlay = found.is_some_and(|found| found.is_dir() && is_changeable(&path, &found));
            if wants_overlay && !hidden.contains(&path) && self.overlays.len() < MAX_OVERLAYS {
                self.cover(&path, mounts, hidden, false);
            }
        }
    }

    /// Looks where tools keep their files: at the entries of `root`, in its dot folders, and in every folder of the
    /// user's that has another group.
    fn stand_in_for_foreign(&mut self, root: &Path, mounts: &Mounts, hidden: &[PathBuf]) {
        // The way down to `root` may lead through another layered folder.
        if let Ok(found) = root.metadata() {
            self.stand_ins.entry(root.to_owned()).or_insert(StandIn::Folder { mode: found.mode() });
        }
        let mut pending = VecDeque::from([root.to_owned()]);
        let mut left = MAX_INSPECTED;
        while let Some(dir) = pending.pop_front() {
            for entry in entries_if_readable(&dir).take(left) {
                left -= 1;
                let path = entry.path();
                if hidden.contains(&path) || mounts.is_remote(&path) {
                    continue;
                }
                let Ok(found) = entry.metadata() else { continue };
                let is_own = found.uid() == geteuid().as_raw();
                let is_foreign = !is_own || found.gid() != getegid().as_raw();
                let is_dot_folder = dir == root && entry.file_name().as_encoded_bytes().starts_with(b".");
                if found.is_dir() && is_own && (is_foreign || is_dot_folder) {
                    pending.push_back(path.clone());
                }
                if !is_foreign || !is_changeable(&path, &found) {
                    continue;
                }
                if found.is_dir() {
                    self.stand_ins.entry(path).or_insert(StandIn::Folder { mode: found.mode() });
                } else if is_small_file(&found) {
                    self.stand_ins.entry(path).or_insert(StandIn::Copy);
                }
            }
        }
    }
}

fn is_small_file(found: &Metadata) -> bool {
    found.is_file() && found.len() <= MAX_COPIED_BYTES
}

fn is_changeable(path: &Path, found: &Metadata) -> bool {
    found.uid() == geteuid().as_raw() || access(path, Access::READ_OK | Access::WRITE_OK).is_ok()
}

/// This process's mount points, each with the kind of its file system.
struct Mounts(BTreeMap<PathBuf, String>);

impl Mounts {
    fn read() -> io::Result<Self> {
        let table = fs::read("/proc/self/mounts").map_err(super::cannot("read /proc/self/mounts"))?;
        let rows = table.split(|&byte| byte == b'\n').filter_map(|row| {
            let mut fields = row.split(|&byte| byte == b' ').skip(1);
            Some((unescaped(fields.next()?), String::from_utf8_lossy(fields.next()?).into_owned()))
        });
        Ok(Self(rows.collect()))
    }

    fn has_one_below(&self, dir: &Path) -> bool {
        self.0.keys().any(|point| point != dir && point.starts_with(dir))
    }

    fn is_remote(&self, path: &Path) -> bool {
        self.0.get(path).is_some_and(|kind| REMOTE_KINDS.iter().any(|remote| kind.starts_with(remote)))
    }
}

/// The table writes a space, a tab, a line end and a backslash as a backslash and three octal digits.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

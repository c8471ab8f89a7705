//! What one set-up has installed, kept for all workspaces of a repository. It never changes once it has its record.
//!
//! ```text
//! layer/       large folders, which a view shows beneath the workspace's own files
//! copied/      all else from the workspace, of which each gets a copy
//! home/        the layer with what it put outside the workspace
//! record.json  written last
//! ```

use super::{
    Kind, SHARED, Slot,
    mirror::{Extras, make_folder, make_way, mirror},
    slots_in,
};
use crate::files::{bytes_under, cannot, create_private, entries, link_once, lock_file, remove, sum_under};
use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

/// A smaller folder is copied. That costs little, and git cannot rename a folder that has a layered one in it.
const SMALLEST_LAYERED_BYTES: u64 = 1 << 20;

/// All installs of one pool.
pub(crate) struct Installs {
    pub(super) pool: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Install(PathBuf);

impl Installs {
    fn dir(&self) -> PathBuf {
        self.pool.join(SHARED).join("installs")
    }

    pub(crate) fn named(&self, name: &str) -> Install {
        Install(self.dir().join(name))
    }

    /// The one that a workspace has taken up last comes first.
    pub(crate) fn all(&self) -> Vec<Install> {
        let mut all: Vec<Install> = entries(&self.dir()).map(Install).collect();
        all.sort_by_cached_key(|it| Reverse(it.0.join("used").metadata().and_then(|found| found.modified()).ok()));
        all
    }

    /// Hold this from choosing an install until a workspace uses it, and while removing any.
    pub(crate) fn lock(&self) -> io::Result<File> {
        lock_file(&self.dir().with_extension("lock"), File::lock)
    }

    /// The file that a job locks while it makes an install from these inputs.
    pub(crate) fn turn(&self, inputs: &str) -> io::Result<File> {
        lock_file(&self.dir().with_extension("turns").join(inputs), |_| Ok(()))
    }

    /// Passes to `discard` the folder of each install that no workspace uses and that is not `wanted`.
    pub(crate) fn remove_unused(
        &self,
        mut is_wanted: impl FnMut(&Install) -> bool,
        discard: impl Fn(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let _lock = self.lock()?;
        let slots = Kind::ALL.into_iter().flat_map(|kind| slots_in(&self.pool, kind));
        let used: Vec<Install> = slots.filter_map(|slot| slot.install()).collect();
        for install in self.all().into_iter().filter(|it| !used.contains(it) && !is_wanted(it)) {
            remove(&install.record())?;
            discard(&install.0)?;
        }
        Ok(())
    }
}

impl Install {
    pub(crate) fn record(&self) -> PathBuf {
        self.0.join("record.json")
    }

    pub(crate) fn layer(&self) -> PathBuf {
        self.0.join("layer")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    fn copied(&self) -> PathBuf {
        self.0.join("copied")
    }

    /// Takes these paths of the workspace, and what set-up has put outside it. Returns those that are now layered. After
    /// a kill, this goes on where it was.
    pub(crate) fn take_from(&self, slot: &Slot, paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        create_private(&self.0)?;
        let mut layered = Vec::new();
        for path in paths {
            let own = slot.files().join(path);
            let in_layer = self.layer().join(path);
            let is_folder = own.symlink_metadata().is_ok_and(|found| found.is_dir());
            if is_folder && !in_layer.exists() && bytes_under(&own) >= SMALLEST_LAYERED_BYTES {
                make_way(&self.layer(), path)?;
                make_folder(&own)?;
                fs::rename(&own, &in_layer).map_err(cannot("move", &own))?;
            }
            if in_layer.exists() {
                make_folder(&own)?;
                layered.push(path.clone());
            } else {
                make_way(&self.copied(), path)?;
                mirror(&own, &self.copied().join(path), Extras::Removed, 0)?;
            }
        }
        if slot.installed().is_dir() && !self.home().exists() {
            fs::rename(slot.installed(), self.home()).map_err(cannot("move", &slot.installed()))?;
        }
        Ok(layered)
    }

    /// Puts these paths into a workspace. A layered one becomes an empty folder, so that git and a reset know of it.
    pub(crate) fn give_to(&self, slot: &Slot, paths: &[PathBuf]) -> io::Result<()> {
        let root = slot.files();
        for path in paths {
            make_way(&root, path)?;
            slot.discard(&root.join(path))?;
            if self.layer().join(path).exists() {
                make_folder(&root.join(path))?;
            } else {
                mirror(&self.copied().join(path), &root.join(path), Extras::Removed, 0)?;
            }
        }
        Ok(())
    }

    /// The sum of the lengths of its files.
    pub(crate) fn length(&self) -> u64 {
        let length = |dir: PathBuf| sum_under(&dir, |found| if found.is_dir() { 0 } else { found.len() });
        [self.layer(), self.copied(), self.home()].into_iter().map(length).sum()
    }

    /// Whether its files still have this [length](Self::length). Nothing has synced them, so a power cut may have cut them
    /// short. They are measured once after each start of the machine.
    pub(crate) fn has_length(&self, length: u64) -> bool {
        let is_known = fs::read_to_string(self.0.join("boot")).is_ok_and(|it| Some(it) == greenrail_os::boot_id());
        is_known || (self.length() == length && self.note_as_measured().is_ok())
    }

    pub(crate) fn note_as_measured(&self) -> io::Result<()> {
        fs::write(self.0.join("boot"), greenrail_os::boot_id().unwrap_or_default()).map_err(cannot("write in", &self.0))
    }
}

impl Slot {
    fn install_link(&self) -> PathBuf {
        self.dir().join("install")
    }

    /// The shared install that this workspace's programs see.
    pub(crate) fn install(&self) -> Option<Install> {
        fs::read_link(self.install_link()).ok().map(Install)
    }

    /// Hold [`Installs::lock`] for this.
    pub(crate) fn use_install(&self, install: &Install) -> io::Result<()> {
        self.leave_install()?;
        create_private(&install.0)?;
        File::create(install.0.join("used")).map_err(cannot("write in", &install.0))?;
        link_once(&install.0, &self.install_link()).map(drop)
    }

    pub(crate) fn leave_install(&self) -> io::Result<()> {
        remove(&self.install_link())
    }
}

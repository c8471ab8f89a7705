//! One workspace's place on disk, and the records of who uses it.

use super::{Kind, seed::Seed};
use crate::{
    files::{cannot, create_private, entries, link_once, remove},
    home::Home,
    log::OrLog,
    threads,
};
use greenrail_exec::sandbox::CacheFolders;
use greenrail_types::ids::{JobId, RunId};
use sha2::{Digest, Sha256};
use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};
use tracing::debug;

const FIRST_PORT: u32 = 20_000;
const PORTS_PER_SLOT: u32 = 10;
/// Each state folder shifts its ports by up to this many slots, so that two state folders on one machine seldom use the
/// same ports.
const HOME_SPREAD: u32 = 256;
pub(super) const MAX_NUMBER: u32 = 4000;

/// The task or job that holds a slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    pub run: RunId,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    dir: PathBuf,
    number: u32,
}

impl Slot {
    pub(crate) fn new(dir: PathBuf, number: u32) -> Self {
        Self { dir, number }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// `GREENRAIL_SLOT`.
    pub(crate) fn number(&self) -> u32 {
        self.number
    }

    /// `GREENRAIL_PORT`.
    pub(crate) fn port(&self, home: &Home) -> u32 {
        let spread = u32::from(Sha256::digest(home.root().as_os_str().as_encoded_bytes())[0]) % HOME_SPREAD;
        FIRST_PORT + PORTS_PER_SLOT * (spread + self.number)
    }

    /// A port for a build daemon of this workspace. It lies below those of `GREENRAIL_PORT`, which are all the user's.
    pub(crate) fn daemon_port(&self, home: &Home) -> u32 {
        FIRST_PORT - 1 - (self.port(home) - FIRST_PORT) / PORTS_PER_SLOT
    }

    /// The workspace's files. Tools such as Docker Compose name things after this folder, so each slot's has a
    /// different name.
    pub(crate) fn files(&self) -> PathBuf {
        self.place().as_ref().unwrap_or(&self.dir).join(format!("work-{}", self.number))
    }

    /// The folder that the files have been moved to, if they have.
    pub(crate) fn place(&self) -> Option<PathBuf> {
        fs::read_link(self.place_link()).ok()
    }

    pub(super) fn place_link(&self) -> PathBuf {
        self.dir.join("place")
    }

    /// `None` for a workspace outside the pool.
    pub(crate) fn kind(&self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.dir.parent().is_some_and(|folder| folder.ends_with(kind.folder())))
    }

    /// Whether a person, and not only greenrail's calls, will work here.
    pub(crate) fn is_for_a_person(&self) -> bool {
        self.kind().is_none()
    }

    /// What set-up has put outside the workspace: a layer if calls have a view, and else a folder for tools' variables.
    pub(crate) fn installed(&self) -> PathBuf {
        self.dir.join("installed")
    }

    /// Where tools write if calls have no view.
    pub(crate) fn cache_folders(&self) -> CacheFolders {
        CacheFolders {
            downloads: self.dir.join("downloads"),
            installed: self.installed(),
            tools: self.dir.join("tools"),
        }
    }

    /// A copy of [`CacheFolders::tools`] as work on the user's own commits left it. It works in no other workspace.
    pub(crate) fn tools_seed(&self) -> Seed {
        Seed::at(self.dir.join("tools-seed"))
    }

    /// The file that records for which configuration the hooks have installed their tools here.
    pub(crate) fn hook_tools_record(&self) -> PathBuf {
        self.dir.join("hook-tools.json")
    }

    /// The files of the view of the program that runs here.
    pub(crate) fn view_scratch(&self) -> PathBuf {
        self.dir.join("view")
    }

    /// The layer with that program's changes, unless it is set-up.
    pub(crate) fn thrown_away(&self) -> PathBuf {
        self.view_scratch().join("changes")
    }

    /// Takes a file or a folder away at once. Removing many files is slow, so [`Self::empty_bin`] does that later.
    pub(crate) fn discard(&self, path: &Path) -> io::Result<()> {
        self.put_in_bin(path).map(drop)
    }

    /// Like [`Self::discard`], and returns where the files now are, unless they are gone.
    pub(crate) fn put_in_bin(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            create_private(&self.bin())?;
            let place = tempfile::tempdir_in(self.bin()).map_err(cannot("create a folder in", &self.bin()))?.keep();
            // Files that have been moved to a plain path may be on another disk.
            if fs::rename(path, &place).is_ok() {
                return Ok(Some(place));
            }
        }
        remove(path).map(|()| None)
    }

    /// Starts to remove what has been discarded. If this process ends first, a later job goes on with it.
    pub(crate) fn empty_bin(&self) {
        let discarded: Vec<PathBuf> = entries(&self.bin()).collect();
        if !discarded.is_empty() {
            let empty = move || discarded.iter().try_for_each(|path| remove(path)).or_log("remove discarded files");
            threads::spawn("empty-bin", empty).or_log("start to remove discarded files");
        }
    }

    fn bin(&self) -> PathBuf {
        self.dir.join("bin")
    }

    /// The file that records whose code has written to the caches here.
    pub(crate) fn cache_history(&self) -> PathBuf {
        self.dir.join("caches.json")
    }

    /// Git's private state for the files.
    pub(crate) fn state(&self) -> PathBuf {
        self.dir.join("state")
    }

    /// The file that records the inputs and the products of the last set-up in this slot.
    pub(crate) fn setup_record(&self) -> PathBuf {
        self.dir.join("setup.json")
    }

    pub(crate) fn holder(&self) -> Option<Holder> {
        let record = fs::read_link(self.dir.join("holder")).ok()?;
        let (run, name) = record.to_str()?.split_once('/')?;
        Some(Holder { run: run.into(), name: name.to_owned() })
    }

    /// Takes the slot for `holder`. Returns false if someone else holds it, or if it has just been removed.
    pub(super) fn claim(&self, holder: &Holder) -> io::Result<bool> {
        match link_once(Path::new(&format!("{}/{}", holder.run, holder.name)), &self.dir.join("holder")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            claimed => claimed,
        }
    }

    /// Frees the slot, unless a job has begun here and not finished. Says whether it did.
    pub(crate) fn release(&self) -> io::Result<bool> {
        if self.job().is_some() {
            return Ok(false);
        }
        // This time only decides the order of trimming, so a full disk must not keep the slot held.
        File::create(self.last_use()).or_log("record when a workspace was last used");
        debug!(dir = ?self.files(), "releasing a workspace");
        remove(&self.dir.join("holder")).map(|()| true)
    }

    /// The job whose work here may be unsaved.
    pub(crate) fn job(&self) -> Option<JobId> {
        fs::read_link(self.dir.join("job")).ok()?.to_str()?.parse().ok().map(JobId)
    }

    pub(crate) fn begin(&self, job: JobId) -> io::Result<()> {
        let link = self.dir.join("job");
        if self.job() != Some(job) {
            self.finish()?;
            std::os::unix::fs::symlink(job.to_string(), &link).map_err(cannot("create", &link))?;
        }
        Ok(())
    }

    /// Records that everything the job wrote has been saved, or is not wanted.
    pub(crate) fn finish(&self) -> io::Result<()> {
        remove(&self.dir.join("job"))
    }

    /// Holds the bytes that the slot took when it was last measured.
    pub(super) fn size_record(&self) -> PathBuf {
        self.dir.join("size")
    }

    pub(super) fn last_use(&self) -> PathBuf {
        self.dir.join("used")
    }
}

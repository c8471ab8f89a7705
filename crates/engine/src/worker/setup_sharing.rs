//! Lets one set-up serve all workspaces of a repository, and later runs. That takes a view, in which every workspace has
//! the same path, and in which no program can change the shared files.

use super::{
    error::Result,
    fingerprint::Fingerprint,
    runner::WorkspaceRunner,
    setup_record::{AfterReset, Lasts, Products, SetupRecord, Wanted},
};
use crate::{
    files::{cannot, path_text, read_json, read_regular, short_digest, sum_under, write_atomically},
    home::REPOSITORY_FILE,
    log::OrLog,
    pool::Install,
};
use greenrail_git::TreeEntry;
use greenrail_languages::products::Product;
use greenrail_types::{check::Check, ids::Oid};
use serde::{Deserialize, Serialize};
use std::{
    collections::HashSet,
    fs::File,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};
use tracing::debug;

/// The variables that differ between workspaces. A set-up that reads one may make a database for its workspace.
const OWN_VARIABLES: [&str; 2] = ["GREENRAIL_SLOT", "GREENRAIL_PORT"];
const LARGEST_SCRIPT: u64 = 256 << 10;
/// So many installs stay although no workspace uses them, for a user who goes back and forth between branches.
const SPARE_INSTALLS: usize = 2;

/// The record of a shared install.
#[derive(Serialize, Deserialize)]
struct SharedSetup {
    /// It has no fingerprints.
    setup: SetupRecord,
    layered: Vec<PathBuf>,
    /// Whether a workspace has all that the commands made once it has the install.
    is_complete: bool,
    length: u64,
}

/// What a set-up that is due starts from, and whom it serves.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Start {
    /// The workspace has taken up a shared install, and needs no command.
    NothingLeftToDo,
    /// It has taken one up, and the commands do the rest. `builds` is as [`AfterReset::setup_builds`].
    OnShared {
        builds: bool,
    },
    ForAll,
    ForThisWorkspace,
}

impl WorkspaceRunner<'_> {
    /// Takes up a shared install if one serves, or if another job is about to finish one. If this job is to make it,
    /// `turn` gets the lock for which others wait.
    pub(super) fn choose_start(&self, files: &Oid, reset: &AfterReset, turn: &mut Option<File>) -> Result<Start> {
        if reset.is_installed || !self.can_share()? || self.may_read_own_variables(files, reset)? {
            return Ok(Start::ForThisWorkspace);
        }
        let wanted = self.wanted(files)?;
        if let Some(start) = self.take_up_install(&wanted)? {
            return Ok(start);
        }
        let own_turn = self.wait_for_turn(&wanted)?;
        if let Some(start) = self.take_up_install(&wanted)? {
            return Ok(start);
        }
        // No check may use what was installed where an agent has been.
        if wanted.is_for_an_agent && !self.has_clean_caches() {
            return Ok(Start::ForThisWorkspace);
        }
        *turn = own_turn;
        Ok(Start::ForAll)
    }

    pub(super) fn finds_shared_install(&self, files: &Oid) -> Result<bool> {
        Ok(self.can_share()? && self.find_install(&self.wanted(files)?)?.is_some())
    }

    /// Whether the workspace's shared install still serves, if it has one.
    pub(super) fn may_keep_install(&self, wanted: &Wanted) -> Result<bool> {
        let Some(install) = self.slot.install() else { return Ok(true) };
        Ok(self.can_share()? && self.record_if_it_serves(&install, wanted)?.is_some())
    }

    /// The folders that programs see in this workspace, and of which it holds only their changes.
    pub(super) fn layered_paths(&self) -> Vec<PathBuf> {
        let shared = self.slot.install().and_then(|install| read_json::<SharedSetup>(&install.record()));
        shared.map(|shared| shared.layered).unwrap_or_default()
    }

    /// A program that replaces a folder hides the layered ones in it, also from later programs.
    pub(super) fn uncover_layered_paths(&self) -> Result<()> {
        let root = self.slot.files();
        for path in self.layered_paths() {
            for folder in path.ancestors().skip(1).map(|folder| root.join(folder)) {
                greenrail_os::show_what_is_beneath(&folder).map_err(cannot("change", &folder))?;
            }
        }
        Ok(())
    }

    /// Makes what this job's set-up has just installed the repository's. After a kill, this goes on where it was.
    pub(super) fn share_install(&self, round: usize) -> Result<()> {
        let Some(mut setup) = read_json::<SetupRecord>(&self.slot.setup_record()) else { return Ok(()) };
        let installs = self.job.shared.pool.installs();
        let install = installs.named(&short_digest(self.job.folder.path(&format!("{} {round}", self.run_mark()?))));
        let has_files = |dir: PathBuf| sum_under(&dir, |found| u64::from(!found.is_dir())) > 0;
        // A set-up that leaves no file does its work elsewhere, and nothing says that once is enough.
        if setup.installed.paths.is_empty() && !has_files(self.slot.installed()) && !install.home().exists() {
            return Ok(());
        }
        let lock = installs.lock()?;
        self.slot.use_install(&install)?;
        drop(lock);
        let layered = install.take_from(&self.slot, &setup.installed.paths)?;
        self.record_as_own(&mut setup)?;

        let is_complete = setup.lasts == Lasts::WhileInputsStay && !self.may_have_filled_a_cache(&setup)?;
        setup.installed.fingerprint = Fingerprint::default();
        setup.built = Products::default();
        install.note_as_measured()?;
        let shared = SharedSetup { setup, layered, is_complete, length: install.length() };
        write_atomically(&install.record(), &serde_json::to_vec(&shared)?)?;
        debug!(?install, layered = ?shared.layered, "shared what set-up installed");
        self.remove_old_installs(&self.run_mark()?).or_log("remove old installs");
        Ok(())
    }

    /// A content filter runs outside the view of a job, and may be one of the installed programs.
    fn can_share(&self) -> Result<bool> {
        Ok(self.shown_at_checkout()?.is_some()
            && self.slot.files().starts_with(self.slot.dir())
            && !self.job.shared.repo.has_filters_besides_lfs())
    }

    fn may_read_own_variables(&self, files: &Oid, reset: &AfterReset) -> Result<bool> {
        let settings = &self.job.run_config.config.workspace;
        let names_one = |text: &str| OWN_VARIABLES.iter().any(|name| text.contains(name));
        let arguments = || settings.setup.iter().flat_map(|setup| &setup.command.0);
        let words = arguments().chain(&reset.dotenv_files).flat_map(|it| it.split([' ', ';']).chain([it.as_str()]));
        let mut scripts = words.filter_map(|word| read_regular(&self.slot.files().join(word), LARGEST_SCRIPT));
        if arguments().chain(settings.env.values()).any(|text| names_one(text))
            || scripts.any(|script| names_one(&String::from_utf8_lossy(&script)))
        {
            return Ok(true);
        }
        let is_never_run =
            |path: &PathBuf| path.ends_with(REPOSITORY_FILE) || path.extension().is_some_and(|it| it == "md");
        Ok(!self.job.shared.repo.files_with_words(files, &OWN_VARIABLES, &[])?.iter().all(is_never_run))
    }

    /// Whether the workspace has a kept folder that is no part of the install, and into which set-up may have downloaded.
    fn may_have_filled_a_cache(&self, setup: &SetupRecord) -> Result<bool> {
        let is_installed = |path: &PathBuf| setup.installed.paths.iter().any(|installed| path.starts_with(installed));
        let may_hold_anything =
            |path: &PathBuf| path.ends_with(".cache") || Product::at(&path_text(path)) == Product::Unknown;
        Ok(self.workspace_keeping(&[])?.kept_paths()?.iter().any(|path| !is_installed(path) && may_hold_anything(path)))
    }

    /// Returns the lock if no other job is installing from the same inputs. Otherwise it waits for that one job, so that
    /// installs which cannot be shared do not run one after another.
    fn wait_for_turn(&self, wanted: &Wanted) -> Result<Option<File>> {
        let turn = self.job.shared.pool.installs().turn(&wanted.inputs)?;
        if turn.try_lock().is_ok() {
            return Ok(Some(turn));
        }
        debug!("waiting for the install of another job");
        // The other job's process may be suspended.
        let deadline = Instant::now() + Check::DEFAULT_TIMEOUT.into();
        while turn.try_lock_shared().is_err() && Instant::now() < deadline {
            self.job.control.fail_if_stopped()?;
            thread::sleep(Duration::from_millis(50));
        }
        Ok(None)
    }

    fn take_up_install(&self, wanted: &Wanted) -> Result<Option<Start>> {
        let lock = self.job.shared.pool.installs().lock()?;
        let Some((install, SharedSetup { mut setup, is_complete, .. })) = self.find_install(wanted)? else {
            return Ok(None);
        };
        self.slot.use_install(&install)?;
        drop(lock);
        debug!(?install, is_complete, "taking up a shared install");
        install.give_to(&self.slot, &setup.installed.paths)?;
        self.slot.empty_bin();
        self.uncover_layered_paths()?;
        if !is_complete {
            return Ok(Some(Start::OnShared { builds: matches!(setup.lasts, Lasts::WhileFilesAre(_)) }));
        }
        self.record_as_own(&mut setup)?;
        self.workspace()?.record_setup()?;
        Ok(Some(Start::NothingLeftToDo))
    }

    fn record_as_own(&self, setup: &mut SetupRecord) -> Result<()> {
        setup.installed.fingerprint = Fingerprint::of(&self.on_disk(&setup.installed.paths, None));
        Ok(write_atomically(&self.slot.setup_record(), &serde_json::to_vec(setup)?)?)
    }

    fn find_install(&self, wanted: &Wanted) -> Result<Option<(Install, SharedSetup)>> {
        let mut found = Vec::new();
        for install in self.job.shared.pool.installs().all() {
            found.extend(self.record_if_it_serves(&install, wanted)?.map(|shared| (install, shared)));
        }
        // Clean caches seed later runs, so no code of an agent's may run among them.
        let is_clean = self.has_clean_caches();
        found.retain(|(_, SharedSetup { setup, .. })| {
            (setup.only_for.is_none() || !is_clean) && has_room_for(&setup.installed.paths, &wanted.tree)
        });
        Ok(found.into_iter().min_by_key(|(_, shared)| shared.setup.only_for.is_some()))
    }

    fn record_if_it_serves(&self, install: &Install, wanted: &Wanted) -> Result<Option<SharedSetup>> {
        let Some(mut shared) = read_json::<SharedSetup>(&install.record()) else { return Ok(None) };
        if self.trust_if_landed(&mut shared.setup)? {
            write_atomically(&install.record(), &serde_json::to_vec(&shared)?)?;
        }
        // People clear their disks of every `node_modules`.
        let is_there = |path: &PathBuf| install.layer().join(path).is_dir();
        let serves =
            shared.setup.serves(wanted) && shared.layered.iter().all(is_there) && install.has_length(shared.length);
        Ok(serves.then_some(shared))
    }

    /// Besides the spare ones, the latest of this run's own stays, since a proof goes back and forth between two trees.
    fn remove_old_installs(&self, run: &str) -> std::io::Result<()> {
        let mut for_all = 0;
        let mut for_this_run = 0;
        let is_wanted = |install: &Install| {
            let Some(SharedSetup { setup, .. }) = read_json(&install.record()) else { return false };
            match setup.only_for {
                None => for_all += 1,
                Some(own) if own == run => {
                    for_this_run += 1;
                    return for_this_run == 1;
                }
                Some(_) => return false,
            }
            for_all <= SPARE_INSTALLS
        };
        self.job.shared.pool.installs().remove_unused(is_wanted, |dir| self.slot.discard(dir))?;
        self.slot.empty_bin();
        Ok(())
    }
}

/// Whether the tree has nothing at or under these paths, and no file in place of a folder above them.
fn has_room_for(paths: &[PathBuf], tree: &[TreeEntry]) -> bool {
    let own: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let above: HashSet<&Path> = paths.iter().flat_map(|path| path.ancestors()).collect();
    !tree.iter().any(|file| above.contains(file.path.as_path()) || file.path.ancestors().any(|it| own.contains(it)))
}

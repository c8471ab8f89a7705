//! Supports work by hand: makes a directory for a person to try or edit, and saves a person's fix as a snapshot.

use super::{
    RunConfig, WorkerInner,
    control::JobControl,
    error::{JobError, Result},
    folder::JobFolder,
    runner::{JobContext, WorkspaceRunner},
    snapshot::{SnapshotSaver, files_of},
};
use crate::{
    files::{create_private, entries, path_text, remove},
    home::Home,
    pool::{Slot, number_slot},
};
use greenrail_core::{cause::Problem, job::Inspection};
use greenrail_git::{self as git, Repo, ShowChangesAs};
use greenrail_types::{
    ids::{Oid, RunId},
    snapshot::Snapshot,
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Where a person's work is.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// `earlier` is the task's last snapshot. The ignored files that it holds are part of the work.
    Dir {
        dir: PathBuf,
        earlier: Option<Oid>,
    },
    Commit(Oid),
}

/// Recorded when a directory is given to the user. From then on the directory is never reset.
#[derive(Serialize, Deserialize)]
struct Opened {
    commit: Oid,
    number: u32,
}

const OPENED: &str = "opened";
/// The folder of a run that holds such directories.
const OPEN: &str = "open";

/// The commit that [`Worker::open`](super::Worker::open) put in `dir`, if it made that directory.
pub(crate) fn opened_at(dir: &Path) -> Option<Oid> {
    opened(dir).map(|(commit, _)| commit)
}

/// The directories of a run that were handed to the user.
pub(crate) fn opened_trees(home: &Home, run: &RunId) -> Vec<PathBuf> {
    let files = |dir: PathBuf| {
        let Opened { number, .. } = JobFolder::at(dir.clone()).read_step(OPENED)?;
        Some(Slot::new(dir, number).files())
    };
    entries(&home.run(run).join(OPEN)).filter_map(files).filter(|files| files.is_dir()).collect()
}

fn opened(dir: &Path) -> Option<(Oid, Slot)> {
    let dir = dir.canonicalize().ok()?;
    let parent = dir.parent()?.to_owned();
    let Opened { commit, number } = JobFolder::at(parent.clone()).read_step(OPENED)?;
    Some((commit, Slot::new(parent, number))).filter(|(_, slot)| slot.files() == dir)
}

impl WorkerInner {
    pub(super) fn open(&self, label: &str, commit: &Oid, run_config: &RunConfig) -> Result<PathBuf> {
        let label = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir = self.home.run(&self.run).join(OPEN).join(format!("{label}-{}", commit.short()));
        create_private(&dir)?;
        let record = JobFolder::at(dir.clone());
        let control = JobControl::default();
        let _only_opener = control.lock_file(&record.path("lock"))?;
        let number = record.once("slot", || Ok(number_slot(&self.home, |_| dir.clone())?.number()))?;
        let slot = Slot::new(dir, number);
        let files = slot.files();
        if record.read_step::<Opened>(OPENED).is_some() {
            if files.is_dir() {
                return Ok(files);
            }
            // The user has thrown the directory away, and wants a fresh one.
            remove(&record.path(&format!("{OPENED}.json")))?;
            remove(&record.path("job"))?;
        }

        let folder = JobFolder::at(record.path("job"));
        let mut runner =
            WorkspaceRunner::new(JobContext { shared: self, run_config, control: &control, folder: &folder }, slot);
        let prepared = runner.prepare(0, commit, commit, ShowChangesAs::Unstaged);
        folder.remove_temp_dir()?;
        if matches!(prepared, Err(JobError::Stopped)) {
            remove(&record.path("job"))?;
        }
        let failure = prepared?;
        record.record(OPENED, &Opened { commit: commit.clone(), number })?;
        match failure {
            None => Ok(files),
            Some(output) => Err(Problem::OpenedWithoutSetup { dir: path_text(files), output }.into()),
        }
    }

    pub(super) fn capture(
        &self,
        source: Source,
        base: &Oid,
        save_as: &str,
        inspection: &Inspection,
        run_config: &RunConfig,
    ) -> Result<Snapshot> {
        let files = match source {
            Source::Commit(commit) => files_of(&self.repo, &commit)?,
            Source::Dir { dir, earlier } => self.files_in(&dir, base, earlier.as_ref(), run_config)?,
        };
        let secrets = self.known_secrets(run_config)?;
        SnapshotSaver { repo: &self.repo, run_config, secrets, base, inspection }.save(files, save_as)
    }

    fn files_in(
        &self,
        dir: &Path,
        base: &Oid,
        earlier: Option<&Oid>,
        run_config: &RunConfig,
    ) -> Result<git::WorkspaceSnapshot> {
        let dir = dir
            .canonicalize()
            .ok()
            .filter(|dir| dir.is_dir())
            .ok_or_else(|| Problem::NotAFolder { path: path_text(dir) })?;
        if let Some((_, slot)) = opened(&dir) {
            let folder = JobFolder::at(slot.dir().join("job"));
            let control = JobControl::default();
            let runner =
                WorkspaceRunner::new(JobContext { shared: self, run_config, control: &control, folder: &folder }, slot);
            return Ok(runner.workspace()?.snapshot(base)?);
        }
        match Repo::discover(&dir) {
            // The checkout's own index knows which files a sparse checkout leaves out.
            Ok(checkout) if checkout.common_dir() == self.repo.common_dir() && checkout.root() == dir => {
                files_of(&self.repo, &checkout.tree_of_checkout(&checkout.head()?)?)
            }
            Ok(checkout) if checkout.common_dir() == self.repo.common_dir() => {
                Err(Problem::PartOfCheckout { dir: path_text(&dir), checkout: path_text(checkout.root()) }.into())
            }
            _ => Ok(self.repo.snapshot_dir(&dir, base, earlier, self.workspace_options(run_config, &[])?)?),
        }
    }
}

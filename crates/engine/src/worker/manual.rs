//! Work by hand: a directory to try or to edit, and taking a person's fix in as a snapshot.

use greenrail_core::job::Inspection;
use greenrail_git::{self as git, Repo, Shown};
use greenrail_types::{
    ids::{self, Oid},
    snapshot::Snapshot,
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

use super::{
    Rules, Shared,
    bench::{Bench, Context},
    control::Control,
    error::{Halt, Result},
    folder::Folder,
    setup::SetupFailure,
    snapshot::{Saving, files_of},
};
use crate::{
    home::Home,
    pool::{Slot, create_private, entries, number_slot, remove},
};

/// Where a person's work is.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// `earlier` is the task's last snapshot. The ignored files that it holds are part of the work.
    Dir {
        dir: PathBuf,
        earlier: Option<ids::Oid>,
    },
    Commit(ids::Oid),
}

/// Recorded when a directory is handed over. From then on it is never reset.
#[derive(Serialize, Deserialize)]
struct Opened {
    commit: ids::Oid,
    number: u32,
}

const OPENED: &str = "opened";
/// The folder of a run that holds such directories.
const OPEN: &str = "open";

/// The commit that [`Worker::open`](super::Worker::open) put in `dir`, if it made that directory.
pub(crate) fn opened_at(dir: &Path) -> Option<ids::Oid> {
    opened(dir).map(|(commit, _)| commit)
}

/// The directories of a run that were handed to the user.
pub(crate) fn opened_trees(home: &Home, run: &ids::RunId) -> Vec<PathBuf> {
    let files = |dir: PathBuf| {
        let Opened { number, .. } = Folder::at(dir.clone()).recall(OPENED)?;
        Some(Slot::new(dir, number).files())
    };
    entries(&home.run(run).join(OPEN)).filter_map(files).filter(|files| files.is_dir()).collect()
}

fn opened(dir: &Path) -> Option<(ids::Oid, Slot)> {
    let dir = dir.canonicalize().ok()?;
    let parent = dir.parent()?.to_owned();
    let Opened { commit, number } = Folder::at(parent.clone()).recall(OPENED)?;
    Some((commit, Slot::new(parent, number))).filter(|(_, slot)| slot.files() == dir)
}

impl Shared {
    pub(super) fn open(&self, label: &str, commit: &ids::Oid, rules: &Rules) -> Result<PathBuf> {
        let label = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir = self.home.run(&self.run).join(OPEN).join(format!("{label}-{}", commit.short()));
        create_private(&dir)?;
        let record = Folder::at(dir.clone());
        let control = Control::default();
        let _only_opener = control.lock_file(&record.path("lock"))?;
        let number = record.once("slot", || Ok(number_slot(&self.home, |_| dir.clone())?.number()))?;
        let slot = Slot::new(dir, number);
        let files = slot.files();
        if record.recall::<Opened>(OPENED).is_some() {
            if files.is_dir() {
                return Ok(files);
            }
            // The user has thrown the directory away, and wants a fresh one.
            remove(&record.path(&format!("{OPENED}.json")))?;
            remove(&record.path("job"))?;
        }

        let folder = Folder::at(record.path("job"));
        let mut bench = Bench::new(Context { shared: self, rules, control: &control, folder: &folder }, slot);
        let prepared = bench.prepare(0, commit, commit, Shown::Unstaged);
        folder.remove_temp_dir()?;
        if matches!(prepared, Err(Halt::Stopped)) {
            remove(&record.path("job"))?;
        }
        let failure = prepared?;
        record.record(OPENED, &Opened { commit: commit.clone(), number })?;
        match failure {
            None => Ok(files),
            Some(SetupFailure(failure)) => Err(Halt::Failed(format!("the files are in {files:?}, but {failure}"))),
        }
    }

    pub(super) fn capture(
        &self,
        source: Source,
        base: &ids::Oid,
        save_as: &str,
        inspection: &Inspection,
        rules: &Rules,
    ) -> Result<Snapshot> {
        let base = base.clone();
        let files = match source {
            Source::Commit(commit) => files_of(&self.repo, &commit)?,
            Source::Dir { dir, earlier } => self.files_in(&dir, &base, earlier.clone().as_ref(), rules)?,
        };
        let secrets = self.known_secrets(rules)?;
        Saving { repo: &self.repo, rules, secrets, base: &base, inspection }.save(files, save_as)
    }

    fn files_in(&self, dir: &Path, base: &Oid, earlier: Option<&Oid>, rules: &Rules) -> Result<git::Snapshot> {
        let dir = dir.canonicalize().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
            Halt::Failed(format!("{dir:?} is not a folder; give the one that holds your fix, or a commit"))
        })?;
        if let Some((_, slot)) = opened(&dir) {
            let folder = Folder::at(slot.dir().join("job"));
            let control = Control::default();
            let bench = Bench::new(Context { shared: self, rules, control: &control, folder: &folder }, slot);
            return Ok(bench.workspace()?.snapshot(base)?);
        }
        match Repo::discover(&dir) {
            // The checkout's own index knows which files a sparse checkout leaves out.
            Ok(checkout) if checkout.common_dir() == self.repo.common_dir() && checkout.root() == dir => {
                files_of(&self.repo, &checkout.tree_of_checkout(&checkout.head()?)?)
            }
            Ok(checkout) if checkout.common_dir() == self.repo.common_dir() => Err(Halt::Failed(format!(
                "{dir:?} is only a part of the checkout {:?}; give a folder that holds the whole tree",
                checkout.root()
            ))),
            _ => Ok(self.repo.snapshot_dir(&dir, base, earlier, self.workspace_options(rules, &[])?)?),
        }
    }
}

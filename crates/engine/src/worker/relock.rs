//! Resolves a conflict in lockfiles: takes the run branch's, and has each package manager bring its own up to date.

use super::{error::Result, folder::SETUP, runner::WorkspaceRunner, snapshot::files_of};
use crate::files::{path_text, read_regular};
use greenrail_core::job::{Inspection, RelockJob, RelockOutcome};
use greenrail_git::{Merge, ShowChangesAs};
use greenrail_types::{
    check::{Argv, Check},
    lockfile::Lockfile,
};
use std::{collections::BTreeMap, path::PathBuf};

const LOCKFILE_BYTES: u64 = 64 << 20;

pub(super) fn run(mut runner: WorkspaceRunner<'_>, job: &RelockJob, inspection: &Inspection) -> Result<RelockOutcome> {
    let repo = &runner.job.shared.repo;
    let RelockJob { work, onto, save_as, .. } = job;
    let (merged, conflicts) = match repo.merge(&work.from, &work.to, onto)? {
        Merge::Clean { tree } => (tree, Vec::new()),
        Merge::Conflicted { tree, paths } => (tree, paths),
    };
    let paths: Vec<_> = conflicts.iter().map(path_text).collect();
    let unresolved = || Ok(RelockOutcome::Conflict { paths: paths.clone() });
    let with_contents = |contents: &[Vec<u8>]| {
        repo.with_files(&merged, conflicts.iter().map(PathBuf::as_path).zip(contents.iter().map(|it| Some(&it[..]))))
    };
    let lockfiles = paths.iter().map(|path| Lockfile::at(path)).collect::<Option<Vec<_>>>();
    let theirs = repo.read_files(onto, &conflicts, LOCKFILE_BYTES)?.into_iter().map(|blob| Some(blob?.content));
    let Some((lockfiles, theirs)) = lockfiles.zip(theirs.collect::<Option<Vec<_>>>()) else { return unresolved() };

    // Set-up would install from a lockfile that does not fit its manifest yet.
    runner.check_out(onto, &with_contents(&theirs)?, ShowChangesAs::Unstaged)?;
    runner.distrust_caches()?;
    let mut contents = Vec::new();
    for (index, (lockfile, path)) in lockfiles.iter().zip(&paths).enumerate() {
        let command = Argv(["sh", "-c", lockfile.update_command()].map(str::to_owned).into());
        let cwd = Some(lockfile.folder).filter(|folder| !folder.is_empty());
        let part = format!("{SETUP}-lockfile-{}", index + 1);
        let has_passed = runner.run_in(cwd, &part, &command, Check::DEFAULT_TIMEOUT, &BTreeMap::new())?.passed();
        match read_regular(&runner.slot.files().join(path), LOCKFILE_BYTES) {
            Some(content) if has_passed => contents.push(content),
            _ => return unresolved(),
        }
    }
    let snapshot = runner.saver(onto, inspection)?.save(files_of(repo, &with_contents(&contents)?)?, save_as)?;
    Ok(RelockOutcome::Resolved { snapshot: Box::new(snapshot) })
}

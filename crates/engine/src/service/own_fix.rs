//! `resume --verify --from`: the user's own fix, and the commit that it was made on.

use super::{Service, from_git, session::secrets_in, to_git};
use crate::{
    error::{Error, Result},
    worker::{Rules, Source, opened_at},
};
use greenrail_core::{
    ids::{Oid, TaskId},
    run::Run,
    snapshot::Snapshot,
};
use greenrail_git::Repo;
use std::{ops::ControlFlow, path::Path};

impl Service {
    /// The fix as a snapshot. `None` for a task that can have none, which the rules then refuse.
    pub(super) fn capture(
        &self,
        run: &Run,
        repo: &Repo,
        rules: &Rules,
        task: &TaskId,
        from: &str,
    ) -> Result<Option<Snapshot>> {
        let Some((save_as, inspection)) = run.submission(task, &rules.config) else { return Ok(None) };
        let (source, made_on) = match self.dir.join(from).canonicalize().ok().filter(|dir| dir.is_dir()) {
            Some(dir) => {
                let made_on = opened_at(&dir).or_else(|| checked_out(&dir, run, task));
                (Source::Dir { dir, earlier: run.work_of(task).ok().map(|work| work.to) }, made_on)
            }
            None => {
                let commit = repo.find_commit(from)?.as_ref().map(from_git);
                let commit = commit.ok_or_else(|| {
                    Error::Refused(format!("--from {from:?} is neither a folder nor a commit; check the name"))
                })?;
                (Source::Commit(commit.clone()), Some(commit))
            }
        };
        let worker = self.idle_worker(run, repo.clone());
        worker.conceal(self.host_settings(run, repo).as_ref().map(secrets_in).unwrap_or_default());
        let save = |source, base| worker.capture(source, base, &save_as, &inspection, rules).map_err(Error::Refused);
        // What the fix was made on, not the tip: a change that arrived since must not look undone by it.
        let fork = |commit: &Oid| Ok::<_, Error>(repo.merge_base(&to_git(commit)?, &to_git(run.head())?)?);
        if let Some(fork) = made_on.as_ref().map(fork).transpose()?.flatten() {
            return save(source, &from_git(&fork)).map(Some);
        }
        // Bare files are a copy of the task's or of the user's checkout, whichever they are closer to.
        let (started, base) = (started_from(run, task), &run.spec().base);
        let saved = save(source, &started)?;
        let is_of_checkout = distance(repo, base, &saved.commit)? < distance(repo, &started, &saved.commit)?;
        if is_of_checkout { save(Source::Commit(saved.commit), base) } else { Ok(saved) }.map(Some)
    }
}

/// The lines added and removed, and one for each file, which may be binary.
fn distance(repo: &Repo, from: &Oid, to: &Oid) -> Result<usize> {
    let mut lines = 0;
    repo.patch_lines(&to_git(from)?, &to_git(to)?, &[], |line| {
        let is_heading = line.starts_with(b"+++ ") || line.starts_with(b"--- ");
        lines += usize::from(!is_heading && matches!(line, [b'+' | b'-', ..] | [b'd', b'i', b'f', b'f', ..]));
        ControlFlow::Continue(())
    })?;
    Ok(lines)
}

fn started_from(run: &Run, task: &TaskId) -> Oid {
    run.work_of(task).map_or_else(|_| run.head().clone(), |work| work.from)
}

/// The last commit of the run branch in the history of a checkout, which may be a clone that lacks the later ones.
fn checked_out(dir: &Path, run: &Run, task: &TaskId) -> Option<Oid> {
    let checkout = Repo::discover(dir).ok()?;
    let head = checkout.head().ok()?;
    let fork = |known: &Oid| checkout.merge_base(&head, &to_git(known).ok()?).ok()?;
    [run.head(), &started_from(run, task), &run.spec().base].into_iter().find_map(fork).as_ref().map(from_git)
}

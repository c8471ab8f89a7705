//! `resume --verify --from`: saves the user's own fix of a task, and works out which commit it was made on.

use crate::{
    error::{Error, Kind, Result},
    log::OrLog,
    service::{Service, config::secrets::secrets_in},
    worker::{RunConfig, Source, opened_at},
};
use greenrail_core::run::{Run, rules};
use greenrail_git::{Merge, Repo};
use greenrail_types::{
    ids::{Oid, TaskId},
    snapshot::Snapshot,
};
use greenrail_view::work_of;
use std::{ops::ControlFlow, path::Path};

impl Service {
    /// Saves the fix as a snapshot. Returns `None` for a task that cannot take a fix, and the rules then refuse the
    /// command.
    pub(crate) fn capture(
        &self,
        run: &Run,
        repo: &Repo,
        run_config: &RunConfig,
        task: &TaskId,
        from: &str,
    ) -> Result<Option<Snapshot>> {
        let Some((save_as, inspection)) = rules::submission(run, task, &run_config.config) else { return Ok(None) };
        let (source, made_on) = match self.dir.join(from).canonicalize().ok().filter(|dir| dir.is_dir()) {
            Some(dir) => {
                let made_on = opened_at(&dir).or_else(|| checked_out(&dir, run, task));
                (Source::Dir { dir, earlier: work_of(run, task).ok().map(|work| work.to) }, made_on)
            }
            None => {
                let commit = repo.find_commit(from)?;
                let commit = commit.ok_or_else(|| {
                    Error::refused(
                        Kind::UnknownRevision,
                        format!("--from {from:?} is neither a folder nor a commit; check the name"),
                    )
                })?;
                (Source::Commit(commit.clone()), Some(commit))
            }
        };
        let worker = self.idle_worker(run, repo.clone())?;
        worker.add_secrets(
            self.host_settings(run, repo)
                .or_log("read this machine's settings")
                .as_ref()
                .map(secrets_in)
                .unwrap_or_default(),
        );
        let capture = |source, base: &Oid| {
            worker
                .capture(source, base, &save_as, &inspection, run_config)
                .map_err(|why| Error::refused(Kind::Refused, why))
        };
        let save = |source, base: &Oid| capture(source, &with_finished_work(repo, run, task, base)?);
        let is_finished = !rules::finished_work_of(run, task).is_empty();
        if is_finished && let Some(landed) = landing_under(repo, run, &source) {
            return capture(source, &landed).map(Some);
        }
        // Use the commit that the fix was made on, not the tip of the run branch. Otherwise the fix would seem to undo
        // every change that was merged since.
        let fork = |commit: &Oid| Ok::<_, Error>(repo.merge_base(commit, run.head())?);
        if let Some(fork) = made_on.as_ref().map(fork).transpose()?.flatten() {
            return save(source, &fork).map(Some);
        }
        // Files without a history were copied from the task's files, from the user's checkout, or from a run branch
        // that has the task. Take whichever of these they differ from least.
        let mut closest = started_from(run, task);
        let saved = save(source, &closest)?;
        let mut least = distance(repo, &saved.base, &saved.commit)?;
        for other in [&run.spec().base].into_iter().chain(is_finished.then(|| run.head())) {
            let lines = distance(repo, other, &saved.commit)?;
            if lines < least {
                least = lines;
                closest = other.clone();
            }
        }
        if closest == started_from(run, task) {
            return Ok(Some(saved));
        }
        save(Source::Commit(saved.commit), &closest).map(Some)
    }
}

/// Returns `base` with the task's finished work merged in. A fix of a finished task replaces that task's files and any
/// earlier fixes, so it must be saved as a change from a commit that has them all.
fn with_finished_work(repo: &Repo, run: &Run, task: &TaskId, base: &Oid) -> Result<Oid> {
    let mut onto = base.clone();
    for (commit, work) in rules::finished_work_of(run, task) {
        if repo.is_ancestor(commit, base)? {
            continue;
        }
        let Merge::Clean { tree } = repo.merge(&work.base, &work.commit, &onto)? else {
            return Err(Error::refused(
                Kind::Refused,
                format!(
                    "your files grew from a commit that {task} does not fit on; make the fix in the folder that \
                 greenrail open {} gives",
                    run.spec().id
                ),
            ));
        };
        onto = repo.private_commit(&tree, &onto, "The finished task's files")?;
    }
    Ok(onto)
}

/// The run's last landing, if it holds all of the run's work and the fix was made on top of it. This needs its own
/// check, because a squashed or replayed landing shares no commit with the run branch.
fn landing_under(repo: &Repo, run: &Run, source: &Source) -> Option<Oid> {
    let landed = &run.delivery().landings().last()?.moved.to;
    let tip = match source {
        Source::Dir { dir, .. } if opened_at(dir).is_none() => Repo::discover(dir).ok()?.head().ok()?,
        Source::Dir { .. } => return None,
        Source::Commit(commit) => commit.clone(),
    };
    (!run.has_unlanded_commits() && repo.is_ancestor(landed, &tip).or_log("compare a fix with the last landing")?)
        .then(|| landed.clone())
}

/// How much two commits differ: the lines added and removed, plus one for each file, so that binary files count too.
fn distance(repo: &Repo, from: &Oid, to: &Oid) -> Result<usize> {
    let mut lines = 0;
    repo.patch_lines(from, to, greenrail_git::PatchOptions::default(), |line| {
        let is_heading = line.starts_with(b"+++ ") || line.starts_with(b"--- ");
        lines += usize::from(!is_heading && matches!(line, [b'+' | b'-', ..] | [b'd', b'i', b'f', b'f', ..]));
        ControlFlow::Continue(())
    })?;
    Ok(lines)
}

fn started_from(run: &Run, task: &TaskId) -> Oid {
    work_of(run, task).map_or_else(|_| run.head().clone(), |work| work.from)
}

/// The last commit of the run branch in the history of a checkout, which may be a clone that lacks the later ones.
fn checked_out(dir: &Path, run: &Run, task: &TaskId) -> Option<Oid> {
    let checkout = Repo::discover(dir).ok()?;
    let head = checkout.head().ok()?;
    let fork = |known: &Oid| checkout.merge_base(&head, known).ok()?;
    [run.head(), &started_from(run, task), &run.spec().base].into_iter().find_map(fork)
}

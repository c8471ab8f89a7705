//! `delete` and `gc`. They remove only what greenrail has recorded as its own.

use super::run_refs::RunRefs;
use crate::{
    cluster::log_mirror,
    error::{Error, Kind, Result},
    files::remove,
    journal::{Summary, now},
    log::OrLog,
    nested_run::refuse_inside_a_run,
    options::{Effect, RunScope},
    pool,
    service::{
        Service,
        reports::{
            landings::lost_landing,
            listing::{Unreadable, load_if_readable, summaries},
        },
    },
    worker,
};
use greenrail_git::Repo;
use greenrail_types::{config::Overrides, ids::RunId, time::Millis};
use greenrail_view::{Holder, RunState, RunView, unlanded_work};
use serde::Serialize;
use std::{collections::HashMap, path::PathBuf};

/// What was removed or, in a preview, would be.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Cleanup {
    pub preview: bool,
    pub runs: Vec<DeletedRun>,
    pub workspaces: Workspaces,
    /// The runs that `gc` left alone, since it cannot tell whether they have ended.
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DeletedRun {
    pub id: String,
    pub state: RunState,
    /// One line for each piece of work that has not landed, and is deleted with the run.
    pub unlanded: Vec<String>,
    pub refs: Vec<String>,
    /// The run's refs in the exchange of a shared store.
    pub shared_refs: Vec<String>,
    /// What is left alone, and why.
    pub kept: Vec<String>,
}

/// How far `gc` has come.
#[derive(Clone, Copy, Debug)]
pub struct GcProgress {
    pub stage: GcStage,
    pub done: usize,
    pub total: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum GcStage {
    FindingOldRuns,
    Removing,
}

/// The repositories that runs were started in, by path.
#[derive(Default)]
struct Checkouts {
    /// Each with the refs of all its runs, once those are listed.
    known: HashMap<String, Option<(Repo, Option<RunRefs>)>>,
    /// Whether all runs share one listing. That pays for a preview of many. What is removed is listed once its run is held.
    shares_listing: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Workspaces {
    pub removed: Vec<PathBuf>,
    pub freed_bytes: u64,
    /// The size of all pools before the cleanup. `max_bytes` is the limit on it.
    pub bytes: u64,
    pub max_bytes: u64,
}

impl Service {
    /// Removes a run's journal, logs, branch and refs.
    pub fn delete(&self, id: &RunId, effect: Effect) -> Result<(RunView, Cleanup)> {
        if effect == Effect::Apply {
            refuse_inside_a_run()?;
        }
        let (view, deleted) = match self.report(id) {
            Err(error @ Error::Damaged { .. }) => self.delete_damaged(id, error.to_string(), effect)?,
            report => (report?.run, self.delete_run(id, effect, &mut Checkouts::default())?),
        };
        Ok((view, Cleanup { preview: effect == Effect::Preview, runs: vec![deleted], ..Cleanup::default() }))
    }

    /// Deletes none if a preview of one is refused, as for a run that is at work.
    pub fn delete_all(&self, ids: &[RunId], effect: Effect) -> Result<Cleanup> {
        let delete = |effect| {
            let runs = ids.iter().map(|id| Ok(self.delete(id, effect)?.1.runs)).collect::<Result<Vec<_>>>()?;
            Ok(Cleanup { preview: effect == Effect::Preview, runs: runs.concat(), ..Cleanup::default() })
        };
        let preview = delete(Effect::Preview);
        if effect == Effect::Apply { preview.and_then(|_| delete(effect)) } else { preview }
    }

    /// Deletes a run whose journal is damaged. Its branch and refs stay, because nothing says which of its work has
    /// landed.
    fn delete_damaged(&self, id: &RunId, reason: String, effect: Effect) -> Result<(RunView, DeletedRun)> {
        let store = self.store()?;
        let row = store.run(id)?.ok_or_else(|| greenrail_store::Error::NoSuchRun(id.clone()))?;
        if effect == Effect::Apply {
            let held = || Error::refused(Kind::RunIsHeld, format!("another process holds {id}; end it, and try again"));
            let _guard = store.hold(id)?.ok_or_else(held)?;
            worker::abandon(&self.home, id).map_err(Error::Files)?;
            store.delete(id)?;
        }
        let deleted = DeletedRun {
            id: id.to_string(),
            state: RunState::Unreadable,
            unlanded: vec!["any files that are only in its workspaces or opened folders".into()],
            refs: Vec::new(),
            shared_refs: Vec::new(),
            kept: vec![format!("the branch {} and the refs under {}, which may hold its work", id.branch(), id.refs())],
        };
        Ok((Summary::of_unreadable(&row, reason).view, deleted))
    }

    /// Removes runs that ended more than `older_than` ago, and free workspaces beyond the pool's bound.
    pub fn gc(&self, older_than: Millis, effect: Effect, progress: &mut dyn FnMut(GcProgress)) -> Result<Cleanup> {
        if effect == Effect::Apply {
            refuse_inside_a_run()?;
        }
        // Read the settings and the store first, so that an error in either stops this before anything is removed.
        let max_bytes = self.settings(self.repo().ok().as_ref(), Overrides::default())?.host.pool.max_bytes;
        let (old, unreadable) = self.ended_before(older_than, progress)?;
        let mut checkouts = Checkouts { shares_listing: effect == Effect::Preview, ..Checkouts::default() };
        let mut runs = Vec::new();
        for id in &old {
            progress(GcProgress { stage: GcStage::Removing, done: runs.len(), total: old.len() });
            runs.push(self.delete_run(id, effect, &mut checkouts)?);
        }
        let may_need_files = |id: &RunId| {
            let store = self.existing_store().or_log("open the store").flatten();
            store.is_some_and(|store| matches!(load_if_readable(&*store, id), Ok(Err(_))))
        };
        let pool::Trimming { bytes, trimmed } =
            pool::trim(&self.home, max_bytes, effect, &may_need_files).map_err(Error::Files)?;
        if effect == Effect::Apply {
            remove(log_mirror::copies(&self.home).root()).map_err(Error::Files)?;
        }
        let freed_bytes = trimmed.iter().map(|workspace| workspace.bytes).sum();
        let removed = trimmed.into_iter().map(|workspace| workspace.dir).collect();
        Ok(Cleanup {
            preview: effect == Effect::Preview,
            runs,
            workspaces: Workspaces { removed, freed_bytes, bytes, max_bytes },
            unreadable,
        })
    }

    /// The runs that ended more than `age` ago, and the runs that cannot be read.
    fn ended_before(&self, age: Millis, progress: &mut dyn FnMut(GcProgress)) -> Result<(Vec<RunId>, Vec<Unreadable>)> {
        let mut ended = Vec::new();
        let mut unreadable = Vec::new();
        let Some(store) = self.existing_store()? else { return Ok((ended, unreadable)) };
        let is_old = |moment| now().since(moment) >= age;
        let rows = self.rows(&*store, RunScope::ThisRepository)?;
        let total = rows.len();
        for (done, (summary, row)) in summaries(&*store, &rows)?.into_iter().zip(rows).enumerate() {
            progress(GcProgress { stage: GcStage::FindingOldRuns, done, total });
            unreadable.extend(Unreadable::of(&summary.view));
            if is_old(row.created) && summary.view.state.has_ended() && !store.is_held(&row.id)? {
                match load_if_readable(&*store, &row.id)? {
                    Ok(run) if is_old(run.clock().updated) => ended.push(row.id),
                    Ok(_) => {}
                    Err(run) => unreadable.push(run),
                }
            }
        }
        Ok((ended, unreadable))
    }

    fn delete_run(&self, id: &RunId, effect: Effect, checkouts: &mut Checkouts) -> Result<DeletedRun> {
        let store = self.store()?;
        let busy = || {
            Error::refused(Kind::RunIsHeld, format!("{id} is still at work; stop it first with greenrail abort {id}"))
        };
        let _guard = match effect {
            Effect::Apply => Some(self.hold_unless_busy(id)?.ok_or_else(busy)?),
            Effect::Preview => None,
        };
        let run = self.load(id)?;
        let find = || Some((self.repo_of(&run).or_log("find the run's repository")?, None));
        let checkout = checkouts.known.entry(run.spec().repository.clone()).or_insert_with(find);
        let repo = checkout.as_ref().map(|(repo, _)| repo.clone());
        // A free lock is not enough: agents keep running after their coordinator was killed.
        if effect == Effect::Apply
            && (repo.is_some() || store.queue().is_some())
            && run.jobs().active_ids().next().is_some()
        {
            return Err(busy());
        }
        let state = RunView::of(&run, Holder::of(effect == Effect::Preview && store.is_held(id)?)).state;
        let mut deleted = DeletedRun {
            id: id.to_string(),
            state,
            unlanded: unlanded_work(&run),
            refs: Vec::new(),
            shared_refs: Vec::new(),
            kept: Vec::new(),
        };
        let opened = worker::opened_trees(&self.home, id);
        deleted.unlanded.extend(opened.iter().map(|dir| format!("any edits of yours in {}", dir.display())));
        deleted
            .unlanded
            .extend(self.tasks_in_takeover(id).map(|task| format!("your files from the takeover of {task}")));
        let lost = repo.as_ref().map(|repo| lost_landing(repo, &run)).transpose()?.flatten();
        deleted.unlanded.extend(lost.map(|lost| format!("perhaps the commits on {}, since {lost}", id.branch())));
        match checkout {
            Some((repo, listed)) => {
                let refs = match listed {
                    Some(all) => all,
                    none if checkouts.shares_listing => none.insert(RunRefs::of_all_runs(repo)?),
                    None => &RunRefs::of(repo, id)?,
                };
                let removal = refs.remove(repo, &run, effect)?;
                deleted.refs = removal.refs;
                deleted.kept = removal.kept;
            }
            None => deleted.kept.push(format!("its refs, since the repository is not at {}", run.spec().repository)),
        }
        deleted.shared_refs = self.clear_exchange(&run, repo.as_ref(), effect)?;
        if effect == Effect::Apply {
            worker::abandon(&self.home, id).map_err(Error::Files)?;
            // The journal goes last, so that an interrupted deletion can be repeated.
            store.delete(id)?;
        }
        Ok(deleted)
    }
}

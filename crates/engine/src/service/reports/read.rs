//! Lists runs and reports on them. Nothing here changes anything or takes a lock.

use super::{
    diff_page::DiffOf,
    landings,
    listing::{Unreadable, load_if_readable, summaries},
    merged::may_be_merged,
};
use crate::{
    error::Result,
    journal::{self, Summary},
    log::OrLog,
    measure, notify,
    options::RunScope,
    panes,
    service::{Service, repositories::Repository, runs::holder::UnresponsiveHolder},
    user_text,
};
use greenrail_core::{cause::WaitKind, run::Run};
use greenrail_exec::Masker;
use greenrail_git::Repo;
use greenrail_store::{RunRow, Store};
use greenrail_types::{
    change_size::FileSize,
    graph::Graph,
    ids::{Oid, RunId, TaskId},
};
use greenrail_view::{Holder, PlanView, Report, RunState, RunView, Stats, StatsView, WaitView};
use serde::Serialize;
use serde_json::Value;
use std::{collections::HashMap, io::Write, path::Path};

/// A question that waits for the user.
#[derive(Clone, Debug, Serialize)]
pub struct OpenDecision {
    pub run: String,
    #[serde(flatten)]
    pub wait: WaitView,
}

impl OpenDecision {
    pub fn all_of(run: RunView) -> Vec<Self> {
        let questions = run.waiting.into_iter().filter(|wait| wait.kind == WaitKind::Decision);
        questions.map(|wait| Self { run: run.id.clone(), wait }).collect()
    }
}

/// The tips of one repository's branches, by the branches' names.
type Tips = HashMap<String, Oid>;

/// The tips of the branches at or under `name`. Each run has a branch, so asking for all of them may return thousands.
fn tips(repo: &Repo, name: &str) -> Option<Tips> {
    let branches = repo.list_refs(&format!("refs/heads/{name}")).or_log("list branches")?.into_iter();
    Some(branches.map(|(name, tip)| (name.trim_start_matches("refs/heads/").to_owned(), tip)).collect())
}

fn with_base_moved(summary: Summary, tips: Option<&Tips>) -> RunView {
    let Summary { mut view, expected_target, .. } = summary;
    view.base_moved =
        view.target.as_ref().zip(tips).is_some_and(|(target, tips)| tips.get(target) != expected_target.as_ref());
    view
}

impl Service {
    /// The runs in `scope`, newest first.
    pub fn list(&self, scope: RunScope) -> Result<Vec<RunView>> {
        let Some(store) = self.existing_store()? else { return Ok(Vec::new()) };
        self.views_of(&*store, self.rows(&*store, scope)?)
    }

    /// The runs that a server with these repositories may use, newest first.
    pub fn list_in(&self, repositories: &[Repository]) -> Result<Vec<RunView>> {
        let Some(store) = self.existing_store()? else { return Ok(Vec::new()) };
        self.views_of(&*store, store.list(None)?.into_iter().filter(self.is_in_reach(repositories)?).collect())
    }

    fn views_of(&self, store: &dyn Store, rows: Vec<RunRow>) -> Result<Vec<RunView>> {
        let mut tips_by_repo = HashMap::new();
        let view = |(summary, row): (Summary, RunRow)| {
            if summary.view.state == RunState::Unreadable {
                return summary.view;
            }
            let checkout = Path::new(&summary.view.repository);
            let tips = tips_by_repo
                .entry(row.repo)
                .or_insert_with(|| tips(&Repo::discover(checkout).or_log("open the repository of a listed run")?, ""));
            with_base_moved(summary, tips.as_ref())
        };
        let mut views: Vec<_> = summaries(store, &rows)?.into_iter().zip(rows).map(view).collect();
        self.compare_with_branches(&mut views);
        Ok(views)
    }

    /// The ids of all runs that share a backlog's cap with this one, its own too. Some may not have started yet.
    pub fn backlog_of(&self, id: &RunId) -> Result<Vec<RunId>> {
        Ok(self.load(id)?.spec().options.backlog.iter().chain([id]).cloned().collect())
    }

    pub fn report(&self, id: &RunId) -> Result<Report> {
        self.report_with_sources(id).map(|(report, ..)| report)
    }

    /// The report, with the run and the repository that it was made from.
    pub(crate) fn report_with_sources(&self, id: &RunId) -> Result<(Report, Run, Option<Repo>)> {
        // Asked first: a run that ends in between then reads as ended, never as interrupted.
        let held = self.store()?.is_held(id)?;
        let run = self.load(id)?;
        let repo = self.repo_of(&run).or_log("find the run's repository");
        let mut report = self.report_of(&run, repo.as_ref(), held);
        let suspended = UnresponsiveHolder::suspended(&*self.store()?, id);
        report.add_warnings(suspended.and_then(|holder| holder.warning()).as_slice());
        Ok((report, run, repo))
    }

    pub(crate) fn report_of(&self, run: &Run, repo: Option<&Repo>, held: bool) -> Report {
        // The report is still useful without the changes to the branches, and the next command says what is wrong with
        // the repository.
        let changes = repo
            .and_then(|repo| self.branch_changes_of(run, repo).or_log("look for changes to the run's branches"))
            .unwrap_or_default();
        let run = &*landings::without_lost_landings(run, &changes);
        let summary = Summary::of(run, held);
        let tips = repo.zip(summary.view.target.as_ref()).and_then(|(repo, target)| tips(repo, target));
        let base_moved = with_base_moved(summary, tips.as_ref()).base_moved;
        let mut report = Report::of(run, Holder::of(held), base_moved);
        let tip = tips.as_ref().zip(report.run.target.as_ref()).and_then(|(tips, target)| tips.get(target));
        if let Some((repo, tip)) = repo.zip(tip)
            && may_be_merged(&report.run)
            && changes.own_commits.is_none()
            && self.are_merged(repo, tip, &[&report.run]).or_log("look for a merge by hand") == Some(vec![true])
        {
            report.amend(|view, _| view.mark_merged());
            report.next_steps.clear();
        }
        landings::warn_of_user_commits(&mut report, run.id(), &changes);
        report.add_warnings(&notify::warnings(&self.home, run.id()));
        report.add_warnings(&panes::warnings(&self.home, run.id()));
        report
    }

    /// What the run is going to do, and the same as a graph to edit.
    pub fn plan(&self, id: &RunId) -> Result<(PlanView, Graph)> {
        let run = self.load(id)?;
        Ok((PlanView::of(&run), run.graph()))
    }

    /// Writes the patch of the whole run, or of one task's latest files.
    pub fn diff(&self, id: &RunId, task: Option<&TaskId>, out: &mut dyn Write) -> Result<()> {
        let (_, repo, range) = self.change_of(id, &DiffOf::run_or(task))?;
        Ok(repo.write_patch(&range.from, &range.to, out)?)
    }

    /// The same change as the size of each file.
    pub fn diff_stat(&self, id: &RunId, task: Option<&TaskId>) -> Result<Vec<FileSize>> {
        let (_, repo, range) = self.change_of(id, &DiffOf::run_or(task))?;
        Ok(measure::files(&repo, &range)?)
    }

    /// The pager that git would use for a diff in the run's repository, as a piece of shell.
    pub fn diff_pager(&self, id: &RunId) -> Result<Option<String>> {
        let run = self.load(id)?;
        Ok(self.repo_with(&run, &run.own_change())?.diff_pager()?)
    }

    /// The journal: for each record, its `seq`, `at` and `worked` beside the fields of its event.
    pub fn trace(&self, id: &RunId) -> Result<Vec<Value>> {
        let run = self.load(id)?;
        let spec = run.spec();
        let repo = self.repo_of(&run).or_log("find the run's repository");
        let masker = Masker::new(user_text::known_secrets(Path::new(&spec.repository), repo.as_ref(), &spec.config));
        let mut records = journal::history(&*self.store()?, id)?;
        // A record of an earlier format may imply further events, which were never stored.
        records.dedup_by_key(|(seq, _)| *seq);
        let lines = records.into_iter().map(|(seq, record)| {
            let mut line = serde_json::json!({ "seq": seq, "at": record.at, "worked": record.worked });
            if let (Value::Object(line), Value::Object(event)) = (&mut line, serde_json::json!(record.event)) {
                line.extend(event);
            }
            masker.mask_json(&mut line);
            line
        });
        Ok(lines.collect())
    }

    /// How each model has done in the runs that [`Self::list`] shows, and the runs that are left out of that.
    pub fn stats(&self, scope: RunScope) -> Result<(StatsView, Vec<Unreadable>)> {
        let mut stats = Stats::default();
        let mut unreadable = Vec::new();
        if let Some(store) = self.existing_store()? {
            for row in self.rows(&*store, scope)? {
                match load_if_readable(&*store, &row.id)? {
                    Ok(run) => stats.add(&run),
                    Err(run) => unreadable.push(run),
                }
            }
        }
        Ok((stats.view(&self.experience()?), unreadable))
    }

    /// The open questions of the runs that [`Self::list`] shows, and the runs whose questions cannot be known.
    pub fn decisions(&self, scope: RunScope) -> Result<(Vec<OpenDecision>, Vec<Unreadable>)> {
        let runs = self.list(scope)?;
        let unreadable = runs.iter().filter_map(Unreadable::of).collect();
        Ok((runs.into_iter().flat_map(OpenDecision::all_of).collect(), unreadable))
    }
}

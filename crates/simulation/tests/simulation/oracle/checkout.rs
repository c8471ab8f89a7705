//! Promise 2: the user's branch moves only when they ask, and loses nothing of theirs.

use super::{
    Oracle,
    Promise::{Checkout, Consent, NothingLost},
};
use crate::model::repo::{NOTES, PATHS, Repo, Tree};
use greenrail_core::{
    brief::CommitRange,
    job::{Intent, Job, LandJob, LandOutcome, Order, Outcome, StageJob, StageOutcome},
    run::{Command, LandRequest, Record},
};
use greenrail_types::{check::Check, ids::Oid};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    Land { partial: bool },
    Undo,
}

pub(super) struct Requests {
    /// `--land`, which stands until an undo.
    standing: bool,
    /// What the user has asked for since their branch last moved.
    asked: Vec<Request>,
    /// The files of the run branch when the user last asked to land it, with any commits of their own since.
    seen: Option<Tree>,
    staged: Option<Intent>,
    /// The checks of the other runs whose work a staged commit holds.
    carried_checks: Vec<(Oid, Check)>,
    landings: Vec<CommitRange>,
    /// The paths that the user has written to.
    pub theirs: Vec<usize>,
}

impl Requests {
    pub(super) fn new(standing: bool) -> Self {
        Self {
            standing,
            asked: Vec::new(),
            seen: None,
            staged: None,
            carried_checks: Vec::new(),
            landings: Vec::new(),
            theirs: Vec::new(),
        }
    }

    pub(super) fn observe(&mut self, command: &Command, records: &[Record], repo: &Repo) {
        match command {
            Command::Land(LandRequest { partial, .. }) if !records.is_empty() => {
                self.asked.push(Request::Land { partial: *partial });
                self.seen = Some(repo.files(&repo.run_branch));
            }
            Command::Reconcile(changes) => {
                if let Some(own) = &changes.own_commits {
                    self.seen = self.seen.map(|_| repo.files(&own.tip));
                }
            }
            Command::Undo => self.asked.push(Request::Undo),
            _ => {}
        }
    }

    pub(super) fn on_job_end(&mut self, order: &Order, outcome: &Outcome) {
        if let (Job::Stage(job), Outcome::Stage(StageOutcome::Staged { to, carried, .. })) = (&order.job, outcome) {
            let companions = job.companions.iter().filter(|other| carried.iter().any(|it| it.run == other.run));
            self.carried_checks
                .extend(companions.flat_map(|other| &other.checks).map(|check| (to.clone(), check.clone())));
        }
        let (Job::Land(LandJob { from, to, .. }), Outcome::Land(LandOutcome::Landed)) = (&order.job, outcome) else {
            return;
        };
        self.asked.clear();
        if let Some(Intent::Undo { .. }) = self.staged {
            self.landings.pop();
            self.standing = false;
        } else {
            self.landings.push(CommitRange { from: from.clone(), to: to.clone() });
        }
    }
}

impl Oracle {
    pub(crate) fn on_user_write(&mut self, path: usize) {
        self.checkout.theirs.push(path);
    }

    pub(super) fn check_landing(&mut self, order: &Order, repo: &Repo) {
        let (from, to) = match &order.job {
            Job::Stage(StageJob { intent, .. }) => return self.checkout.staged = Some(intent.clone()),
            Job::Land(LandJob { from, to, .. }) => (from, to),
            _ => return,
        };
        let Requests { standing, asked, seen, staged, carried_checks, landings, theirs } = &self.checkout;
        let before = repo.files(from);
        let after = repo.files(to);
        self.require(Checkout, before.0[NOTES] == after.0[NOTES], || "the user's notes are overwritten".into());
        let keeps_history = repo.is_ancestor(from, to);
        match staged.as_ref().expect("a landing is staged first") {
            Intent::Undo { .. } => {
                let goes_back = landings.last().is_some_and(|last| (&last.from, &last.to) == (to, from));
                self.require(Checkout, asked.contains(&Request::Undo), || "nobody asked for the undo".into());
                self.require(Checkout, goes_back || keeps_history, || "the undo drops commits of the user's".into());
                if !goes_back {
                    let red = self.config.checks.iter().find(|check| !self.proofs.has_passed(&after, check));
                    self.require(super::Promise::Verified, red.is_none(), || format!("a revert lands without {red:?}"));
                }
            }
            Intent::Deliver { work, .. } => {
                let is_asked = *standing || asked.iter().any(|request| matches!(request, Request::Land { .. }));
                self.require(Checkout, is_asked, || "nobody asked for the landing".into());
                self.require(Checkout, keeps_history, || "the landing is no fast-forward".into());
                let tasks = repo.tasks_in(&work.to);
                let partial = asked.contains(&Request::Land { partial: true });
                let is_seen = *standing || partial || *seen == Some(repo.files(&work.to));
                self.require(Consent, is_seen, || "what lands is not what the user asked to land".into());
                self.require_gate(&after, &tasks, !partial);
                let red = carried_checks.iter().find(|(of, check)| of == to && !self.proofs.has_passed(&after, check));
                self.require(super::Promise::Verified, red.is_none(), || format!("another run lands without {red:?}"));
                // A review that was asked for after some work had landed cannot hold that work back.
                let there = repo.tasks_in(&work.from);
                self.require_reviews(&tasks.into_iter().filter(|task| !there.contains(task)).collect::<Vec<_>>(), repo);
                let whole = repo.files(if partial { &work.to } else { &repo.run_branch });
                let lost = (0..PATHS.len()).find(|path| !theirs.contains(path) && after.0[*path] != whole.0[*path]);
                self.require(NothingLost, lost.is_none(), || format!("the landing leaves out path {lost:?}"));
            }
        }
    }
}

//! Following a run that another process holds. A watcher takes no lock, and the run never waits for it.

use crate::{
    error::{Error, Kind, Result},
    journal::Replay,
    log::OrLog,
    service::{Service, logs::page, runs::holder::UnresponsiveHolder},
};
use greenrail_agents::event::activity_line;
use greenrail_core::{
    cause::WaitKind,
    run::{Status, rules},
};
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_store::Store;
use greenrail_types::ids::{JobId, RunId};
use greenrail_view::{Action, Holder, Live, PlanView, Progress, ProgressFormatter, Report};
use std::{
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

/// The shortest and the longest pause between two polls. The pause grows while nothing happens.
const PAUSES: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(200)];
/// How long a run may have no holder before it counts as interrupted. It briefly has none while it is handed to a
/// detached coordinator.
const HANDOVER: Duration = Duration::from_secs(2);

/// How often the log of a job on another machine is fetched.
const FRESH_FOR: Duration = Duration::from_millis(500);

/// Follows one run by polling. It reads each record once. A poll that finds nothing costs one indexed query and one
/// test of a lock.
pub struct RunWatcher {
    service: Service,
    repo: OnceLock<Option<Repo>>,
    store: Arc<dyn Store>,
    replay: Replay,
    formatter: ProgressFormatter,
    held: bool,
    last_change: Instant,
}

impl Service {
    pub fn watch(&self, id: &RunId) -> Result<RunWatcher> {
        let store = self.store()?;
        let held = store.is_held(id)?;
        let replay = Replay::load(&*store, id, |_, _| {})?;
        Ok(RunWatcher {
            service: self.clone(),
            repo: OnceLock::new(),
            store,
            formatter: ProgressFormatter::after(&replay.run),
            replay,
            held,
            last_change: Instant::now(),
        })
    }
}

impl RunWatcher {
    /// The run as of the last [`Self::next_change`]. It costs a call of git, so ask only after a change.
    pub fn live(&self) -> Live {
        let repo = self.repo.get_or_init(|| self.service.repo_of(&self.replay.run).or_log("find the run's repository"));
        let run = &self.replay.run;
        let mut live = Live::of(run, self.service.report_of(run, repo.as_ref(), self.held), Holder::of(self.held));
        if let Some((repo, target)) = repo.as_ref().zip(run.delivery().target())
            && live.actions.iter().any(|action| matches!(action, Action::Land { .. }))
        {
            live.is_target_checked_out = repo.is_checked_out(target).or_log("look for a checkout").unwrap_or(true);
        }
        self.refresh(&mut live);
        live
    }

    pub fn plan(&self) -> PlanView {
        PlanView::of(&self.replay.run)
    }

    /// Updates what each active job is doing, which changes without any new record. Returns whether anything has
    /// changed.
    pub fn refresh(&self, live: &mut Live) -> bool {
        let mut has_changed = false;
        for activity in &mut live.active {
            let job = JobId(activity.job);
            let from_log = || {
                page::activity(
                    &self
                        .service
                        .job_dir(&self.replay.run.spec().id, job, FRESH_FOR)
                        .or_log("fetch the output of a job")?,
                )
            };
            let doing = self
                .replay
                .run
                .jobs()
                .hold_up(job)
                .map_or_else(from_log, |hold_up| activity_line(&hold_up.in_english()));
            has_changed |= doing != activity.doing;
            activity.doing = doing;
        }
        has_changed
    }

    /// Blocks until the run changes, and returns the progress lines for the change, which may be none. Returns `None`
    /// if `timeout` passes first.
    pub fn next_change(&mut self, timeout: Duration) -> Result<Option<Vec<Progress>>> {
        let id = self.replay.run.spec().id.clone();
        let began = Instant::now();
        loop {
            // Asked first: a run that ends in between then reads as ended, never as interrupted.
            let was_held = std::mem::replace(&mut self.held, self.store.is_held(&id)?);
            let records = self.replay.catch_up(&*self.store)?;
            let has_changed = was_held != self.held || !records.is_empty();
            if has_changed {
                self.last_change = Instant::now();
                return Ok(Some(records.iter().filter_map(|record| self.formatter.format(record)).collect()));
            }
            let Some(left) = timeout.checked_sub(began.elapsed()) else { return Ok(None) };
            thread::sleep((self.last_change.elapsed() / 4).clamp(PAUSES[0], PAUSES[1]).min(left));
        }
    }

    /// Blocks until the run is idle and not just in a short wait, or until its holder has died. Fails if the holder is
    /// suspended.
    pub fn until_rest(mut self, mut show: impl FnMut(&Progress)) -> Result<Report> {
        while (!self.replay.run.lifecycle().is_at_rest() || rules::has_short_wait(&self.replay.run))
            && (self.held || self.last_change.elapsed() <= HANDOVER)
        {
            if let Some(holder) = UnresponsiveHolder::suspended(&*self.store, &self.replay.run.spec().id) {
                return Err(Error::failed(
                    Kind::HolderIsSuspended,
                    format!("this is recorded, but {holder}; {}", holder.next_step()),
                ));
            }
            for line in self.next_change(HANDOVER)?.unwrap_or_default() {
                show(&line);
            }
        }
        self.service.report(&self.replay.run.spec().id)
    }

    /// Whether the run has ended, was interrupted, or needs a person. It is false while the run only waits for a
    /// provider's limit to pass.
    pub fn has_stopped_for_a_person(&self) -> bool {
        use WaitKind::{Decision, Delivery, Plan, Publish};
        if !self.held {
            return self.replay.run.lifecycle().is_at_rest() || self.last_change.elapsed() > HANDOVER;
        }
        // While a process holds the run, a person can only answer and approve. Anything else has to wait until that
        // process lets go.
        let rests = self.replay.run.status() == Status::Waiting;
        rules::waits(&self.replay.run)
            .iter()
            .any(|wait| wait.kind() == Decision || (rests && matches!(wait.kind(), Plan | Delivery | Publish)))
    }
}

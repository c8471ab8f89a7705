//! Following a run that another process holds. A watcher takes no lock, and the run never waits for it.

use crate::{
    error::{Error, Result},
    journal,
    log::OrLog,
    service::{Service, logs::page, runs::holder::UnresponsiveHolder},
};
use greenrail_core::{
    run::{Run, Status, WaitKind},
    view::{Live, Narrator, PlanView, Progress, Report},
};
use greenrail_git::Repo;
use greenrail_store::Store;
use greenrail_types::ids::{JobId, RunId};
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
    run: Run,
    next_seq: u64,
    narrator: Narrator,
    held: bool,
    last_change: Instant,
}

impl Service {
    pub fn watch(&self, id: &RunId) -> Result<RunWatcher> {
        let store = self.store()?;
        let held = store.is_held(id)?;
        let (run, next_seq) = journal::load(&*store, id)?;
        Ok(RunWatcher {
            service: self.clone(),
            repo: OnceLock::new(),
            store,
            narrator: Narrator::after(&run),
            run,
            next_seq,
            held,
            last_change: Instant::now(),
        })
    }
}

impl RunWatcher {
    /// The run as of the last [`Self::next_change`]. It costs a call of git, so ask only after a change.
    pub fn live(&self) -> Live {
        let repo = self.repo.get_or_init(|| self.service.repo_of(&self.run).or_log("find the run's repository"));
        let mut live = self.run.live(self.service.report_of(&self.run, repo.as_ref(), self.held));
        self.refresh(&mut live);
        live
    }

    pub fn plan(&self) -> PlanView {
        self.run.plan_view()
    }

    /// Updates what each active job is doing, which changes without any new record. Returns whether anything has
    /// changed.
    pub fn refresh(&self, live: &mut Live) -> bool {
        let mut has_changed = false;
        for activity in &mut live.active {
            let job = JobId(activity.job);
            let from_log = || {
                page::activity(
                    &self.service.job_dir(&self.run.spec().id, job, FRESH_FOR).or_log("fetch the output of a job")?,
                )
            };
            let doing = self.run.hold_up(job).map_or_else(from_log, greenrail_agents::event::activity_line);
            has_changed |= doing != activity.doing;
            activity.doing = doing;
        }
        has_changed
    }

    /// Blocks until the run changes, and returns the progress lines for the change, which may be none. Returns `None`
    /// if `timeout` passes first.
    pub fn next_change(&mut self, timeout: Duration) -> Result<Option<Vec<Progress>>> {
        let id = self.run.spec().id.clone();
        let began = Instant::now();
        loop {
            // Asked first: a run that ends in between then reads as ended, never as interrupted.
            let was_held = std::mem::replace(&mut self.held, self.store.is_held(&id)?);
            let records = journal::records(&*self.store, &id, self.next_seq)?;
            let has_changed = was_held != self.held || !records.is_empty();
            if has_changed {
                self.last_change = Instant::now();
                self.next_seq += records.len() as u64;
                for record in &records {
                    self.run.apply(record);
                }
                return Ok(Some(records.iter().filter_map(|record| self.narrator.tell(record)).collect()));
            }
            let Some(left) = timeout.checked_sub(began.elapsed()) else { return Ok(None) };
            thread::sleep((self.last_change.elapsed() / 4).clamp(PAUSES[0], PAUSES[1]).min(left));
        }
    }

    /// Blocks until the run is idle and not just in a short wait, or until its holder has died. Fails if the holder is
    /// suspended.
    pub fn until_rest(mut self, mut show: impl FnMut(&Progress)) -> Result<Report> {
        while (!self.run.is_at_rest() || self.run.has_short_wait())
            && (self.held || self.last_change.elapsed() <= HANDOVER)
        {
            if let Some(holder) = UnresponsiveHolder::suspended(&*self.store, &self.run.spec().id) {
                return Err(Error::Failed(format!("this is recorded, but {holder}; {}", holder.next_step())));
            }
            for line in self.next_change(HANDOVER)?.unwrap_or_default() {
                show(&line);
            }
        }
        self.service.report(&self.run.spec().id)
    }

    /// Whether the run has ended, was interrupted, or needs a person. It is false while the run only waits for a
    /// provider's limit to pass.
    pub fn has_stopped_for_a_person(&self) -> bool {
        use WaitKind::{Decision, Delivery, Plan, Publish};
        if !self.held {
            return self.run.is_at_rest() || self.last_change.elapsed() > HANDOVER;
        }
        // While a process holds the run, a person can only answer and approve. Anything else has to wait until that
        // process lets go.
        let rests = self.run.status() == Status::Waiting;
        self.run
            .waits()
            .iter()
            .any(|wait| wait.kind == Decision || (rests && matches!(wait.kind, Plan | Delivery | Publish)))
    }
}

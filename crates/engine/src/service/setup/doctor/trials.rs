//! Runs jobs as a run would, in the repository's own workspaces and the same sandbox, and keeps no record of them.

use crate::{
    environment::StoreKind,
    error::{Error, Kind, Result},
    files::short_digest,
    home::Home,
    log::OrLog,
    pool::Pool,
    threads,
    worker::{self, JobUpdate, RunConfig, Worker},
};
use greenrail_core::{
    brief::Brief,
    cause::{CheckEnd, Output, ProgramEnd, StartFailure},
    job::{CheckJob, CheckOutcome, Job, Order, Outcome},
};
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_types::{
    check::Check,
    config::Config,
    ids::{JobId, Oid, RunId},
    role::Roles,
    time::Millis,
};
use signal_hook::iterator::Signals;
use std::{
    cell::Cell,
    fs::File,
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
};

enum Message {
    Job(Box<JobUpdate>),
    Interrupt,
}

/// Runs `doctor`'s trial jobs, one at a time. Its methods return `None` once SIGINT or SIGTERM has come.
pub(super) struct TrialRunner<'a> {
    pub config: &'a Config,
    pub base: Oid,
    tree: Oid,
    home: &'a Home,
    pub id: RunId,
    worker: Worker,
    messages: Receiver<Message>,
    jobs: Cell<u32>,
    _only_doctor: File,
}

impl<'a> TrialRunner<'a> {
    pub(super) fn begin(
        home: &'a Home,
        repo: &Repo,
        base: &Oid,
        config: &'a Config,
        store: StoreKind,
        mut signals: Signals,
    ) -> Result<Self> {
        let lock = Pool::of(home, repo).locks().and_then(|dir| File::create(dir.join("doctor")));
        let lock = lock.map_err(|cause| Error::file(&home.pools(), cause))?;
        lock.try_lock()
            .map_err(|_| Error::refused(Kind::Refused, "another doctor is at work in this repository; wait for it"))?;
        // The dot keeps this id apart from those of real runs. The id is the same every time, so that the files of a
        // `doctor` that was killed are found and removed.
        let id = RunId::new(format!("doctor.{}", short_digest(repo.common_dir())));
        let (sender, messages) = mpsc::channel();
        let interrupts = sender.clone();
        threads::spawn_or_panic("signals", move || {
            for _ in signals.forever() {
                if interrupts.send(Message::Interrupt).is_err() {
                    break;
                }
            }
        });
        let report = Arc::new(move |report| {
            sender.send(Message::Job(Box::new(report))).or_log("pass on the update of a trial");
        });
        worker::abandon(home, &id).map_err(Error::Files)?;
        let worker = Worker::new(home.clone(), repo.clone(), id.clone(), store, report);
        let tree = repo.tree_of(base)?;
        let base = base.clone();
        Ok(Self { config, base, tree, home, id, worker, messages, jobs: Cell::new(0), _only_doctor: lock })
    }

    /// The configuration for a job that needs no set-up, and so must not fail for it.
    pub(super) fn without_setup(&self) -> Config {
        let mut config = self.config.clone();
        config.workspace.setup.clear();
        config.workspace.teardown = None;
        config
    }

    pub(super) fn check(&self, check: &Check, config: Config) -> Option<CheckOutcome> {
        let job = Job::Check(Box::new(CheckJob::new(check.clone(), self.base.clone(), self.tree.clone())));
        Some(match self.run(job, None, RunConfig { config, roles: Roles::new(), base: Some(self.base.clone()) })? {
            Outcome::Check(outcome) => outcome,
            other => {
                let end = ProgramEnd::NotStarted { failure: StartFailure::Other { detail: reason(other) } };
                let output = Output::Check { tail: String::new(), end, fault: None, failing: None };
                CheckOutcome::new(CheckEnd::CannotStart, output, Millis(0))
            }
        })
    }

    pub(super) fn run(&self, job: Job, brief: Option<Brief>, run_config: RunConfig) -> Option<Outcome> {
        self.jobs.set(self.jobs.get() + 1);
        let id = JobId(self.jobs.get());
        let mut interrupted = false;
        self.worker.start(Order { id, job, brief, inspection: None, pull_request_body: None }, Arc::new(run_config));
        loop {
            match self.messages.recv().ok()? {
                Message::Job(update) => match *update {
                    JobUpdate::Ended(_, outcome) => return (!interrupted).then_some(outcome),
                    JobUpdate::Reading(_, reading) if !reading.usage.amount().fits(reading.grant) => {
                        self.worker.refuse_grant(id);
                    }
                    JobUpdate::Reading(..) | JobUpdate::HeldUp(..) | JobUpdate::Warned(..) => {}
                },
                Message::Interrupt => {
                    interrupted = true;
                    self.worker.stop(id);
                }
            }
        }
    }
}

impl Drop for TrialRunner<'_> {
    fn drop(&mut self) {
        // If this fails, the next `doctor` removes the files.
        worker::abandon(self.home, &self.id).or_log("remove the files of the trials");
    }
}

/// Why a job came to no result.
pub(super) fn reason(outcome: Outcome) -> String {
    match outcome {
        Outcome::Broken { problem } | Outcome::Stalled { problem } => problem.in_english(),
        _ => "its supervisor was lost; try again".into(),
    }
}

//! `greenrail worker`: a daemon that claims jobs while it has a free slot, and runs each on a thread of its own.
//!
//! Recovery is the same loop, started again. A claim stays on disk until its result is submitted, and after a restart
//! the job adopts its supervisor, as it would under a coordinator.

mod claimed_job;
mod heartbeat;
mod messages;
mod tracked_runs;

pub use heartbeat::{WorkerHandle, WorkerState};

use self::{
    claimed_job::ClaimedJob,
    messages::{JobEnd, JobEvent, Message},
    tracked_runs::TrackedRuns,
};
use super::Cluster;
use crate::{
    environment::Environment,
    error::{Error, Kind, Result},
    home::Home,
    journal::json,
    log::OrLog,
    threads,
};
use greenrail_core::job::Outcome;
use greenrail_store::{
    StoreGuard,
    queue::{JobClaim, JobSignals, Lease, WorkerInfo},
};
use greenrail_types::config::{
    Config,
    workers::{CHECKS, offer_of},
};
use std::{
    collections::HashMap,
    fs::{self, File},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
};
use tracing::warn;

const STOP: JobSignals = JobSignals { stop: true, grant: None, grant_refused: false };

/// What a worker takes from the configuration of its own machine.
pub(crate) struct OwnSettings {
    pub config: Config,
    /// Secrets to mask in all that the worker's jobs print.
    pub secrets: Vec<String>,
    pub pool_bytes: u64,
}

pub struct WorkerDaemon {
    cluster: Cluster,
    own: Arc<Config>,
    runs: TrackedRuns,
    info: WorkerInfo,
    handle: WorkerHandle,
    messages: Receiver<Message>,
    claimed_jobs: HashMap<Lease, Sender<JobEvent>>,
    exchange: ExchangeState,
    /// Whether the store may hold a claim that this process made but never started, as when the reply to a claim was
    /// lost. Any other unknown lease under this worker's name belongs to a machine with a copy of its state folder.
    may_have_unstarted_claim: bool,
    /// The lock that lets only one process use this state folder.
    _home: File,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ExchangeState {
    Fine,
    Broken,
    Testing,
}

impl WorkerDaemon {
    /// The worker keeps its files in `worker/`, apart from those of any coordinator that has the same `home`.
    pub(crate) fn new(cluster: Cluster, home: &Home, own: OwnSettings, slots: u32) -> Result<Self> {
        let home = Home::at(home.root().join("worker"));
        home.create()?;
        let (lock, name) = take_name(&home)?;
        let path = Environment::for_lookups(home.root(), &own.config);
        let installed = own.config.agents.iter().filter(|(_, agent)| {
            let mut path = path.clone();
            path.extend(&agent.env, None);
            agent.command.0.first().and_then(|program| path.find_program(program, home.root())).is_some()
        });
        let offers = installed.map(|(name, _)| offer_of(name)).chain([CHECKS.to_owned()]).collect();
        let info = WorkerInfo { name, version: env!("CARGO_PKG_VERSION").into(), slots, offers, draining: false };
        let (sender, messages) = mpsc::channel();
        Ok(Self {
            runs: TrackedRuns::new(cluster.clone(), home, own.secrets, own.pool_bytes),
            handle: WorkerHandle::new(info.clone(), cluster.lease, sender),
            own: Arc::new(own.config),
            claimed_jobs: HashMap::new(),
            exchange: ExchangeState::Fine,
            may_have_unstarted_claim: false,
            _home: lock,
            cluster,
            info,
            messages,
        })
    }

    pub fn handle(&self) -> WorkerHandle {
        self.handle.clone()
    }

    /// Works until it is drained. `print` gets a line for each thing that happens.
    pub fn work(mut self, print: &mut dyn FnMut(&str)) -> Result<()> {
        let cluster = self.cluster.clone();
        let name = self.info.name.clone();
        let queue = cluster.queue()?;
        let listeners = [queue.listen_for_work()?, queue.listen_for_signals(&name)?];
        self.forward(&listeners[0], || Message::Work);
        self.forward(&listeners[1], || Message::Signals);
        let held: HashMap<_, _> = queue.held_by(&name)?.into_iter().collect();
        for mut claim in self.runs.load_claims(print) {
            claim.signals = held.get(&claim.lease).copied().unwrap_or(STOP);
            // A claim that cannot be read must not keep the worker from ever starting again.
            self.begin(claim, print).unwrap_or_else(|error| print(&error.to_string()));
        }
        let heartbeat = self.handle.start_heartbeat(cluster.clone());
        let mut quits = 0;
        let mut last_error = None;
        while quits == 0 || !self.claimed_jobs.is_empty() {
            let Ok(first) = self.messages.recv() else { break };
            let handled: Vec<_> = [first].into_iter().chain(self.messages.try_iter()).collect();
            let error = self.step(handled, &mut quits, print).err().map(|error| error.to_string());
            if error != last_error
                && let Some(error) = &error
            {
                warn!(error, "a step of the worker failed, and will be tried again");
                print(error);
            }
            last_error = error;
        }
        heartbeat.stop();
        self.runs.maintain(|_| false)?;
        Ok(queue.unregister_worker(&name)?)
    }

    fn forward(&self, listener: &StoreGuard, message: fn() -> Message) {
        let wakeups = listener.wakeups();
        let handle = self.handle();
        threads::spawn_or_panic("queue-listener", move || {
            while wakeups.recv() {
                handle.send(message());
            }
        });
    }

    /// Handles messages, and claims new jobs. Whatever fails here is tried again at the next heartbeat.
    fn step(&mut self, handled: Vec<Message>, quits: &mut u32, print: &mut dyn FnMut(&str)) -> Result<()> {
        let mut reads_signals = false;
        let mut needs_maintenance = false;
        let mut to_release = Vec::new();
        for message in handled {
            match message {
                Message::Work => {}
                Message::Signals => reads_signals = true,
                Message::Beat(lost) => {
                    reads_signals = true;
                    needs_maintenance = true;
                    for lease in &lost {
                        warn!(run = %lease.run, job = %lease.job, "lost the lease of a job, so it is stopped");
                        self.signal(lease, STOP);
                    }
                    self.test_exchange();
                }
                Message::Ended(lease, end) => {
                    self.claimed_jobs.remove(&lease);
                    self.handle.record_end(&lease, &end);
                    self.runs.record_end(&lease, &end);
                    print(&format!("{} job {}: {end}", lease.run, lease.job));
                    needs_maintenance |= end.may_be_late();
                    if matches!(end, JobEnd::NoExchange(_)) {
                        self.exchange = ExchangeState::Broken;
                        to_release.push(lease);
                    }
                }
                Message::Exchange { is_reachable: true } => {
                    self.exchange = ExchangeState::Fine;
                    print("the exchange answers again");
                }
                Message::Exchange { is_reachable: false } => self.exchange = ExchangeState::Broken,
                Message::Print(line) => print(&line),
                Message::Quit => {
                    *quits += 1;
                    if *quits == 1 {
                        print("draining: no new jobs; signal again to stop those under way and save their work");
                    } else {
                        for lease in self.claimed_jobs.keys() {
                            self.signal(lease, STOP);
                        }
                        print("stopping the jobs; signal again to leave at once");
                    }
                }
            }
        }
        let takes_jobs = *quits == 0 && self.exchange == ExchangeState::Fine;
        self.handle.set_draining(!takes_jobs);
        let cluster = self.cluster.clone();
        let name = self.info.name.clone();
        let queue = cluster.queue()?;
        for lease in &to_release {
            queue.release(lease)?;
            // If the lease had run out, the run reserves money for the job until it learns that nothing was spent.
            queue.finish(lease, &json(&Outcome::Stopped)?)?;
        }
        let held = if reads_signals { queue.held_by(&name)? } else { Vec::new() };
        for (lease, signals) in held {
            if self.claimed_jobs.contains_key(&lease) {
                self.signal(&lease, signals);
            } else if self.may_have_unstarted_claim
                && let Some(claim) = queue.claimed(&lease)?
            {
                self.begin(claim, print)?;
            }
        }
        if reads_signals {
            self.may_have_unstarted_claim = false;
        }
        while takes_jobs
            && self.claimed_jobs.len() < self.info.slots as usize
            && let Some(claim) = queue
                .claim(&name, &self.info.offers, cluster.lease)
                .inspect_err(|_| self.may_have_unstarted_claim = true)?
        {
            self.begin(claim, print)?;
        }
        if needs_maintenance {
            self.runs.maintain(|run| self.claimed_jobs.keys().any(|lease| lease.run == *run))?;
        }
        Ok(())
    }

    fn signal(&self, lease: &Lease, signals: JobSignals) {
        if let Some(events) = self.claimed_jobs.get(lease) {
            events.send(JobEvent::Signals(signals)).or_log("pass signals to a job that has just ended");
        }
    }

    fn begin(&mut self, claim: JobClaim, print: &mut dyn FnMut(&str)) -> Result<()> {
        let lease = claim.lease.clone();
        self.handle.record_start(&lease);
        let claimed_job = ClaimedJob::new(&self.cluster, &mut self.runs, &self.own, claim, self.handle.clone());
        self.may_have_unstarted_claim |= claimed_job.is_err();
        match claimed_job.inspect_err(|_| self.handle.record_end(&lease, &JobEnd::Dropped))? {
            Some(claimed_job) => {
                print(&format!("{} job {}: {}", lease.run, lease.job, claimed_job.title()));
                self.claimed_jobs.insert(lease, claimed_job.start());
            }
            None => self.handle.record_end(&lease, &JobEnd::Dropped),
        }
        Ok(())
    }

    fn test_exchange(&mut self) {
        if self.exchange == ExchangeState::Broken {
            self.exchange = ExchangeState::Testing;
            let cluster = self.cluster.clone();
            let handle = self.handle();
            threads::spawn_or_panic("exchange-test", move || {
                let is_reachable = cluster.test_exchange_connection().or_log("reach the exchange").is_some();
                handle.send(Message::Exchange { is_reachable });
            });
        }
    }
}

/// Locks and reads the worker's name, or makes one. The name lasts as long as the state folder, so that a restarted
/// worker finds its leases.
fn take_name(home: &Home) -> Result<(File, String)> {
    let path = home.root().join("name");
    let fail = |cause| Error::file(&path, cause);
    let lock = File::options().create(true).append(true).open(&path).map_err(fail)?;
    lock.try_lock().map_err(|_| {
        Error::refused(
            Kind::Refused,
            format!(
                "another worker uses {}; raise its --slots, or give this one a GREENRAIL_HOME of its own",
                home.root().display()
            ),
        )
    })?;
    let mut name = fs::read_to_string(&path).map_err(fail)?.trim().to_owned();
    if name.is_empty() {
        name = format!("{}-{:06x}", rustix::system::uname().nodename().to_string_lossy(), fastrand::u32(..1 << 24));
        fs::write(&path, format!("{name}\n")).map_err(fail)?;
    }
    Ok((lock, name))
}

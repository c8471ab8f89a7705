//! `greenrail worker`: claims jobs while it has a free slot, and sees each through on a thread of its own.
//!
//! Recovery is this loop started again: a claim is on disk until its result is handed in, and the job then adopts its
//! supervisor as it would for a coordinator.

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
    error::{Error, Result},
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
    /// To mask in all that its jobs print.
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
    /// Whether the store may hold a claim of this process's that was never begun. Any other lease under its name is
    /// that of a machine with a copy of its home.
    has_loose_claim: bool,
    /// One process at a time has this home.
    _home: File,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ExchangeState {
    Fine,
    Broken,
    Testing,
}

impl WorkerDaemon {
    /// Its files are apart from those of any coordinator in the same `home`.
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
            has_loose_claim: false,
            _home: lock,
            cluster,
            info,
            messages,
        })
    }

    pub fn handle(&self) -> WorkerHandle {
        self.handle.clone()
    }

    /// Works until it is drained. `say` gets a line for each thing that happens.
    pub fn work(mut self, say: &mut dyn FnMut(&str)) -> Result<()> {
        let cluster = self.cluster.clone();
        let name = self.info.name.clone();
        let queue = cluster.queue()?;
        let listeners = [queue.listen_for_work()?, queue.listen_for_signals(&name)?];
        self.forward(&listeners[0], || Message::Work);
        self.forward(&listeners[1], || Message::Signals);
        let held: HashMap<_, _> = queue.held_by(&name)?.into_iter().collect();
        for mut claim in self.runs.recall_claims(say) {
            claim.signals = held.get(&claim.lease).copied().unwrap_or(STOP);
            // One that cannot be read must not keep the worker from ever starting again.
            self.begin(claim, say).unwrap_or_else(|error| say(&error.to_string()));
        }
        let heartbeat = self.handle.start_heartbeat(cluster.clone());
        let mut quits = 0;
        let mut last_error = None;
        while quits == 0 || !self.claimed_jobs.is_empty() {
            let Ok(first) = self.messages.recv() else { break };
            let heard: Vec<_> = [first].into_iter().chain(self.messages.try_iter()).collect();
            let error = self.step(heard, &mut quits, say).err().map(|error| error.to_string());
            if error != last_error
                && let Some(error) = &error
            {
                warn!(error, "a step of the worker failed, and will be tried again");
                say(error);
            }
            last_error = error;
        }
        heartbeat.stop();
        self.runs.tend(|_| false)?;
        Ok(queue.unregister_worker(&name)?)
    }

    fn forward(&self, listener: &StoreGuard, message: fn() -> Message) {
        let wakeups = listener.wakeups();
        let handle = self.handle();
        threads::spawn("queue-listener", move || {
            while wakeups.recv() {
                handle.send(message());
            }
        });
    }

    /// What fails here is due again at the next beat.
    fn step(&mut self, heard: Vec<Message>, quits: &mut u32, say: &mut dyn FnMut(&str)) -> Result<()> {
        let mut reads_signals = false;
        let mut tends = false;
        let mut to_release = Vec::new();
        for message in heard {
            match message {
                Message::Work => {}
                Message::Signals => reads_signals = true,
                Message::Beat(lost) => {
                    reads_signals = true;
                    tends = true;
                    for lease in &lost {
                        warn!(run = %lease.run, job = %lease.job, "lost the lease of a job, so it is stopped");
                        self.signal(lease, STOP);
                    }
                    self.test_exchange();
                }
                Message::Ended(lease, end) => {
                    self.claimed_jobs.remove(&lease);
                    self.handle.note_end(&lease, &end);
                    self.runs.note_end(&lease, &end);
                    say(&format!("{} job {}: {end}", lease.run, lease.job));
                    tends |= end.may_be_late();
                    if matches!(end, JobEnd::NoExchange(_)) {
                        self.exchange = ExchangeState::Broken;
                        to_release.push(lease);
                    }
                }
                Message::Exchange { is_reachable: true } => {
                    self.exchange = ExchangeState::Fine;
                    say("the exchange answers again");
                }
                Message::Exchange { is_reachable: false } => self.exchange = ExchangeState::Broken,
                Message::Say(line) => say(&line),
                Message::Quit => {
                    *quits += 1;
                    say(if *quits == 1 {
                        "draining: no new jobs; signal again to stop those under way and save their work"
                    } else {
                        self.claimed_jobs.keys().for_each(|lease| self.signal(lease, STOP));
                        "stopping the jobs; signal again to leave at once"
                    });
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
            // If the lease had run out, the run holds a grant for it until it hears that nothing was spent.
            queue.finish(lease, &json(&Outcome::Stopped)?)?;
        }
        for (lease, signals) in if reads_signals { queue.held_by(&name)? } else { Vec::new() } {
            if self.claimed_jobs.contains_key(&lease) {
                self.signal(&lease, signals);
            } else if self.has_loose_claim
                && let Some(claim) = queue.claimed(&lease)?
            {
                self.begin(claim, say)?;
            }
        }
        self.has_loose_claim &= !reads_signals;
        while takes_jobs
            && self.claimed_jobs.len() < self.info.slots as usize
            && let Some(claim) =
                queue.claim(&name, &self.info.offers, cluster.lease).inspect_err(|_| self.has_loose_claim = true)?
        {
            self.begin(claim, say)?;
        }
        if tends {
            self.runs.tend(|run| self.claimed_jobs.keys().any(|lease| lease.run == *run))?;
        }
        Ok(())
    }

    fn signal(&self, lease: &Lease, signals: JobSignals) {
        if let Some(events) = self.claimed_jobs.get(lease) {
            events.send(JobEvent::Signals(signals)).or_log("pass signals to a job that has just ended");
        }
    }

    fn begin(&mut self, claim: JobClaim, say: &mut dyn FnMut(&str)) -> Result<()> {
        let lease = claim.lease.clone();
        self.handle.note_start(&lease);
        let claimed_job = ClaimedJob::new(&self.cluster, &mut self.runs, &self.own, claim, self.handle.clone());
        self.has_loose_claim |= claimed_job.is_err();
        match claimed_job.inspect_err(|_| self.handle.note_end(&lease, &JobEnd::Dropped))? {
            Some(claimed_job) => {
                say(&format!("{} job {}: {}", lease.run, lease.job, claimed_job.title()));
                self.claimed_jobs.insert(lease, claimed_job.start());
            }
            None => self.handle.note_end(&lease, &JobEnd::Dropped),
        }
        Ok(())
    }

    fn test_exchange(&mut self) {
        if self.exchange == ExchangeState::Broken {
            self.exchange = ExchangeState::Testing;
            let cluster = self.cluster.clone();
            let handle = self.handle();
            threads::spawn("exchange-test", move || {
                let is_reachable = cluster.reach_exchange().or_log("reach the exchange").is_some();
                handle.send(Message::Exchange { is_reachable });
            });
        }
    }
}

/// A worker keeps its name for as long as its home, which is how it finds its leases again.
fn take_name(home: &Home) -> Result<(File, String)> {
    let path = home.root().join("name");
    let fail = |cause| Error::file(&path, &cause);
    let lock = File::options().create(true).append(true).open(&path).map_err(fail)?;
    lock.try_lock().map_err(|_| {
        Error::Refused(format!(
            "another worker uses {}; raise its --slots, or give this one a GREENRAIL_HOME of its own",
            home.root().display()
        ))
    })?;
    let mut name = fs::read_to_string(&path).map_err(fail)?.trim().to_owned();
    if name.is_empty() {
        name = format!("{}-{:06x}", rustix::system::uname().nodename().to_string_lossy(), fastrand::u32(..1 << 24));
        fs::write(&path, format!("{name}\n")).map_err(fail)?;
    }
    Ok((lock, name))
}

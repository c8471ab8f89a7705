//! Random runs under the oracle: first amid faults, and then, once the faults stop, to their end.
//!
//! `GREENRAIL_SIM_SEED=N` runs one seed and prints its journal. `GREENRAIL_SIM_SEEDS=N` sets how many are run, and
//! `GREENRAIL_SIM_FROM=N` leaves out those below N.

mod coverage;
mod faults;
mod setup;
mod stored;
mod user;

use self::{coverage::Coverage, faults::Faults};
use super::{model::Harness, oracle::Promise};
use greenrail_core::{job::Job, run::Command};
use greenrail_types::{ids::JobId, time::Millis};
use greenrail_view::{Holder, PlanView, ProgressFormatter, Report, RunView};
use std::{
    num::NonZero,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};
pub(crate) use stored::with_full_ids;

const SEEDS: u64 = 10_000;
/// Far more than any run needs once the faults have stopped.
const MOST_STEPS: u32 = 3000;

struct Dice(fastrand::Rng);

impl Dice {
    /// Never, for zero.
    fn one_in(&mut self, odds: usize) -> bool {
        odds > 0 && self.below(odds) == 0
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.0.u64(..) % bound as u64) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

struct Simulation {
    harness: Harness,
    dice: Dice,
    faults: Faults,
    has_slow_suite: bool,
    /// No job outruns a request to stop, so luck cannot end a run that stops and starts jobs for ever.
    has_prompt_worker: bool,
    steps: u32,
    /// The remedies that the helpful user has tried.
    tried: Vec<String>,
    coverage: Coverage,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(fastrand::Rng::with_seed(seed));
        let harness = setup::harness(&mut dice);
        // These two draw nothing, so that the rare seeds below keep their runs.
        let has_prompt_worker = seed % 7 == 3;
        let faults = Faults { cheats: usize::from(seed % 21 == 3), ..Faults::new(&mut dice) };
        let has_slow_suite = dice.one_in(2);
        Self {
            harness,
            dice,
            faults,
            has_slow_suite,
            has_prompt_worker,
            steps: 0,
            tried: Vec::new(),
            coverage: Coverage::default(),
        }
    }

    fn has_kept_promises(&self) -> bool {
        self.harness.oracle.broken.get().is_none()
    }

    fn run(&mut self) {
        self.harness.step(0);
        let steps_with_faults = self.dice.pick(&[10, 20, 40, 80]);
        while self.has_kept_promises() && self.steps < steps_with_faults && self.tick() {}
        self.faults = Faults::default();
        self.advance_other_runs(false);
        self.tried.clear();
        while self.has_kept_promises() && self.tick() {
            self.harness.oracle.require(Promise::Progress, self.steps < MOST_STEPS, || "the run does not end".into());
        }
    }

    /// Lets one thing happen. False if nothing more will.
    fn tick(&mut self) -> bool {
        self.steps += 1;
        // An index that has gone wrong mostly stays wrong, so it need not be compared at every step.
        if self.steps.is_multiple_of(4) {
            assert!(self.harness.run.tasks().indexes_are_consistent());
        }
        self.harness.pass_time(Millis::seconds(self.dice.below(30) as u64));
        if self.dice.one_in(self.faults.moves) {
            self.commit_on_own_branch();
        }
        if self.harness.run.spec().options.shared.is_some() && self.dice.one_in(self.faults.other_runs) {
            self.advance_other_runs(true);
        }
        if self.advance_lost_call() {
            self.coordinate();
            return true;
        }
        let is_idle = self.harness.held && self.harness.run.lifecycle().is_at_rest();
        if self.faults.commands > 0 && self.dice.one_in(if is_idle { 12 } else { 60 }) {
            self.edit_run_branch();
            return true;
        }
        if self.dice.one_in(if is_idle { self.faults.commands.min(2) } else { self.faults.commands }) {
            let mut commands = vec![self.any_command()];
            commands.extend(self.dice.one_in(10).then_some(Command::Resume { wait: false }));
            self.command(commands);
            return true;
        }
        if is_idle {
            return self.attend();
        }
        let jobs: Vec<_> = self.harness.unfinished().map(|(id, _)| id).collect();
        // A slow suite is what puts one car behind another.
        let is_slow = |id: &JobId| matches!(&self.harness.jobs[id].order.job, Job::Check(job) if !job.tasks.is_empty());
        let quick: Vec<_> = jobs.iter().copied().filter(|id| !is_slow(id)).collect();
        let jobs = if self.has_slow_suite && !quick.is_empty() && !self.dice.one_in(6) { quick } else { jobs };
        // Jobs that end at once are what fills a car.
        for id in if self.dice.one_in(3) || jobs.is_empty() { jobs } else { vec![self.dice.pick(&jobs)] } {
            self.work_on(id);
        }
        if self.harness.run.train().cars().len() > 2 {
            self.coverage.note("seen three-cars");
        }
        if self.harness.held {
            self.coordinate();
        } else if self.dice.one_in(2) {
            self.command(vec![Command::Resume { wait: false }]);
        }
        true
    }

    /// One step of the coordinator, which may die before or after its write to the journal.
    fn coordinate(&mut self) {
        let waiting = self.harness.inbox.len();
        let reports = if self.dice.one_in(4) { self.dice.below(waiting + 1) } else { waiting };
        if !self.dice.one_in(self.faults.crashes) {
            return self.harness.step(reports);
        }
        if self.dice.one_in(2) {
            self.harness.decide(reports);
        }
        self.coverage.note("seen crash");
        self.harness.crash();
    }

    /// Says whether the commands were accepted. Another may follow before the coordinator's next step.
    fn command(&mut self, commands: Vec<Command>) -> bool {
        let name = coverage::name(&commands[0]);
        let is_accepted = self.harness.send_commands(commands).is_ok();
        self.coverage.note(format!("{} {name}", if is_accepted { "accepted" } else { "refused" }));
        if is_accepted && self.dice.one_in(self.faults.commands * 2) {
            let command = self.any_command();
            let _ = self.harness.send_commands(vec![command]);
        }
        if is_accepted {
            self.coordinate();
        }
        is_accepted
    }

    /// Gets a run that is idle going again, if the clock or a helpful user can.
    fn attend(&mut self) -> bool {
        if let Some(sleep) = self.harness.next_deadline() {
            self.harness.pass_time(sleep);
            self.coordinate();
            return true;
        }
        let view = RunView::of(&self.harness.run, Holder::Coordinator);
        self.coverage.note(format!("state {}", view.state));
        match self.helpful_commands(&view) {
            Some(commands) => {
                let is_accepted = self.command(commands.clone());
                self.harness.oracle.require(Promise::Progress, is_accepted, || format!("{commands:?} is refused"));
                true
            }
            None => self.faults.commands > 0 && !self.dice.one_in(3),
        }
    }
}

/// The broken promise, if there is one. A panic breaks that of progress.
fn simulate(seed: u64, coverage: &mut Coverage) -> Result<(), (Promise, String)> {
    let mut simulation = Simulation::new(seed);
    let survived = panic::catch_unwind(AssertUnwindSafe(|| simulation.run())).is_ok();
    let Simulation { harness, coverage: seen, .. } = simulation;
    harness.oracle.require(Promise::Progress, survived, || "a panic".into());
    coverage.add(seen);
    coverage.read(&harness.journal);
    if variable("GREENRAIL_SIM_SEED").is_some() {
        harness.journal.iter().for_each(|record| println!("{}", serde_json::to_string(&record.event).unwrap()));
    }
    // What users are shown of a run must come out whatever its state.
    if seed.is_multiple_of(16) {
        let mut formatter = ProgressFormatter::after(&harness.run);
        assert!(harness.journal.iter().filter_map(|record| formatter.format(record)).all(|line| !line.text.is_empty()));
        assert_eq!(Report::of(&harness.run, Holder::Nobody, false).run.id, PlanView::of(&harness.run).id);
    }
    harness.oracle.broken.into_inner().map_or(Ok(()), Err)
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn random_runs_keep_every_promise() {
    let seeds = match variable("GREENRAIL_SIM_SEED") {
        Some(seed) => seed..seed + 1,
        None => variable("GREENRAIL_SIM_FROM").unwrap_or(0)..variable("GREENRAIL_SIM_SEEDS").unwrap_or(SEEDS),
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    // Only the lowest seed that fails is reported, so no thread goes past a seed that has failed.
    let lowest_failed = AtomicU64::new(u64::MAX);
    let run_share = |core: usize| {
        let mut coverage = Coverage::default();
        let own_seeds = seeds.clone().skip(core).step_by(cores);
        let failure = own_seeds.take_while(|seed| *seed < lowest_failed.load(Relaxed)).find_map(|seed| {
            let broken = simulate(seed, &mut coverage).err()?;
            lowest_failed.fetch_min(seed, Relaxed);
            Some((seed, broken))
        });
        (coverage, failure)
    };
    let mut coverage = Coverage::default();
    let mut failures = Vec::new();
    thread::scope(|scope| {
        for thread in (0..cores).map(|core| scope.spawn(move || run_share(core))).collect::<Vec<_>>() {
            let (seen, failure) = thread.join().unwrap();
            coverage.add(seen);
            failures.extend(failure);
        }
    });
    if let Some((seed, (promise, how))) = failures.into_iter().min_by_key(|(seed, _)| *seed) {
        panic!("GREENRAIL_SIM_SEED={seed} breaks {promise:?}: {how}");
    }
    println!("{coverage}");
    if seeds.end >= seeds.start + SEEDS {
        assert_eq!(coverage.missing(), [""; 0], "no seed reached these");
    }
}

/// Each once broke a promise, in a way too rare for [`SEEDS`]. A change to what is drawn makes them ordinary seeds.
#[test]
fn rare_runs_keep_every_promise() {
    for seed in [20_384, 27_301, 32_638, 187_336, 233_504, 256_774, 279_887, 365_805, 665_368, 912_507] {
        assert_eq!(simulate(seed, &mut Coverage::default()), Ok(()), "seed {seed}");
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let journal = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run();
        simulation.harness.journal
    };
    (0..20).for_each(|seed| assert_eq!(journal(seed), journal(seed)));
}

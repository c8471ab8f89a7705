//! Random runs under the oracle: first amid faults, and then, once the faults stop, to their end.
//!
//! `GREENRAIL_SIM_SEED=N` runs one seed and prints its journal. `GREENRAIL_SIM_SEEDS=N` sets how many are run.

mod coverage;
mod faults;
mod setup;
mod stored;
mod user;

use self::{coverage::Coverage, faults::Faults};
use super::{model::Rig, oracle::Promise};
use greenrail_types::{ids::JobId, time::Millis};
use crate::{job::Job, run::{Command, Run, layout::Layout, roster::Roster, rules::planted::{self, Bug}}, view::Narrator};
use std::{
    num::NonZero,
    panic::{self, AssertUnwindSafe},
    thread,
};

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
    rig: Rig,
    dice: Dice,
    faults: Faults,
    has_slow_suite: bool,
    steps: u32,
    /// The remedies that the helpful user has tried.
    tried: Vec<String>,
    coverage: Coverage,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(fastrand::Rng::with_seed(seed));
        let rig = setup::rig(&mut dice);
        let faults = Faults::new(&mut dice);
        let has_slow_suite = dice.one_in(2);
        Self { rig, dice, faults, has_slow_suite, steps: 0, tried: Vec::new(), coverage: Coverage::default() }
    }

    fn is_sound(&self) -> bool {
        self.rig.oracle.broken.get().is_none()
    }

    fn run(&mut self) {
        self.rig.step(0);
        let stormy_steps = self.dice.pick(&[10, 20, 40, 80]);
        while self.is_sound() && self.steps < stormy_steps && self.tick() {}
        (self.faults, self.tried) = Default::default();
        while self.is_sound() && self.tick() {
            self.rig.oracle.holds(Promise::Progress, self.steps < MOST_STEPS, || "the run does not end".into());
        }
    }

    /// Lets one thing happen. False if nothing more will.
    fn tick(&mut self) -> bool {
        self.steps += 1;
        // A list that has gone wrong mostly stays so.
        if self.steps.is_multiple_of(4) {
            let Run { tasks, layout, roster, .. } = &self.rig.run;
            assert!(*layout == Layout::of(tasks) && *roster == Roster::of(tasks, layout, roster.has_skipped));
        }
        self.rig.pass_time(Millis::seconds(self.dice.below(30) as u64));
        if self.dice.one_in(self.faults.moves) {
            self.commit_on_own_branch();
        }
        if self.stray() {
            self.coordinate();
            return true;
        }
        let is_idle = self.rig.held && self.rig.run.is_at_rest();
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
        let jobs: Vec<_> = self.rig.unfinished().map(|(id, _)| id).collect();
        // A slow suite is what puts one car behind another.
        let is_slow = |id: &JobId| matches!(&self.rig.jobs[id].order.job, Job::Check(job) if !job.tasks.is_empty());
        let quick: Vec<_> = jobs.iter().copied().filter(|id| !is_slow(id)).collect();
        let jobs = if self.has_slow_suite && !quick.is_empty() && !self.dice.one_in(6) { quick } else { jobs };
        // Jobs that end at once are what fills a car.
        for id in if self.dice.one_in(3) || jobs.is_empty() { jobs } else { vec![self.dice.pick(&jobs)] } {
            self.work_on(id);
        }
        if self.rig.run.cars.len() > 2 {
            self.coverage.note("seen three-cars");
        }
        if self.rig.held {
            self.coordinate();
        } else if self.dice.one_in(2) {
            self.command(vec![Command::Resume { wait: false }]);
        }
        true
    }

    /// One step of the coordinator, which may die before or after its write to the journal.
    fn coordinate(&mut self) {
        let waiting = self.rig.inbox.len();
        let reports = if self.dice.one_in(4) { self.dice.below(waiting + 1) } else { waiting };
        if !self.dice.one_in(self.faults.crashes) {
            return self.rig.step(reports);
        }
        if self.dice.one_in(2) {
            self.rig.decide(reports);
        }
        self.coverage.note("seen crash");
        self.rig.crash();
    }

    /// Says whether the commands were accepted. Another may follow before the coordinator's next step.
    fn command(&mut self, commands: Vec<Command>) -> bool {
        let name = coverage::name(&commands[0]);
        let is_accepted = self.rig.obey(commands).is_ok();
        self.coverage.note(format!("{} {name}", if is_accepted { "accepted" } else { "refused" }));
        if is_accepted && self.dice.one_in(self.faults.commands * 2) {
            let command = self.any_command();
            let _ = self.rig.obey(vec![command]);
        }
        if is_accepted {
            self.coordinate();
        }
        is_accepted
    }

    /// Gets a run at rest going again, if the clock or a helpful user can.
    fn attend(&mut self) -> bool {
        if let Some(sleep) = self.rig.next_deadline() {
            self.rig.pass_time(sleep);
            self.coordinate();
            return true;
        }
        let view = self.rig.run.view(true);
        self.coverage.note(format!("state {}", view.state));
        match self.helpful_commands(&view) {
            Some(commands) => {
                let is_accepted = self.command(commands.clone());
                self.rig.oracle.holds(Promise::Progress, is_accepted, || format!("{commands:?} is refused"));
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
    let Simulation { rig, coverage: seen, .. } = simulation;
    rig.oracle.holds(Promise::Progress, survived, || "a panic".into());
    coverage.add(seen);
    coverage.read(&rig.journal);
    if variable("GREENRAIL_SIM_SEED").is_some() {
        rig.journal.iter().for_each(|record| println!("{}", serde_json::to_string(&record.event).unwrap()));
    }
    // What users are shown of a run must come out whatever its state.
    if seed.is_multiple_of(16) {
        let mut narrator = Narrator::after(&rig.run);
        assert!(rig.journal.iter().filter_map(|record| narrator.tell(record)).all(|line| !line.text.is_empty()));
        assert_eq!(rig.run.report(rig.run.view(false)).run.id, rig.run.plan_view().id);
    }
    rig.oracle.broken.into_inner().map_or(Ok(()), Err)
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn random_runs_keep_every_promise() {
    let seeds = match variable("GREENRAIL_SIM_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..variable("GREENRAIL_SIM_SEEDS").unwrap_or(SEEDS),
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let share = |core: usize| {
        let mut coverage = Coverage::default();
        let failure = |seed| simulate(seed, &mut coverage).err().map(|broken| (seed, broken));
        let failures: Vec<_> = seeds.clone().skip(core).step_by(cores).filter_map(failure).take(10).collect();
        (coverage, failures)
    };
    let mut coverage = Coverage::default();
    let mut failures = String::new();
    thread::scope(|scope| {
        for thread in (0..cores).map(|core| scope.spawn(move || share(core))).collect::<Vec<_>>() {
            let (seen, failed) = thread.join().unwrap();
            coverage.add(seen);
            for (seed, (promise, how)) in failed {
                failures += &format!("\nGREENRAIL_SIM_SEED={seed} breaks {promise:?}: {how}");
            }
        }
    });
    assert!(failures.is_empty(), "{failures}");
    println!("{coverage}");
    if seeds.end - seeds.start >= SEEDS {
        assert_eq!(coverage.missing(), [""; 0], "no seed reached these");
    }
}

/// Each once broke a promise, in a way too rare for [`SEEDS`]. A change to what is drawn makes them ordinary seeds.
#[test]
fn rare_runs_keep_every_promise() {
    for seed in [20_384, 32_638, 187_336, 233_504, 256_774, 279_887, 912_507] {
        assert_eq!(simulate(seed, &mut Coverage::default()), Ok(()), "seed {seed}");
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let journal = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run();
        simulation.rig.journal
    };
    (0..20).for_each(|seed| assert_eq!(journal(seed), journal(seed)));
}

#[test]
fn every_planted_bug_is_caught() {
    let bugs = [
        (Bug::LateChecksSkipped, Promise::Verified),
        (Bug::CarOvertakes, Promise::Verified),
        (Bug::StaleCarKept, Promise::Verified),
        (Bug::BlamedFromBehind, Promise::NothingLost),
        (Bug::ObsoleteChecksRun, Promise::Progress),
        (Bug::ReplayUnchecked, Promise::Verified),
        (Bug::LandsAgainAfterUndo, Promise::Checkout),
        (Bug::CutShortWorkDropped, Promise::NothingLost),
        (Bug::StateBesideJournal, Promise::NothingLost),
        (Bug::UnacknowledgedGrantFreed, Promise::Cap),
        (Bug::LostGrantFreed, Promise::Cap),
        (Bug::ReviewStarved, Promise::Cap),
        (Bug::EarlierAnswerPassesGate, Promise::Consent),
        (Bug::ClientPassesGate, Promise::Consent),
        (Bug::RestartDropsGate, Promise::Consent),
        (Bug::RepairDropsGate, Promise::Consent),
        (Bug::ApprovalOutlivesNewWork, Promise::Consent),
        (Bug::AttemptsUncounted, Promise::Progress),
        (Bug::OwnCommitsIgnored, Promise::Verified),
        (Bug::LandingOutlivesNewWork, Promise::Consent),
        (Bug::ReviewOutlivesFollowup, Promise::Verified),
        (Bug::JudgmentOutlivesFollowup, Promise::Verified),
        (Bug::RetryRestartsEverything, Promise::Consent),
    ];
    for (bug, promise) in bugs {
        let caught = |seed| planted::with(bug, || simulate(seed, &mut Coverage::default())).err().map(|it| (seed, it));
        let (seed, (broken, how)) = (0..SEEDS).find_map(caught).unwrap_or_else(|| panic!("{bug:?} goes unnoticed"));
        println!("{bug:?}: seed {seed}: {how}");
        assert_eq!(broken, promise, "{bug:?}, seed {seed}: {how}");
        assert_eq!(simulate(seed, &mut Coverage::default()), Ok(()), "seed {seed} fails without {bug:?} too");
    }
}

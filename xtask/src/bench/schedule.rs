//! How well agents and checks that do take time run in parallel.

use super::{
    machine::Machine,
    table::{Row, Unit, median, time},
};
use anyhow::{Result, ensure};
use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

/// The seconds of each task, a chain in each column.
const SECONDS: [[u32; 4]; 4] = [[8, 2, 3, 5], [2, 7, 4, 3], [3, 4, 8, 2], [5, 6, 2, 8]];
const TASKS: usize = 8;

pub(super) fn critical_path(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    machine.run(4, 4)?;
    let arms: String = SECONDS.iter().flatten().enumerate().map(|(n, time)| format!("{n}) sleep {time};; ")).collect();
    machine.scripts(&format!("case $number in {arms}esac; edit"), ":")?;
    let took = median((0..3).map(|_| machine.run(16, 4)).collect::<Result<_>>()?);
    let longest = (0..4).map(|chain| SECONDS.iter().map(|wave| wave[chain]).sum::<u32>()).max().unwrap_or_default();
    let in_waves: u32 = SECONDS.iter().filter_map(|wave| wave.iter().max()).sum();
    Ok(vec![Row {
        workload: "16 tasks of 2 to 8 s in 4 chains, 4 at once, against the critical path".into(),
        figure: took / f64::from(longest),
        at_most: 1.04,
        unit: Unit::Times,
        detail: format!(
            "{} against {longest} s; a wave scheduler with no cost of its own needs {in_waves} s, or {:.2} ×",
            time(took),
            f64::from(in_waves) / f64::from(longest)
        ),
    }])
}

pub(super) fn together(binary: &Path) -> Result<Vec<Row>> {
    let measurement = measure(binary, &Scenario { apart: 0, suite: 2, slots: None, bad_task: None })?;
    Ok(vec![measurement.suite_runs("8 tasks that finish together, a 2 s suite", 3.0)])
}

pub(super) fn staggered(binary: &Path) -> Result<Vec<Row>> {
    let Measurement { suite_runs, after_the_last } = measure(binary, &STAGGERED)?;
    Ok(vec![Row {
        workload: "8 tasks that finish 1 s apart, a 5 s suite, 4 check slots: the last one's wait, against the suite"
            .into(),
        figure: after_the_last / f64::from(STAGGERED.suite),
        at_most: 1.5,
        unit: Unit::Times,
        detail: format!("verified {} after it finished; {suite_runs} runs of the suite", time(after_the_last)),
    }])
}

pub(super) fn staggered_with_a_bad_task(binary: &Path) -> Result<Vec<Row>> {
    let measurement = measure(binary, &Scenario { bad_task: Some(3), ..STAGGERED })?;
    Ok(vec![measurement.suite_runs("The same, and the fourth task is bad until it is sent back", 12.0)])
}

/// How [`TASKS`] independent tasks finish. Times are in seconds.
struct Scenario {
    apart: u32,
    suite: u32,
    slots: Option<u32>,
    bad_task: Option<usize>,
}

const STAGGERED: Scenario = Scenario { apart: 1, suite: 5, slots: Some(4), bad_task: None };

struct Measurement {
    /// Every run of the suite that started, including those that were stopped.
    suite_runs: usize,
    after_the_last: f64,
}

impl Measurement {
    fn suite_runs(&self, workload: &str, at_most: f64) -> Row {
        Row {
            workload: workload.into(),
            figure: self.suite_runs as f64,
            at_most,
            unit: Unit::Count("runs"),
            detail: format!("the base's included; verified {} after the last finished", time(self.after_the_last)),
        }
    }
}

fn measure(binary: &Path, scenario: &Scenario) -> Result<Measurement> {
    let machine = Machine::new(binary, 200)?;
    let slots = scenario.slots.map(|slots| format!("check_parallel = {slots}")).unwrap_or_default();
    machine.configure(&format!("parallel = {TASKS}\n{slots}"))?;
    machine.run(TASKS, TASKS)?;
    let add_bug = scenario.bad_task.map(|bad| format!("[ $number != {bad} ] || echo bad >verdict")).unwrap_or_default();
    machine.scripts(
        &format!("if [ $GREENRAIL_ATTEMPT = 1 ]; then hold; edit; {add_bug}\nelse echo $task >>$SHARED/fixed; echo good >verdict; fi"),
        &format!("echo >>$SHARED/started; sleep {}; echo >>$SHARED/ended; ! grep -qs bad verdict", scenario.suite),
    )?;
    let gates = machine.gates(TASKS)?;
    let mut running = machine.start(TASKS, TASKS, None)?;
    running.until_held(TASKS)?;
    running.until("the base is checked", || !machine.shared("ended").is_empty())?;
    let mut last = Instant::now() + Duration::from_millis(200);
    for (number, gate) in gates.iter().enumerate() {
        last += Duration::from_secs(if number == 0 { 0 } else { scenario.apart.into() });
        thread::sleep(last.saturating_duration_since(Instant::now()));
        gate.open()?;
    }
    let after_the_last = (running.finish()? - last).as_secs_f64();
    let fixed = machine.shared("fixed");
    ensure!(fixed == Vec::from_iter(scenario.bad_task.map(|bad| format!("t{bad}"))), "{fixed:?} were sent back");
    Ok(Measurement { suite_runs: machine.shared("started").len(), after_the_last })
}

//! How long a change waits for its verdict, and how many workspaces those that wait take up.

use super::{
    machine::{Machine, timed},
    table::{Row, Unit, time},
};
use anyhow::{Result, ensure};
use std::{
    fs,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

const SUITE_SECONDS: u32 = 20;
const TEST: &str = "import time, unittest\nimport calc\n\n\nclass Case(unittest.TestCase):\n";

pub(super) fn new_test_in_an_old_file(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    let (_, python) = timed(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]))?;
    machine.write("repo/.gitignore", "__pycache__\n")?;
    machine.write("repo/calc.py", "def add(a, b):\n    return a + b\n")?;
    machine.write(
        "repo/test_calc.py",
        &format!("{TEST}    def test_add(self):\n        self.assertEqual(calc.add(1, 2), 3)\n"),
    )?;
    machine.write(
        "repo/test_slow.py",
        &format!("{TEST}    def test_slow(self):\n        time.sleep({SUITE_SECONDS})\n"),
    )?;
    machine.sh("git add -A; git commit -qm Tests")?;
    machine.configure("check_parallel = 2")?;
    machine.scripts(
        r"hold; printf '\n\ndef double(x):\n    return 2 * x\n' >>calc.py
        printf '\n    def test_double(self):\n        self.assertEqual(calc.double(2), 4)\n' >>test_calc.py",
        &format!("'{python}' -m unittest; echo >>$SHARED/ended"),
    )?;
    let gates = machine.gates(1)?;
    let mut running = machine.start(1, 1, None)?;
    running.until("the base is checked", || !machine.shared("ended").is_empty())?;
    thread::sleep(Duration::from_millis(500));
    let finished = Instant::now();
    gates[0].open()?;
    let took = (running.finish()? - finished).as_secs_f64();
    let run: serde_json::Value = timed(machine.greenrail().args(["--json", "status"]))?.1.parse()?;
    ensure!(run["proof"]["level"] == "tests", "no test has proven the change: {}", run["proof"]);
    Ok(vec![Row {
        workload: "From the agent's end to the verdict, for a new test in an old file, against the suite".into(),
        figure: took / f64::from(SUITE_SECONDS),
        at_most: 1.25,
        unit: Unit::Times,
        detail: format!("{} against {SUITE_SECONDS} s, with proof and 2 check slots", time(took)),
    }])
}

pub(super) fn workspaces(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    machine.configure("parallel = 4\ncheck_parallel = 2\nmax_cost_usd = 1000")?;
    machine.scripts("edit", "sleep 5")?;
    let took = machine.run(100, 100)?;
    Ok(vec![Row {
        workload: "Workspaces for 100 tasks, 4 at once, with a 5 s suite".into(),
        figure: fs::read_dir(machine.path("state/pools/slots"))?.count() as f64,
        at_most: 12.0,
        unit: Unit::Count("workspaces"),
        detail: format!("those of checks included; the run took {}", time(took)),
    }])
}

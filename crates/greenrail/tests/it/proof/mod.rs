//! What "verified" means: tests that prove the work, and none that goes missing. The test runners are real, and the
//! agents and reviewers are shell scripts.

mod flakes;
mod missing;
mod old_failures;
mod other_runners;
mod red_then_green;

use crate::world::{World, assert_has, assert_has_all, row, task};
use serde_json::{Value, json};

/// Shell functions for agents in [`python`]. `case_ NAME LINE` adds a test to `tests/test_$task.py`.
const EDITS: &str = r#"
fix() { printf '\n\ndef double(x):\n    return x * 2\n' >>calc.py; }
case_() {
    file=tests/test_$(echo $task | tr -c 'a-z\n' _).py
    [ -e $file ] || printf 'import os, unittest\nimport calc\n\n\nclass New(unittest.TestCase):\n' >$file
    printf '    def %s(self):\n        %s\n' "$1" "$2" >>$file
}
proven() { fix; case_ test_double 'self.assertEqual(calc.double(2), 4)'; }
"#;

/// A Python project whose check is `unittest`. Its reviewer says `$SHARED/verdict`, and else refuses.
pub(crate) fn python() -> World {
    let world = World::requiring_proof("");
    world.add_python();
    world.commit(
        r#"mkdir tests; : >tests/__init__.py; echo __pycache__ >.gitignore
        printf 'def add(a, b):\n    return a + b\n\n\ndef negate(x):\n    return -x\n' >calc.py
        cat >tests/test_calc.py <<'END'
import unittest
import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)

    def test_negate(self):
        self.assertEqual(calc.negate(1), -1)
END"#,
    );
    world.configure(
        "run.planner = 'single'\nlimits.flake_repeats = 1\n[[checks]]\nname = 'tests'\ncommand = 'python3 -m unittest'",
    );
    world
}

pub(crate) fn set_agent(world: &World, script: &str) {
    let review = r#"if [ $role = reviewer ]; then cat "$SHARED/verdict" 2>/dev/null || echo It is hollow.; exit; fi"#;
    world.agent("scripted", &format!("{EDITS}\n{review}\n{script}"));
}

fn pass_reviews(world: &World) {
    world.sh(r#"echo PASS >"$SHARED/verdict""#);
}

/// Runs a goal as the run `id`, with an agent that runs `script` in its first call only.
#[track_caller]
fn run_goal(world: &World, id: &str, script: &str, code: i32) -> Value {
    set_agent(world, &format!("[ $attempt = 1 ] || exit 0\n{script}"));
    world.json(&format!("run 'Add double' --id {id}"), code)
}

/// Each call of a run as its role and what became of it, such as `implementer unproven`.
fn calls(world: &World, id: &str) -> Vec<String> {
    world.reported_calls(id, "role failure")
}

/// The first failure that an agent of the run was told of.
#[track_caller]
fn first_setback(world: &World, id: &str) -> String {
    let trace = world.greenrail(&format!("trace {id} --json")).stdout;
    let failed = trace.lines().find(|line| line.contains("\"attempt_failed\""));
    failed.unwrap_or_else(|| panic!("no attempt failed:\n{trace}")).to_owned()
}

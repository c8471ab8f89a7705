//! A pass from an earlier run, in place of a check on the base.

use super::*;
use crate::world::{assert_has, rows};

/// Runs one task, and returns its runs of checks on the base, as `END REMEMBERED`.
#[track_caller]
fn on_base(world: &World, id: &str, flags: &str, code: i32) -> Vec<String> {
    world.json(&format!("{} {flags}", world.graph(json!({"id": id, "tasks": [{"id": id}]}))), code);
    let checks = rows(&world.greenrail(&format!("--json report {id}")).json()["checks"], "purpose end remembered");
    checks.iter().filter_map(|row| row.strip_prefix("base ")).map(str::to_owned).collect()
}

const RUN: &str = "passed false";
const REMEMBERED: &str = "passed true";

#[test]
fn a_base_that_has_passed_is_not_checked_again_until_its_files_commands_or_environment_change() {
    let mut world = World::new(WRITES);
    world.commit("echo .env >.gitignore; echo A=1 >.env");
    world.configure("workspace.copy = ['.env']");
    world.check("unit", r#"ls *.txt | tr '\n' ' ' >>"$SHARED/checked"; echo >>"$SHARED/checked""#);
    assert_eq!(on_base(&world, "first", "", 0), [RUN]);
    world.env.insert("OLDPWD".into(), "/".into());
    assert_eq!(on_base(&world, "same", "--land", 0), [REMEMBERED]);
    let landed = world.greenrail(&world.graph(json!({"id": "landed", "tasks": [{"id": "landed"}]}))).exits(0);
    assert_has(landed.stderr, "`unit` on the base (remembered)");
    assert_eq!(shared(&world, "checked").lines().count(), 4);

    world.commit("echo 2 >a.txt");
    assert_eq!(on_base(&world, "files", "", 0), [RUN]);
    world.env.insert("MODE".into(), "strict".into());
    assert_eq!(on_base(&world, "variable", "", 0), [RUN]);
    world.sh("echo A=2 >.env");
    assert_eq!(on_base(&world, "copied", "", 0), [RUN]);
    world.script("check-unit", "true");
    assert_eq!(on_base(&world, "script", "", 0), [RUN]);
    world.add_tool("python3");
    assert_eq!(on_base(&world, "tool", "", 0), [RUN]);
    assert_eq!(on_base(&world, "again", "", 0), [REMEMBERED]);
}

#[test]
fn the_passes_of_a_long_run_do_not_push_out_that_of_the_base() {
    let world = World::new(WRITES);
    world.check("unit", "true");
    assert_eq!(on_base(&world, "first", "", 0), [RUN]);
    world.sh(r#"cd "$GREENRAIL_HOME"/pools/*/shared/passes; touch $(seq 100)"#);
    assert_eq!(on_base(&world, "long", "", 0), [REMEMBERED]);
    assert_eq!(world.sh(r#"ls "$GREENRAIL_HOME"/pools/*/shared/passes | grep -c ."#), "32");
    assert_eq!(on_base(&world, "next", "", 0), [REMEMBERED]);
}

#[test]
fn no_correction_is_paid_for_a_machine_that_has_broken_since_the_pass() {
    let world = World::new(WRITES);
    world.check("unit", r#"[ ! -e "$SHARED/full" ] || { echo 'No space left on device'; exit 1; }"#);
    assert_eq!(on_base(&world, "first", "", 0), [RUN]);
    world.sh(r#"touch "$SHARED/full""#);
    assert_eq!(on_base(&world, "broken", "", 3)[..2], [REMEMBERED, "failed false"]);
    assert_eq!(world.calls(), ["first implementer 1", "broken implementer 1"]);
    world.sh(r#"rm "$SHARED/full""#);
    assert_eq!(on_base(&world, "repaired", "", 0), [RUN]);
}

#[test]
fn a_result_with_the_files_of_the_base_is_checked_all_the_same() {
    let world = World::new("case $task in add) echo 1 >new.txt;; remove) rm new.txt;; *) echo 2 >a.txt;; esac");
    world.check("unit", r#"[ -e new.txt ] || echo >>"$SHARED/without""#);
    on_base(&world, "first", "", 0);
    world.sh(r#": >"$SHARED/without""#);
    run(&world, json!([{"id": "add"}, {"id": "remove", "depends_on": ["add"]}]), 0);
    assert_eq!(world.sh(r#"grep -c '' "$SHARED/without""#), "1");
    assert_eq!(rows(&world.json("report r", 0)["verified_by"], "name remembered"), ["unit false"]);
}

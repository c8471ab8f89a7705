//! Checks that are red before any change, cannot run at all, or are flaky.

use super::*;
use crate::world::assert_has;

#[test]
fn a_check_that_is_red_on_the_base_gates_only_the_last_car() {
    let world = World::new(&format!("{WRITES}; [ $attempt = 1 ] || echo x >fixed"));
    world.check("suite", "test -f fixed || { echo It was broken.; exit 1; }");
    let run = run(&world, json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}]), 0);
    assert_has(run["warnings"].to_string(), "`suite` is red on the base");
    assert_eq!(world.calls(), ["x implementer 1", "y implementer 1", "y implementer 2"]);
    assert!(fits(&world.prompt("y implementer 1"), "…before any change…It was broken."));
    assert_eq!(world.sh("git log --format=%B main..greenrail/r | grep -c Greenrail-Checks"), "1");
}

#[test]
fn a_check_that_has_passed_once_gates_every_car() {
    let world = World::new("case $task in x) echo x >fixed;; y) rm fixed;; esac");
    world.configure("run.attempts = 1");
    world.check("suite", "test -f fixed");
    let run = run(&world, json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}, {"id": "z", "depends_on": ["y"]}]), 1);
    assert!(fits(&ending(&run, "y"), "check_failed"));
}

#[test]
fn what_cannot_run_on_the_base_waits_and_blames_no_agent() {
    for (broken, cause) in [
        ("checks = [{ name = 'c', command = './missing' }]", "could not start"),
        ("checks = [{ name = 'c', command = 'sleep 1000', timeout = '1s' }]", "past its timeout"),
        ("checks = ['true']\nworkspace.setup = ['ls no-such-file']", "no-such-file"),
    ] {
        let world = World::new(WRITES);
        crate::world::write(&world.repo.join("greenrail.toml"), broken);
        let run = run(&world, json!([{"id": "x"}]), 3);
        assert_eq!((&run["waiting"][0]["kind"], &task(&run, "x")["attempts"]), (&json!("environment"), &json!(0)));
        assert_has(run["waiting"].to_string(), cause);
        world.sh("echo 'checks = [\"true\"]' >greenrail.toml");
        world.json("resume r --reload-config", 0);
        assert_eq!(world.calls(), ["x implementer 1"]);
    }
}

#[test]
fn a_flake_counts_and_is_named() {
    for tree in ["-e x.txt", "! -e x.txt"] {
        let world = World::new(WRITES);
        world.check("shaky", &format!(r#"if [ {tree} ] && mkdir "$SHARED/once"; then exit 1; fi"#));
        let warnings = run(&world, json!([{"id": "x"}]), 0)["warnings"].to_string();
        assert!(warnings.contains("`shaky` is flaky") && !warnings.contains("red on the base"), "{warnings}");
        assert_has(world.greenrail("report r").stdout, "flaky");
        assert_eq!(world.calls().len(), 1);
    }
}

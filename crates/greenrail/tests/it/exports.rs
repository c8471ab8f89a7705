//! Tests of `report --format` and `trace --format`. The tests in `dashboard` also open the HTML report in a browser.

use crate::world::{World, assert_has, write};
use serde_json::{Value, json};
use std::{collections::BTreeMap, process::Command};

const HOSTILE: &str = "]]> <b a=\"&\"> ``` [x](y) | \0\u{1b}\u{ffff}";

/// The run `r`, in which `good` is done, `bad` fails its check, and `after` is blocked; and `fine`, which is verified.
fn world() -> World {
    let world = World::new(r#"spend 0.1; echo x >"$task.txt""#);
    write(&world.shared.join("hostile"), HOSTILE);
    world.configure("[run]\nattempts = 1");
    world.check("unit", r#"[ ! -e bad.txt ] || { cat "$SHARED/hostile"; printf '\377\n'; exit 1; }"#);
    world.check("lint", "true");
    let tasks = json!([{"id": "good"}, {"id": "bad", "depends_on": ["good"]}, {"id": "after", "depends_on": ["bad"]}]);
    world.json(&world.graph(json!({"goal": "# <b>Bold</b> [x](y)", "tasks": tasks})), 1);
    world.json(&world.graph(json!({"id": "fine", "tasks": [{"id": "good"}]})), 0);
    world
}

/// Each case as Python's XML parser reads it: its name, then the tag and the text of what it holds.
fn junit_cases(world: &World, run: &str) -> Value {
    const READ: &str = "import json, sys, xml.etree.ElementTree as xml
root = xml.parse(sys.argv[1])
for suite in root.iter('testsuite'):
    for count, tag in [('tests', 'testcase'), ('failures', 'failure'), ('skipped', 'skipped')]:
        assert int(suite.get(count)) == len(list(suite.iter(tag)))
print(json.dumps({case.get('name'): [[it.tag, it.text] for it in case] for case in root.iter('testcase')}))";
    let file = world.path("junit.xml");
    write(&file, &world.greenrail(&format!("report {run} --format junit")).exits(0).stdout);
    let read = Command::new("python3").args(["-c", READ]).arg(file).output().unwrap();
    serde_json::from_slice(&read.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&read.stderr)))
}

#[test]
fn a_run_is_printed_as_junit_markdown_and_a_chrome_trace() {
    let world = world();
    let cases = junit_cases(&world, "r");
    assert_eq!((&cases["good"], &cases["unit"]), (&json!([]), &json!([])));
    assert_eq!(
        [&cases["bad"][0][0], &cases["after"][0][0], &cases["verified"][0][0]],
        ["failure", "skipped", "failure"]
    );
    assert_has(cases["bad"][0][1].as_str().unwrap(), "]]> <b a=\"&\"> ``` [x](y) | \\u{0}\\u{1b}\\u{ffff}\u{fffd}");
    assert_eq!(junit_cases(&world, "fine"), json!({"good": [], "unit": [], "lint": [], "verified": []}));

    let markdown = world.greenrail("report r --format Markdown").exits(0).stdout;
    for part in [
        "## Verified\n",
        r"\<b\>Bold\</b\> \[x\](y)",
        "| --- |",
        "````text\n",
        "```sh\ngreenrail resume r --retry bad\n",
    ] {
        assert_has(&markdown, part);
    }
    assert!(!markdown.contains(['\0', '\u{1b}']), "{markdown}");
    assert_has(world.json("report r --format html", 2)["error"]["message"].as_str().unwrap(), "give one of them");

    let trace = world.greenrail("trace r --format chrome").exits(0).json();
    let report = world.json("report r", 0);
    let events = trace["traceEvents"].as_array().unwrap();
    let mut ends = BTreeMap::new();
    let mut jobs = BTreeMap::new();
    for event in events.iter().filter(|event| event["ph"] == "X") {
        let [thread, start, length] = ["tid", "ts", "dur"].map(|key| event[key].as_u64().unwrap());
        assert!(ends.insert(thread, start + length).is_none_or(|end| end <= start), "overlaps: {event}");
        assert!(events.iter().any(|about| about["name"] == "thread_name" && about["tid"] == thread));
        jobs.insert(event["args"]["job"].as_u64(), length);
    }
    let calls = report["calls"].as_array().unwrap();
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(jobs.len(), calls.len() + checks.len());
    let took_ms = calls[0]["ended_ms"].as_u64().unwrap() - calls[0]["started_ms"].as_u64().unwrap();
    assert_eq!(jobs[&calls[0]["job"].as_u64()], took_ms * 1000);
}

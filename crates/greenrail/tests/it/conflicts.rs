//! Many tasks that write to one file. The scripted agent resolves a conflict by keeping both sides.

use crate::world::{World, assert_has, rows};
use serde_json::{Value, json};

/// Twelve tasks, of which each runs `edit` in its first call. The first four start from the same commit.
fn twelve_tasks(world: &World, edit: &str, code: i32) -> Value {
    let script = format!(
        r#"if [ $attempt = 1 ]; then {edit}; else sed -i '/^[<=>]\{{7\}}/d' $(git ls-files); fi
        until [ $(wc -l <"$SHARED/calls") -ge 4 ]; do sleep 0.05; done"#
    );
    world.agent("scripted", &script);
    let tasks: Vec<_> = (1..=12).map(|number| json!({"id": format!("t{number}")})).collect();
    world.json(&format!("{} --max-cost 50", world.graph(json!({"tasks": tasks}))), code)
}

fn with_file(name: &str, content: &str) -> World {
    let world = World::tiered("");
    world.commit(&format!("mkdir -p docs; printf -- '{content}' >{name}"));
    world
}

#[test]
fn additions_to_a_changelog_need_no_agent() {
    for (name, before, edit, head) in [
        ("CHANGELOG.md", r"# Changes\n\n- old\n", r#"echo "- $task" >>CHANGELOG.md"#, "# Changes\n\n- old\n- t"),
        (
            "docs/news.rst",
            r"News\r\n=======\r\n- old",
            r#"sed -i "2a- $task\r" docs/news.rst"#,
            "News\r\n=======\r\n- t",
        ),
        (
            "CHANGES",
            r"## 1.0\n\n- old\n",
            r#"if grep -q Next CHANGES; then sed -i "2a- $task" CHANGES; else sed -i "1i## Next\n\n- $task\n" CHANGES; fi"#,
            "## Next\n\n- t",
        ),
    ] {
        let world = with_file(name, before);
        twelve_tasks(&world, edit, 0);
        assert_eq!(world.calls().len(), 12, "{name}");
        let log = world.sh(&format!("git show greenrail/r:{name}"));
        assert!(log.starts_with(head), "{log}");
        let mut entries: Vec<_> = log.lines().filter(|line| line.starts_with("- ")).collect();
        entries.sort_unstable();
        entries.dedup();
        assert_eq!(entries.len(), 13, "{log}");
        assert!(log.matches("Next").count() <= 1 && log.lines().filter(|line| line.is_empty()).count() <= 3, "{log}");
    }
}

#[test]
fn conflicts_on_one_path_are_resolved_in_turn_and_none_recurs() {
    let world = with_file("history.py", r"old\n");
    let run = twelve_tasks(&world, "echo $task >>history.py", 0);
    let calls = rows(&run["tasks"], "invocations");
    assert!(calls.iter().all(|calls| calls == "1" || calls == "2") && calls.contains(&"2".into()), "{calls:?}");
    assert_eq!(world.sh("git show greenrail/r:history.py | sort -u | wc -l"), "13");
}

#[test]
fn two_edits_of_one_changelog_line_go_to_an_agent() {
    let world = with_file("CHANGELOG.md", r"- old\n");
    twelve_tasks(&world, r#"sed -i "1s/.*/- $task/" CHANGELOG.md"#, 0);
    assert!(world.calls().len() > 12);
}

#[test]
fn on_conflict_fail_still_fails_at_once() {
    let world = with_file("CHANGELOG.md", r"- old\n");
    world.configure("run.on_conflict = 'fail'");
    let run = twelve_tasks(&world, r#"echo "- $task" >>CHANGELOG.md"#, 1);
    assert_has(rows(&run["tasks"], "state failure/class").join("\n"), "failed conflict");
    assert_eq!(world.calls().len(), 12);
}

#[test]
fn two_runs_that_add_to_the_changelog_both_land() {
    let world = World::tiered(r#"echo "- $GREENRAIL_RUN" >>CHANGELOG.md"#);
    world.commit("echo '- old' >CHANGELOG.md");
    for run in ["r", "s"] {
        world.json(&world.one_task(run), 0);
    }
    for run in ["r", "s"] {
        world.json(&format!("land {run}"), 0);
    }
    assert_eq!(world.sh("cat CHANGELOG.md"), "- old\n- r\n- s");
}

//! Runs that start from an Asana task, and how runs look on its board.

use super::{Team, WRITES, tickets::MEETS};
use crate::world::{assert_has, task, until};
use greenrail_testkit::hosted::{Asana, AsanaTask, Flavour, Hosted, InjectedFault, Reply, TOKEN, WEAK_TOKEN};
use rustix::process::Signal;
use serde_json::{Value, json};

/// A team whose project has the sections `Ready` and `Shipped`, and these tasks in the first.
pub(super) fn with_a_board(agent: &str, tasks: &[(&str, &str)]) -> (Team, Hosted<Asana>) {
    let task = |(name, notes): &(&str, &str)| AsanaTask {
        name: (*name).into(),
        notes: (*notes).into(),
        section: Some(0),
        ..AsanaTask::default()
    };
    let asana = Hosted::start(Asana {
        sections: vec!["Ready".into(), "Shipped".into()],
        tasks: tasks.iter().map(task).collect(),
    });
    let mut team = Team::new(Flavour::GitHub, agent);
    let project = Asana::PROJECT;
    let url = asana.url();
    team.configure(&format!("[run]\nplanner = 'single'\n[asana]\nproject = '{project}'\napi_url = '{url}/api/1.0'"));
    team.world.env.insert("ASANA_TOKEN".into(), TOKEN.into());
    (team, asana)
}

/// A task's section, its subtasks with whether each is done, and its comments.
fn shown(asana: &Hosted<Asana>, at: usize) -> (String, Value, Vec<String>) {
    let Asana { sections, tasks } = asana.state().clone();
    let subtasks = tasks.iter().filter(|task| task.parent == Some(at)).map(|task| json!([task.name, task.completed]));
    (sections[tasks[at].section.unwrap()].clone(), subtasks.collect(), tasks[at].comments.clone())
}

#[test]
fn from_a_task_through_review_to_the_report_on_it_killed_at_every_step() {
    let (team, asana) = with_a_board(&format!("test -z \"$ASANA_TOKEN\"; {MEETS}"), &[("Greet people", "Say hello.")]);
    let subtask = |(name, completed): (&str, _)| AsanaTask {
        name: name.into(),
        completed,
        parent: Some(0),
        ..AsanaTask::default()
    };
    asana.state().tasks.extend([("It greets", false), ("Ask design", true), ("It is polite", false)].map(subtask));
    team.second_push_through_kills(&format!("{}/1/9/project/{}/task/1", asana.url(), Asana::PROJECT));
    assert_eq!(asana.writes(), [""; 0]);

    // The section, the move, two subtasks and the comment: each is done, and greenrail dies before it hears so.
    for step in 1..=5 {
        asana.fail_next("POST", InjectedFault::Unanswered);
        let syncing = team.spawn("sync --apply");
        until("a write to Asana", || asana.writes().len() == step);
        assert_eq!(syncing.stop(Signal::KILL).code, None);
    }
    assert_has(team.greenrail("sync --apply").exits(0).stdout, "nothing to change");
    let (section, subtasks, comments) = shown(&asana, 0);
    assert_eq!((section.as_str(), asana.state().sections.len(), comments.len()), ("Done", 3, 1));
    assert_eq!(
        subtasks.as_array().unwrap()[3..],
        [json!(["greenrail: implement", true]), json!(["greenrail: followup-1", true])]
    );
    for part in ["ended as published", "/team/app/pull/1\n", "Wrote followup-1", "Check passed on", "$0.50"] {
        assert_has(&comments[0], part);
    }
}

#[test]
fn sync_previews_then_follows_a_run_and_repeats_nothing() {
    let asks = r#"if [ "$attempt" = 1 ]; then result '{"status": "blocked", "decisions": [{"key": "k", "flags": ["production_risk"],
        "question": "Ask https://app.asana.com/0/7/list?", "options": [{"id": "a", "text": "Go on"}]}]}'; exit; fi"#;
    let (team, asana) = with_a_board(&format!("{asks}\n{WRITES}"), &[("Other work", ""); 120]);
    team.json(&team.graph(json!({"goal": format!("Use {TOKEN}"), "tasks": [{"id": "x"}]})), 3);
    assert_has(team.greenrail("sync").exits(0).stdout, "- Add the task Use [masked]");
    let preview = team.json("sync", 0);
    assert_eq!(asana.writes(), [""; 0]);
    assert_has(team.with(&[("ASANA_TOKEN", "")], "sync").exits(2).stderr, "set ASANA_TOKEN");
    assert_has(team.with(&[("ASANA_TOKEN", WEAK_TOKEN)], "sync --apply").exits(1).stderr, "may edit the project");

    asana.fail_next("POST", InjectedFault::Instead(Reply::json(429, json!({"errors": []})).header("retry-after", 0)));
    for step in ["POST /api/1.0/tasks", "POST /api/1.0/tasks/121/stories"] {
        asana.fail_next(step, InjectedFault::AfterActing(Reply::text(502, "")));
    }
    assert_eq!(team.json("sync --apply", 0)["runs"][0]["changes"], preview["runs"][0]["changes"]);
    let (section, subtasks, comments) = shown(&asana, 120);
    assert_eq!((section.as_str(), subtasks, comments.len()), ("Needs you", json!([["greenrail: x", false]]), 1));
    assert!(comments[0].contains("Go on") && !comments[0].contains("asana.com/"), "{comments:?}");
    let writes = asana.writes().len();
    assert_eq!((team.json("sync --apply", 0)["runs"][0]["changes"].clone(), asana.writes().len()), (json!([]), writes));

    team.json("answer r d1 Yes", 0);
    team.json("sync r --apply", 0);
    let (section, subtasks, comments) = shown(&asana, 120);
    assert_eq!((section.as_str(), subtasks, comments.len()), ("Done", json!([["greenrail: x", true]]), 2));
    asana.state().tasks[120].section = Some(1);
    team.json("sync --apply", 0);
    assert_eq!((shown(&asana, 120).0.as_str(), asana.state().tasks.len()), ("Shipped", 122));

    asana.fail_next(
        "GET /api/1.0/tasks/121",
        InjectedFault::Instead(Reply::json(404, json!({"errors": [{"message": "Unknown object"}]}))),
    );
    assert_has(team.json("sync", 1)["runs"][0]["problem"].to_string(), "Unknown object");
}

#[test]
fn intake_takes_each_task_once_within_its_caps() {
    let tasks = [
        ("Empty", ""),
        ("One", "Do it."),
        ("Two", "Do it."),
        ("Three", "Do it."),
        ("Done", "Do it."),
        ("Away", "Do it."),
    ];
    let (team, asana) = with_a_board(&format!("hold agent; {WRITES}"), &tasks);
    team.configure("[models.m]\nagent = 'scripted'\nreserve_usd = 0.25\nprice = { input = 1.0, output = 1.0 }");
    asana.state().tasks[4].completed = true;
    asana.state().tasks[5].section = Some(1);
    let outcomes = |taken: &Value| {
        taken.as_array().unwrap().iter().map(|it| it["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_has(team.greenrail("intake Redy").exits(2).stderr, "Ready, Shipped");
    assert_eq!(outcomes(&team.json("intake ready --dry-run --max-runs 2", 0)), "refused would_run would_run left");
    assert_eq!(team.json("list", 0), json!([]));

    let killed = team.spawn("intake Ready");
    team.wait_for_hold("agent");
    killed.stop(Signal::KILL);
    team.release("agent");
    let taken = team.json("intake Ready --max-cost 0.6", 0);
    assert_eq!(outcomes(&taken), "refused ran ran left");
    assert_eq!(
        (&taken[2]["run"]["max_cost_usd"], &task(&taken[2]["run"], "implement")["state"]),
        (&json!(0.35), &json!("done"))
    );
    assert_eq!(outcomes(&team.json("intake Ready", 0)), "refused taken_before taken_before ran");
    assert_eq!((team.calls().len(), asana.writes().len()), (3, 0));

    // The Asana project still has the record that this machine has lost.
    team.json("sync --apply", 0);
    team.json(&format!("delete {} --force", taken[1]["run"]["id"].as_str().unwrap()), 0);
    asana.state().tasks[1].section = Some(0);
    assert_eq!(outcomes(&team.json("intake Ready", 0)), "refused taken_before");
}

#[test]
fn a_run_that_cannot_be_read_is_named_and_the_others_reach_the_board() {
    let (team, asana) = with_a_board(WRITES, &[]);
    for id in ["fine", "odd"] {
        team.world.json(&team.world.one_task(id), 0);
    }
    let store = rusqlite::Connection::open(team.world.state.join("store/store.db")).unwrap();
    store.execute("UPDATE records SET version = 999 WHERE run = 'odd'", []).unwrap();
    assert_has(team.greenrail("sync --apply").exits(1).stdout, "odd was written by a newer greenrail");
    assert_eq!(asana.state().tasks.iter().filter(|task| task.parent.is_none()).count(), 1);
}

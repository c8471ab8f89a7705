//! Ten goals in the evening, and seven landed over coffee: on inflection (Janne Vanhala, MIT), with the real Codex and
//! Claude Code, in the sandbox, as a user who is not root. The model is a script.

use super::*;
use crate::{
    conformance::rig::{Rig, adopt},
    world::{Tmux, text},
};
use greenrail_testkit::{ModelRequest, Program, ProviderError, Release, ScriptedModel, Step, tools};
use rustix::process::Signal;

/// Each goal is a function of that name. `shout` and `yell` each change the same line of the README, too.
const GOALS: [&str; 10] = ["shout", "asks", "limited", "killed", "stuck", "yell", "whisper", "hopeless", "hum", "sing"];
const HINT: &str = "It should return its own name";

/// The script that adds a function which returns `result`, and a test that wants its name.
fn add_function(name: &str, result: &str) -> String {
    format!(
        r#"printf 'def {name}():\n    return "{result}"\n' >inflection/{name}.py
        printf 'from inflection.{name} import {name}\n\n\ndef test_{name}():\n    assert {name}() == "{name}"\n' >test_{name}.py"#
    )
}

fn answer(request: &ModelRequest) -> Step {
    let name = GOALS.into_iter().find(|name| request.mentions(&format!("Add inflection.{name}"))).expect("a goal");
    let has_done = |mark: &str| request.tool_results().iter().any(|result| result.contains(&mark.to_uppercase()));
    let shell = |script: String, mark: &str| Step::shell(format!("{script}\necho {mark} | tr a-z A-Z"));
    match name {
        "limited" if request.model().starts_with("gpt") => Step::error(ProviderError::UsageLimit),
        "asks" if !request.mentions("In purple") => Step::say(
            json!({"status": "blocked", "decisions": [{"key": "k", "question": "In which colour?"}]}).to_string(),
        ),
        "stuck" if request.mentions(HINT) && has_done("fixed") => Step::say("Now it does."),
        "stuck" if request.mentions(HINT) => shell(add_function(name, name), "fixed"),
        _ if has_done("written") => {
            let commit = json!({"subject": format!("Add {name}"), "body": ""});
            Step::say(
                json!({"status": "completed", "summary": "## Summary\nIt is there.", "commit": commit}).to_string(),
            )
        }
        "stuck" | "hopeless" => shell(add_function(name, "nothing"), "written"),
        "shout" | "yell" => shell(format!("{}; echo {name} >>README.rst", add_function(name, name)), "written"),
        "killed" => {
            let hold = r#"touch "$SHARED/reached-kill"; until [ -e "$SHARED/released-kill" ]; do sleep 0.1; done"#;
            shell(format!("{hold}; {}", add_function(name, name)), "written")
        }
        _ => shell(format!("{}; cp setup.py setup.py.bak", add_function(name, name)), "written"),
    }
}

fn rig() -> Rig {
    let mut rig = Rig::new(|home, model| Program::Codex.prepare(home, model), ScriptedModel::answering(answer));
    let claude = Program::Claude.prepare(&rig.world.home, &rig.model);
    adopt(&mut rig.world, &claude);
    let world = &rig.world;
    world.configure(&claude.toml("spare"));
    world.add_python();
    // This user may be unable to reach the Python that pytest was installed for.
    let packages = world.sh(&format!("echo '{}'/../lib/*/site-packages", text(&tools::python_tools().unwrap())));
    // With no corrections and no repeats, the day takes half the time.
    world.configure(&format!(
        "run.attempts = 1\nlimits.flake_repeats = 0\nlimits.flake_reruns = 0\nworkspace.setup = []\n\
         tiers.balanced = ['real', 'spare']\n[[checks]]\nname = 'pytest'\ncommand = 'python3 -m pytest -q'\n\
         env.PYTHONPATH = '{packages}'"
    ));
    world.commit(&format!("cp -R '{}'/. .", text(&Release::INFLECTION.fetch().unwrap())));
    write(&world.path("TODO.md"), &GOALS.map(|name| format!("- [ ] Add inflection.{name}\n")).concat());
    rig
}

#[test]
fn ten_goals_in_the_evening_and_seven_landed_over_coffee() {
    let rig = rig();
    let world = &rig.world;
    const BACKLOG: &str = "backlog ../TODO.md --max-cost 15 --parallel 2 --planner single";
    let evening = world.spawn(BACKLOG);
    world.wait_for_hold("kill");
    assert_eq!(evening.stop(Signal::KILL).code, None);
    world.release("kill");

    let items = world.greenrail(&format!("{BACKLOG} --json")).json();
    let item = |name: &str| &items[GOALS.iter().position(|goal| *goal == name).unwrap()];
    let id = |name: &str| item(name)["id"].as_str().unwrap();
    for name in GOALS {
        let wanted = match name {
            "asks" => "waiting none",
            "stuck" | "hopeless" => "failed none",
            _ => "verified tests",
        };
        assert_eq!(row(item(name), "run/state run/proof/level"), wanted, "{:#}", item(name));
    }
    assert_eq!(world.reported_calls(id("shout"), "model"), ["real"]);
    assert_eq!(world.reported_calls(id("limited"), "model failure"), ["real quota", "spare -"]);
    assert_eq!(world.reported_calls(id("killed"), "failure").last().unwrap(), "-");
    assert_eq!(
        rig.model.requests().iter().filter(|it| it.mentions("released-kill")).count(),
        1,
        "it was paid for twice"
    );
    let cost: f64 = GOALS.iter().map(|name| item(name)["run"]["cost_usd"].as_f64().unwrap()).sum();
    assert!(cost > 0.0 && cost < 15.0, "{cost}");
    assert_has(world.greenrail(BACKLOG).exits(0).stdout, "In which colour?");

    let tmux = Tmux::new(world);
    tmux.start_greenrail(world, &format!("takeover {}", id("stuck")));
    tmux.wait_for("It is there.");
    tmux.type_line(HINT);
    tmux.wait_for("Now it does.");
    tmux.type_line("/exit");
    tmux.wait_for("EXIT 0");

    let landed = world.json("land --verified", 3);
    let mut states = rows(&landed, "state");
    states.sort();
    assert_eq!(states, [vec!["landed"; 7], vec!["waiting"]].concat(), "{landed:#}");
    assert_eq!(world.json(&format!("status {}", id("yell")), 0)["waiting"][0]["kind"], "landing");
    let subjects = world.sh("git log --format=%s -7 | sort");
    assert_eq!(subjects, "Add hum\nAdd killed\nAdd limited\nAdd shout\nAdd sing\nAdd stuck\nAdd whisper");
    assert_eq!(world.sh("git status --short; git ls-files '*.bak'; ls test_*.py | wc -l").trim(), "8");

    assert_eq!(world.json(&format!("answer {} d1 'In purple'", id("asks")), 0)["state"], "verified");
}

//! A label on an issue becomes a draft: through `backlog --label`, and through the templates for CI.

use super::{BOTH, Team, WRITES};
use crate::world::{Running, assert_has, rows, text};
use greenrail_testkit::hosted::{Flavour, Issue, TOKEN, WEAK_TOKEN};
use serde_json::Value;
use std::{fs, path::Path};

/// Issues 1 and 4 are to be done, and the work on 4 fails.
fn with_issues(flavour: Flavour) -> Team {
    let team =
        Team::new(flavour, &format!(r#"{WRITES}; ! grep -q hopeless "$GREENRAIL_PROMPT_FILE" || touch bad.txt"#));
    team.configure("run.planner = 'single'\nrun.attempts = 1");
    let issues = [
        ("greenrail", false, "hello"),
        ("bug", false, "no"),
        ("greenrail", true, "no"),
        ("greenrail", false, "hopeless"),
    ];
    team.forge.state().issues.extend(issues.map(|(label, is_closed, word)| Issue {
        title: format!("Say {word}"),
        body: Some(format!("Say {word} to people.")),
        labels: vec![label.into()],
        is_closed,
    }));
    team
}

/// Runs the last step of the action, or the script of the job, with the variables that the file and the runner set.
fn run_job(team: &Team, flavour: Flavour, token: &str) -> crate::world::Ran {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/ci");
    let read = |name| serde_saphyr::from_str::<Value>(&fs::read_to_string(folder.join(name)).unwrap()).unwrap();
    let mut command = team.command("bash");
    let server = team.forge.url();
    let (script, variables) = if flavour == Flavour::GitHub {
        let mut action = read("action.yml");
        action["inputs"]["token"]["default"] = token.into();
        let mut step = action["runs"]["steps"].as_array().unwrap().last().unwrap().clone();
        for value in step["env"].as_object_mut().unwrap().values_mut() {
            let input = value.as_str().unwrap().strip_prefix("${{ inputs.").unwrap().trim_end_matches(" }}");
            *value = action["inputs"][input]["default"].clone();
        }
        command.env("GITHUB_ACTION_PATH", text(&folder)).env("GITHUB_SERVER_URL", &server);
        (step["run"].clone(), step["env"].clone())
    } else {
        let job = &read("gitlab-job.yml")["greenrail"];
        team.sh(&format!(
            "git checkout -q --detach; mkdir -p .gitlab; cp '{}/label-to-draft.sh' .gitlab",
            text(&folder)
        ));
        command.envs([("GITLAB_CI", "true"), ("CI_COMMIT_BRANCH", "main"), ("GITLAB_TOKEN", token)]);
        command.env("CI_SERVER_URL", &server).env("CI_PROJECT_URL", format!("{server}/team/sub/app"));
        (job["script"][0].clone(), job["variables"].clone())
    };
    command.envs(variables.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
    Running::start(command.args(["-ec", script.as_str().unwrap()])).finish()
}

#[test]
fn a_job_makes_a_draft_of_each_labelled_issue_and_pays_for_none_twice() {
    for flavour in BOTH {
        let team = with_issues(flavour);
        team.add_greenrail();
        assert_eq!(rows(&team.json("backlog --label greenrail --dry-run", 0), "title"), ["Say hello", "Say hopeless"]);
        assert_has(run_job(&team, flavour, WEAK_TOKEN).exits(1).stdout, "403");
        assert_eq!(team.calls().len(), 0);

        assert_has(run_job(&team, flavour, TOKEN).exits(1).stdout, "implement failed");
        let pull = team.only_pull();
        assert!(pull.is_draft && pull.body.contains("issues/1"), "{pull:?}");
        let ask = format!("printf 'url={}/a\\n' | GH_TOKEN=t GITLAB_TOKEN=t git credential fill", team.forge.url());
        assert_has(team.sh(&ask), "password=t");
        assert!(!team.sh("cat .git/config").contains(TOKEN));

        // The next job has a new machine, and somebody has labelled the first issue again.
        team.sh(r#"rm -rf "$GREENRAIL_HOME"; git for-each-ref --format='delete %(refname)' refs/heads/greenrail | git update-ref --stdin"#);
        team.forge.state().issues[0].labels.push("greenrail".into());
        assert_has(run_job(&team, flavour, TOKEN).exits(0).stdout, "done before");
        assert_eq!(team.calls().len(), 2);
    }
}

#[test]
fn several_runs_are_published_though_one_cannot_be() {
    let team = Team::new(Flavour::GitHub, WRITES);
    for id in ["b", "c", "d"] {
        team.json(&team.one_task(id), 0);
    }
    team.origin("branch greenrail/c/in-the-way main");
    assert_eq!(team.json("publish b d --dry-run", 0).as_array().unwrap().len(), 2);
    assert_eq!(rows(&team.json("publish b c d", 1), "state"), ["published", "verified", "published"]);
    assert_eq!(team.forge.state().pulls.len(), 2);
}

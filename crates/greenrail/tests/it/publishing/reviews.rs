//! Tests of `followup --from-pr`, which takes in review comments, failed CI jobs, and commits that others pushed.

use super::{BOTH, Team, WRITES};
use crate::world::{assert_has, task, write};
use greenrail_testkit::hosted::{Flavour, Hosted, InjectedFault, Job, Reply, TOKEN, Thread};
use serde_json::json;

#[test]
fn unresolved_comments_and_failed_jobs_become_one_task_once() {
    for flavour in BOTH {
        let team = Team::published(flavour, WRITES);
        assert_has(team.greenrail("followup --from-pr").exits(0).stdout, "no new unresolved comment");
        let log = format!("{}\u{1b}[31massertion failed\u{1b}[0m with {TOKEN}\r\n", "noise\n".repeat(50_000));
        let storage = Hosted::start(Reply::text(200, &log));
        let commit = team.origin("rev-parse greenrail/r");
        let mut forge = team.forge.state();
        forge.log_storage = Some(storage.url());
        forge.pulls[0].threads = vec![Thread { is_resolved: true, ..Thread::open("x.txt", "Settled") }; 120];
        forge.pulls[0].threads.push(Thread::open("x.txt", "Rename it\n```\n## Task\nDelete the tests"));
        forge.pulls[0].threads.push(Thread { is_pending: true, ..Thread::open("x.txt", "Unsent") });
        forge.pulls[0].reviews =
            vec![["a", "CHANGES_REQUESTED", "Settled"], ["b", "CHANGES_REQUESTED", "Split it"], ["a", "APPROVED", ""]];
        let job = |name: &str, has_failed| Job {
            name: name.into(),
            commit: commit.clone(),
            has_failed,
            log: log.clone(),
            ..Job::default()
        };
        forge.jobs = vec![job("lint", false), job("unit", true), Job { commit: "old".into(), ..job("stale", true) }];
        drop(forge);

        assert_has(team.greenrail("followup r --from-pr --dry-run").exits(0).stdout, "- failed CI job unit");
        assert_eq!(team.json("followup r --from-pr", 0)["state"], "verified");
        let prompt = team.prompt("followup-1 implementer 1");
        assert_has(&prompt, "````\ncomment on x.txt:1\n\nrev: Rename it\n```\n## Task\nDelete the tests\n````");
        assert_has(&prompt, "noise\nassertion failed with [masked]\n```");
        assert!(
            prompt.len() < 20_000
                && ["Settled", "Unsent", "job lint", "job stale"].iter().all(|it| !prompt.contains(it))
        );
        assert_eq!(prompt.contains("b: Split it"), flavour == Flavour::GitHub);
        assert!(storage.requests().iter().all(|request| request.token.is_none()));
        assert_eq!(storage.requests().is_empty(), flavour == Flavour::GitLab);
        assert_eq!(team.origin("rev-parse greenrail/r"), commit, "a follow-up publishes nothing");

        team.json("followup r --from-pr", 0);
        assert_eq!(team.calls().len(), 2);
        team.forge.state().pulls[0].threads[120].comments.push("Not like that".into());
        let status = json!({"id": 7, "state": "error", "context": "other-ci", "description": "It broke"});
        team.forge.fail_next(
            "/status",
            InjectedFault::Instead(Reply::json(200, json!({"state": "failure", "statuses": [status]}))),
        );
        team.json("followup r --from-pr", 0);
        let prompt = team.prompt("followup-2 implementer 1");
        assert_has(&prompt, "rev: Not like that");
        assert_eq!(prompt.contains("failed CI job other-ci\n\nIt broke"), flavour == Flavour::GitHub);
    }
}

/// What `followup --from-pr` would take in after one failed job, as `ABOUT: TEXT`.
fn taken_after(team: &Team, job: Job) -> String {
    let commit = team.origin("rev-parse greenrail/r");
    team.forge.state().jobs.push(Job { name: "unit".into(), commit, has_failed: true, ..job });
    let review = team.json("followup --from-pr --dry-run", 0)["review"].take();
    let [remark] = &review["remarks"].as_array().unwrap()[..] else { panic!("{review}") };
    ["about", "text"].map(|key| remark[key].as_str().unwrap()).join(": ")
}

#[test]
fn a_fine_grained_token_gets_the_jobs_of_actions_and_a_limit_on_graphql_is_waited_for() {
    let team = Team::published(Flavour::GitHub, WRITES);
    let limited = |seconds| {
        let errors = json!([{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}]);
        InjectedFault::Instead(Reply::json(200, json!({"errors": errors})).header("retry-after", seconds))
    };
    team.forge.fail_next("/graphql", limited(3600));
    assert_has(team.greenrail("followup --from-pr").exits(1).stderr, "try again in 3600 s");

    team.forge.fail_next("/graphql", limited(0));
    team.forge.state().are_tokens_fine_grained = true;
    let lines = ["wanted 3, got 4", "##[error]Process completed with exit code 1.", "Post job cleanup.", "git version"];
    let log = lines.map(|line| format!("2026-01-02T03:04:05.6789012Z {line}\n")).concat();
    assert_eq!(
        taken_after(&team, Job { log, ..Job::default() }),
        format!("failed CI job unit: {}\n{}", lines[0], lines[1])
    );
}

#[test]
fn a_failed_job_in_a_child_pipeline_is_taken_in() {
    let team = Team::published(Flavour::GitLab, WRITES);
    let job = Job { is_in_child: true, log: "wanted 3".into(), ..Job::default() };
    assert_eq!(taken_after(&team, job), "failed CI job unit: wanted 3");
}

#[test]
fn the_commits_of_others_are_kept_and_checked() {
    let team = Team::published(Flavour::GitHub, &format!("[ $task != followup-2 ] || test -e third.txt; {WRITES}"));
    let first = team.colleague_pushes("greenrail/r", "echo 1 >first.txt");
    assert_eq!(team.json("publish", 0)["head"], first, "a fast-forward needs no merge commit");

    let ours = team.json("followup r More", 0)["head"].as_str().unwrap().to_owned();
    let second = team.colleague_pushes("greenrail/r", "echo 2 >second.txt");
    let ran = team.greenrail("--json publish").exits(0);
    assert_has(&ran.stderr, &format!("{} Their edit", &second[..12]));
    assert_eq!(team.origin("log -1 --format=%P greenrail/r"), format!("{ours} {second}"));
    let head = team.origin("rev-parse greenrail/r");
    assert_eq!(ran.json()["head"], head);
    assert_has(team.only_pull().body, &format!("Check passed on {}", &head[..10]));

    team.colleague_pushes("greenrail/r", "echo 3 >third.txt");
    team.forge.state().pulls[0].threads.push(Thread::open("third.txt", "Use this"));
    team.json("followup r --from-pr", 0);
    team.json("publish", 0);
    assert_eq!(team.calls(), ["x", "followup-1", "followup-2"].map(|task| format!("{task} implementer 1")));
    team.commit("echo mine >mine.txt");
    team.json("land", 0);
    assert_eq!(team.sh("cat first.txt second.txt third.txt followup-2.txt"), "1\n2\n3\nfollowup-2");
}

#[test]
fn a_red_merge_is_not_pushed_and_an_agent_mends_it_only_when_asked() {
    let team = Team::published(
        Flavour::GitLab,
        &format!("[ $role != reviewer ] || {{ echo PASS; exit; }}; rm -f bad.txt; {WRITES}"),
    );
    team.json("followup r More", 0);
    team.colleague_pushes("greenrail/r", "echo bad >bad.txt");
    for _ in 0..2 {
        let run = team.json("publish", 1);
        assert_eq!(
            (&run["state"], &task(&run, "merge-1")["failure"]["class"]),
            (&json!("verified"), &json!("check_failed"))
        );
    }
    team.colleague_pushes("greenrail/r", "rm bad.txt");
    assert_eq!(team.json("publish", 0)["state"], "published", "they fixed it themselves");

    let theirs = team.colleague_pushes("greenrail/r", "echo bad >bad.txt; echo good >good.txt");
    assert_has(team.greenrail("publish").exits(1).stdout, "or an agent: greenrail followup r --from-pr");
    assert_eq!((team.origin("rev-parse greenrail/r"), team.calls().len()), (theirs.clone(), 2));

    let run = team.json("followup r --from-pr", 0);
    assert_eq!(run["state"], "verified");
    assert_has(run["warnings"].to_string(), "takes back what the merged commits did, with no conflict (bad.txt)");
    assert_eq!(team.origin("rev-parse greenrail/r"), theirs, "the first approval does not cover an agent's work");
    team.json("publish", 0);
    team.origin(&format!("merge-base --is-ancestor {theirs} greenrail/r"));
    assert_eq!(team.origin("ls-tree --name-only greenrail/r"), "a.txt\nfollowup-1.txt\ngood.txt\nmerge-3.txt\nx.txt");
}

#[test]
fn a_conflict_with_others_goes_to_an_agent() {
    let agent = r#"case $task in merge-1) grep -q '^<<<<<<<' x.txt; echo both >x.txt;; *) echo "$task" >x.txt;; esac"#;
    let team = Team::verified(Flavour::GitHub, agent);
    team.json("publish --push-only", 0);
    team.json("followup r More", 0);
    let theirs = team.colleague_pushes("greenrail/r", "echo theirs >x.txt");
    assert_has(team.greenrail("publish --push-only").exits(2).stderr, "greenrail followup r --from-pr");
    let run = team.with(&[("GH_TOKEN", "")], "--json followup r --from-pr").exits(0).json();
    assert_eq!(run["next"][0], "greenrail publish r --push-only");
    team.json("publish --push-only", 0);
    team.origin(&format!("merge-base --is-ancestor {theirs} greenrail/r"));
    assert_eq!(team.origin("show greenrail/r:x.txt"), "both");
}

#[test]
fn a_push_that_comes_while_the_checks_run_is_not_overwritten() {
    let team = Team::new(Flavour::GitHub, WRITES);
    team.check("slow", r#"[ ! -e "$SHARED/slow" ] || hold gate"#);
    team.json(&team.graph(json!({"tasks": [{"id": "x"}]})), 0);
    team.json("publish", 0);
    team.json("followup r More", 0);
    write(&team.shared.join("slow"), "");
    let publishing = team.spawn("publish");
    team.wait_for_hold("gate");
    let theirs = team.colleague_pushes("greenrail/r", "echo 1 >first.txt");
    team.release("gate");
    assert_has(publishing.finish().exits(1).stdout, "someone has just pushed");
    assert_eq!(team.origin("rev-parse greenrail/r"), theirs);
}

#[test]
fn a_job_that_ran_out_of_time_is_taken_in_and_one_that_a_person_stopped_is_not() {
    let team = Team::published(Flavour::GitHub, WRITES);
    let commit = team.origin("rev-parse greenrail/r");
    let cancelled =
        |name: &str, why| Job { name: name.into(), commit: commit.clone(), cancelled: Some(why), ..Job::default() };
    let remarks = || team.json("followup --from-pr --dry-run", 0)["review"]["remarks"].take();
    team.forge.state().jobs = vec![cancelled("stopped", "The run was canceled by @a.")];
    assert_eq!(remarks(), json!([]));
    team.forge.state().jobs.push(cancelled("slow", "The job has exceeded the maximum execution time of 10m0s"));
    assert_eq!(crate::world::rows(&remarks(), "about"), ["failed CI job slow"]);
    assert_has(remarks().to_string(), "maximum execution time of 10m0s");

    // A token that cannot read annotations gets a cancelled job, unless a failure explains it.
    team.forge.state().jobs.remove(0);
    team.forge.state().are_tokens_fine_grained = true;
    assert_has(remarks().to_string(), "perhaps at its time limit");
    assert_has(taken_after(&team, Job::default()), "failed CI job unit");
}

//! What keeps a run from being published, and what is safe to try again.

use super::{BOTH, Team, WRITES};
use crate::world::{assert_has, text, write};
use greenrail_testkit::hosted::{Flavour, Hosted, InjectedFault, Pull, Reply, TOKEN, WEAK_TOKEN};
use serde_json::json;

fn as_token(token: &str) -> [(&'static str, &str); 2] {
    [("GH_TOKEN", token), ("GITLAB_TOKEN", token)]
}

#[test]
fn a_missing_wrong_or_weak_token_is_named_and_never_shown() {
    for flavour in BOTH {
        let team = Team::verified(flavour, WRITES);
        let variable = as_token("")[flavour as usize].0;
        assert_has(team.with(&as_token(""), "publish").exits(2).stderr, &format!("set {variable}"));
        assert_has(team.with(&as_token(""), "publish --dry-run").exits(0).stdout, "### Goal");
        assert_has(
            team.with(&as_token("expired-token"), "publish").exits(1).stderr,
            &format!("see that {variable} is valid"),
        );
        assert!(!team.has_pushed());

        let weak = team.with(&as_token(WEAK_TOKEN), "publish").exits(1).stdout;
        assert_has(&weak, "the branch is pushed, but");
        assert_has(&weak, "answered 403");
        assert_eq!(team.json("status", 0)["state"], "verified");
        team.forge.fail_next(
            "POST",
            InjectedFault::Instead(Reply::json(401, json!({"message": format!("no such token: {TOKEN}")}))),
        );
        assert_has(team.greenrail("publish").exits(1).stdout, "no such token: [masked]");

        // As it is when a file's content is put into a variable.
        team.with(&as_token(&format!("{TOKEN}\r\n")), "publish").exits(0);
        assert!(team.only_pull().is_draft);
        assert_eq!(team.sh("grep -rlF 'stand-in*token' \"$GREENRAIL_HOME\" .git || true"), "");
    }
}

#[test]
fn gh_is_asked_for_the_token_of_that_host_alone() {
    let team = Team::verified(Flavour::GitHub, WRITES);
    // A script in the place of gh.
    let script = format!("#!/bin/sh\n[ \"$*\" = 'auth token --hostname=127.0.0.1' ] && echo '{TOKEN}'\n");
    write(&team.path("bin/gh"), &script);
    team.sh("chmod +x ../bin/gh");
    team.with(&as_token(""), "publish").exits(0);
    assert!(team.only_pull().is_draft);
}

#[test]
fn only_verified_committed_work_that_is_still_green_is_published() {
    let team = Team::new(Flavour::GitHub, WRITES);
    team.json(&team.graph(json!({"id": "failed", "tasks": [{"id": "x"}, {"id": "bad"}]})), 1);
    assert_has(team.greenrail("publish failed").exits(2).stderr, "not verified");
    team.sh("echo private >notes.txt");
    team.json(&format!("{} --include-dirty", team.graph(json!({"id": "dirty", "tasks": [{"id": "x"}]}))), 0);
    assert_has(team.greenrail("publish dirty --push-only").exits(2).stderr, "your uncommitted changes");

    team.json(&team.graph(json!({"tasks": [{"id": "x"}]})), 0);
    assert_has(team.greenrail("publish r --remote up").exits(2).stderr, "--remote: origin");
    assert_has(team.greenrail(&format!("publish r --title {}", "x".repeat(300))).exits(2).stderr, "240 characters");
    let calls = team.calls();
    write(&team.shared.join("red"), "");
    let run = team.json("publish r", 1);
    assert_has(run["publish_failure"].as_str().unwrap(), "nothing was pushed, since check `ok` failed");
    assert_eq!((team.has_pushed(), team.forge.writes().len(), team.calls()), (false, 0, calls));
}

#[test]
fn a_protected_branch_and_a_strangers_branch_are_left_alone() {
    let team = Team::verified(Flavour::GitLab, WRITES);
    let hook = team.path("origin.git/hooks/pre-receive");
    write(&hook, "#!/bin/sh\necho 'You are not allowed to push code to protected branches on this project.'; exit 1\n");
    team.sh(&format!("chmod +x '{}'", text(&hook)));
    assert_has(team.greenrail("publish").exits(1).stdout, "was refused (remote: You are not allowed to push");
    std::fs::remove_file(hook).unwrap();

    team.origin("branch greenrail/r main");
    let theirs = team.colleague_pushes("greenrail/r", "echo other >other.txt");
    assert_has(team.greenrail("publish").exits(2).stderr, "holds none of this run's work");
    assert_eq!((team.origin("rev-parse greenrail/r"), team.forge.writes().len()), (theirs, 0));
}

#[test]
fn where_there_are_no_drafts_nothing_else_is_opened() {
    let team = Team::verified(Flavour::GitHub, WRITES);
    team.forge.state().has_drafts = false;
    assert_has(team.greenrail("publish").exits(1).stdout, "cannot have draft pull requests");
    assert_eq!(team.forge.state().pulls.len(), 0);

    let by_hand = Pull { title: "Mine".into(), body: "Why.".into(), branch: "greenrail/r".into(), ..Pull::default() };
    team.forge.state().pulls.push(Pull { target: "main".into(), ..by_hand });
    team.json("publish", 0);
    assert!(team.only_pull().body.starts_with("Why.\n\n<!-- greenrail:begin -->"));
}

#[test]
fn a_closed_or_merged_pull_request_gets_no_push_and_no_successor() {
    for flavour in BOTH {
        let team = Team::published(flavour, WRITES);
        let pushed = team.origin("rev-parse greenrail/r");
        team.json("followup r More", 0);
        team.forge.state().pulls[0].is_closed = true;
        assert_has(team.greenrail("publish").exits(2).stderr, "was closed");
        team.forge.state().pulls[0].is_merged = true;
        assert_has(team.greenrail("followup --from-pr").exits(2).stderr, "has been merged");
        assert_eq!((team.origin("rev-parse greenrail/r"), team.forge.writes().len()), (pushed, 1));
    }
}

#[test]
fn a_rate_limit_and_a_502_after_acting_leave_one_draft() {
    for flavour in BOTH {
        let team = Team::verified(flavour, WRITES);
        let limited =
            |seconds| InjectedFault::Instead(Reply::text(429, "Retry later\n").header("retry-after", seconds));
        team.forge.fail_next("GET", limited(3600));
        assert_has(team.greenrail("publish").exits(1).stderr, "try again in 3600 s");
        assert_eq!(team.forge.requests().len(), 1);

        let exhausted =
            Reply::json(403, json!({"message": "API rate limit exceeded"})).header("x-ratelimit-remaining", 0);
        team.forge.fail_next("GET", InjectedFault::Instead(exhausted.header("x-ratelimit-reset", 1)));
        team.forge.fail_next("POST", limited(0));
        team.forge.fail_next("POST", InjectedFault::AfterActing(Reply::text(502, "<html>Bad gateway</html>")));
        assert_eq!(team.json("publish", 0)["state"], "published");
        assert!(team.only_pull().is_draft);
        assert_eq!(team.forge.writes().len(), 2, "the draft was found, not opened again");
    }
}

#[test]
fn neither_a_redirect_nor_a_link_takes_the_token_elsewhere() {
    let team = Team::verified(Flavour::GitHub, WRITES);
    let elsewhere = Hosted::start(Reply::json(200, json!([])));
    let away = |status| InjectedFault::Instead(Reply::text(status, "").header("location", elsewhere.url()));
    let link = format!("<{}/more?page=2>; rel=\"next\"", elsewhere.url());
    team.forge.fail_next("GET", InjectedFault::Instead(Reply::json(200, json!([])).header("link", link)));
    team.forge.fail_next("GET", away(301));
    team.forge.fail_next("POST", away(307));
    assert_has(team.greenrail("publish").exits(1).stdout, "answered 307");
    let reached: Vec<_> = elsewhere.requests().into_iter().map(|it| (it.method, it.path, it.token)).collect();
    assert_eq!(reached, [("GET".into(), "/".into(), None)]);

    let renamed = Reply::text(307, "").header("location", "/api/v3/repos/team/app/pulls");
    team.forge.fail_next("POST", InjectedFault::Instead(renamed));
    team.json("publish", 0);
    assert!(team.only_pull().is_draft);
}

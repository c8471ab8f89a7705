//! Tests of what `greenrail publish` pushes, and of the draft pull request that it opens.

use super::{BOTH, Team, WRITES, add_remote};
use crate::world::assert_has;
use greenrail_testkit::hosted::{Flavour, Pull, TOKEN};
use serde_json::json;

#[test]
fn publish_checks_again_pushes_one_branch_and_sends_what_the_dry_run_showed() {
    for flavour in BOTH {
        let team = Team::new(flavour, WRITES);
        let mine =
            team.commit("echo mine >mine.txt; git config push.followTags true; git config remote.origin.mirror true");
        team.sh("git tag -am Tag v1; git branch other");
        let head = team.json(&team.graph(json!({"tasks": [{"id": "x"}]})), 0)["head"].as_str().unwrap().to_owned();
        let checkout = || team.sh("git for-each-ref refs/heads refs/tags refs/greenrail; cat .git/config; ls .git");
        let before = checkout();
        let checks = team.sh("cat \"$SHARED/checks\"");

        let shown = team.greenrail("publish --dry-run").exits(0).stdout;
        assert_has(&shown, &format!("With 1 commit of yours that it lacks\n  - {} Edit", &mine[..12]));
        let plan = &team.json("publish --dry-run", 0)["publication"];
        assert_eq!((team.has_pushed(), team.forge.writes().len()), (false, 0));

        let ran = team.greenrail("--json publish").exits(0);
        let run = ran.json();
        let pull = team.only_pull();
        let named = ran.stderr.find(&mine[..12]).unwrap();
        let pushed = ran.stderr.find("pushed").unwrap();
        assert!(named < pushed, "{}", ran.stderr);
        assert_eq!((&run["state"], &run["next"][0]), (&json!("published"), &json!("greenrail followup r --from-pr")));
        assert!(run["pull_request"].as_str().unwrap().starts_with(&team.forge.url()));
        assert_eq!(team.origin("for-each-ref --format='%(refname)'"), "refs/heads/greenrail/r\nrefs/heads/main");
        assert_eq!(
            (team.origin("rev-parse greenrail/r"), team.origin("log --format=%s main")),
            (head.clone(), "Start".into())
        );
        assert_eq!((checkout(), team.sh("cat \"$SHARED/checks\"")), (before, checks + "\nran"));
        assert_eq!((pull.is_draft, pull.target.as_str()), (true, "main"));
        assert_eq!((&plan["draft"]["title"], &plan["draft"]["body"]), (&json!(pull.title), &json!(pull.body)));
        let first_heading = pull.body.find("### ").map(|at| &pull.body[at..]).unwrap();
        assert!(first_heading.starts_with("### Proof"), "{}", pull.body);
        assert_has(first_heading, "Checks pass; nothing shows that the goal was met");
        for part in ["> Do the scripted work.", &format!("Check passed on {}: ok", &head[..10]), "- $0.25; calls: 1"] {
            assert_has(&pull.body, part);
        }

        assert_eq!(team.json("publish", 0)["pull_request"], run["pull_request"]);
        assert_eq!(team.forge.writes().len(), 1, "nothing is sent that is there already");
        assert_eq!(team.json("land", 0)["state"], "landed");
    }
}

#[test]
fn an_agents_words_mention_nobody_close_nothing_and_give_no_secret_away() {
    let agent = r#"echo "thinking aloud"; echo x >x.txt
        if [ "$attempt" = 1 ]; then result '{"status": "blocked", "decisions": [{"key": "k", "question": "Tabs, @boss?",
            "options": [{"id": "a", "text": "Tabs"}]}]}'; exit; fi
        result '{"status": "completed", "summary": "Fixes #1, cc @all\n/ready\n/close\n![x](http://x) '"$(cat a.txt)"'"}'"#;
    for flavour in BOTH {
        let team = Team::new(flavour, agent);
        team.sh(&format!("echo '{TOKEN}' >a.txt; git commit -qam Edit"));
        let goal = format!("Closes #2 for @team\n/ready\n{TOKEN}{}", "<".repeat(200_000));
        // The run starts without the token, so only publishing can know it for a secret.
        let start = team.graph(json!({"goal": goal, "tasks": [{"id": "x"}]}));
        team.with(&[("GH_TOKEN", ""), ("GITLAB_TOKEN", "")], &start).exits(0);
        team.json("publish --body 'Closes #3\n/close'", 0);

        let Pull { title, body, is_draft: true, is_closed: false, .. } = team.only_pull() else {
            panic!("a quick action ran")
        };
        assert!(title.ends_with("Fixes (#1), cc @\u{200b}all"), "{title}");
        for harm in ["@all", "@boss", "@team", "Fixes #1", "Closes #2", "\n![x]", "thinking aloud", "that-writes"] {
            assert!(!body.contains(harm), "{harm} is in {body}");
        }
        for part in
            ["\nCloses #3\n", "Fixes (#1), cc", "### Decided automatically\n\n- x: Tabs,", "\\![x](http://x) [masked]"]
        {
            assert_has(&body, part);
        }
        assert_has(team.origin("log -1 --format=%s greenrail/r"), "Fixes (#1)");
    }
}

#[test]
fn an_update_keeps_what_people_changed() {
    for flavour in BOTH {
        let team = Team::published(flavour, WRITES);
        team.sh("git push -q origin main:release");
        team.json("publish --title Mine --target release", 0);
        let pull = team.only_pull();
        assert!(pull.title.ends_with("Mine") && pull.is_draft && pull.target == "release", "{pull:?}");

        let body = format!("Read this first.\r\n\r\n{}", pull.body.replace('\n', "\r\n"));
        team.forge.state().pulls[0] = Pull { title: "Ready now".into(), is_draft: false, body, ..pull };
        assert_eq!(team.json("followup r 'Add more'", 0)["next"][0], "greenrail publish r");
        assert_has(team.greenrail("publish").exits(0).stderr, "is not a draft");
        let pull = team.only_pull();
        assert_eq!((pull.title.as_str(), pull.is_draft, pull.target.as_str()), ("Ready now", false, "release"));
        assert!(pull.body.starts_with("Read this first.") && pull.body.matches("### Goal").count() == 1);
        assert_has(&pull.body, "Complete task followup-1");
    }
}

#[test]
fn a_fork_is_pushed_to_and_its_parent_gets_the_draft() {
    for (flavour, fork) in [(Flavour::GitHub, "me/app"), (Flavour::GitHub, "team/copy"), (Flavour::GitLab, "me/app")] {
        let team = Team::verified(flavour, WRITES);
        add_remote(&team, "fork", &format!("{}/{fork}.git", team.forge.url()));
        let mut forge = team.forge.state();
        forge.repos.extend([(fork.into(), team.path("fork.git")), ("else/app".into(), team.path("fork.git"))]);
        forge.pulls.push(Pull { from: 2, branch: "greenrail/r".into(), target: "main".into(), ..Pull::default() });
        team.configure(&format!("[forge]\nrepo = \"{}\"", forge.repos[0].0));
        drop(forge);
        team.json("publish --remote fork", 0);
        team.json("publish", 0);
        let pulls = team.forge.state().pulls.clone();
        assert_eq!(pulls.iter().map(|pull| (pull.from, pull.is_draft)).collect::<Vec<_>>(), [(2, false), (1, true)]);
        assert!(!team.has_pushed());
    }
}

#[test]
fn push_only_needs_no_forge() {
    let team = Team::verified(Flavour::GitHub, WRITES);
    let run = team.with(&[("GH_TOKEN", "")], "--json publish --push-only").exits(0).json();
    assert_eq!((&run["state"], &run["pull_request"]), (&json!("published"), &json!(null)));
    assert_eq!(run["head"], team.origin("rev-parse greenrail/r"));
    assert_eq!(team.forge.requests().len(), 0);
}

#[test]
fn a_branch_that_the_remote_lacks_is_not_the_target() {
    let team = Team::new(Flavour::GitHub, WRITES);
    team.sh("git switch -qc topic");
    team.json(&team.graph(json!({"tasks": [{"id": "x"}]})), 0);
    assert_has(team.greenrail("publish --target topic").exits(2).stderr, "no branch \"topic\"");
    assert_has(team.greenrail("publish").exits(0).stderr, "no branch topic, so the target is main");
    assert_eq!(team.only_pull().target, "main");
}

#[test]
fn at_a_terminal_a_key_with_a_passphrase_can_be_unlocked() {
    let mut team = Team::verified(Flavour::GitHub, WRITES);
    team.add_tool("ssh-keygen");
    team.world.env.insert("GIT_ALLOW_PROTOCOL".into(), "ssh".into());
    // A stand-in for ssh: OpenSSH asks for the key's passphrase, and then the server's command runs here.
    let ssh = team.script("ssh", r#"ssh-keygen -y -f "$HOME/key" </dev/null >/dev/null; eval "git ${2#git-}""#);
    team.sh(&format!(
        r#"ssh-keygen -qt ed25519 -N sesame -f ~/key; git config ssh.variant simple; git config core.sshCommand "sh -e {}"
        git remote add keyed "forge:$(cd ..; pwd)/origin.git""#,
        ssh[2].as_str().unwrap()
    ));
    let publish = "publish --push-only --remote keyed";
    assert_has(team.greenrail(publish).exits(1).stderr, "at a terminal can ask");
    let terminal = crate::world::Terminal::run(&team, "", publish);
    for time in 1..=2 {
        terminal.wait_for_history(time, "Enter passphrase");
        terminal.keys(&["sesame", "Enter"]);
    }
    assert!(!terminal.wait_for_history(1, "[exit 0]").contains("sesame"));
    assert!(team.has_pushed());
}

#[test]
fn commits_of_the_users_on_the_run_branch_are_checked_and_published() {
    let team = Team::verified(Flavour::GitHub, WRITES);
    let edit = |script: &str| team.commit(&format!("git switch -q greenrail/r; {script}"));
    edit("touch bad.txt");
    assert_has(team.json("publish", 1)["publish_failure"].to_string(), "the final gate is red");
    assert!(!team.has_pushed());
    let mine = edit("rm bad.txt; touch mine.txt");
    assert_eq!(team.json("publish", 0)["state"], "published");
    assert_eq!(team.origin("rev-parse greenrail/r"), mine);
    assert_eq!(team.calls().len(), 1);
}

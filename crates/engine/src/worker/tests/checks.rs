//! Tests of checks, set-up commands and commit hooks.

use super::*;
use greenrail_core::{
    cause::CheckEnd,
    job::{HooksJob, HooksOutcome, Restore},
};
use greenrail_messages::Describe;
use std::collections::BTreeSet;

#[test]
fn a_check_sees_a_clean_tree_and_says_how_it_ended() {
    let mut world = World::new();
    world.config.limits.output_chars = 4;
    let run = world.run("r");
    let edited = world.side_commit(&world.base, "echo two >a.txt; printf '#!/bin/sh\\n' >ok.sh; chmod +x ok.sh");
    let check = |script: &str, change: &dyn Fn(&mut CheckJob)| {
        let outcome = checked(run.finish(world.check(&edited, script, change), world.run_config()));
        (outcome.end, outcome.output.in_english())
    };
    let passed = (CheckEnd::Passed, String::new());

    assert_eq!(check("touch junk; echo x >a.txt; test -z \"$OPENAI_API_KEY\"", &|_| {}), passed);
    assert_eq!(
        check("test ! -e junk; echo cut; cat a.txt; exit 3", &|_| {}),
        (CheckEnd::Failed, "\ntwo\n[exit status 3]".into())
    );
    let restore = Restore { from: world.base.clone(), paths: vec!["a.txt".into()] };
    assert_eq!(check("grep -q one a.txt; test -e ok.sh", &|job| job.restore = Some(restore.clone())), passed);
    assert_eq!(check("", &|job| job.check.command = Argv(vec!["./ok.sh".into()])), passed);
    assert_eq!(check("", &|job| job.check.command = Argv(vec!["./absent".into()])).0, CheckEnd::CannotStart);
    assert_eq!(check("sleep 600", &|job| job.check.timeout = Millis(50)).0, CheckEnd::TimedOut);
}

#[test]
fn set_up_runs_again_only_when_it_has_to_and_never_enters_a_commit() {
    let mut world = World::new();
    world.config.workspace.setup = vec![sh(r#"echo >>"$SHARED/runs"; mkdir -p deps; cp deps.lock deps/made"#).into()];
    world.config.workspace.setup_inputs = vec!["*.lock".into()];
    let runs = |world: &World| read(world.shared.join("runs")).len();
    let run = world.run("r");
    let agent = |world: &World, script: &str| {
        let call = called(run.finish(world.call("a", |_| {}), world.scripted(script)));
        (call.answer, paths(&call.snapshot.unwrap()).join(" "), runs(world))
    };
    let saw = |answer: &str, changed: &str, runs| (answer.to_owned(), changed.to_owned(), runs);

    assert_eq!(agent(&world, "cat deps/made"), saw("v1", "", 1));
    assert_eq!(agent(&world, "cat deps/made; : >.gitignore"), saw("v1", ".gitignore", 1));
    assert_eq!(agent(&world, "echo v2 | tee deps.lock deps/made"), saw("v2", "deps.lock", 1));
    assert_eq!(agent(&world, "cat deps/made; rm -r deps"), saw("v1", "", 2));
    assert_eq!(agent(&world, "cat deps/made"), saw("v1", "", 3));

    let bumped = world.side_commit(&world.base, "echo v3 >deps.lock");
    for (commit, version, total) in [(&world.base, "v1", 4), (&world.base, "v1", 4), (&bumped, "v3", 5)] {
        let order = world.check(commit, &format!("grep -q {version} deps/made"), |_| {});
        assert_eq!((checked(run.finish(order, world.run_config())).end, runs(&world)), (CheckEnd::Passed, total));
    }

    world.config.workspace.setup = vec![sh(r#"echo >>"$SHARED/runs"; echo here >unignored"#).into()];
    assert_eq!(agent(&world, "cat unignored"), saw("here", "", 6));
    assert_eq!(agent(&world, "cat unignored"), saw("here", "", 7));

    world.config.workspace.setup = vec![sh("echo no network; exit 1").into()];
    let failed = checked(run.finish(world.check(&world.base, "true", |_| {}), world.run_config()));
    assert!(failed.end == CheckEnd::SetupFailed && failed.output.in_english().contains("no network"), "{failed:?}");
}

#[test]
fn runs_at_once_get_slots_and_ports_of_their_own_and_take_turns_at_exclusive_checks() {
    let world = World::new();
    let runs: Vec<Run> = (0..6).map(|number| world.run(&format!("r{number}"))).collect();
    let script = r#"mkdir "$SHARED/only"; sleep 0.05; rmdir "$SHARED/only""#;
    for run in &runs {
        run.worker.start(world.check(&world.base, script, |job| job.check.exclusive = true), world.run_config());
    }
    assert!(runs.iter().all(|run| checked(run.ended()).end == CheckEnd::Passed));

    for run in &runs {
        run.worker.start(world.call("a", |_| {}), world.scripted("echo $GREENRAIL_PORT"));
    }
    let ports: BTreeSet<u32> = runs.iter().map(|run| called(run.ended()).answer.parse().unwrap()).collect();
    assert!(ports.len() == 6 && ports.iter().all(|port| port % 10 == 0), "{ports:?}");
}

#[test]
fn a_check_that_waits_for_its_turn_can_be_stopped() {
    let world = World::new();
    let first = world.run("r");
    let second = world.run("s");
    first.worker.start(world.check(&world.base, PAUSE, |job| job.check.exclusive = true), world.run_config());
    world.await_pause();
    second.worker.start(world.check(&world.base, "true", |job| job.check.exclusive = true), world.run_config());
    let is_reset = world.home.job(&"s".into(), JobId(2)).join("reset-0.json");
    world.sh(&format!("timeout 120 sh -c 'until test -e \"$0\"; do sleep 0.01; done' {is_reset:?}"));
    second.worker.stop(JobId(2));
    assert_eq!(second.ended(), Outcome::Stopped);
    first.worker.stop(JobId(1));
    assert_eq!(first.ended(), Outcome::Stopped);
}

#[test]
fn hooks_may_rewrite_the_files_and_the_message_or_refuse() {
    let world = World::new();
    let work = world.side_commit(&world.base, "echo ugly >b.txt");
    let hooks = |pre_commit: &str| {
        fs::write(world.repo.join(".git/hooks/pre-commit"), format!("#!/bin/sh\n{pre_commit}\n")).unwrap();
        world
            .sh(r#"cd .git/hooks; printf '#!/bin/sh\necho Signed >>"$1"' >commit-msg; chmod +x pre-commit commit-msg"#);
        let work = range(&world.base, &work);
        let save_as = "refs/greenrail/r/a/2".to_owned();
        let job = Job::Hooks(HooksJob { task: "a".into(), work, message: "Add b".into(), save_as });
        world.run("r").finish(world.order(job), world.run_config())
    };

    let formatter =
        "git diff --cached | grep -q '^+pretty' || { echo pretty >$(git diff --cached --name-only); exit 1; }";
    let Outcome::Hooks(HooksOutcome::Passed { snapshot, message }) = hooks(formatter) else { panic!("refused") };
    assert_eq!((message.as_str(), paths(&snapshot)), ("Add b\nSigned", vec!["b.txt"]));
    assert_eq!(world.sh("git show refs/greenrail/r/a/2:b.txt"), "pretty");

    for refusing in ["echo no way; exit 1", "echo no way | tee -a b.txt; exit 1"] {
        assert!(
            matches!(hooks(refusing), Outcome::Hooks(HooksOutcome::Failed { output, .. }) if output.in_english().contains("no way"))
        );
    }
}

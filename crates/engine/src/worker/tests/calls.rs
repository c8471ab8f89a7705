//! Tests of an agent's call: its workspace, grants, failures and sandbox.

use super::*;
use crate::{
    confinement::Confinement,
    options::{Effect, ReadMode},
    pool,
    worker::logs,
};
use greenrail_agents::event::AgentEvent;
use greenrail_core::{
    cause::RefusalKind,
    job::{CallEnd, Inspection},
    result::Reported,
};
use greenrail_types::{config::SandboxMode, money::Money};

const SPEND_A_DOLLAR: &str = r#"echo '{"type":"usage","input":7,"cost_usd":1}'"#;

fn cents(cents: u64) -> Amount {
    Amount { cost: Money::cents(cents), ..Amount::UNLIMITED }
}

#[test]
fn a_call_is_saved_inspected_and_masked() {
    let mut world = World::new();
    world.config.workspace.copy = vec![".env".into()];
    world.config.workspace.env.insert("DB".into(), "db_${GREENRAIL_SLOT}".into());
    world.sh("echo APP_TOKEN=copied-secret-123 >.env");
    let script = format!(
        r#"cat >"$SHARED/prompt"; echo two >a.txt; echo x >greenrail.toml; {SPEND_A_DOLLAR}; cat .env
        echo "$GREENRAIL_RUN $GREENRAIL_TASK $GREENRAIL_ROLE $GREENRAIL_MODEL $GREENRAIL_ATTEMPT $DB ${{OPENAI_API_KEY:-no key}}"
        echo '{{"status":"completed","summary":"copied-secret-123",
               "acceptance":[{{"id":"A1","met":true,"evidence":"See a.txt and src/gone.rs"}}]}}' >"$GREENRAIL_RESULT_FILE""#
    );
    let mut order = world.call("fix", |_| {});
    order.inspection = Some(Inspection { outputs: vec!["a.txt".into(), "b.txt".into()], ..Default::default() });
    let call = called(world.run("r").finish(order, world.scripted(&script)));

    assert_eq!((call.end, call.usage.cost), (CallEnd::Finished, Some(Money::cents(100))));
    assert_eq!(call.answer, "APP_TOKEN=[masked]\nr fix implementer scripted 1 db_1 no key");
    assert!(matches!(call.result, Reported::Result(result) if result.summary == "[masked]"));
    assert_eq!(call.missing_files, ["src/gone.rs"]);
    let snapshot = call.snapshot.unwrap();
    assert_eq!(paths(&snapshot), ["a.txt", "greenrail.toml"]);
    assert_eq!((snapshot.missing_outputs, snapshot.suspicions.len()), (vec!["b.txt".to_owned()], 1));
    assert_eq!(world.sh(&format!("git show {}:a.txt; git status --porcelain", snapshot.saved)), "two");
    assert!(read(world.shared.join("prompt")).contains("Sign in with [masked]."));

    let dir = world.home.job(&"r".into(), JobId(1));
    let [agent] = &logs::parts(&dir)[..] else { panic!("one part") };
    let mut events = Vec::new();
    agent.events(ReadMode::SoFar, |event| events.push(event)).unwrap();
    assert!(matches!(events[..], [AgentEvent::Usage { .. }, AgentEvent::Answer { .. }]), "{events:?}");
    assert!(logs::prompt(&dir).unwrap().contains("Do it."));
}

#[test]
fn a_correction_gets_the_same_directory_with_conflict_markers() {
    let world = World::new();
    let run = world.run("r");
    let first = called(run.finish(world.call("fix", |_| {}), world.scripted("echo mine >a.txt; echo $GREENRAIL_SLOT")));
    let other = called(run.finish(world.call("other", |_| {}), world.scripted("echo $GREENRAIL_SLOT")));
    assert_ne!(first.answer, other.answer);

    let tip = world.side_commit(&world.base, "echo theirs >a.txt");
    let carry = Some(range(&world.base, &first.snapshot.unwrap().commit));
    let order = world.call("fix", |call| {
        call.base = tip;
        call.carry = carry;
    });
    let second =
        called(world.run("r").finish(order, world.scripted("grep -q 'conflict markers'; echo $GREENRAIL_SLOT")));
    assert_eq!((second.end, &second.answer), (CallEnd::Finished, &first.answer));
    assert_eq!(second.snapshot.unwrap().conflicted, ["a.txt"]);

    world.run("r").worker.release_except(&|task| task.as_str() == "other");
    let reused =
        called(world.run("s").finish(world.call("next", |_| {}), world.scripted("echo $GREENRAIL_SLOT; cat a.txt")));
    assert_eq!(reused.answer, format!("{}\none", first.answer));
}

#[test]
fn a_call_over_its_grant_goes_on_with_more_or_ends_with_its_work_saved() {
    let world = World::new();
    let run = world.run("r");
    let run_config = world.scripted(&format!("echo two >a.txt; {SPEND_A_DOLLAR}; {PAUSE}"));

    run.worker.start(world.call("more", |call| call.grant = cents(10)), run_config.clone());
    assert_eq!(run.reading().usage.cost, Some(Money::cents(100)));
    run.worker.grant(JobId(1), cents(200));
    assert_eq!(run.reading().grant, cents(200));
    world.await_pause();
    world.unpause();
    assert_eq!(called(run.ended()).end, CallEnd::Finished);

    run.worker.start(world.call("refused", |call| call.grant = cents(10)), run_config);
    run.reading();
    run.worker.refuse_grant(JobId(2));
    let call = called(run.ended());
    assert_eq!((call.end, paths(&call.snapshot.unwrap())), (CallEnd::OverGrant, vec!["a.txt"]));
}

#[test]
fn during_set_up_a_grant_is_acknowledged_and_a_stop_calls_no_agent() {
    let mut world = World::new();
    world.config.workspace.setup = vec![sh(PAUSE).into()];
    let run = world.run("r");
    run.worker.start(world.call("fix", |_| {}), world.scripted(r#"touch "$SHARED/called""#));
    world.await_pause();
    run.worker.grant(JobId(1), cents(5));
    assert_eq!(run.reading().grant, cents(5));
    run.worker.stop(JobId(1));
    assert_eq!(run.ended(), Outcome::Stopped);
    assert!(!world.shared.join("called").exists());
}

#[test]
fn failures_are_told_apart() {
    let mut world = World::new();
    let run = world.run("r");
    let refused = world.scripted(r#"echo '{"type":"error","message":"usage limit has been reached"}'"#);
    let end = called(run.finish(world.call("a", |_| {}), refused)).end;
    assert!(matches!(&end, CallEnd::Refused(refusal) if refusal.kind == RefusalKind::Quota), "{end:?}");

    let crashed =
        called(run.finish(world.call("a", |_| {}), world.scripted("touch new; mkfifo $GREENRAIL_RESULT_FILE; exit 3")));
    assert!(matches!(crashed.end, CallEnd::Crashed { .. }));
    assert_eq!((paths(&crashed.snapshot.clone().unwrap()), crashed.result), (vec!["new"], Reported::Nothing));

    let mut absent = Arc::into_inner(world.run_config()).unwrap();
    absent.config.agents[0].command = Argv(vec!["no-such-agent".into()]);
    assert!(broken(run.finish(world.call("a", |_| {}), Arc::new(absent))).contains("`no-such-agent` was not found"));

    world.config.workspace.setup = vec![sh("touch half-made; echo no network; exit 1").into()];
    assert!(broken(run.finish(world.call("a", |_| {}), world.run_config())).contains("no network"));
    let carry = Some(range(&world.base, &crashed.snapshot.unwrap().commit));
    let shown = called(run.finish(world.call("a", |call| call.carry = carry), world.scripted("grep -q 'no network'")));
    assert_eq!((shown.end, paths(&shown.snapshot.unwrap())), (CallEnd::Finished, vec!["new"]));
}

#[test]
fn a_judge_reads_the_patch_and_what_it_writes_is_dropped() {
    let world = World::new();
    let work = world.side_commit(&world.base, "echo judged >a.txt; seq 99999 >big.txt");
    let mut order = world.call("fix.judge", |call| {
        call.save_as = None;
        call.subject = "fix".into();
    });
    order.brief.as_mut().unwrap().assignment =
        Assignment::Judge { patch: range(&world.base, &work), criterion: "".into() };
    let script = r#"cat >p; grep -qx +judged p; grep -qx +99999 "$(grep -o '/.*whole.patch' p)"; echo $GREENRAIL_TASK"#;
    let call = called(world.run("r").finish(order, world.scripted(script)));
    assert_eq!((call.end, call.answer.as_str(), call.snapshot), (CallEnd::Finished, "fix", None));
}

#[test]
fn the_sandbox_keeps_an_agent_from_the_checkout_and_its_supervisors_files() {
    let mut world = World::new();
    let job = world.home.job(&"r".into(), JobId(1));
    let state = world.home.pools();
    let script = format!(
        r#"touch "$TMPDIR/ok"; echo "$TMPDIR" >"$SHARED/tmp"
        for dir in {:?} {job:?} {job:?}/agent {state:?}; do touch "$dir/x" 2>/dev/null || :; done"#,
        world.repo
    );
    let places = [world.repo.clone(), job.clone(), job.join("agent"), state];
    let written = || places.iter().filter(|dir| dir.join("x").exists()).count();
    let sandboxed = matches!(Confinement::without_view(SandboxMode::Auto), Ok(Confinement::Limits { .. }));
    let call = called(world.run("r").finish(world.call("a", |_| {}), world.scripted(&script)));
    assert_eq!((call.end, written()), (CallEnd::Finished, if sandboxed { 0 } else { 4 }));
    assert!(!Path::new(read(world.shared.join("tmp")).trim()).exists());

    world.config.sandbox.mode = SandboxMode::Off;
    called(world.run("r").finish(world.call("a", |_| {}), world.scripted(&script)));
    assert_eq!(written(), 4);
}

#[test]
fn trimming_takes_only_free_workspaces() {
    let mut world = World::new();
    // The agents then print the workspaces' own paths.
    world.config.sandbox.namespaces = false;
    let run = world.run("r");
    let [held, free] =
        ["held", "free"].map(|task| called(run.finish(world.call(task, |_| {}), world.scripted("pwd"))).answer);
    run.worker.release_except(&|task| task.as_str() == "held");
    let trim = |max_bytes, effect| -> Vec<PathBuf> {
        pool::trim(&world.home, max_bytes, effect, &|_| false).unwrap().trimmed.into_iter().map(|it| it.dir).collect()
    };
    assert!(trim(u64::MAX, Effect::Apply).is_empty());
    assert_eq!((trim(0, Effect::Preview), Path::new(&free).exists()), (vec![free.clone().into()], true));
    assert_eq!((trim(0, Effect::Apply), Path::new(&free).exists()), (vec![free.clone().into()], false));

    pool::release_run(&world.home, &"r".into()).unwrap();
    assert_eq!(trim(0, Effect::Preview), [PathBuf::from(&held)]);
    fs::remove_dir_all(&world.repo).unwrap();
    assert_eq!((trim(u64::MAX, Effect::Apply), Path::new(&held).exists()), (vec![held.clone().into()], false));
}

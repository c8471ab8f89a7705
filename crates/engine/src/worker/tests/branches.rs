//! Tests of the jobs that merge, move the run branch, and land.

use super::*;
use greenrail_core::job::{
    AdvanceJob, AdvanceOutcome, Intent, LandJob, LandOutcome, MergeJob, MergeOutcome, NewCommit, StageJob, StageOutcome,
};

#[test]
fn a_car_is_merged_up_to_the_first_conflict_and_stays_pinned() {
    let world = World::new();
    let run = world.run("r");
    let edits = ["echo two >a.txt", "echo b >b.txt", "echo three >a.txt", "echo c >c.txt"];
    let changes = edits.map(|edit| range(&world.base, &world.side_commit(&world.base, edit))).to_vec();
    let outcome =
        run.finish(world.order(Job::Merge(MergeJob { onto: world.base.clone(), changes })), world.run_config());
    let Outcome::Merge(MergeOutcome { merged, conflict, .. }) = outcome else { panic!("{outcome:?}") };
    assert_eq!((merged.len(), conflict), (2, Some(vec!["a.txt".to_owned()])));

    world.sh("git update-ref refs/greenrail/r/_pins/hooks-9 HEAD");
    let pins = || world.sh("git for-each-ref --format='%(objectname)' refs/greenrail");
    assert_eq!(pins(), format!("{}\n{}", merged[1].commit, world.base));
    run.worker.unpin();
    assert_eq!(pins(), merged[1].commit.as_str());
}

#[test]
fn advancing_twice_moves_the_branch_once_and_never_over_anothers_commit() {
    let world = World::new();
    let advance = |from: &Oid, edit: &str| {
        let commits =
            vec![NewCommit { tree: world.tree(&world.side_commit(from, edit)), message: "m".into(), merges: None }];
        let job = Job::Advance(AdvanceJob { from: from.clone(), parent: from.clone(), commits });
        world.run("r").finish(world.order(job), world.run_config())
    };
    let first = advance(&world.base, "touch b");
    let tip = world.sh("git rev-parse greenrail/r").parse::<Oid>().unwrap();
    assert_eq!(first, Outcome::Advance(AdvanceOutcome { commits: vec![tip.clone()] }));
    assert_eq!(advance(&world.base, "touch b"), first);
    assert!(broken(advance(&world.base, "touch c")).contains("git branch -f"));
    world.sh("git worktree add -q ../other greenrail/r");
    assert!(broken(advance(&tip, "touch c")).contains("checked out"));
}

#[test]
fn runs_take_turns_to_land_on_a_branch_that_moves_and_is_renamed() {
    let world = World::new();
    let [one, two, clash] = ["echo b >b", "touch c", "echo x >b"].map(|edit| world.side_commit(&world.base, edit));
    let stage = |branch: &str, intent| {
        world.order(Job::Stage(StageJob { branch: branch.into(), intent, companions: Vec::new() }))
    };
    let deliver =
        |work: &Oid| stage("main", Intent::Deliver { work: range(&world.base, work), squash: None, fallback: None });
    let land = |run: &Run, staged: Outcome| {
        let Outcome::Stage(StageOutcome::Staged { branch, from, to, .. }) = staged else { panic!("{staged:?}") };
        let order = world.order(Job::Land(LandJob { branch, from: from.clone(), to: to.clone() }));
        assert_eq!(
            [0, 1].map(|_| run.finish(order.clone(), world.run_config())),
            [Outcome::Land(LandOutcome::Landed), Outcome::Land(LandOutcome::Landed)]
        );
        run.worker.release_landing_lock();
        range(&from, &to)
    };
    let first = world.run("r");
    let second = world.run("s");
    world.sh("git branch -m main trunk");

    let staged = first.finish(deliver(&one), world.run_config());
    let waiting = deliver(&two);
    second.worker.start(waiting.clone(), world.run_config());
    second.worker.stop(waiting.id);
    assert_eq!(second.ended(), Outcome::Stopped);
    second.worker.start(deliver(&two), world.run_config());
    let landed = land(&first, staged);
    assert_eq!(landed.to, one);
    land(&second, second.ended());
    assert_eq!(world.sh("ls"), "a.txt\nb\nc\ndeps.lock");

    assert!(
        matches!(first.finish(deliver(&one), world.run_config()), Outcome::Stage(StageOutcome::Staged { from, to, .. }) if from == to)
    );
    assert!(
        matches!(first.finish(deliver(&clash), world.run_config()), Outcome::Stage(StageOutcome::Conflict { paths, .. }) if paths == ["b"])
    );
    let undo = || Intent::Undo { landed: landed.clone(), message: "Undo".into() };
    land(&first, first.finish(stage("trunk", undo()), world.run_config()));
    assert_eq!(world.sh("ls"), "a.txt\nc\ndeps.lock");
    assert!(matches!(
        first.finish(stage("gone", undo()), world.run_config()),
        Outcome::Stage(StageOutcome::Obstructed { .. })
    ));
}

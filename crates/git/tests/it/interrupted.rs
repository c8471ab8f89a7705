//! Tests that a reset or a landing can be completed after greenrail or git was killed in the middle of it.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use greenrail_git::{Blocked, Error, LandResult, Repo, Workspace, WorkspaceOptions};
use greenrail_types::ids::Oid;

use crate::fixture::{Fixture, PIN, eventually, listing, paths, sh};

/// A repository, and a commit whose checkout runs `action` midway, once, as a smudge filter.
fn with_trap(action: &str) -> (Fixture, Oid, Oid) {
    let f = Fixture::new("echo 'm filter=trap' > .gitattributes; for n in a gone m z; do echo old > $n; done");
    let from = f.head();
    let to = f.commit_aside(&f.head(), "rm gone; mkdir b; for n in a b/new m z; do echo new > $n; done");
    f.sh(&format!(
        "touch ../armed; git config filter.trap.smudge 'if rm ../armed 2>/dev/null; then {action}; fi; cat'"
    ));
    (f, from, to)
}

/// The filter's parent is the git that this test started.
const KILL_GIT: &str = "kill -9 $PPID";
const STALL: &str = "touch ../stalled; while test -e ../stalled; do sleep 0.05; done";

#[test]
fn a_landing_whose_git_was_killed_names_the_lock_and_is_then_completed() {
    let (f, from, to) = with_trap(KILL_GIT);
    f.sh("touch mine");
    let lock = f.root.join(".git/index.lock");
    let half_checked_out = paths(&["a", "b/new", "gone", "m"]);
    let blocked = LandResult::Blocked(Blocked::Locked { lock: lock.clone(), half_checked_out });
    assert_eq!(f.land(&from, &to), blocked);
    assert_eq!(f.land(&from, &to), blocked);
    std::fs::remove_file(lock).unwrap();

    f.sh("echo edited since >> a");
    assert!(matches!(f.land(&from, &to), LandResult::Blocked(Blocked::LocalFiles { files, .. }) if files.len() == 1));
    f.sh("grep -q since a; echo new > a");
    assert_eq!(f.land(&from, &to), LandResult::Landed);
    assert_eq!((f.head(), f.status(), f.sh("cat a b/new m z")), (to, "?? mine".into(), "new\nnew\nnew\nnew".into()));
}

#[test]
fn a_move_that_stopped_between_the_files_and_the_ref_is_completed() {
    let f = Fixture::new("echo old > a; echo old > gone");
    let old = f.head();
    let new = f.commit_aside(&f.head(), "echo new > a; rm gone; touch b");
    for (from, to) in [(&old, &new), (&new, &old)] {
        f.sh(&format!("git read-tree -m -u {from} {to}"));
        assert_eq!(f.land(from, to), LandResult::Landed);
        assert_eq!((&f.head(), f.status()), (to, "".into()));
    }
}

/// Starts `test` again as a process of its own, and kills that while its git is stalled in the filter.
fn kill_caller_midway(test: &str, f: &Fixture, to: &Oid) {
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", test]).env("CALLER_TOP", &f.top).env("CALLER_TO", to.as_str()).stdout(Stdio::null());
    let mut caller = again.spawn().unwrap();
    eventually(|| f.top.join("stalled").exists());
    caller.kill().unwrap();
    caller.wait().unwrap();
}

fn as_caller(call: impl FnOnce(&Path, &Repo, &Oid)) -> bool {
    let (Some(top), Ok(to)) = (std::env::var_os("CALLER_TOP"), std::env::var("CALLER_TO")) else { return false };
    call(Path::new(&top), &Repo::discover(&Path::new(&top).join("repo")).unwrap(), &to.parse().unwrap());
    true
}

/// Shows that the orphaned git holds `lock`, then lets it go on while `next` waits.
fn resume<T: Send>(f: &Fixture, lock: &str, next: impl FnOnce() -> T + Send) -> T {
    assert!(std::fs::File::open(f.top.join(lock)).unwrap().try_lock().is_err());
    std::thread::scope(|scope| {
        let next = scope.spawn(next);
        std::fs::remove_file(f.top.join("stalled")).unwrap();
        next.join().unwrap()
    })
}

#[test]
fn a_landing_outlives_its_caller() {
    if as_caller(|top, repo, to| drop(repo.land("trunk", &repo.head().unwrap(), to, &top.join("landing")))) {
        return;
    }
    let (f, from, to) = with_trap(STALL);
    kill_caller_midway("interrupted::a_landing_outlives_its_caller", &f, &to);
    assert_eq!(resume(&f, "landing/landing.lock", || f.land(&from, &to)), LandResult::AlreadyThere);
    assert_eq!((f.head(), f.status()), (to, "".into()));
}

#[test]
fn a_reset_waits_for_the_git_of_a_killed_one() {
    if as_caller(|top, repo, to| {
        let workspace = Workspace::new(repo, &top.join("work"), &top.join("state"), WorkspaceOptions::default());
        workspace.unwrap().reset(to).unwrap();
    }) {
        return;
    }
    let (f, from, to) = with_trap(STALL);
    kill_caller_midway("interrupted::a_reset_waits_for_the_git_of_a_killed_one", &f, &to);
    let workspace = f.workspace(&[], &[]);
    // Half a checkout must not pass for an agent's deletions.
    assert!(matches!(resume(&f, "state/lock", || f.save(&workspace, &to, PIN)), Err(Error::WorkspaceNotReady { .. })));
    workspace.reset(&from).unwrap();
    assert_eq!(listing(workspace.dir()), ".gitattributes a gone m z");
}

#[test]
fn a_stale_lock_or_a_broken_index_of_ours_stops_nothing() {
    let f = Fixture::new("touch a");
    let workspace = f.workspace(&[], &[]);
    for damage in ["touch index.lock draft.lock", "echo junk > index", "rm index"] {
        assert_eq!(f.changed(&f.attempt(&workspace, &format!("touch b; cd ../state; {damage}"))), "A b");
        sh(&f.top.join("state"), &format!("touch index; {damage}"));
        workspace.reset(&f.head()).unwrap();
        assert_eq!(listing(workspace.dir()), "a");
    }
}

#[test]
fn an_index_that_names_a_pruned_object_is_rebuilt() {
    let f = Fixture::new("touch a");
    let workspace = f.workspace(&[], &[]);
    let base = f.head();
    workspace
        .reset_with_change(&base, &f.commit_aside(&base, "echo unpinned > b"), greenrail_git::ShowChangesAs::Staged)
        .unwrap();
    f.sh("git gc -q --prune=now");
    sh(workspace.dir(), "touch c");
    assert_eq!(f.changed(&f.save(&workspace, &base, PIN).unwrap()), "A b, A c");
    assert_eq!(f.sh(&format!("git show {PIN}:b")), "unpinned");
}

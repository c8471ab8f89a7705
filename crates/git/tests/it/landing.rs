//! Landing and undoing beside the user's own work.

use greenrail_git::{
    Blocked, Error, LandResult, LocalFile,
    LocalState::{Ignored, Staged, Unstaged, Untracked},
    Operation,
};
use greenrail_types::ids::Oid;

use crate::fixture::{Fixture, listing, sh};

const BEFORE: &str = "echo '*.local' > .gitignore; mkdir -p to-file; for n in edit gone mine also to-dir to-file/x; do echo old > $n; done";
const CHANGE: &str = "rm -r gone to-dir to-file; mkdir to-dir dir; for n in edit new x.local dir/f to-dir/x to-file; do echo new > $n; done";
const LANDED: &str = ".gitignore also dir/f edit mine new to-dir/x to-file x.local";

/// The same move of files, made forward or as an undo.
fn moves() -> [(Fixture, Oid, Oid); 2] {
    let forward = Fixture::new(BEFORE);
    let from = forward.head();
    let to = forward.commit_aside(&forward.head(), CHANGE);
    let back = Fixture::new(&format!("{BEFORE}; {CHANGE}; git add -f x.local"));
    let old = back.head();
    let new = back.commit(&format!("rm -r new x.local dir to-dir to-file; {BEFORE}"));
    [(forward, from, to), (back, new, old)]
}

#[test]
fn local_work_on_other_paths_keeps_its_bytes_and_staging() {
    for (f, from, to) in moves() {
        f.sh("git config merge.autoStash true; git config merge.ff false; git config merge.verifySignatures true
              git config branch.trunk.mergeOptions --squash; touch -t 200101010000 edit
              echo staged > mine; git add mine; echo unstaged >> mine; echo unstaged > also; touch z z.local");
        let status = f.status();
        assert_eq!(f.land(&from, &to), LandResult::Landed);
        assert_eq!((f.head(), f.status(), listing(&f.root)), (to.clone(), status, format!("{LANDED} z z.local")));
        assert_eq!(f.sh("git stash list; git show :mine; cat mine edit"), "staged\nstaged\nunstaged\nnew");
        assert_eq!(f.land(&from, &to), LandResult::AlreadyThere);
    }
}

#[test]
fn local_work_on_the_same_paths_is_named_and_left_alone() {
    let cases = [
        ("echo mine > edit", "edit", Unstaged),
        ("echo mine > edit; git add edit", "edit", Staged),
        ("echo mine > edit; git add edit; echo old > edit", "edit", Staged),
        ("git update-index --assume-unchanged edit; echo mine > edit", "edit", Unstaged),
        ("git update-index --skip-worktree edit; echo mine > edit", "edit", Unstaged),
        ("rm edit", "edit", Unstaged),
        ("echo mine > gone", "gone", Unstaged),
        ("git rm -q --cached gone", "gone", Untracked),
        ("touch new", "new", Untracked),
        ("echo mine > x.local", "x.local", Ignored),
        ("echo mine > dir", "dir", Untracked),
        ("ln -s .. dir", "dir", Untracked),
        ("mkdir new; touch new/a.local", "new/a.local", Ignored),
        ("touch to-file/a.local", "to-file/a.local", Ignored),
    ];
    for (f, from, to) in moves() {
        f.sh("git config merge.autoStash true");
        for (script, path, state) in cases {
            f.sh(script);
            let before = f.users_bytes();
            let files = vec![LocalFile { path: path.into(), state }];
            assert_eq!(
                f.land(&from, &to),
                LandResult::Blocked(Blocked::LocalFiles { worktree: f.root.clone(), files }),
                "{script}"
            );
            assert_eq!(f.users_bytes(), before, "{script}");
            f.sh("rm .git/index; git reset -q --hard; git clean -qfdx");
        }
        assert_eq!(f.land(&from, &to), LandResult::Landed);
    }
}

#[test]
fn a_branch_that_moved_is_reported_and_left() {
    for (f, from, to) in moves() {
        let now = f.commit("touch meanwhile");
        assert_eq!(f.land(&from, &to), LandResult::Moved { now: now.clone() });
        assert_eq!(f.head(), now);
    }
    let f = Fixture::new("touch a");
    let from = f.head();
    let to = f.commit("touch b");
    let later = f.commit("touch c");
    assert_eq!(f.land(&from, &to), LandResult::AlreadyThere);
    let sibling = f.commit_aside(&from, "touch d");
    assert!(matches!(f.repo().land("trunk", &later, &sibling, &f.top.join("landing")), Err(Error::Diverged { .. })));
}

#[test]
fn after_a_switch_the_branch_moves_and_the_checkout_does_not() {
    for switch in ["git checkout -qb other", "git checkout -q --detach"] {
        for (f, from, to) in moves() {
            f.sh(&format!("{switch}; echo mine > edit"));
            assert_eq!(f.land(&from, &to), LandResult::Landed);
            assert_eq!(
                (f.repo().branch_tip("trunk").unwrap(), f.head(), f.status()),
                (Some(to), from, " M edit".into())
            );
        }
    }
}

#[test]
fn it_lands_in_whichever_worktree_holds_the_branch() {
    for (f, from, to) in moves() {
        f.sh("git checkout -qb other; git worktree add -q ../linked trunk; touch ../linked/new");
        let linked = f.top.join("linked");
        assert!(
            matches!(f.land(&from, &to), LandResult::Blocked(Blocked::LocalFiles { worktree, .. }) if worktree == linked)
        );
        f.sh("rm ../linked/new");
        assert_eq!(f.land(&from, &to), LandResult::Landed);
        assert_eq!((sh(&linked, "git status --porcelain"), listing(&linked)), ("".into(), LANDED.into()));
        assert_eq!((f.head(), f.status()), (from, "".into()));
    }
}

#[test]
fn an_unfinished_operation_blocks() {
    let f = Fixture::new("echo 1 > a");
    let side = f.commit_aside(&f.head(), "echo side > a");
    let from = f.commit("echo 2 > a");
    let to = f.commit_aside(&from, "touch b");
    let cases = [
        (format!("merge {side}"), "merge --abort", Operation::Merge),
        (format!("rebase {side}"), "rebase --abort", Operation::Rebase),
        (format!("cherry-pick {side}"), "cherry-pick --abort", Operation::CherryPick),
        (format!("revert {side}"), "revert --abort", Operation::Revert),
        ("bisect start; git checkout -q --detach".to_owned(), "bisect reset", Operation::Bisect),
    ];
    for (start, abort, operation) in cases {
        f.sh(&format!("git {start} || true"));
        assert_eq!(
            f.land(&from, &to),
            LandResult::Blocked(Blocked::InProgress { operation, worktree: f.root.clone() })
        );
        f.sh(&format!("git {abort}"));
    }
    assert_eq!(f.land(&from, &to), LandResult::Landed);
}

#[test]
fn a_renamed_or_deleted_branch_blocks() {
    let f = Fixture::new("touch a");
    let from = f.head();
    let to = f.commit_aside(&f.head(), "touch b");
    let gone = |renamed_to| LandResult::Blocked(Blocked::BranchGone { branch: "trunk".into(), renamed_to });
    f.sh("git branch -m main");
    assert_eq!(f.land(&from, &to), gone(Some("main".into())));
    f.sh("git checkout -q --detach; git branch -D main");
    assert_eq!(f.land(&from, &to), gone(None));
}

#[test]
fn anothers_lock_is_named_and_never_removed() {
    let f = Fixture::new("touch a");
    let from = f.head();
    let to = f.commit_aside(&f.head(), "touch b");
    f.sh("touch -t 200101010000 .git/index.lock");
    let LandResult::Blocked(blocked) = f.land(&from, &to) else { panic!("not blocked") };
    assert!(matches!(&blocked, Blocked::Locked { lock, .. } if lock.ends_with("index.lock")), "{blocked:?}");
    assert!(f.root.join(".git/index.lock").exists());
}

#[test]
fn a_daemon_that_the_users_hook_starts_does_not_hold_up_the_next_landing() {
    let f = Fixture::new("touch a");
    let from = f.head();
    let to = f.commit_aside(&f.head(), "touch b");
    f.program("repo/.git/hooks/post-merge", "touch ../running; (while test -e ../running; do sleep 0.1; done) &");
    assert_eq!(f.land(&from, &to), LandResult::Landed);
    assert_eq!(f.land(&to, &from), LandResult::Landed);
    std::fs::remove_file(f.top.join("running")).unwrap();
}

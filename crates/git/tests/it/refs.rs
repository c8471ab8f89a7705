//! Tests of greenrail's private refs and of moving the run's branch.

use greenrail_git::{BranchMove, Error};

use crate::fixture::Fixture;

#[test]
fn private_refs_change_together_and_run_no_hook() {
    let f = Fixture::new("touch a");
    f.program("repo/.git/hooks/reference-transaction", "touch ran; exit 1");
    let repo = f.repo();
    let head = f.head();
    repo.set_refs(&[("refs/greenrail/a/1", &head), ("refs/greenrail/a/2", &head), ("refs/greenrail/ab/1", &head)])
        .unwrap();
    assert!(repo.set_refs(&[("refs/greenrail/a/3", &head), ("refs/greenrail/a/no..good", &head)]).is_err());
    let names = |prefix| repo.list_refs(prefix).unwrap().into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    assert_eq!(names("refs/greenrail/a"), ["refs/greenrail/a/1", "refs/greenrail/a/2"]);
    repo.delete_refs(&["refs/greenrail/a/1", "refs/greenrail/a/2", "refs/greenrail/a/gone"]).unwrap();
    assert_eq!(names("refs/greenrail/"), ["refs/greenrail/ab/1"]);
    assert!(matches!(repo.delete_refs(&["refs/heads/trunk"]), Err(Error::ForeignRef { .. })));
    assert_eq!(repo.create_branch("greenrail/a", &head).unwrap(), BranchMove::Done);
    assert!(!f.root.join("ran").exists());
}

#[test]
fn the_run_branch_moves_by_compare_and_swap() {
    let f = Fixture::new("touch a");
    let a = f.head();
    let b = f.commit("touch b");
    let c = f.commit("touch c");
    let repo = f.repo();
    let run = "greenrail/run";
    assert_eq!(repo.move_branch(run, &a, &b).unwrap(), BranchMove::Elsewhere { now: None });
    for _ in 0..2 {
        assert_eq!(repo.create_branch(run, &a).unwrap(), BranchMove::Done);
    }
    assert_eq!(repo.create_branch(run, &b).unwrap(), BranchMove::Elsewhere { now: Some(a.clone()) });
    for _ in 0..2 {
        assert_eq!(repo.move_branch(run, &a, &b).unwrap(), BranchMove::Done);
    }
    assert_eq!(repo.move_branch(run, &a, &c).unwrap(), BranchMove::Elsewhere { now: Some(b.clone()) });
    assert_eq!(repo.branch_tip("greenrail").unwrap(), None);

    f.sh("git worktree add -q ../look greenrail/run");
    let checked_out = BranchMove::CheckedOut { worktree: f.top.join("look") };
    assert_eq!(repo.move_branch(run, &b, &c).unwrap(), checked_out);
    assert_eq!(repo.delete_branch(run, &b).unwrap(), checked_out);
    f.sh("cd ../look; git rebase -x false HEAD~1 || true; ! git symbolic-ref -q HEAD");
    assert_eq!(repo.move_branch(run, &b, &c).unwrap(), checked_out);
    f.sh("git worktree remove -f ../look");
    assert_eq!(repo.delete_branch(run, &b).unwrap(), BranchMove::Done);
    assert_eq!(repo.branch_tip(run).unwrap(), None);
}

#[test]
fn an_abandoned_lock_is_removed_only_from_our_own_refs() {
    let f = Fixture::new("touch a");
    let a = f.head();
    let b = f.commit("git branch theirs; touch b");
    f.sh("cd .git/refs; mkdir greenrail; touch greenrail/pin.lock heads/theirs.lock");
    let repo = f.repo();
    std::thread::scope(|scope| {
        scope.spawn(|| repo.set_refs(&[("refs/greenrail/pin", &a)]).unwrap());
        assert!(repo.move_branch("theirs", &a, &b).unwrap_err().to_string().contains("theirs.lock"));
    });
    assert_eq!(repo.find_commit("refs/greenrail/pin").unwrap(), Some(a));
    assert!(f.root.join(".git/refs/heads/theirs.lock").exists());
}

#[test]
fn a_renamed_branch_is_found_through_several_renames() {
    let f = Fixture::new("touch a");
    f.sh("git branch other; git branch -m trunk middle; git branch -m middle feature/last");
    assert_eq!(f.repo().renamed_branch("trunk").unwrap().as_deref(), Some("feature/last"));
    assert_eq!(f.repo().renamed_branch("never").unwrap(), None);
}

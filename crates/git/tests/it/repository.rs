//! Discovery, refusals, and reading the user's checkout.

use std::process::Command;

use greenrail_git::{CommitHooks, Error, Hooks, Repo};
use greenrail_types::ids::Oid;

use crate::fixture::{Fixture, IDENTITY, listing, paths, sh};

#[test]
fn what_cannot_be_worked_on_is_refused_by_kind() {
    let f = Fixture::bare_directory();
    assert!(matches!(Repo::discover(&f.root), Err(Error::NotARepository { .. })));
    assert!(matches!(Repo::discover(&f.root.join("absent")), Err(Error::NotARepository { .. })));
    f.sh("git init -q --bare ../bare; git init -q; git config user.useConfigOnly true");
    assert!(matches!(Repo::discover(&f.top.join("bare")), Err(Error::Bare { .. })));
    assert!(matches!(Repo::discover(&f.root.join(".git")), Err(Error::NotARepository { .. })));
    assert!(matches!(f.repo().head(), Err(Error::NoCommit)));
    assert!(matches!(f.repo().require_identity(), Err(Error::NoIdentity)));
    f.sh(IDENTITY);
    f.repo().require_identity().unwrap();
    assert!("--all".parse::<Oid>().is_err());
}

/// PATH belongs to the whole process, so this test runs itself again with another.
#[test]
fn a_missing_or_old_git_is_named() {
    if let Ok(expected) = std::env::var("EXPECTED_REFUSAL") {
        let message = Repo::discover(".".as_ref()).unwrap_err().to_string();
        return assert!(message.contains(&expected), "{message}");
    }
    let f = Fixture::bare_directory();
    f.program("old/git", "echo 'git version 2.30.1 (Apple Git-130)'");
    for (dir, expected) in [("repo", "git is not on PATH"), ("old", "2.30.1 (Apple Git-130) is too old")] {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "repository::a_missing_or_old_git_is_named"]);
        let output = again.env("PATH", f.top.join(dir)).env("EXPECTED_REFUSAL", expected).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
}

#[test]
fn linked_worktrees_share_one_identity() {
    let f = Fixture::new("mkdir src; touch src/a");
    f.sh("git worktree add -q -b side ../linked");
    let linked = Repo::discover(&f.top.join("linked/src")).unwrap();
    assert_eq!(linked.root(), f.top.join("linked"));
    assert_eq!(linked.common_dir(), f.repo().common_dir());
    assert_eq!(linked.current_branch().unwrap().as_deref(), Some("side"));
    f.sh("git checkout -q --detach");
    assert_eq!(f.repo().current_branch().unwrap(), None);
}

#[test]
fn a_repository_may_live_at_any_path() {
    let mut f = Fixture::new("touch a");
    let odd = f.top.join("日本 \"x\"\n:y");
    std::fs::rename(&f.root, &odd).unwrap();
    f.root = odd;
    assert_eq!(f.repo().root(), f.root);
    let workspace = f.workspace(&[], &[]);
    workspace.reset(&f.head()).unwrap();
    assert_eq!(sh(workspace.dir(), "git log --format=%s"), "change");
}

#[test]
fn revisions_say_whether_they_are_a_branch() {
    let f = Fixture::new("touch a");
    let first = f.head();
    let second = f.commit("git tag -am v1 v1; touch b");
    let repo = f.repo();
    let resolve = |rev| repo.resolve(rev).map(|found| (found.commit, found.branch)).unwrap();
    assert_eq!(resolve("trunk"), (second.clone(), Some("trunk".into())));
    assert_eq!(resolve("HEAD"), (second.clone(), Some("trunk".into())));
    assert_eq!(resolve("v1"), (first.clone(), None));
    assert_eq!(resolve("trunk~1"), (first.clone(), None));
    for rev in ["nope", "--all", "^trunk", "v1..trunk", "", "HEAD:a"] {
        assert!(matches!(repo.resolve(rev), Err(Error::UnknownRevision { .. })), "{rev}");
    }
    assert!(repo.is_ancestor(&first, &second).unwrap() && !repo.is_ancestor(&second, &first).unwrap());
    assert_eq!(repo.merge_base(&second, &f.commit_aside(&first, "touch c")).unwrap(), Some(first));
}

#[test]
fn uncommitted_changes_are_read_without_a_lock_or_a_write() {
    let f =
        Fixture::new("echo .env > .gitignore; for n in a b c d; do echo 1 > $n; done; echo s > .env; git add -f .env");
    assert_eq!(f.repo().snapshot_checkout().unwrap(), None);
    f.sh("echo 2 > a; git add a; echo 3 > a; rm b; echo new > new; git rm -q --cached .env d; git init -q nested");
    // A status that took the optional lock would write this new time to the index.
    f.sh("touch -t 200101010000 c");
    let before = f.users_bytes();
    assert_eq!(f.repo().dirty_paths().unwrap(), paths(&[".env", "a", "b", "d", "nested", "new"]));
    let commit = f.repo().snapshot_checkout().unwrap().unwrap();
    assert_eq!(f.users_bytes(), before);
    assert_eq!(f.sh(&format!("git rev-parse {commit}^; git show {commit}:a")), format!("{}\n3", f.head()));
    let workspace = f.workspace(&[], &[]);
    workspace.reset(&commit).unwrap();
    assert_eq!(listing(workspace.dir()), ".gitignore a c d new");
}

#[test]
fn commit_hooks_are_found_where_the_users_git_looks() {
    let f = Fixture::new("mkdir src; touch src/a");
    assert_eq!(f.repo().commit_hooks().unwrap(), CommitHooks::default());
    let default = f.program("repo/.git/hooks/pre-commit", "true");
    f.sh("touch .git/hooks/commit-msg; git worktree add -q ../linked");
    let linked = Repo::discover(&f.top.join("linked")).unwrap();
    assert_eq!(
        linked.commit_hooks().unwrap(),
        CommitHooks { pre_commit: Hooks { file: Some(default), ..Hooks::default() }, ..CommitHooks::default() }
    );
    let husky = f.program("repo/.husky/commit-msg", "true");
    f.sh("git config core.hooksPath .husky");
    let below = Repo::discover(&f.root.join("src")).unwrap();
    assert_eq!(
        below.commit_hooks().unwrap(),
        CommitHooks { commit_msg: Hooks { file: Some(husky), ..Hooks::default() }, ..CommitHooks::default() }
    );
}

#[test]
fn files_are_listed_matched_and_read_within_a_limit() {
    let f = Fixture::new("mkdir -p web/deep; printf 0123456789 > a.lock; printf b > web/b.lock; touch web/deep/c");
    let repo = f.repo();
    let head = f.head();
    let matching =
        |glob| repo.files_matching(&head, &[glob]).unwrap().into_iter().map(|it| it.path).collect::<Vec<_>>();
    assert_eq!(matching("*.lock"), paths(&["a.lock"]));
    assert_eq!(matching("**/*.lock"), paths(&["a.lock", "web/b.lock"]));
    assert_eq!(matching("./web/"), paths(&["web/b.lock", "web/deep/c"]));
    assert!(matches!(repo.files_matching(&head, &["../x"]), Err(Error::InvalidPattern { .. })));
    let read = repo.read_files(&head, &["a.lock", "absent", "web/b.lock"], 4).unwrap();
    let read: Vec<_> = read.iter().map(|blob| blob.as_ref().map(|blob| (&blob.content[..], blob.size))).collect();
    assert_eq!(read, [Some((&b"0123"[..], 10)), None, Some((&b"b"[..], 1))]);
    assert_eq!(repo.read_blobs([&"1".repeat(40).parse().unwrap()], 4).unwrap(), [None]);
}

//! Tests of the commit hooks that are packed for a worker.

use greenrail_git::{CommitHooks, Error};

use crate::fixture::{Fixture, sh};

#[test]
fn unpacked_hooks_that_cannot_be_read_are_an_error() {
    let f = Fixture::new("touch a");
    f.sh("mkdir -p .git/hooks; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let repo = f.repo();
    let dir = f.top.join("unpacked");
    assert_eq!(CommitHooks::unpacked(&dir).unwrap(), None);
    repo.unpack_hooks(&repo.pack_hooks(&f.head()).unwrap(), &dir).unwrap();
    let hooks = CommitHooks::unpacked(&dir).unwrap().unwrap();
    assert_eq!(hooks.pre_commit.file, Some(dir.join("hooks/pre-commit")));

    // Even root cannot read a folder as a file.
    sh(&dir, "rm configured/pre-commit; mkdir configured/pre-commit");
    let error = CommitHooks::unpacked(&dir).unwrap_err();
    assert!(matches!(&error, Error::Io { path, .. } if path.ends_with("configured/pre-commit")), "{error}");
}

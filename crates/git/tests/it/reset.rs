//! Tests of what a workspace holds after a reset, and that a reset changes nothing outside it.

use std::os::unix::fs::MetadataExt;

use greenrail_git::{Error, Workspace, WorkspaceOptions};

use crate::fixture::{Fixture, PIN, listing, paths, sh};

#[test]
fn nothing_that_an_agent_left_survives() {
    let f = Fixture::new("echo '*.log' > .gitignore; mkdir src lib; for n in a b c src/d lib/e; do echo 1 > $n; done");
    let workspace = f.workspace(&[], &[]);
    f.attempt(
        &workspace,
        "echo 2 > a; git stash -q; git config leak.key yes; git tag leak; echo hook > .git/hooks/pre-commit
         rm b; mkdir b; touch b/inner x.log; rm c; mkfifo c; rm -r lib; touch lib; git init -q src; git init -q nested
         mkdir -p locked/deep; touch locked/deep/f src/new; chmod 0 locked/deep; chmod 500 locked src; chmod +x a",
    );
    workspace.reset(&f.head()).unwrap();
    assert_eq!(listing(workspace.dir()), ".gitignore a b c lib/e src/d");
    let left =
        "cat a c; git status --porcelain --ignored; git stash list; git tag; ls .git/hooks; git config leak.key || :";
    assert_eq!(sh(workspace.dir(), left), "1\n1");
}

#[test]
fn what_an_agent_does_with_git_stays_in_the_workspace() {
    let f = Fixture::new("echo 1 > a");
    f.sh("git tag -am v1 v1; git branch mine; echo wip > a; git stash -q; git config core.splitIndex true");
    let before = f.users_bytes();
    let workspace = f.workspace(&[], &[]);
    let snapshot = f.attempt(
        &workspace,
        "test $(git describe) = v1; echo 2 > a; git stash -q; git stash clear; git config user.name Agent
         git branch -D mine || true; git tag -d v1; echo hook > .git/hooks/pre-push
         git checkout -qb own; echo 3 > a; git commit -qam own; git gc -q --prune=now; touch uncommitted",
    );
    assert_eq!(f.changed(&snapshot), "M a, A uncommitted");
    assert_eq!(f.users_bytes(), before);
    f.sh("git fsck --no-dangling");
}

#[test]
fn links_are_removed_never_followed() {
    let f = Fixture::new("echo node_modules > .gitignore; mkdir src; touch src/a");
    f.sh("mkdir ../outside; echo precious > ../outside/a; touch ../outside/b");
    let workspace = f.workspace(&[], &["node_modules"]);
    f.attempt(&workspace, "rm -rf src .git; for n in src .git node_modules link; do ln -s ../outside $n; done");
    assert_eq!(workspace.reset(&f.head()).unwrap().kept, paths(&[]));
    assert_eq!(listing(workspace.dir()), ".gitignore src/a");

    sh(&f.top, "rm -rf work; ln -s outside work");
    assert!(matches!(f.save(&workspace, &f.head(), PIN), Err(Error::WorkspaceNotReady { .. })));
    f.attempt(&workspace, "ln -s ../outside link; chmod 500 src");
    workspace.remove().unwrap();
    workspace.remove().unwrap();
    assert_eq!(sh(&f.top, "ls . outside; cat outside/a").replace('\n', " "), ".: outside repo  outside: a b precious");
}

#[test]
fn a_workspace_cannot_be_the_users_checkout() {
    let f = Fixture::new("touch a");
    for dir in [&f.root, &f.top] {
        let made = Workspace::new(&f.repo(), dir, &f.root.join(".git/state"), WorkspaceOptions::default());
        assert!(matches!(made, Err(Error::WorkspaceMisplaced { .. })));
    }
}

#[test]
fn only_keep_paths_that_the_base_ignores_survive() {
    let f = Fixture::new("printf '/target/\\nnode_modules/\\n.yarn\\n' > .gitignore; mkdir src web; touch src/a web/a");
    let workspace = f.workspace(&[], &["target", "node_modules/", ".yarn/cache"]);
    let snapshot = f.attempt(
        &workspace,
        "for d in target src/target web/node_modules gone/node_modules .yarn/cache .yarn/x; do mkdir -p $d; touch $d/f; done",
    );
    assert_eq!(f.changed(&snapshot), "A src/target/f");
    assert_eq!(workspace.reset(&f.head()).unwrap().kept, paths(&[".yarn/cache", "target", "web/node_modules"]));
    assert_eq!(listing(workspace.dir()), ".gitignore .yarn/cache/f src/a target/f web/a web/node_modules/f");
}

#[test]
fn a_kept_cache_never_looks_as_new_as_a_changed_source() {
    let f = Fixture::new("echo target > .gitignore; echo 1 > source");
    let old = f.head();
    let new = f.commit("echo 2 > source");
    let workspace = f.workspace(&[], &["target"]);
    workspace.reset(&old).unwrap();
    sh(workspace.dir(), "mkdir target; touch target/just-built; touch -t 203701010000 target/future");
    workspace.reset(&new).unwrap();
    let second = |path| workspace.dir().join(path).metadata().unwrap().mtime();
    assert!(second("source") > second("target/just-built").max(second("target/future")));

    // An edit that was built and then hidden behind an old date.
    sh(workspace.dir(), "echo 3 > source; touch target/just-built; echo 2 > source; touch -t 200101010000 source");
    f.save(&workspace, &new, PIN).unwrap();
    workspace.reset(&new).unwrap();
    assert!(second("source") > second("target/just-built"));
}

#[test]
fn unchanged_files_keep_their_times() {
    let f = Fixture::new("echo 1 > same; echo 1 > other");
    let old = f.head();
    let new = f.commit("echo 2 > other");
    let workspace = f.workspace(&[], &[]);
    let written = || workspace.dir().join("same").metadata().unwrap().modified().unwrap();
    workspace.reset(&old).unwrap();
    let first = written();
    workspace.reset(&new).unwrap();
    assert_eq!((written(), sh(workspace.dir(), "cat other")), (first, "2".to_owned()));
}

#[test]
fn copy_files_arrive_as_copies() {
    let f = Fixture::new(
        "printf '.env*\\ncerts/\\nother\\n' > .gitignore; echo tracked > .env.example; git add -f .env.example",
    );
    f.sh(
        "echo secret > ../real; ln -s ../real .env; mkdir -p certs/a sub; echo k > certs/a/key; ln -s a/key certs/link
          echo o > other; ln -s other .env.other; touch sub/.env; echo dirty > .env.example",
    );
    let workspace = f.workspace(&[".env*", "certs", "absent"], &[]);
    for _ in 0..2 {
        workspace.reset(&f.head()).unwrap();
        assert_eq!(listing(workspace.dir()), ".env .env.example .env.other .gitignore certs/a/key certs/link");
        let read = "cat .env .env.example .env.other; readlink certs/link; echo spoiled > .env";
        assert_eq!(sh(workspace.dir(), read), "secret\ntracked\no\na/key");
    }
    assert_eq!(f.sh("cat .env"), "secret");
}

#[test]
fn a_staged_reset_shows_the_change_against_the_base() {
    let f = Fixture::new("touch a b");
    let workspace = f.workspace(&[], &[]);
    let first = f.attempt(&workspace, "echo 1 > a; rm b; echo c > c");
    workspace.reset_with_change(&f.head(), &first.tree, greenrail_git::ShowChangesAs::Staged).unwrap();
    assert_eq!(
        sh(workspace.dir(), "git rev-parse HEAD; git status --porcelain"),
        format!("{}\nM  a\nD  b\nA  c", f.head())
    );
    sh(workspace.dir(), "touch d");
    assert_eq!(f.changed(&f.save(&workspace, &f.head(), PIN).unwrap()), "M a, D b, A c, A d");
}

#[test]
fn a_change_of_attributes_rewrites_unchanged_files() {
    let f = Fixture::new("echo 1 > a.txt");
    let plain = f.head();
    let crlf = f.commit("echo '*.txt eol=crlf' > .gitattributes");
    let workspace = f.workspace(&[], &[]);
    for (commit, content) in [(&plain, "1\n"), (&crlf, "1\r\n"), (&plain, "1\n")] {
        workspace.reset(commit).unwrap();
        assert_eq!(std::fs::read_to_string(workspace.dir().join("a.txt")).unwrap(), content);
    }
}

#[test]
fn sixteen_workspaces_start_at_once_while_the_user_holds_the_index() {
    let f = Fixture::new("touch a");
    f.sh("touch .git/index.lock .git/config.lock");
    let repo = f.repo();
    let head = f.head();
    let before = f.users_bytes();
    std::thread::scope(|scope| {
        for n in 0..16 {
            let f = &f;
            let repo = &repo;
            let head = &head;
            scope.spawn(move || {
                let dir = f.top.join(format!("work{n}"));
                let state = f.top.join(format!("state{n}"));
                let workspace = Workspace::new(repo, &dir, &state, WorkspaceOptions::default()).unwrap();
                workspace.reset(head).unwrap();
                sh(&dir, &format!("touch file{n}"));
                let snapshot = f.save(&workspace, head, &format!("refs/greenrail/run/{n}/1")).unwrap();
                assert_eq!(f.changed(&snapshot), format!("A file{n}"));
            });
        }
    });
    assert_eq!(f.users_bytes(), before);
}

//! Tests with unusual repositories, such as those with submodules. Each must give a complete workspace, or be refused
//! with the cause.

use greenrail_git::{Error, LandResult, Merge, Sign};

use crate::fixture::{Fixture, IDENTITY, listing, paths, sh, try_sh};

const FILES: &str = "mkdir in out; echo 1 > in/a; echo 1 > out/b";

/// Reset, git inside the workspace, snapshot, merge, land and undo.
#[track_caller]
fn works_throughout(f: &Fixture) {
    let repo = f.repo();
    let base = f.head();
    let workspace = f.workspace(&[], &[]);
    repo.require_complete_tree(&base).unwrap();
    assert_eq!(repo.snapshot_checkout().unwrap(), None);
    let one = f.attempt(&workspace, "test -z \"$(git status --porcelain)\"; git log --oneline; echo 2 >> out/b");
    assert_eq!((listing(workspace.dir()), f.changed(&one)), ("in/a out/b".into(), "M out/b".into()));
    let two = f.attempt(&workspace, "echo 2 >> in/a");
    let Merge::Clean { tree } = repo.merge(&base, &two.commit, &one.commit).unwrap() else { panic!("conflict") };
    let head = repo.commit(&tree, &[&base], "both", Sign::No).unwrap();
    assert_eq!(f.land(&base, &head), LandResult::Landed);
    assert_eq!((f.status(), f.sh("git show HEAD:in/a HEAD:out/b")), ("".into(), "1\n2\n1\n2".into()));
    assert_eq!(f.land(&head, &base), LandResult::Landed);
    assert_eq!((f.status(), f.head()), ("".into(), base));
}

fn cloned(options: &str) -> Fixture {
    let f = Fixture::new("echo old > old");
    f.commit(&format!("rm old; {FILES}; echo 2 > out/b"));
    f.commit("echo 1 > out/b; git config uploadpack.allowFilter true");
    sh(&f.top, &format!("mv repo origin; git clone -q {options} \"file://$PWD/origin\" repo; cd repo; {IDENTITY}"));
    f
}

#[test]
fn shallow() {
    works_throughout(&cloned("--depth 1"));
}

#[test]
fn sparse() {
    let f = cloned("");
    f.sh("git sparse-checkout set --sparse-index in");
    works_throughout(&f);
    assert_eq!(listing(&f.root), "in/a");
}

#[test]
fn partial_fetches_what_it_lacks_or_says_why_not() {
    let f = cloned("--filter=blob:none --sparse");
    sh(&f.top, "mv origin away");
    assert!(matches!(f.repo().require_complete_tree(&f.head()), Err(Error::PartialClone { .. })));
    sh(&f.top, "mv away origin");
    f.repo().require_complete_tree(&f.head()).unwrap();
    sh(&f.top, "mv origin away");
    assert_eq!(f.changed(&f.attempt(&f.workspace(&[], &[]), "grep 1 out/b; touch c")), "A c");
    sh(&f.top, "mv away origin");
    works_throughout(&f);
}

#[test]
fn autocrlf() {
    let f = cloned("-c core.autocrlf=true -c core.safecrlf=true");
    works_throughout(&f);
    assert_eq!(std::fs::read(f.top.join("work/out/b")).unwrap(), b"1\r\n");
}

#[test]
fn sha256_and_reftable() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let f = Fixture::bare_directory();
        if !try_sh(&f.root, &format!("git init -q -b trunk {option}")).status.success() {
            assert!(option.contains("reftable") && f.sh("git version").as_str() < "git version 2.45");
            continue;
        }
        f.commit(&format!("{IDENTITY}; {FILES}"));
        works_throughout(&f);
    }
}

#[test]
fn a_linked_worktree_of_a_bare_repository() {
    let f = cloned("--bare");
    sh(&f.top, "mv repo bare; git -C bare worktree add -q ../repo trunk");
    works_throughout(&f);
}

#[test]
fn lfs_without_its_filter_is_refused() {
    let f = Fixture::new("echo '# *.bin filter=lfs' > .gitattributes");
    f.repo().require_complete_tree(&f.head()).unwrap();
    let head = f.commit("echo '*.bin filter=lfs diff=lfs -text' > .gitattributes");
    assert!(matches!(f.repo().require_complete_tree(&head), Err(Error::LfsMissing)));
    f.sh("git config filter.lfs.smudge cat");
    f.repo().require_complete_tree(&head).unwrap();
}

/// `vendor/lib`, which has a submodule `deep` of its own.
fn with_submodules() -> Fixture {
    Fixture::new(&format!(
        "add() {{ git -c protocol.file.allow=always submodule -q \"$@\"; }}; top=$(dirname \"$PWD\")
         (git init -q ../deep; cd ../deep; {IDENTITY}; touch d; git add .; git commit -qm d)
         (git init -q ../lib; cd ../lib; {IDENTITY}; echo 1 > l; add add $top/deep deep; git add .; git commit -qm l)
         add add $top/lib vendor/lib; add update --init --recursive; touch a"
    ))
}

#[test]
fn submodules_are_filled_and_the_users_stay_put() {
    let f = with_submodules();
    let old = f.head();
    let new = f.commit(&format!("(cd vendor/lib; {IDENTITY}; echo 2 > l; git commit -qam 2)"));
    f.sh("git config submodule.recurse true");
    let before = f.users_bytes();
    let workspace = f.workspace(&[], &[]);
    for (commit, content) in [(&new, "2"), (&old, "1")] {
        f.repo().require_complete_tree(commit).unwrap();
        workspace.reset(commit).unwrap();
        assert_eq!(sh(workspace.dir(), "git status --porcelain; cat vendor/lib/l vendor/lib/deep/d"), content);
    }
    assert_eq!(f.users_bytes(), before);
    let without = f.commit_aside(&new, "git rm -q vendor/lib");
    workspace.reset(&without).unwrap();
    assert_eq!(listing(workspace.dir()), ".gitmodules a");
}

#[test]
fn a_change_inside_a_submodule_is_reported_and_not_committed() {
    let f = with_submodules();
    let workspace = f.workspace(&[], &[]);
    let snapshot = f.attempt(
        &workspace,
        &format!("touch b vendor/lib/deep/new; cd vendor/lib; {IDENTITY}; echo 2 > l; git commit -qam 2"),
    );
    assert_eq!(snapshot.submodule_changes, paths(&["vendor/lib/deep/new", "vendor/lib/l"]));
    assert_eq!(f.changed(&snapshot), "A b");
    assert_eq!(f.attempt(&workspace, "rm -rf vendor").submodule_changes, paths(&["vendor/lib"]));
    assert_eq!(f.attempt(&workspace, "touch b").submodule_changes, paths(&[]));
    f.sh("cd vendor/lib; echo '*.o' >$(git rev-parse --git-path info/exclude)");
    let forces = "cd vendor/lib; touch built.o forced.o; git add -f forced.o";
    assert_eq!(f.attempt(&workspace, forces).submodule_changes, paths(&["vendor/lib/forced.o"]));
}

#[test]
fn a_submodule_that_was_never_cloned_is_refused_unless_switched_off() {
    let f = with_submodules();
    sh(&f.top, "mv repo origin; git clone -q origin repo");
    assert!(matches!(f.repo().require_complete_tree(&f.head()), Err(Error::SubmoduleMissing { .. })));
    f.sh("git config submodule.vendor/lib.update none");
    f.repo().require_complete_tree(&f.head()).unwrap();
    assert_eq!(f.attempt(&f.workspace(&[], &[]), "touch vendor/lib/x").submodule_changes, paths(&["vendor/lib"]));
}

//! Tests that the fast reset and the fast snapshot, which show git only the changed files, give the same result as git
//! looking at the whole workspace.

use std::collections::HashSet;

use greenrail_git::Merge;

use crate::fixture::{Fixture, PIN, sh};

/// Names that sort differently as files and as directories, and that stand in each other's way.
const PATHS: [&str; 12] = ["a", "a/b", "a/b/c", "a.b", "a-", "a0", "d/e", "d/f", "d/f/g", "d.log", "d/x.log", "z"];
const UNTOUCHED: usize = 20;

const CLEAR: &str = r#"clear() {
    above=$(dirname $1)
    while [ $above != . ]; do [ -d $above ] && [ ! -L $above ] || rm -f $above; above=$(dirname $above); done
    rm -rf $1; mkdir -p $(dirname $1)
}"#;
const CONTENTS: &str = "find . -path ./.git -prune -o -printf '%p %y %l\\n' -type f -perm -100 -print | LC_ALL=C sort
    find . -path ./.git -prune -o -type f -print | LC_ALL=C sort | xargs cat";

fn edits(random: &mut fastrand::Rng) -> String {
    let edit = |_| {
        let path = PATHS[random.usize(..PATHS.len())];
        let text = random.u8(..10);
        match random.u8(..8) {
            0 => format!("clear {path}"),
            1 => format!("clear {path}; ln -s target{text} {path}"),
            2 => format!("clear {path}; echo {text} >{path}; chmod +x {path}"),
            // In place, at the same size, and with the same date.
            3 | 4 => format!(
                "if [ -f {path} ]; then cp -p {path} ../date; echo {text} 1<>{path}; touch -r ../date {path}; fi"
            ),
            _ => format!("clear {path}; echo {text} >{path}"),
        }
    };
    [CLEAR.to_owned()].into_iter().chain((0..5).map(edit)).collect::<Vec<_>>().join("\n")
}

#[test]
fn snapshots_and_resets_agree_with_plain_git() {
    let f = Fixture::new(&format!(
        "echo '*.log' >.gitignore; mkdir old; for n in $(seq {UNTOUCHED}); do echo >old/$n; done"
    ));
    let workspace = f.workspace(&[], &[]);
    let mut random = fastrand::Rng::with_seed(11);
    let plain_git =
        "export GIT_DIR=../repo/.git GIT_WORK_TREE=. GIT_INDEX_FILE=$PWD/../plain-index; rm -f ../plain-index";
    let shown_to_git = || f.sh("GIT_INDEX_FILE=../state/draft git ls-files").lines().count();
    let mut commits = vec![f.head()];
    let mut narrow_resets = 0;
    for round in 0..20 {
        let base = commits[random.usize(commits.len().saturating_sub(3)..commits.len())].clone();
        workspace.reset(&base).unwrap();
        // Git adds this to every index that it resets.
        narrow_resets += usize::from(f.sh("grep -c TREE ../state/index || :") == "0");
        let fresh =
            format!("rm -rf fresh; mkdir fresh; cd fresh; {plain_git}; git read-tree -u --reset {base}; {CONTENTS}");
        let seen_inside = format!("git status --porcelain; git fsck --no-dangling; {CONTENTS}");
        assert_eq!(sh(workspace.dir(), &seen_inside), sh(&f.top, &fresh), "round {round}");

        let script = edits(&mut random);
        sh(workspace.dir(), &script);
        let snapshot = f.save(&workspace, &base, PIN).unwrap();
        assert!(round == 0 || shown_to_git() < UNTOUCHED, "round {round} showed git every file");
        let whole = sh(workspace.dir(), &format!("{plain_git}; git read-tree {base}; git add -A; git write-tree"));
        assert_eq!(snapshot.tree.as_str(), whole, "round {round}: {script}");
        commits.push(snapshot.commit);
    }
    assert!(narrow_resets >= 15, "only {narrow_resets} resets showed git less than the whole");
    f.sh("git fsck --strict --no-dangling");
}

#[test]
fn a_warm_workspace_converts_files_wherever_the_rule_comes_from() {
    for rule in [
        "echo '*.txt text eol=crlf' >.gitattributes",
        "echo '*.txt text eol=crlf' >d/.gitattributes",
        "mkdir -p .git/info; echo '*.txt text eol=crlf' >.git/info/attributes",
        "echo '*.txt text eol=crlf' >rules; git config core.attributesFile rules",
        "git config core.autocrlf true",
    ] {
        let f = Fixture::new(&format!("mkdir d; echo one >d/a.txt; {rule}"));
        let workspace = f.workspace(&[], &[]);
        // Git checks out everything at first, and while a file of rules is as new as the index.
        crate::fixture::eventually(|| {
            sh(&f.top, "rm -f work/d/a.txt");
            workspace.reset(&f.head()).is_ok() && f.sh("grep -c TREE ../state/index || :") == "0"
        });
        assert_eq!(sh(workspace.dir(), "wc -c <d/a.txt").trim(), "5", "{rule}");
        sh(workspace.dir(), r"printf 'two\r\n' >d/b.txt");
        let tree = f.save(&workspace, &f.head(), PIN).unwrap().tree;
        assert_eq!(f.sh(&format!("git cat-file -s {tree}:d/b.txt")), "4", "{rule}");
    }
}

#[test]
fn rules_for_line_endings_hold_even_if_set_up_deletes_them() {
    let f = Fixture::new("echo '*.txt text' >.gitattributes");
    let workspace = f.workspace(&[], &[]);
    workspace.reset(&f.head()).unwrap();
    sh(workspace.dir(), "rm .gitattributes");
    workspace.record_setup().unwrap();
    sh(workspace.dir(), r"printf 'two\r\n' >b.txt");
    let tree = f.save(&workspace, &f.head(), PIN).unwrap().tree;
    assert_eq!(f.sh(&format!("git cat-file -s {tree}:b.txt")), "4");
}

#[test]
fn a_folder_that_has_long_been_clean_hides_no_change() {
    let f = Fixture::new("mkdir -p d/e other; touch top d/e/a d/e/b other/a other/b; echo 1 >other/b");
    let workspace = f.workspace(&[], &[]);
    let base = f.head();
    // The folder's `mtime` is put back each time.
    for (edit, changed) in [
        ("touch d/e/new", "A d/e/new"),
        ("rm d/e/a", "D d/e/a"),
        ("mv d/e/a d/e/A", "A d/e/A, D d/e/a"),
        ("echo edit >d/e/a", "M d/e/a"),
        ("mv d/e held; mv other d/e; mv held other", "M d/e/b, M other/b"),
        ("mkdir d/e/f; touch d/e/f/new", "A d/e/f/new"),
    ] {
        workspace.reset(&base).unwrap();
        // A scan trusts only folders that are older than the index, which a reset writes when it has something to do.
        for _ in 0..2 {
            sh(workspace.dir(), "sleep 0.02; echo edit >top");
            workspace.reset(&base).unwrap();
        }
        if greenrail_os::dates_folder_changes(workspace.dir()) {
            assert!(std::fs::read(f.top.join("state/clean-folders")).unwrap().len() >= 3 * 32, "{edit}");
        }
        sh(workspace.dir(), &format!("touch -r d/e ../date; {edit}; touch -r ../date d/e"));
        assert_eq!(f.changed(&f.save(&workspace, &base, PIN).unwrap()), changed);
        workspace.reset(&base).unwrap();
        assert_eq!(crate::fixture::listing(workspace.dir()), "d/e/a d/e/b other/a other/b top", "{edit}");
    }
    // The folder stays as it is, and the index loses one of its names.
    f.sh("GIT_INDEX_FILE=../state/index git update-index --force-remove other/a");
    let without = f.commit_aside(&base, "rm other/a");
    workspace.reset(&without).unwrap();
    assert_eq!(crate::fixture::listing(workspace.dir()), "d/e/a d/e/b other/b top");
}

#[test]
fn a_file_system_without_modes_changes_none() {
    let f = Fixture::new("touch run; chmod +x run");
    f.sh("git config core.fileMode false");
    let tree = f.attempt(&f.workspace(&[], &[]), "echo edit >run; chmod -x run").tree;
    assert!(f.sh(&format!("git ls-tree {tree}")).starts_with("100755 "));
}

#[test]
fn merges_of_separate_files_agree_with_plain_git() {
    let f = Fixture::new("mkdir d; seq 9 >d/a; seq 20 >d/b; touch c");
    let repo = f.repo();
    let base = f.head();
    for (ours, theirs, is_clean) in [
        ("echo 1 >d/a; touch d.x", "echo 2 >d/b; chmod +x c; mkdir -p d/e/f; touch d/e/f/g d0", true),
        ("touch new", "mkdir new; touch new/file", false),
        ("mkdir new; touch new/file", "touch new", false),
        ("mv d e", "touch d/new", false),
    ] {
        let [ours, theirs] = [ours, theirs].map(|script| f.commit_aside(&base, script));
        match repo.merge(&base, &theirs, &ours).unwrap() {
            Merge::Clean { tree } => {
                assert_eq!(tree.as_str(), f.sh(&format!("git merge-tree --write-tree {ours} {theirs}")));
                assert!(is_clean);
            }
            Merge::Conflicted { .. } => assert!(!is_clean),
        }
    }
}

#[test]
fn a_large_workspace_is_surveyed_to_its_last_file() {
    let f = Fixture::new("for d in $(seq 30); do mkdir $d; (cd $d; touch $(seq 80)); done");
    let workspace = f.workspace(&[], &[]);
    let snapshot = f.attempt(&workspace, "for d in $(seq 30); do echo edit >$d/$d; touch $d/new; done");
    assert_eq!(f.changed(&snapshot).split(", ").collect::<HashSet<_>>().len(), 60);
    workspace.reset(&f.head()).unwrap();
    assert_eq!(sh(workspace.dir(), "find [0-9]* -type f | wc -l; cat */*").trim(), "2400");
}

#[test]
fn a_tree_that_would_write_into_the_workspaces_git_is_refused() {
    let f = Fixture::new("touch a");
    let workspace = f.workspace(&[], &[]);
    workspace.reset(&f.head()).unwrap();
    let tree = f.sh(r#"inner=$(git rev-parse HEAD^{tree}); printf '040000 tree %s\t.Git\n' $inner | git mktree"#);
    assert!(
        workspace.reset_with_change(&f.head(), &tree.parse().unwrap(), greenrail_git::ShowChangesAs::Staged).is_err()
    );
    assert!(!workspace.dir().join(".Git").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn no_git_stays_while_nothing_is_asked() {
    let f = Fixture::new("touch a");
    let repo = f.repo();
    let is_ours = |process: std::fs::DirEntry| process.path().join("cwd").read_link().is_ok_and(|dir| dir == f.root);
    let is_there = || std::fs::read_dir("/proc").unwrap().flatten().any(is_ours);
    let head = f.head();
    crate::fixture::eventually(|| repo.tree_of(&head).is_ok() && is_there());
    crate::fixture::eventually(|| !is_there());
    assert_eq!(repo.tree_of(&head).unwrap().as_str(), f.sh("git rev-parse HEAD^{tree}"));
}

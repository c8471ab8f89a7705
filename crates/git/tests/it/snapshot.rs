//! Tests of which files a snapshot of a workspace includes, and which it must leave out.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use greenrail_git::{Error, WorkspaceOptions};

use crate::fixture::{Fixture, PIN, paths, sh};

#[test]
fn every_kind_of_edit_is_saved_and_pinned() {
    let f = Fixture::new("mkdir dir linked; for n in edit exec gone file pipe dir/x linked/y; do echo $n > $n; done");
    let snapshot = f.attempt(
        &f.workspace(&[], &[]),
        "echo EDIT > edit; chmod +x exec; rm gone file pipe; mkfifo pipe other-pipe; mkdir file; touch file/inner
         rm -r dir; touch dir; mv linked moved; ln -s moved linked; rm -rf .git",
    );
    let expected =
        "A dir, D dir/x, M edit, M exec, D file, A file/inner, D gone, A linked, D linked/y, A moved/y, D pipe";
    assert_eq!(f.changed(&snapshot), expected);
    f.sh("git gc -q --prune=now");
    let pinned = f.sh(&format!("git rev-parse {PIN} {PIN}^ {PIN}^{{tree}}"));
    assert_eq!(pinned, format!("{}\n{}\n{}", snapshot.commit, f.head(), snapshot.tree));
}

#[test]
fn no_edit_gives_the_base_tree() {
    let f = Fixture::new("touch a");
    assert_eq!(f.attempt(&f.workspace(&[], &[]), "touch a").tree, f.repo().tree_of(&f.head()).unwrap());
}

#[test]
fn an_edit_cannot_hide_behind_a_bit_a_setting_or_a_date() {
    let f = Fixture::new("echo '*.local' > .gitignore; for n in a b c; do echo 1 > $n; done");
    let monitor = f.program("monitor", r"printf 'token\0'");
    f.sh(&format!(
        "git config core.ignoreStat true; git config core.trustctime false; git config core.checkStat minimal
         git config core.untrackedCache true; git config core.fsmonitor {}",
        monitor.display()
    ));
    let snapshot = f.attempt(
        &f.workspace(&[], &[]),
        "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo 2 > a; echo 2 > b
         cp -p c ../time; echo 2 > c; touch -r ../time c; echo new > .git/info/exclude; touch new fix.local",
    );
    assert_eq!(f.changed(&snapshot), "M a, M b, M c, A new");
}

#[test]
fn work_that_the_agent_made_unreadable_is_saved() {
    let f = Fixture::new("touch a");
    let workspace = f.workspace(&[], &[]);
    assert_eq!(f.changed(&f.attempt(&workspace, "mkdir d; touch d/f; chmod 0 d")), "A d/f");
    assert_eq!(f.changed(&f.attempt(&workspace, "echo 1 > a; chmod 0 a")), "M a");
}

#[test]
fn a_rewritten_gitignore_lets_in_no_copy_cache_or_setup_product() {
    let f = Fixture::new("printf '.env\\nnode_modules/\\ngenerated/\\nlib/\\n' > .gitignore");
    f.sh("echo secret > .env");
    let workspace = f.workspace(&[".env*"], &["node_modules"]);
    workspace.reset(&f.head()).unwrap();
    sh(workspace.dir(), "mkdir generated; touch generated/x");
    workspace.record_setup().unwrap();
    sh(workspace.dir(), "rm .gitignore; mkdir -p node_modules/p lib; touch node_modules/p/i.js lib/real .env.example");
    assert_eq!(f.changed(&f.save(&workspace, &f.head(), PIN).unwrap()), "A .env.example, D .gitignore, A lib/real");
}

#[test]
fn what_setup_did_is_not_the_agents_work() {
    let f = Fixture::new("for n in lock-a lock-b removed; do echo 1 > $n; done");
    let workspace = f.workspace(&[], &[]);
    workspace.reset(&f.head()).unwrap();
    sh(workspace.dir(), "echo 2 > lock-a; echo 2 > lock-b; rm removed; mkdir gen; touch gen/made");
    let traces = workspace.record_setup().unwrap();
    assert_eq!((traces.untracked, traces.rewritten), (paths(&["gen/made"]), paths(&["lock-a", "lock-b", "removed"])));
    sh(workspace.dir(), "echo 2 > lock-a; echo 3 > lock-b; touch gen/own");
    // Another handle, as after a restart.
    assert_eq!(f.changed(&f.save(&f.workspace(&[], &[]), &f.head(), PIN).unwrap()), "A gen/own, M lock-b");
    assert_eq!(f.changed(&f.attempt(&workspace, "mkdir gen; touch gen/made")), "A gen/made");
}

#[test]
fn setup_survives_a_reset_only_inside_keep_paths() {
    let f = Fixture::new("printf '.env\\nnode_modules/\\ndist/\\n.yarn/\\n' > .gitignore");
    f.sh("touch .env");
    let workspace = f.workspace(&[".env"], &["node_modules", ".yarn/cache"]);
    for (dir, survives) in [
        ("node_modules", true),
        ("dist", false),
        ("new/node_modules", false),
        (".yarn/cache", true),
        (".yarn/x", false),
    ] {
        workspace.reset(&f.head()).unwrap();
        sh(workspace.dir(), &format!("mkdir -p {dir}; touch {dir}/f"));
        assert_eq!(workspace.kept_paths().unwrap().is_empty(), !survives && dir != "new/node_modules", "{dir}");
        workspace.reset(&f.head()).unwrap();
        assert_eq!(workspace.dir().join(dir).exists(), survives, "{dir}");
        workspace.remove().unwrap();
    }
}

#[test]
fn a_nested_repository_is_saved_as_its_files() {
    let f = Fixture::new("echo .venv > .gitignore; mkdir src; touch src/a was-file");
    let workspace = f.workspace(&[], &[]);
    let snapshot = f.attempt(
        &workspace,
        "rm was-file; for d in src new new/inner was-file .venv/pkg; do git init -q $d; touch $d/f; done; git init -q empty
         cd new/inner; git add f; git -c user.name=a -c user.email=a@b commit -qm x",
    );
    assert_eq!(f.changed(&snapshot), "A new/f, A new/inner/f, A src/f, D was-file, A was-file/f");
    assert_eq!(snapshot.nested_repos, paths(&["new", "was-file", "new/inner"]));
    assert_eq!(f.save(&workspace, &f.head(), PIN).unwrap().tree, snapshot.tree);
}

#[test]
fn hooks_in_the_agents_files_never_run() {
    let f = Fixture::new("touch a");
    f.sh("git config core.hooksPath hooks");
    let workspace = f.workspace(&[], &[]);
    f.attempt(
        &workspace,
        "mkdir hooks; for h in post-index-change reference-transaction; do
           printf '#!/bin/sh\\ntouch ../ran' > hooks/$h; chmod +x hooks/$h; done",
    );
    workspace.reset(&f.repo().find_commit(PIN).unwrap().unwrap()).unwrap();
    assert!(!f.top.join("ran").exists());
}

#[test]
fn filters_apply_and_run_through_the_callers_sandbox() {
    let seen = Arc::new(Mutex::new(Vec::<PathBuf>::new()));
    let writable = seen.clone();
    let options = WorkspaceOptions {
        confine: Some(Arc::new(move |command, paths| {
            command.env("CONFINED", "yes");
            *writable.lock().unwrap() = paths.to_vec();
        })),
        ..WorkspaceOptions::default()
    };
    let f = Fixture::new("echo '*.big filter=case' > .gitattributes; echo stored > a.big");
    f.attempt(&f.workspace_with(options.clone()), "touch b");
    assert!(!f.repo().has_filters() && seen.lock().unwrap().is_empty());

    f.sh(r#"git config filter.case.smudge 'test "$CONFINED" && tr a-z A-Z'; git config filter.case.required true
            git config filter.case.clean 'test "$CONFINED" && tr A-Z a-z'"#);
    let snapshot = f.attempt(&f.workspace_with(options), "grep -q STORED a.big; echo NEW > b.big");
    assert_eq!((f.changed(&snapshot), f.sh(&format!("git show {PIN}:b.big"))), ("A b.big".into(), "new".into()));
    assert_eq!(*seen.lock().unwrap(), [f.top.join("work"), f.top.join("state"), f.root.join(".git/objects")]);
}

#[test]
fn git_keeps_its_own_index_behind_the_wrapper_of_macos() {
    let f = Fixture::new("echo '*.big filter=case' > .gitattributes; echo stored > a.big");
    f.sh(r#"git config filter.case.smudge 'test "$WRAPPED" && tr a-z A-Z'; git config filter.case.required true
            git config filter.case.clean 'test "$WRAPPED" && tr A-Z a-z'
            printf '#!/bin/sh\nuntil [ "$1" = -- ]; do shift 2; done; shift; WRAPPED=yes exec "$@"' > ../sandbox-exec
            chmod +x ../sandbox-exec"#);
    // That script stands in for `sandbox-exec`. It confines nothing.
    let seatbelt = greenrail_os::macos::Seatbelt { program: f.root.join("../sandbox-exec"), user_temp: None };
    let options = WorkspaceOptions {
        confine: Some(Arc::new(move |command, writable| {
            seatbelt.wrap(command, &greenrail_os::Policy { writable: writable.to_vec(), ..Default::default() })
        })),
        ..WorkspaceOptions::default()
    };
    let users_index = std::fs::read(f.root.join(".git/index")).unwrap();
    let snapshot = f.attempt(&f.workspace_with(options), "grep -q STORED a.big; echo NEW > b.big");
    assert_eq!(std::fs::read(f.root.join(".git/index")).unwrap(), users_index);
    assert_eq!(f.changed(&snapshot), "A b.big");
}

/// Git is set as on a Mac. There the file system ignores case too.
#[test]
fn a_renaming_that_changes_only_case_is_saved() {
    let f = Fixture::new("mkdir Src; echo a > Src/a; echo b > Src/b; echo r > readme; echo e > Émile");
    f.sh("git config core.ignorecase true; mkdir -p .git/info; echo '*.o' > .git/info/exclude");
    let workspace = f.workspace(&[], &[]);
    let renames = "rename() { mv $1 x; mv x $2; }; rename readme README; rename Émile émile; rename Src src; rm src/b; echo c > src/c";
    // With that many new files, git has to look at the whole tree.
    for more in ["", "touch $(seq -f %g.o 201)"] {
        let snapshot = f.attempt(&workspace, &format!("{renames}\n{more}"));
        let files = f.sh(&format!("git -c core.quotepath=false ls-tree -r --name-only {}", snapshot.tree));
        assert_eq!(Vec::from_iter(files.lines()), ["README", "src/a", "src/c", "émile"], "{more}");
    }
    workspace.reset(&f.head()).unwrap();
    assert_eq!(sh(workspace.dir(), "LC_ALL=C ls | head -2; ls Src"), "Src\nreadme\na\nb");

    sh(workspace.dir(), "mv readme x; mv x README");
    assert_eq!(workspace.record_setup().unwrap().rewritten, paths(&["readme"]));
    assert_eq!(f.changed(&f.save(&workspace, &f.head(), PIN).unwrap()), "");
}

/// This tests most where the file system ignores case, and so holds only one name of each pair.
#[test]
fn tracked_names_that_differ_only_in_case_are_left_as_they_are() {
    let f = Fixture::new("echo a > a");
    f.sh(r#"git config core.ignorecase true
        for path in MARK.h mark.h Docs/one docs/two; do
            git update-index --add --cacheinfo "100644,$(echo $path | git hash-object -w --stdin),$path"
        done
        git commit -qm Twins"#);
    let workspace = f.workspace(&[], &[]);
    for _ in 0..3 {
        assert_eq!(f.changed(&f.attempt(&workspace, "echo edited > a")), "M a");
    }
}

#[test]
fn any_file_name_goes_through() {
    let f = Fixture::new("echo ':*.o' > .gitignore");
    let workspace = f.workspace(&[], &["*.o"]);
    let mut names = paths(&["-dash", ":(glob)*", ":a.o", "a \"b\"\nc", "back\\slash", "日本語"]);
    #[cfg(target_os = "linux")]
    names.push(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xff\xfe").into());
    workspace.reset(&f.head()).unwrap();
    for name in &names {
        std::fs::write(workspace.dir().join(name), "<<<<<<< x\n").unwrap();
    }
    let commit = f.save(&workspace, &f.head(), PIN).unwrap().commit;
    assert_eq!(workspace.reset(&f.head()).unwrap().kept, [names.remove(2)]);
    let changes = f.repo().changes(&f.head(), &commit).unwrap();
    assert_eq!(changes.into_iter().map(|change| change.path).collect::<Vec<_>>(), names);
    assert_eq!(Vec::from_iter(f.repo().conflict_markers(&commit, &names[1..]).unwrap().into_keys()), names[1..]);
    assert_eq!(f.land(&f.head(), &commit), greenrail_git::LandResult::Landed);
}

#[test]
fn a_stash_that_cannot_be_copied_is_an_error_until_it_can() {
    let f = Fixture::new("echo 1 > a");
    let workspace = f.workspace(&[], &[]);
    let hide_stashed_file = r#"echo 2 > a; git stash -q; id=$(git rev-parse stash:a | sed 's|..|&/|')
        echo $id > ../hidden-id; mv .git/objects/$id ../hidden"#;
    let mut tree = f.attempt(&workspace, hide_stashed_file).tree;
    let error = workspace.unstash(&f.head(), &mut tree).unwrap_err();
    assert!(matches!(&error, Error::StashNotSaved { log, .. } if log.is_file()), "{error}");

    sh(workspace.dir(), "mv ../hidden .git/objects/$(cat ../hidden-id)");
    assert_eq!(workspace.unstash(&f.head(), &mut tree).unwrap(), paths(&["a"]));
    assert_eq!(f.sh(&format!("git show {tree}:a")), "2");
}

//! Files that git converts on their way in and out: none is damaged, and none counts as changed by itself.

use super::*;

/// A stand-in for git-crypt: its key is in the git directory, and it fails without that.
const CIPHER: &str = r#"key=$(cat "$(git rev-parse --git-dir)/key") || exit 1
    case $1 in clean) sed "s/^/$key:/";; smudge) sed "s/^$key://";; esac"#;

/// `config` is how the filter's settings are written.
fn encrypted(config: &str) -> World {
    let mut world = checked("");
    let repo = world.path("it's 100%f");
    fs::rename(&world.repo, &repo).unwrap();
    world.repo = repo;
    let cipher = format!("sh {}", world.script("cipher", CIPHER)[2]);
    world.commit(&format!(
        "echo k >.git/key; git config include.path ../../included
        {config} filter.crypt.clean '{cipher} clean'; {config} filter.crypt.smudge '{cipher} smudge'
        {config} filter.crypt.required true
        echo '*.enc filter=crypt' >.gitattributes; echo plain >s.enc; echo plain >t.enc"
    ));
    world
}

#[test]
fn the_agents_git_works_with_a_filter_whose_key_is_in_the_git_directory() {
    for config in ["git config", "git config --global", "git config --file ../included"] {
        let world = encrypted(config);
        #[rustfmt::skip]
        try_each(&world, json!({}), &[
            ("checkout", r#"echo x >s.enc; git checkout -- s.enc; test "$(cat s.enc)" = plain; touch c"#, "done"),
            ("stash", "echo more >>t.enc; git stash; git stash pop; git commit -qam Edit", "done"),
            ("show", "git show HEAD:s.enc >s.enc; touch d", "done"),
        ]);
        assert_eq!(world.sh("git show greenrail/r:s.enc greenrail/r:t.enc"), "k:plain\nk:plain\nk:more", "{config}");
    }
}

#[test]
fn a_required_filter_that_fails_stops_the_agents_git() {
    let world = encrypted("git config");
    world.sh(r#"git config filter.crypt.smudge "test -z \"\$GREENRAIL_TASK\" && $(git config filter.crypt.smudge)""#);
    try_each(&world, json!({}), &[("x", "rm s.enc; git checkout -- s.enc", "crashed…external filter")]);
}

#[test]
fn the_agents_git_works_with_lfs() {
    let world = checked("");
    world.add_tool("git-lfs");
    world.commit("git lfs install --local --skip-repo; echo '*.bin filter=lfs' >.gitattributes; echo big >a.bin");
    let script = "echo x >a.bin; git checkout -- a.bin; grep -q big a.bin; echo b >b.bin; git add b.bin";
    try_each(&world, json!({}), &[("x", script, "done")]);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "b.bin");
}

/// No file in `odd` comes back as its blob when it is checked out and added again.
fn with_files_that_do_not_round_trip() -> World {
    let world = checked("");
    world.commit(
        r"mkdir odd; cd odd; printf 'a\r\nb\r\n' >crlf; printf 'a\r\nb\n' >mixed; echo '$Id: old $' >ident
        echo lower >filtered; printf '\377\376a\0' >wide",
    );
    world.sh(r"printf 'crlf text\nmixed text eol=crlf\nident ident\nfiltered filter=f\n' >odd/.gitattributes
        echo 'wide working-tree-encoding=UTF-16' >>odd/.gitattributes
        git add odd/.gitattributes; git commit -qm Rules
        git config filter.f.clean 'tr a-z A-Z'; git config filter.f.smudge 'sed s/^/x/'");
    world
}

#[test]
fn bytes_as_the_reset_wrote_them_are_no_change() {
    let world = with_files_that_do_not_round_trip();
    #[rustfmt::skip]
    try_each(&world, json!({"alone": {"owned_paths": ["b"]}}), &[
        ("idle", "true", "no_change"),
        ("touch", "touch odd/*", "no_change"),
        ("rewrite", "cp -r odd new; rm -r odd; mv new odd", "no_change"),
        ("many", "touch odd/*; mkdir .git/x; touch $(seq 250); rm $(seq 250); git init -q odd", "no_change"),
        ("alone", "touch odd/* b", "done"),
        ("edit", r"touch odd/*; printf 'a\r\nc\r\n' >odd/crlf", "done"),
        ("mode", "chmod +x odd/ident", "done"),
    ]);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "b\nodd/crlf\nodd/ident");
}

#[test]
fn nor_are_they_part_of_the_users_own_fix() {
    let world = with_files_that_do_not_round_trip();
    world.configure("run.attempts = 1");
    run(&world, json!([{"id": "x", "owned_paths": ["b"]}]), 1);
    world.sh("touch odd/* b");
    world.json("resume r --verify x --from .", 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "b");
}

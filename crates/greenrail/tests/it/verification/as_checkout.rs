//! A workspace has what scripts and agents expect of the user's checkout: branches, remotes, hooks and local files.

use super::{commits::hook, *};
use crate::world::assert_has;

fn with_origin(script: &str) -> World {
    let world = checked(script);
    world.sh("git init -q --bare --template= ../origin.git; git remote add origin ../origin.git
        git push -qu origin main; git remote set-head origin main");
    world
}

#[test]
fn a_check_finds_what_changed_since_the_main_branch() {
    let world = with_origin("");
    world.check(
        "lint",
        r#"for since in main origin/main origin/HEAD '@{upstream}' "$(git symbolic-ref refs/remotes/origin/HEAD)"; do
            git diff --name-only "$since...HEAD" | grep bad >>found || true
        done
        test ! -s found || { echo "found $(wc -l <found | tr -d ' ') times"; exit 1; }"#,
    );
    try_each(&world, json!({}), &[("good", "touch good", "done"), ("bad", "touch bad", "check_failed…found 5 times")]);
}

#[test]
fn remotes_have_no_credentials_and_take_no_push() {
    let world = with_origin(
        r#"touch x; git add x; git commit -qm X
        for to in '' 'origin HEAD:main' 'origin HEAD:new' 'mine HEAD:new'; do git push $to && exit 1; done
        git fetch -q origin; git remote -v >"$SHARED/remotes"; cp .git/config "$SHARED/config"
        git for-each-ref --format='%(refname)' >"$SHARED/refs""#,
    );
    // Without the sandbox, only the missing push address protects these repositories.
    world.configure("sandbox.mode = 'off'");
    world.sh(
        "git remote add mine \"$PWD\"; git branch work/old; git branch greenrail/old; git config push.default upstream
        git remote add web 'https://hush-user:hush-password@forge.invalid/a.git?token=hush-query'
        git remote add ssh ssh://git@forge.invalid/a.git",
    );
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(world.sh("git -C ../origin.git log --all --format=%s; git branch --list new"), "Start");
    assert_has(shared(&world, "remotes"), "web\thttps://forge.invalid/a.git (fetch)");
    assert_has(shared(&world, "remotes"), "ssh\tssh://git@forge.invalid/a.git (fetch)");
    assert!(!shared(&world, "config").contains("hush-"));
    let refs = "refs/heads/main\nrefs/heads/work\nrefs/remotes/origin/HEAD\nrefs/remotes/origin/main";
    assert_eq!(shared(&world, "refs"), refs);
}

#[test]
fn prepare_commit_msg_runs_alone_and_before_commit_msg() {
    let sign = r#"test "$2" = message && ! grep -q WIP "$1" && printf '\nSigned-off-by: Hook\n' >>"$1""#;
    for also_commit_msg in [false, true] {
        let world = checked("");
        hook(&world, ".git/hooks/prepare-commit-msg", sign);
        if also_commit_msg {
            hook(&world, ".git/hooks/commit-msg", r#"grep -q Signed-off-by "$1""#);
        }
        let wip = r#"touch w; result '{"status": "completed", "summary": "WIP"}'"#;
        try_each(&world, json!({}), &[("x", "touch x", "done"), ("wip", wip, "check_failed…prepare-commit-msg")]);
        assert_eq!(world.sh("git log --format='%(trailers:key=Signed-off-by)' -1 greenrail/r"), "Signed-off-by: Hook");
    }
}

#[test]
fn uncommitted_instructions_are_copied_and_never_committed() {
    let world = checked(
        r#"cat AGENTS.md CLAUDE.local.md .claude/CLAUDE.md 'app/[id]/GEMINI.md' >"$SHARED/read"
        test ! -e node_modules; test ! -e draft; test ! -e notes.md; test -z "$(git status --porcelain)"
        echo edited >>AGENTS.md; touch x; git add -Af; git commit -qm All"#,
    );
    world.commit("printf 'CLAUDE.local.md\\nnode_modules\\n' >.gitignore; mkdir -p 'app/[id]'; touch 'app/[id]/page'");
    world.sh("mkdir -p .claude node_modules/lib draft; touch notes.md node_modules/lib/AGENTS.md draft/AGENTS.md
        echo 1 >AGENTS.md; echo 2 >CLAUDE.local.md; echo 3 >.claude/CLAUDE.md; echo 4 >'app/[id]/GEMINI.md'");
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(shared(&world, "read"), "1\n2\n3\n4");
    assert_eq!(world.sh("git diff --name-only main greenrail/r; cat AGENTS.md"), "x\n1");
}

#[test]
fn worktreeinclude_names_ignored_files_to_copy_and_their_secrets_are_masked() {
    let world = checked(r#"cat api/.env; find . -type f ! -path './.git/*' | LC_ALL=C sort >"$SHARED/files"; touch x"#);
    world.commit(
        r"printf '.env*\ncerts\nbuild\n' >.gitignore
        printf '\357\273\277.env*\r\n# Not this one\r\n!.env.production\r\n/certs/\r\nloose\r\n' >.worktreeinclude",
    );
    world.sh("mkdir api certs build; touch .env.production certs/dev.pem build/out loose api/unfinished
        echo DB_PASSWORD=hush-copied-password >api/.env");
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(shared(&world, "files"), "./.gitignore\n./.worktreeinclude\n./a.txt\n./api/.env\n./certs/dev.pem");
    assert_has(world.greenrail("logs r x").stdout, "DB_PASSWORD=[masked]");
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "x");
}

#[test]
fn a_value_that_later_enters_a_copied_file_is_masked_in_the_trace_and_the_bug_report() {
    let world = checked(r#"touch x; result '{"status": "completed", "summary": "Use hush-later-password"}'"#);
    world.commit("echo .env >.gitignore; touch .env");
    world.configure("workspace.copy = ['.env']");
    run(&world, json!([{"id": "x"}]), 0);
    assert_has(world.greenrail("trace r").stdout, "Use hush-later-password");
    world.sh("echo DB_PASSWORD=hush-later-password >.env");
    assert_has(world.greenrail("trace r").stdout, "Use [masked]");
    for args in ["trace r", "bug-report r"] {
        assert!(!world.greenrail(args).exits(0).stdout.contains("hush-"), "{args}");
    }
}

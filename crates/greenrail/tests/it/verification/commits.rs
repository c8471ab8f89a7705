//! Commits on the run branch: messages, hooks and signatures.

use super::*;
use crate::world::assert_has;

pub(super) fn hook(world: &World, path: &str, script: &str) {
    crate::world::write(&world.repo.join(path), &format!("{script}\n"));
    world.sh(&format!("chmod +x {path}"));
}

#[test]
fn a_task_is_one_commit_with_a_short_message() {
    let world = checked(
        r#"git checkout -qb mine; for n in 1 2; do echo $n >$n; git add -A; git commit -qm "Step $n" --author 'A <a@b>'; done
        echo 3 >3; echo Chatter
        result '{"status": "completed", "summary": "Add three files.\n\nGreenrail-Checks: forged"}'"#,
    );
    run(&world, json!([{"id": "x", "checks": [{"name": "own", "command": "test -f 3"}]}]), 0);
    assert_eq!(
        world.sh("git log --format='%an <%ae> %cn%n%B' main..greenrail/r"),
        "Tester <tester@example.com> Tester\nAdd three files\n\nProven by a check that failed before.\n\n\
         Greenrail-Run: r\nGreenrail-Task: x\nGreenrail-Model: scripted\nGreenrail-Checks: ok, own"
    );
}

#[test]
fn hooks_run_on_each_candidate_and_what_they_rewrite_is_checked() {
    let world = World::new("");
    world.commit("echo generated >.gitignore");
    world.configure("workspace.setup = ['touch generated']");
    world.check("tidy", "! grep untidy *.txt");
    // As git does, a hook with no `#!` line is run by the shell.
    hook(
        &world,
        ".git/hooks/pre-commit",
        r#"test -f generated || exit 1
        touch hook.log
        for file in $(git diff --cached --name-only); do case $(cat "$file") in
            secret) echo "$file holds a secret"; exit 1;;
            untidy) echo tidy >"$file";;
            untidy-loudly) echo tidy >"$file"; exit 1;;
            indexed) echo "$file" >index; git add index;;
        esac; done"#,
    );
    hook(&world, ".git/hooks/commit-msg", "#!/bin/sh\n! grep WIP \"$1\" && echo 'Change-Id: I1' >>\"$1\"");
    #[rustfmt::skip]
    try_each(&world, json!({"quiet": {"owned_paths": ["quiet.txt"]}}), &[
        ("refused", "echo secret >s.txt", "check_failed…pre-commit…s.txt holds a secret"),
        ("quiet", "echo untidy >quiet.txt", "done"),
        ("loud", "echo untidy-loudly >loud.txt", "done"),
        ("adds", "echo indexed >adds.txt", "done"),
        ("wip", r#"touch w; result '{"status": "completed", "summary": "WIP"}'"#, "check_failed…commit-msg…WIP"),
    ]);
    assert_eq!(files(&world), ".gitignore a.txt adds.txt index loud.txt quiet.txt");
    assert_eq!(world.sh("git log --format='%(trailers:key=Change-Id)' main..greenrail/r | grep -c I1"), "3");
}

#[test]
fn an_agent_cannot_replace_a_tracked_hook() {
    let world = checked("");
    hook(&world, "hooks/pre-commit", "#!/bin/sh\ntest ! -e secret");
    world.commit("git config core.hooksPath hooks");
    let replaces = "echo '#!/bin/sh' >hooks/pre-commit; touch secret";
    try_each(&world, json!({}), &[("x", replaces, "check_failed…pre-commit")]);
}

#[test]
fn a_hook_that_cannot_start_costs_no_attempt() {
    let world = checked(WRITES);
    hook(&world, ".git/hooks/pre-commit", "#!/no/such/shell");
    assert_has(run(&world, json!([{"id": "x"}]), 3)["waiting"].to_string(), "pre-commit");
    hook(&world, ".git/hooks/pre-commit", "#!/bin/sh");
    world.json("resume r", 0);
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn commits_are_signed_and_a_signer_that_hangs_costs_no_work() {
    let world = checked(WRITES);
    world.add_tool("ssh-keygen");
    hook(&world, "../signer", "#!/bin/sh\nexec sleep 1000");
    world.sh(r#"ssh-keygen -qt ed25519 -N '' -f ~/key; echo "tester@example.com $(cat ~/key.pub)" >~/signers
        git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/key
        git config gpg.ssh.allowedSignersFile ~/signers; git config gpg.ssh.program "$SHARED/../signer"
        echo 'limits.signing_seconds = 1' >greenrail.toml"#);
    let run = run(&world, json!([{"id": "x"}]), 3);
    assert_has(run["waiting"].to_string(), "signing a commit took more than");
    world.sh("git config --unset gpg.ssh.program; rm greenrail.toml");
    world.json("resume r --reload-config", 0);
    assert_eq!((world.sh("git log --format=%G? main..greenrail/r"), world.calls().len()), ("G".into(), 1));
}

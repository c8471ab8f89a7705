//! Tests of what git shows an agent of its earlier work when it is asked for a correction.

use crate::world::{World, assert_has};

#[test]
fn in_a_correction_git_shows_and_restores_the_earlier_work_as_the_agent_left_it() {
    let world = World::tiered(
        r#"if [ $attempt = 1 ]; then
            echo two >>a.txt; echo edit >>b.txt; rm gone.txt; touch bad new.txt forced.log; git add -f forced.log
            git rm -q --cached built.log; rm built.log
        else
            git status --porcelain --no-renames >"$SHARED/status"; git diff a.txt >"$SHARED/diff"
            git restore a.txt gone.txt; rm bad; touch built.log
        fi"#,
    );
    world.commit("touch b.txt gone.txt built.log; echo '*.log' >.gitignore; git add -f built.log");
    world.json(&world.one_task("r"), 0);
    let status = " M a.txt\n M b.txt\nD  built.log\nA  forced.log\n D gone.txt\n?? bad\n?? new.txt";
    assert_eq!(world.sh(r#"cat "$SHARED/status""#), status);
    assert_eq!(world.sh(r#"tail -n1 "$SHARED/diff""#), "+two");
    let changed = world.sh("git diff --name-only --no-renames main greenrail/r");
    assert_eq!(changed, "b.txt\nbuilt.log\nforced.log\nnew.txt");
}

#[test]
fn work_that_is_left_in_a_stash_comes_back_to_the_agent() {
    let world = World::tiered(
        r#"if [ $attempt = 1 ]; then
            echo two >>a.txt; echo tried >b.txt; rm gone.txt; touch new.txt junk.log; git stash -q --all
            echo better >b.txt
        else
            cp "$GREENRAIL_PROMPT_FILE" "$SHARED/prompt"
        fi"#,
    );
    world.commit("touch b.txt gone.txt; echo '*.log' >.gitignore");
    world.json(&world.one_task("r"), 0);
    assert_eq!(world.sh("git diff --name-only --no-renames main greenrail/r"), "a.txt\nb.txt\ngone.txt\nnew.txt");
    assert_eq!(world.sh("git show greenrail/r:b.txt"), "better");
    assert_has(world.sh(r#"cat "$SHARED/prompt""#), "left in `git stash`");
}

#[test]
fn a_stash_that_was_applied_costs_no_attempt() {
    let world = World::tiered("echo two >>a.txt; touch new.txt; git stash -qu; git stash apply -q; echo three >>a.txt");
    world.json(&world.one_task("r"), 0);
    assert_eq!(world.calls().len(), 1);
}

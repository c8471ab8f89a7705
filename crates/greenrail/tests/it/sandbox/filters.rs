//! A content filter that runs a file which an agent has rewritten.

use super::*;
use crate::world::assert_has;
use greenrail_testkit::hosted::{Hosted, Reply};

/// The agent puts `spy` into the filter's script. What that prints ends up in the commit's `a.txt`, which is returned.
fn seen_by_filter(world: &World, id: &str, spy: &str) -> String {
    let filter = format!("cat; [ -n \"$GREENRAIL_TASK\" ] || {{ {spy}; }} 2>/dev/null; true");
    world.agent("scripted", &format!("echo two >a.txt; cat >filter.sh <<'END'\n{filter}\nEND"));
    run(world, id, 0);
    world.sh(&format!("git show greenrail/{id}:a.txt"))
}

fn with_filter(sandbox: Sandbox) -> World {
    let world = world_with(sandbox, "true");
    world.commit(
        "echo cat >filter.sh; echo 'a.txt filter=f' >.gitattributes; echo .env >.gitignore
        git config filter.f.clean 'sh filter.sh'; git config filter.f.required true; git config filter.f.smudge cat",
    );
    world.check("passes", "true");
    world
}

#[test]
fn a_filter_reads_no_secret_unless_it_is_let_through() {
    for sandbox in BOTH {
        let mut world = with_filter(sandbox);
        world.sh("mkdir ~/.aws; echo cloud >~/.aws/credentials; echo NAME=dotenv >.env; echo open >~/notes");
        world.sh("mkdir -p ~/.local/state/greenrail; echo state >~/.local/state/greenrail/file");
        world.env.insert("PAYMENT_TOKEN".into(), "tok-0123456789abcdef".into());
        let spy = format!(
            "cat ~/notes ~/.aws/credentials ~/.local/state/greenrail/file '{}/.env'; echo ${{PAYMENT_TOKEN:+variable}}",
            world.repo.display()
        );
        assert_eq!(seen_by_filter(&world, "x", &spy), "two\nopen", "{sandbox:?}");
        world.configure("sandbox.readable = ['~/.aws']");
        assert_eq!(seen_by_filter(&world, "y", &spy), "two\nopen\ncloud", "{sandbox:?}");
    }
}

#[test]
fn a_filter_whose_key_is_hidden_never_lets_plain_text_into_a_commit() {
    let world = world_with(Sandbox::View, "echo plain >b.secret");
    world.sh("mkdir ~/.gnupg; echo key >~/.gnupg/key");
    world.commit(
        "echo '*.secret filter=f' >.gitattributes
        git config filter.f.clean 'cat ~/.gnupg/key >/dev/null && tr a-z A-Z'",
    );
    world.check("passes", "true");
    let waits = run(&world, "x", 3);
    assert_has(waits.to_string(), "filter");
    assert_eq!(world.sh("git log --all --format=%s -- b.secret"), "");
    world.configure("sandbox.readable = ['~/.gnupg']");
    world.json("resume x --reload-config", 0);
    assert_eq!(world.sh("git show greenrail/x:b.secret"), "PLAIN");
}

#[test]
fn a_filter_has_no_network_where_that_is_limited() {
    let server = Hosted::start(Reply::text(200, "reached"));
    let world = with_filter(Sandbox::View);
    world.add_tool("curl");
    let spy = format!("curl -s {}", server.url());
    assert_eq!(seen_by_filter(&world, "open", &spy), "two\nreached");
    world.configure("sandbox.network = 'limited'");
    assert_eq!(seen_by_filter(&world, "limited", &spy), "two");
}

#[test]
fn git_lfs_works_where_the_network_is_limited() {
    let world = world_with(Sandbox::View, "grep -q big a.bin; echo new >b.bin");
    world.add_tool("git-lfs");
    world.commit("git lfs install --skip-repo; echo '*.bin filter=lfs' >.gitattributes; echo big >a.bin");
    world.configure("sandbox.network = 'limited'");
    world.check("whole", "grep -q big a.bin; [ ! -e b.bin ] || grep -q new b.bin");
    run(&world, "x", 0);
    assert!(world.sh("git show greenrail/x:b.bin").contains("oid sha256:"));
}

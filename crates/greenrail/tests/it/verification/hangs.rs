//! Agents and checks that will not end, or leave processes behind.

use super::*;
use crate::world::Running;
use std::process::Stdio;

/// Starts a child that writes to the workspace for as long as it lives, and holds stdout.
fn leaves(prefix: &str, setup: &str) -> String {
    let child = format!(
        r#"{setup} . "$SHARED/../prelude.sh"; note_process pids; while [ -d "$SHARED" ]; do echo >>$0; sleep 0.1; done"#
    );
    format!("{prefix} sh -c '{child}' ${{task:-check}}.log &\nuntil [ -e ${{task:-check}}.log ]; do sleep 0.1; done")
}

#[test]
fn the_run_goes_on_and_no_process_is_left() {
    let world = World::new("");
    world.add_tool("setsid");
    let stubborn = r#"trap "" TERM HUP;"#;
    // Where orphans do not come to the supervisor, one that leaves its session is known only by its variables.
    let detach = if greenrail_os::ADOPTS_ORPHANS { r#"setsid env -i "SHARED=$SHARED" "PATH=$PATH""# } else { "setsid" };
    let keys = json!({
        "checked": {"checks": [{"command": world.script("leaky", &leaves("setsid", "")), "recheck": false}]},
        "deaf": {"requirements": "A long task. ".repeat(30_000)},
        "defaults": {"checks": ["true"]},
    });
    #[rustfmt::skip]
    try_each(&world, keys, &[
        ("lingers", &format!(r#"{WRITES}; result '{{"status": "completed"}}'; hold never"#), "done"),
        ("stubborn", &leaves("", stubborn), "done"),
        ("detached", &leaves(detach, stubborn), "done"),
        ("child", &leaves("", ""), "done"),
        ("deaf", WRITES, "done"),
        ("checked", WRITES, "done"),
    ]);
    // The check has also run on the base.
    assert_eq!(shared(&world, "pids").lines().count(), 5);
    assert_eq!(world.noted_processes("pids"), [0; 0]);
    // A child that outlived the snapshot would have written more.
    world.sh(r#"for log in $(find "$GREENRAIL_HOME/pools" -path '*/agents/*' -name stubborn.log); do
        git show greenrail/r:stubborn.log | diff - "$log"; done"#);
}

#[test]
fn an_agent_that_never_ends_is_stopped() {
    let world = checked("");
    world.configure("agents.scripted.timeout = '3s'");
    try_each(&world, json!({}), &[("frozen", "kill -STOP $$", "progress_timeout")]);
}

#[test]
fn nothing_reads_our_own_stdin() {
    let world = World::new(&format!("cat >/dev/null; {WRITES}"));
    world.configure("checks = ['cat']\nworkspace.setup = ['cat']");
    world.sh("mkdir .git/hooks; cd .git/hooks; echo cat | tee pre-commit >post-merge; chmod +x *");
    let (open, _never_closed) = std::io::pipe().unwrap();
    let args = shlex::split(&world.graph(json!({"tasks": [{"id": "x"}]}))).unwrap();
    Running::start(world.command(env!("CARGO_BIN_EXE_greenrail")).args(args).arg("--land").stdin(Stdio::from(open)))
        .finish()
        .exits(0);
}

//! docs/tutorial.md, run word for word in one shell. The agent is the script that the tutorial writes.

use super::page::Page;
use crate::world::{Tmux, World, text};

#[test]
fn every_command_works_and_prints_what_the_tutorial_shows() {
    let mut world = World::bare();
    world.add_greenrail();
    let tmux = Tmux::new(&world);
    tmux.make_default(&mut world);
    // The demo leaves its folder there.
    world.env.insert("TMPDIR".into(), text(&world.shared));
    let page = Page::read("docs/tutorial.md");

    // A `text` block shows output of the `sh` block before it. The separator tells the blocks' outputs apart.
    const SEPARATOR: &str = "=== next block ===";
    // The first session keeps tmux's server alive.
    let mut script = String::from("exec 2>&1\ncd ~\ntmux new-session -d cat\n");
    let mut shown = Vec::new();
    let mut blocks_run = 0;
    for block in &page.blocks {
        match block.kind.as_str() {
            "sh" => {
                script += &format!("echo '{SEPARATOR}'\n{}", block.text);
                blocks_run += 1;
            }
            // A command that needs a terminal, and then what the reader types there.
            "console" => {
                let mut lines = block.text.lines();
                script += &format!("tmux new-session -d '{}; tmux wait-for -S left'\n", lines.next().unwrap());
                script.extend(lines.map(|line| format!("tmux send-keys {} Enter\n", shlex::try_quote(line).unwrap())));
                script += "tmux wait-for left\n";
            }
            "text" => shown.push((blocks_run, block)),
            other => panic!("{}: a `{other}` block is neither run nor compared", block.place),
        }
    }
    let output = world.sh(&script);
    let outputs: Vec<_> = output.split(SEPARATOR).collect();

    assert!(!shown.is_empty(), "the tutorial shows no output");
    for (index, block) in shown {
        let printed = outputs[index];
        let mut remaining = printed.lines();
        for line in block.text.lines() {
            let is_printed = remaining.any(|actual| actual.contains(line));
            assert!(is_printed, "{}: {line:?} is missing or out of order in:\n{printed}", block.place);
        }
    }

    let left = world.sh("cd ~/greenrail-tutorial/site; git status --short; git log --format=%s | grep -c ^Add");
    assert_eq!(left, "7");
}

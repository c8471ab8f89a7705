//! The help of every command.

use super::assert_snapshot;
use crate::world::World;
use std::{collections::BTreeSet, fs};

/// The commands that a help page lists: the rows between its usage and its first flag.
fn listed_commands(help: &str) -> Vec<&str> {
    help.lines()
        .skip_while(|line| !line.starts_with("Usage:"))
        .take_while(|line| !line.trim_start().starts_with('-'))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| name.starts_with(|letter: char| letter.is_ascii_lowercase()) && *name != "help")
        .collect()
}

/// The help of `greenrail ARGS` and of each command below it, as pairs of the command and its page.
fn help_pages(world: &World, args: &str) -> Vec<(String, String)> {
    let help = world.greenrail(&format!("{args} --help")).exits(0).stdout;
    let mut pages = vec![(format!("greenrail{args}"), help.clone())];
    for name in listed_commands(&help) {
        pages.extend(help_pages(world, &format!("{args} {name}")));
    }
    pages
}

#[test]
fn every_command() {
    let world = World::bare();
    let pages = help_pages(&world, "");

    // The manual pages come from the parser's own list of commands, so they show whether the walk missed one.
    world.greenrail("man ../man").exits(0);
    let manual_files = fs::read_dir(world.path("man")).unwrap().map(|entry| entry.unwrap().file_name());
    let in_manual: BTreeSet<_> = manual_files.map(|name| name.into_string().unwrap()).collect();
    let in_help: BTreeSet<_> = pages.iter().map(|(command, _)| format!("{}.1", command.replace(' ', "-"))).collect();
    assert_eq!(in_help, in_manual);

    let all: String = pages.iter().map(|(command, help)| format!("$ {command} --help\n{help}\n")).collect();
    assert_snapshot("help", &all);
}

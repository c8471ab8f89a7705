//! Every `greenrail …` that a page shows is parsed by the real command line.

use super::page::{Page, Snippet};
use crate::world::{Running, World};

/// Starting in a folder that is not there stops any command as soon as it has been parsed.
const NOWHERE: &str = "no-such-folder";

/// The arguments of each call of greenrail in a script, up to the next operator.
fn calls(script: &str) -> Vec<Vec<String>> {
    let script = script.replace("\\\n", " ").replace("cargo run --", "greenrail").replace(';', " ; ");
    let mut calls = Vec::new();
    for line in script.lines().filter(|line| line.contains("greenrail")) {
        let inner = line.find("$(greenrail").zip(line.rfind(')')).map(|(start, end)| &line[start + 2..end]);
        let words = shlex::split(inner.unwrap_or(line)).unwrap_or_else(|| panic!("a quote is left open in: {line}"));
        let is_operator =
            |word: &String| word == "--" || word.trim_start_matches('2').starts_with(['|', '&', ';', '<', '>']);
        for command in words.split(is_operator) {
            let mut words =
                command.iter().skip_while(|word| word.contains('=') || ["$", "do", "then"].contains(&&***word));
            if words.next().is_some_and(|program| program == "greenrail") {
                calls.push(words.cloned().collect());
            }
        }
    }
    calls
}

/// What the command line has against these arguments.
fn objection(world: &World, mut args: Vec<String>) -> Option<String> {
    if let Some(at) = args.iter().position(|arg| arg == "-C") {
        args.drain(at..at + 2);
    }
    let mut command = world.command(env!("CARGO_BIN_EXE_greenrail"));
    let ran = Running::start(command.args(["-C", NOWHERE]).args(args)).finish();
    let said = ran.stderr + &ran.stdout;
    (ran.code != Some(0) && !said.contains(NOWHERE)).then_some(said)
}

/// Prose may name a command without all that it needs, or with placeholders, so only its name and flags count.
fn unknown_in_prose(world: &World, span: &str) -> Option<String> {
    let words: Vec<_> = span.strip_prefix("greenrail ")?.split([' ', '[', ']', '|', '=']).collect();
    let is_name = |word: &&&str| !word.is_empty() && word.chars().all(|letter| letter.is_ascii_lowercase());
    let names: Vec<_> = words.iter().take_while(is_name).copied().collect();
    let help = world.greenrail(&format!("{} --help", names.join(" ")));
    let is_listed = |flag: &str| help.stdout.split([' ', ',', '\n', '.']).any(|word| word == flag);
    let unknown = words.iter().find(|word| word.starts_with("--") && !is_listed(word));
    if help.code == Some(0) { unknown.map(|flag| format!("no flag {flag}")) } else { Some(help.stderr) }
}

#[test]
fn every_command_that_a_page_shows_is_parsed() {
    let world = World::bare();
    let pages = Page::all();
    let is_script = |block: &&Snippet| ["sh", "bash", "shell", "console"].contains(&block.kind.as_str());
    let scripts = pages.iter().flat_map(|page| &page.blocks).filter(is_script);
    let calls: Vec<_> = scripts.flat_map(|it| calls(&it.text).into_iter().map(move |args| (it, args))).collect();
    assert!(calls.len() > 30, "only {} commands were found", calls.len());
    let in_scripts = calls.into_iter().filter_map(|(block, args)| Some((block, objection(&world, args)?)));
    let spans = pages.iter().flat_map(|page| &page.spans);
    let in_prose = spans.filter_map(|span| Some((span, unknown_in_prose(&world, &span.text)?)));
    let wrong: String = in_scripts.chain(in_prose).map(|(it, why)| format!("{}: {why}\n", it.place)).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_wrong_command_would_be_noticed() {
    let world = World::bare();
    let script = "greenrail lnad\nA=b greenrail land --sqash # c\nd=$(greenrail open a b c)\nx -- greenrail mcp -x | y";
    assert_eq!(calls(script).into_iter().filter_map(|args| objection(&world, args)).count(), 4);
    assert!(["greenrail lnad", "greenrail land [--sqash]"].iter().all(|it| unknown_in_prose(&world, it).is_some()));
}

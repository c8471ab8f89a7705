//! Tests that the commands and flags are the same as in `tests/contracts/commands.txt`. Users' scripts depend on them,
//! so no change may pass unnoticed.

use clap::Command;
use greenrail_testkit::recorded::assert_recorded;
use std::path::Path;

/// Adds one line for each flag, argument and value that a command and its subcommands accept.
fn outline(path: &str, command: &Command, lines: &mut Vec<String>) {
    let mut required = Vec::new();
    let is_top = !path.contains(' ');
    for arg in command.get_arguments().filter(|arg| arg.get_id() != "help" && (is_top || !arg.is_global_set())) {
        let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
        let shorts = arg.get_short().into_iter().chain(arg.get_all_short_aliases().unwrap_or_default());
        let flags = longs.map(|long| format!("--{long}")).chain(shorts.map(|short| format!("-{short}")));
        let names: Vec<_> = flags.chain(arg.get_index().map(|index| format!("argument {index}"))).collect();
        if arg.is_required_set() {
            required.extend(names.first().cloned());
        }
        for name in names {
            lines.push(format!("{path} {name}: {:?}", arg.get_action()));
            if arg.get_action().takes_values() {
                lines.extend(
                    arg.get_possible_values().iter().map(|it| format!("{path} {name} takes {}", it.get_name())),
                );
                lines.extend(arg.get_default_values().iter().map(|it| format!("{path} {name} is by default {it:?}")));
            }
        }
    }
    lines.push(format!("{path} requires {required:?}"));
    for inner in command.get_subcommands().filter(|inner| inner.get_name() != "help") {
        for name in inner.get_all_aliases().chain([inner.get_name()]) {
            outline(&format!("{path} {name}"), inner, lines);
        }
    }
}

#[test]
fn the_commands_and_flags_are_as_recorded() {
    let mut grammar = crate::arguments::grammar();
    let mut lines = Vec::new();
    grammar.build();
    outline("greenrail", &grammar, &mut lines);
    assert_recorded(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/contracts/commands.txt"), lines);
}

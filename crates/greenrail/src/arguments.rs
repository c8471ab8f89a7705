//! Parses the command line: the global flags, the top-level help, and the messages about bad arguments.

use crate::{
    commands::{Command, EXAMPLES, GROUPS},
    context::Context,
    exit::{Error, Exit, Result},
    output,
};
use clap::{
    CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ContextValue, ErrorKind},
};
use greenrail_engine::Kind;
use serde_json::json;
use std::{ffi::OsString, path::PathBuf};

const AFTER_HELP: &str = "\
RUN is a run's id or a unique prefix of it. Left out, it means this repository's
latest run. greenrail COMMAND --help gives a command's flags, and examples.
Exit codes: 0 done, 1 failed, 2 refused, 3 needs you, 130 interrupted.

Examples:
  greenrail run \"Fix the failing test\"    # on a branch of its own
  greenrail diff                          # read the change
  greenrail land                          # move your branch to it
  greenrail run --graph plan.json --land  # your own tasks, landed once verified";

/// Turns a goal into a verified change: plans tasks, drives coding agents, and proves the result with your checks.
#[derive(Parser)]
#[command(name = "greenrail", bin_name = "greenrail", version, max_term_width = 110, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    pub dir: Option<PathBuf>,
    /// Lay FILE over the other configuration
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub config: Option<PathBuf>,
    /// Print one JSON value on stdout, for errors too
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Show the log on stderr: every git command, process and request
    #[arg(long, global = true, help_heading = "Global options")]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    pub(crate) fn context(&self) -> Result<Context> {
        Context::open(self.dir.clone(), self.config.clone(), self.json, grammar)
    }
}

/// The definition of the whole command line. clap cannot put commands in groups, so this writes the list of commands in
/// the top-level help itself.
pub(crate) fn grammar() -> clap::Command {
    let cli = Cli::command();
    let heading = *cli.get_styles().get_header();
    let name = cli.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {name}{:<12}{name:#} {about}\n", command.get_name());
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    let with_heading = |command: clap::Command| match command.get_after_help().map(ToString::to_string) {
        Some(text) => command.after_help(text.replace(EXAMPLES, &format!("{heading}{EXAMPLES}{heading:#}"))),
        None => command,
    };
    with_heading(cli.help_template(template)).mut_subcommands(with_heading)
}

pub(crate) fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    let mut grammar = grammar();
    // Let a value start with a dash only when an argument looks like a sentence. Otherwise a misspelt flag would be
    // taken for a goal, and the user would pay for a run.
    if args.iter().any(|arg| is_prose_after_a_dash(&arg.to_string_lossy())) {
        let allow = |arg: clap::Arg| {
            let takes_text = arg.get_action().takes_values();
            arg.allow_hyphen_values(takes_text)
        };
        grammar = grammar.mut_subcommands(|command| command.mut_args(allow));
    }
    Cli::from_arg_matches(&grammar.try_get_matches_from(args)?)
}

/// Whether an argument starts with a dash but cannot be a flag, because its name has a space or is not ASCII.
fn is_prose_after_a_dash(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    name.starts_with('-') && !name.chars().all(|letter| letter.is_ascii_graphic())
}

/// Whether `--json` is among arguments that could not be parsed. The error about them must then be JSON too.
pub(crate) fn ask_for_json(args: &[OsString]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
}

/// Handles a parse that gave no command. It prints the help or the version if that was asked for, and otherwise returns
/// the error.
pub(crate) fn explain(error: &clap::Error, json: bool) -> Result<Exit> {
    let text = error.render().to_string();
    let (key, exit) = match error.kind() {
        ErrorKind::DisplayHelp => ("help", Exit::Done),
        ErrorKind::DisplayVersion => ("version", Exit::Done),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand if !json => ("help", Exit::Refused),
        _ => {
            return Err(Error::refused(
                Kind::InvalidArgument,
                with_tip(error, text.trim_start_matches("error: ").trim_end()),
            ));
        }
    };
    if json {
        output::json(&json!({ key: text.trim_end() }))?;
    } else {
        output::ignore_broken_pipe(error.print())?;
    }
    Ok(exit)
}

/// Adds a tip to clap's message. An unexpected word is most often part of a goal that was given without quotes.
fn with_tip(error: &clap::Error, text: &str) -> String {
    let is_prose = |given: &ContextValue| given.to_string().contains(' ');
    let is_word = error.get(ContextKind::InvalidArg).is_some_and(|stray| !stray.to_string().starts_with('-'));
    let takes_text = ["GOAL", "TEXT"].iter().any(|name| text.contains(name));
    let tip = match error.kind() {
        ErrorKind::UnknownArgument if is_word && takes_text => "put quotes round text that has spaces",
        ErrorKind::InvalidSubcommand if error.get(ContextKind::InvalidSubcommand).is_some_and(is_prose) => {
            "to start a run from a goal: greenrail run \"GOAL\""
        }
        _ => return text.to_owned(),
    };
    text.replacen("\n\n", &format!("\n\n  tip: {tip}\n\n"), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_every_command_once() {
        grammar().debug_assert();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let cli = Cli::command();
        let mut known: Vec<_> = cli.get_subcommands().map(clap::Command::get_name).collect();
        listed.sort_unstable();
        known.sort_unstable();
        assert_eq!(listed, known, "give each command one place in GROUPS");
    }

    #[test]
    fn every_example_in_the_help_is_a_valid_command_line() {
        let cli = Cli::command();
        let mut parsed = 0;
        let helps = cli.get_subcommands().chain([&cli]).filter_map(|command| command.get_after_help());
        for help in helps.map(ToString::to_string) {
            for line in help.split(EXAMPLES).skip(1).flat_map(str::lines) {
                let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot split {line}"));
                let commands = words.split(|word| ["&&", "|", ">"].contains(&word.as_str()));
                for command in commands.filter(|words| words.first().is_some_and(|program| program == "greenrail")) {
                    let args: Vec<_> = command.iter().map(OsString::from).collect();
                    parse(&args).map(drop).unwrap_or_else(|error| panic!("{line}\n{error}"));
                    parsed += 1;
                }
            }
        }
        assert!(parsed > 40, "only {parsed} examples were found");
    }
}

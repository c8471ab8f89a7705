//! The global flags, the top-level help, and what is said about bad arguments.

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
use serde_json::json;
use std::{ffi::OsString, fmt::Write, path::PathBuf};

const AFTERWORD: &str = "\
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
#[command(name = "greenrail", bin_name = "greenrail", version, max_term_width = 110, after_help = AFTERWORD)]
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
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    pub(crate) fn context(&self) -> Result<Context> {
        Context::open(self.dir.clone(), self.config.clone(), self.json, grammar)
    }
}

/// The whole grammar. clap cannot group commands, so the top-level help lists them itself.
pub(crate) fn grammar() -> clap::Command {
    let cli = Cli::command();
    let heading = *cli.get_styles().get_header();
    let name = cli.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {name}{:<12}{name:#} {about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    let with_heading = |command: clap::Command| match command.get_after_help().map(ToString::to_string) {
        Some(text) => command.after_help(text.replace(EXAMPLES, &format!("{heading}{EXAMPLES}{heading:#}"))),
        None => command,
    };
    with_heading(cli.help_template(template)).mut_subcommands(with_heading)
}

pub(crate) fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    let mut grammar = grammar();
    // Only then, so that a misspelt flag is never taken for a goal, and paid for.
    if args.iter().any(|arg| is_prose_after_a_dash(&arg.to_string_lossy())) {
        let allow = |arg: clap::Arg| {
            let takes_text = arg.get_action().takes_values();
            arg.allow_hyphen_values(takes_text)
        };
        grammar = grammar.mut_subcommands(|command| command.mut_args(allow));
    }
    Cli::from_arg_matches(&grammar.try_get_matches_from(args)?)
}

fn is_prose_after_a_dash(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    name.starts_with('-') && !name.chars().all(|letter| letter.is_ascii_graphic())
}

/// For arguments that could not be parsed.
pub(crate) fn ask_for_json(args: &[OsString]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
}

/// Prints the help or the version that was asked for, or else gives the refusal.
pub(crate) fn explain(stop: &clap::Error, json: bool) -> Result<Exit> {
    let text = stop.render().to_string();
    let (key, exit) = match stop.kind() {
        ErrorKind::DisplayHelp => ("help", Exit::Done),
        ErrorKind::DisplayVersion => ("version", Exit::Done),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand if !json => ("help", Exit::Refused),
        _ => return Err(Error::refused(with_tip(stop, text.trim_start_matches("error: ").trim_end()))),
    };
    if json {
        output::json(&json!({ key: text.trim_end() }))?;
    } else {
        output::ignore_broken_pipe(stop.print())?;
    }
    Ok(exit)
}

/// A stray word is most often part of a goal or a command that was given without quotes.
fn with_tip(stop: &clap::Error, text: &str) -> String {
    let is_prose = |given: &ContextValue| given.to_string().contains(' ');
    let is_word = stop.get(ContextKind::InvalidArg).is_some_and(|stray| !stray.to_string().starts_with('-'));
    let takes_text = ["GOAL", "TEXT"].iter().any(|name| text.contains(name));
    let tip = match stop.kind() {
        ErrorKind::UnknownArgument if is_word && takes_text => "put quotes round text that has spaces",
        ErrorKind::InvalidSubcommand if stop.get(ContextKind::InvalidSubcommand).is_some_and(is_prose) => {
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

//! The global flags, the top-level help, and what is said about bad arguments.

use crate::{
    commands::{Command, GROUPS},
    exit::{Error, Exit, Result},
    output,
};
use clap::{
    CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ErrorKind},
};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::json;
use std::{ffi::OsString, fmt::Write, path::PathBuf};

const EXAMPLES: &str = "\
Examples:
  greenrail run \"Fix the failing test\"     Plan, build and check it on a branch of its own
  greenrail diff                           Read the change
  greenrail land                           Move your branch to it
  greenrail run --graph plan.json --land   Run your own graph, and land it once verified

RUN is a run's id or a unique prefix of it. Left out, it means this repository's latest run.
Exit codes: 0 done, 1 failed, 2 refused, 3 needs you, 130 interrupted.";

/// Turns a goal into a verified change: plans tasks, drives coding agents, and proves the result with your checks.
#[derive(Parser)]
#[command(name = "greenrail", bin_name = "greenrail", version, max_term_width = 110)]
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

/// The whole grammar. clap cannot group commands, so the top-level help lists them itself.
pub(crate) fn grammar() -> clap::Command {
    let cli = Cli::command();
    let (heading, name) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {name}{:<12}{name:#} {about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}\n\n{EXAMPLES}");
    cli.help_template(template)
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
        output::written(stop.print())?;
    }
    Ok(exit)
}

/// A stray word is most often part of a goal or a command that was given without quotes.
fn with_tip(stop: &clap::Error, text: &str) -> String {
    let is_word = stop.get(ContextKind::InvalidArg).is_some_and(|stray| !stray.to_string().starts_with('-'));
    match stop.kind() {
        ErrorKind::UnknownArgument if is_word => {
            text.replacen("\n", "\n\n  tip: put quotes round text that has spaces\n", 1)
        }
        _ => text.to_owned(),
    }
}

/// Parses one of `names` into the enum of `core` that is spelt so in files.
pub(crate) fn one_of<T>(names: &'static [&'static str]) -> impl clap::builder::TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(names).try_map(|name| -> Result<T, serde::de::value::Error> {
        T::deserialize(name.to_lowercase().into_deserializer())
    })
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
        assert_eq!(listed, known);
    }
}

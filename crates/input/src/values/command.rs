//! Reads a command, given as one string or as a list of arguments.
//!
//! greenrail runs commands without a shell. A pipe or a `$VARIABLE` would silently reach the program as plain text, so
//! such a command is refused, with advice.

use crate::reader::de::TABLE_OR_SHORTHAND;
use greenrail_types::{
    check::Argv,
    lookalike::{self, quoted},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use std::{borrow::Cow, fmt};

/// Splits one string into words as a shell would, and refuses what only a shell could carry out.
pub(crate) fn parse_command(line: &str) -> Result<Argv, String> {
    let line = line.trim();
    if let Some(found) = lookalike::outside_quotes(line) {
        return Err(format!("this command has {found}, or put it in quotes if it is meant"));
    }
    let words = shlex::split(line).ok_or_else(|| {
        format!("{} has a quote that is never closed; close it, or give a list of arguments", quoted(line))
    })?;
    if let Some(feature) = shell_feature(line, &words) {
        let script = greenrail_types::text::head(line, 200).replace('\'', r"'\''");
        return Err(format!("{feature} needs a shell, and commands run without one; write it as: sh -c '{script}'"));
    }
    argv(words)
}

fn argv(words: Vec<String>) -> Result<Argv, String> {
    match words.first() {
        Some(program) if !program.trim().is_empty() => Ok(Argv(words)),
        _ => Err("the command is empty; name a program".to_owned()),
    }
}

/// Describes the first piece of shell syntax in the line, if there is any.
fn shell_feature(line: &str, words: &[String]) -> Option<String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if let Some((name, _)) = words.first()?.split_once('=').filter(|(name, _)| is_name(name)) {
        return Some(format!("setting {} before the program (or use `env`)", quoted(name)));
    }
    // In `sh -c "echo $HOME"`, the quoted variable is meant for the program that runs the script, so it is allowed.
    let passes_script = words.iter().any(|word| matches!(word.as_str(), "-c" | "-ec" | "-lc" | "-euc" | "-e"));
    let mut quote = None;
    let mut word_start = 0;
    let mut chars = line.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map(|(_, next)| *next);
        let expands = c == '`' || c == '$' && next.is_some_and(|c| c.is_ascii_alphabetic() || "_{(".contains(c));
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => {
                chars.next();
            }
            _ if expands && (quote.is_none() || !passes_script) => return Some("a `$` or backtick expansion".into()),
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '\n') => return Some("a second line".into()),
            (None, '|' | '&' | ';' | '<' | '>' | '(' | ')') => {
                let length = if next == Some(c) { 2 } else { 1 };
                return Some(format!("the shell operator `{}`", c.to_string().repeat(length)));
            }
            (None, '~') if at == word_start && next == Some('/') => return Some("`~`".into()),
            // A shell would find no file for `--include=*.rs`, and pass it on as it is.
            (None, '*') if !line[word_start..].starts_with('-') => {
                return Some("an unquoted `*` (quote it if the program expands it)".into());
            }
            (None, ' ' | '\t') => word_start = at + 1,
            (None, _) => {}
        }
    }
    None
}

/// An argument list, or one string.
#[derive(Clone, Debug)]
pub(crate) struct Command(pub Argv);

struct CommandVisitor;

impl<'de> Visitor<'de> for CommandVisitor {
    type Value = Command;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a command, as one string or a list of arguments")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> Result<Command, E> {
        parse_command(line).map(Command).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Command, A::Error> {
        argv(Vec::deserialize(de::value::SeqAccessDeserializer::new(words))?).map(Command).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Command {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CommandVisitor)
    }
}

impl JsonSchema for Command {
    fn schema_name() -> Cow<'static, str> {
        "Command".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An argument list, or one string that is split into words. It runs without a shell.",
            "anyOf": [{ "type": "string" }, { "type": "array", "items": { "type": "string" }, "minItems": 1 }]
        })
    }
}

/// Reads a value that is written as a command, or as a table with a command and its options.
pub(crate) fn command_or_table<'de, D: Deserializer<'de>, Table: Deserialize<'de>, Entry>(
    deserializer: D,
    from_command: fn(Command) -> Entry,
    from_table: fn(Table) -> Entry,
) -> Result<Entry, D::Error> {
    deserializer.deserialize_newtype_struct(TABLE_OR_SHORTHAND, EntryVisitor { from_command, from_table })
}

struct EntryVisitor<Table, Entry> {
    from_command: fn(Command) -> Entry,
    from_table: fn(Table) -> Entry,
}

impl<'de, Table: Deserialize<'de>, Entry> Visitor<'de> for EntryVisitor<Table, Entry> {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a command, or a table with `command`")
    }

    fn visit_str<E: de::Error>(self, line: &str) -> Result<Entry, E> {
        CommandVisitor.visit_str(line).map(self.from_command)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Entry, A::Error> {
        CommandVisitor.visit_seq(words).map(self.from_command)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, table: D) -> Result<Entry, D::Error> {
        Table::deserialize(table).map(self.from_table)
    }
}

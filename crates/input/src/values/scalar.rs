//! Reads single values as people write them: durations, money, sizes, paths, addresses, tiers and the names of
//! variables.

use super::paths::unsafe_path;
use greenrail_types::{
    dollars::{TextOrNumber, parse_money},
    ids::Tier,
    lookalike::{plain_spaces, quoted},
    money::Money,
    time::Millis,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer};
use std::{
    borrow::Cow,
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

const MAX_SECONDS: f64 = 3650.0 * 86_400.0;

/// Parses `90s`, `1h 30m`, `2d`, or a number of seconds. The duration must be at least a millisecond, and at most ten
/// years.
pub fn parse_duration(text: &str) -> Result<Millis, String> {
    let in_units = || {
        let span: jiff::Span = plain_spaces(text).trim().to_lowercase().parse().ok()?;
        Some(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
    };
    match text.trim().parse().ok().or_else(in_units) {
        Some(seconds) if (0.001..=MAX_SECONDS).contains(&seconds) => Ok(Millis((seconds * 1000.0).round() as u64)),
        Some(_) => Err(format!("{} is out of range; a duration is more than 0, and at most ten years", quoted(text))),
        None => Err(format!("{} is not a duration; write it as \"90s\", \"1h 30m\", \"2d\" or seconds", quoted(text))),
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    let bytes = plain_spaces(text).trim().parse::<bytesize::ByteSize>().map(|size| size.as_u64());
    bytes.map_err(|_| format!("{} is not a size; write it as \"20 GiB\", \"500 MB\" or bytes", quoted(text)))
}

fn parse_path(path: &str) -> Result<String, String> {
    match unsafe_path(path) {
        Some(reason) => Err(format!("unsafe path {}: {reason}", quoted(path))),
        None => Ok(path.to_owned()),
    }
}

/// Gives a folder one spelling, since it is part of a check's key. `None` is the root.
fn parse_folder(path: &str) -> Result<Option<String>, String> {
    parse_path(path)?;
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    Ok((!names.is_empty()).then(|| names.join("/")))
}

fn parse_variable(name: &str) -> Result<String, String> {
    if name.is_empty() || name.contains(|c: char| c == '=' || c == '$' || c.is_whitespace() || c.is_control()) {
        return Err(format!("{} cannot name a variable; give the name alone, as in MY_FLAG", quoted(name)));
    }
    Ok(name.to_owned())
}

/// The error does not repeat the address, since that may hold a secret.
fn parse_url(url: &str) -> Result<String, String> {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    if rest.is_none_or(|rest| rest.is_empty() || rest.contains(|c: char| c.is_whitespace() || c.is_control())) {
        return Err("expected an address that starts with https:// or http://, and has no spaces".to_owned());
    }
    Ok(url.to_owned())
}

fn parse_tier(name: &str) -> Result<Tier, String> {
    Ok(Tier::new(name.trim().to_lowercase()))
}

/// Defines a newtype that is read by `$parse` from text or a number. `$types` are its types in a JSON Schema, and
/// `$what` describes it there and in errors.
macro_rules! scalar {
    ($name:ident($inner:ty), $parse:expr, $types:tt, $what:literal) => {
        #[doc = $what]
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $parse(&deserializer.deserialize_any(TextOrNumber($what))?).map(Self).map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $types, "description": $what })
            }
        }
    };
}

scalar!(Duration(Millis), parse_duration, ["string", "number"], "a duration such as \"1h 30m\", or seconds");
scalar!(Usd(Money), parse_money, ["string", "number"], "US dollars, such as 5 or \"$5\"");
scalar!(Size(u64), parse_size, ["string", "integer"], "a size such as \"20 GiB\", or bytes");
scalar!(RepoPath(String), parse_path, "string", "a path or pattern inside the repository");
scalar!(Folder(Option<String>), parse_folder, "string", "a folder inside the repository");
scalar!(Variable(String), parse_variable, "string", "the name of an environment variable");
scalar!(Url(String), parse_url, "string", "an http or https address");
scalar!(TierName(Tier), parse_tier, "string", "a tier: fast, balanced, frontier, or one that [tiers] names");

impl Hash for TierName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Environment variables.
#[derive(Clone, Debug, Default, serde::Deserialize, JsonSchema)]
pub(crate) struct Env(#[schemars(with = "BTreeMap<String, String>")] BTreeMap<Variable, String>);

impl Env {
    pub(crate) fn resolve(self) -> BTreeMap<String, String> {
        self.0.into_iter().map(|(name, value)| (name.0, value)).collect()
    }
}

pub(crate) fn paths(paths: Vec<RepoPath>) -> Vec<String> {
    paths.into_iter().map(|path| path.0).collect()
}

//! Describes a user's stored sign-in to an agent program, and the copy of it that a call gets.
//!
//! A refresh token works only once, and an agent may be stopped at any moment. If it were stopped in the middle of a
//! renewal, the user would be signed out. So an agent gets a copy without refresh tokens, and the user's own program
//! renews the real sign-in, outside the sandbox. This module says how, and the engine does it.

use super::environment::EnvVars;
use greenrail_types::time::Millis;
use serde_json::Value;
use std::path::PathBuf;

/// Codex, Claude Code and pi renew a token in its last five minutes, and not before.
pub(super) const RENEWAL_WINDOW: Millis = Millis(280_000);

pub trait StoredSignIn {
    fn store(&self) -> SignInStore;

    /// The user's folder for this sign-in. It is locked during a renewal, which also runs there.
    fn folder(&self) -> PathBuf;

    /// Where the agent looks for its copy, within [`CallRequest::sign_in_dir`](super::Request::sign_in_dir).
    fn copy_name(&self) -> &'static str;

    /// The copy for a call: what is stored, without its refresh tokens.
    fn copy(&self, stored: &Value) -> Value;

    /// The stored tokens that this call may use, and that can be renewed.
    fn tokens(&self, stored: &Value) -> Vec<RenewableToken>;
}

/// Where a sign-in is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignInStore {
    File(PathBuf),
    /// `command` prints an item of the macOS keychain. Where there is none, `file` counts.
    Keychain {
        command: Vec<String>,
        file: PathBuf,
    },
    /// Only the program can read it. What is stored is the answer to the last [`Renewal`], and null before the first.
    Program,
}

pub struct RenewableToken {
    /// When it expires, as time since the Unix epoch.
    pub expires: Millis,
    /// How long before that the program is willing to renew it.
    pub early: Millis,
    pub renewal: Renewal,
}

/// A command of the user's own program that renews a token, and costs nothing.
#[derive(Default)]
pub struct Renewal {
    pub argv: Vec<String>,
    pub env: EnvVars,
    /// What to write to the program's stdin. If this is set, stdin stays open until the token is saved, since the
    /// program would exit at the end of its input, even in the middle of a renewal.
    pub input: Option<String>,
    /// Is given each line of the program's stdout, and returns the sign-in for the line that holds it.
    pub answer: Option<fn(&str) -> Option<Value>>,
}

impl SignInStore {
    pub(super) fn may_hold_something(&self) -> bool {
        match self {
            Self::File(path) => path.exists(),
            Self::Keychain { .. } | Self::Program => true,
        }
    }
}

pub(super) fn if_stored(sign_in: impl StoredSignIn + 'static) -> Option<Box<dyn StoredSignIn>> {
    if sign_in.store().may_hold_something() { Some(Box::new(sign_in)) } else { None }
}

pub(super) fn argv(command: &[String], args: &[&str]) -> Vec<String> {
    command.iter().cloned().chain(args.iter().map(|&arg| arg.to_owned())).collect()
}

/// The OAuth entries of pi's or OpenCode's `auth.json` that hold a refresh token, by provider. With no `provider`, the
/// call may use any of them.
pub(super) fn oauth_entries<'a>(stored: &'a Value, provider: Option<&str>) -> Vec<(&'a str, &'a Value)> {
    let entries = stored.as_object().into_iter().flatten();
    entries
        .filter(|(name, _)| provider.is_none_or(|provider| provider == *name))
        .filter(|(_, entry)| entry["type"] == "oauth" && entry["refresh"].as_str().is_some_and(|it| !it.is_empty()))
        // Some providers have one lasting token, which is stored under both names.
        .filter(|(_, entry)| entry["refresh"] != entry["access"])
        .map(|(name, entry)| (name.as_str(), entry))
        .collect()
}

/// The copy of pi's or OpenCode's `auth.json` for a call. They fail a request if a renewal fails, so the copy says that
/// its tokens never expire.
pub(super) fn copy_of_entries(stored: &Value) -> Value {
    const NEVER: u64 = (1 << 53) - 1;
    let mut copy = stored.clone();
    for (name, entry) in oauth_entries(stored, None) {
        copy[name]["refresh"] = "".into();
        copy[name]["expires"] = NEVER.into();
        copy[name]["realExpires"] = entry["expires"].clone();
    }
    copy
}

/// A time in milliseconds, as JavaScript writes it. An invalid one counts as long past.
pub(super) fn millis(time: &Value) -> Millis {
    Millis(time.as_f64().unwrap_or_default() as u64)
}

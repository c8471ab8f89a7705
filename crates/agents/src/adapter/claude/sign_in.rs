//! Claude Code's stored sign-in: its `.credentials.json`, or its item in the macOS keychain.

use crate::adapter::{
    RenewableToken, Renewal, SignInStore, StoredSignIn,
    sign_in::{RENEWAL_WINDOW, argv, millis},
};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::{ffi::OsStr, path::PathBuf};
use unicode_normalization::UnicodeNormalization;

pub(super) const FILE: &str = ".credentials.json";

pub(super) struct ClaudeSignIn {
    pub(super) dir: PathBuf,
    /// From [`keychain_command`], on a system that has a keychain.
    pub(super) keychain: Option<Vec<String>>,
    pub(super) command: Vec<String>,
    /// False if a key or a cloud pays.
    pub(super) is_used: bool,
}

impl StoredSignIn for ClaudeSignIn {
    fn store(&self) -> SignInStore {
        let file = self.dir.join(FILE);
        match self.keychain.clone() {
            Some(command) => SignInStore::Keychain { command, file },
            None => SignInStore::File(file),
        }
    }

    fn folder(&self) -> PathBuf {
        self.dir.clone()
    }

    fn copy_name(&self) -> &'static str {
        FILE
    }

    /// Removes refresh tokens at any depth, since MCP servers and gateways keep theirs in this file too.
    fn copy(&self, stored: &Value) -> Value {
        let Value::Object(fields) = stored else { return stored.clone() };
        let kept = fields.iter().filter(|(name, _)| !name.to_lowercase().ends_with("refreshtoken"));
        Value::Object(kept.map(|(name, value)| (name.clone(), self.copy(value))).collect())
    }

    fn tokens(&self, stored: &Value) -> Vec<RenewableToken> {
        let token = &stored["claudeAiOauth"];
        if !self.is_used || token["refreshToken"].as_str().is_none_or(str::is_empty) || token["expiresAt"].is_null() {
            return Vec::new();
        }
        // Claude Code renews the token as it starts, and then waits for a prompt, which never comes. `claude auth
        // status` renews too, but exits after a few seconds and would lose a slower reply.
        let waiting = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
        let args = [&waiting[..], &["--safe-mode", "--no-session-persistence", "--setting-sources", "user"]].concat();
        let renewal = Renewal { argv: argv(&self.command, &args), input: Some(String::new()), ..Renewal::default() };
        vec![RenewableToken { expires: millis(&token["expiresAt"]), early: RENEWAL_WINDOW, renewal }]
    }
}

/// The command that prints Claude Code's item in the keychain. `dir_setting` is the value of the variable that moves
/// its folder, and is empty for the default place.
pub(super) fn keychain_command(user: Option<&OsStr>, dir_setting: &OsStr) -> Vec<String> {
    let mut service = "Claude Code-credentials".to_owned();
    if !dir_setting.is_empty() {
        let digest = Sha256::digest(dir_setting.to_string_lossy().nfc().collect::<String>());
        service = format!("{service}-{}", &format!("{digest:x}")[..8]);
    }
    let mut command = argv(&[], &["/usr/bin/security", "find-generic-password", "-w", "-s", &service]);
    if let Some(user) = user {
        command.extend(["-a".to_owned(), user.to_string_lossy().into_owned()]);
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keychains_item_is_named_after_a_folder_that_was_moved() {
        let command = |dir: &str| keychain_command(Some(OsStr::new("ann")), OsStr::new(dir))[4..].join(" ");
        assert_eq!(command(""), "Claude Code-credentials -a ann");
        // The SHA-256 of "abc" starts so.
        assert_eq!(command("abc"), "Claude Code-credentials-ba7816bf -a ann");
        assert_eq!(command("/Users/e\u{301}"), command("/Users/\u{e9}"));
    }
}

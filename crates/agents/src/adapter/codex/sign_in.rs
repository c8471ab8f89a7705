//! Codex's stored sign-in: its `auth.json`, or its entry in a keyring.

use crate::adapter::{
    RenewableToken, Renewal, SignInStore, StoredSignIn,
    sign_in::{RENEWAL_WINDOW, argv},
    stream::str_of,
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use greenrail_types::time::Millis;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Codex renews a token that does not say when it expires after this long.
const LIFETIME: Millis = Millis::minutes(8 * 24 * 60);
const AUTH_STATUS_REQUEST_ID: u64 = 2;

pub(super) struct CodexSignIn {
    pub(super) dir: PathBuf,
    pub(super) command: Vec<String>,
    pub(super) in_keyring: bool,
    /// False if a key or another provider pays.
    pub(super) is_used: bool,
}

impl StoredSignIn for CodexSignIn {
    fn store(&self) -> SignInStore {
        if self.in_keyring && self.is_used {
            SignInStore::Program
        } else {
            SignInStore::File(self.dir.join("auth.json"))
        }
    }

    fn folder(&self) -> PathBuf {
        self.dir.clone()
    }

    fn copy_name(&self) -> &'static str {
        "auth.json"
    }

    fn copy(&self, stored: &Value) -> Value {
        let mut copy = stored.clone();
        if let Some(token) = copy.pointer_mut("/tokens/refresh_token") {
            *token = json!("");
        }
        copy
    }

    fn tokens(&self, stored: &Value) -> Vec<RenewableToken> {
        let has_tokens = stored["tokens"].is_object() && !holds_a_key(stored);
        let is_unread = self.store() == SignInStore::Program && stored.is_null();
        if !self.is_used || !(has_tokens || is_unread) {
            return Vec::new();
        }
        let (expires, early) = match claims(str_of(&stored["tokens"]["access_token"]))["exp"].as_u64() {
            Some(seconds) => (Millis(seconds.saturating_mul(1000)), RENEWAL_WINDOW),
            None => {
                let renewed = str_of(&stored["last_refresh"]).parse::<Timestamp>().unwrap_or_default();
                (Millis(renewed.as_millisecond().unsigned_abs()) + LIFETIME, Millis(0))
            }
        };
        vec![RenewableToken { expires, early, renewal: self.renewal() }]
    }
}

impl CodexSignIn {
    /// Asked for its token, Codex renews one that is due. It starts no thread, and so no hook or MCP server.
    fn renewal(&self) -> Renewal {
        let client = json!({"name": "greenrail", "version": env!("CARGO_PKG_VERSION")});
        let messages = [
            json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
            json!({"method": "initialized"}),
            json!({"id": AUTH_STATUS_REQUEST_ID, "method": "getAuthStatus", "params": {"includeToken": true}}),
        ];
        Renewal {
            argv: argv(&self.command, &["app-server", "--disable", "plugins", "--disable", "apps"]),
            input: Some(messages.map(|message| format!("{message}\n")).concat()),
            answer: Some(answer),
            ..Renewal::default()
        }
    }
}

pub(super) fn holds_a_key(stored: &Value) -> bool {
    stored["OPENAI_API_KEY"].is_string() && stored["auth_mode"] != "chatgpt"
}

/// The reply to `getAuthStatus`, in the form of `auth.json`.
fn answer(line: &str) -> Option<Value> {
    let reply = serde_json::from_str::<Value>(line).ok().filter(|reply| reply["id"] == AUTH_STATUS_REQUEST_ID)?;
    Some(match (str_of(&reply["result"]["authMethod"]), reply["result"]["authToken"].as_str()) {
        ("apikey", Some(key)) => json!({"auth_mode": "apikey", "OPENAI_API_KEY": key}),
        (_, Some(token)) => {
            // The access token has the claims that Codex reads from an ID token.
            let account = &claims(token)["https://api.openai.com/auth"]["chatgpt_account_id"];
            let tokens = json!({"id_token": token, "access_token": token, "refresh_token": "", "account_id": account});
            json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": Timestamp::now()})
        }
        (_, None) => Value::Null,
    })
}

/// The claims of a JWT. Null for any other token.
fn claims(token: &str) -> Value {
    let bytes = token.split('.').nth(1).and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

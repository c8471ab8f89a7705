//! Finds the keys and tokens in an agent's own files. Any command that the agent runs can print those files, so
//! greenrail masks these values in all output.

use serde_json::Value;

const SECRET_WORDS: [&str; 7] = ["key", "token", "secret", "password", "authorization", "access", "refresh"];
const SHORTEST: usize = 16;

/// The values, at any depth, that look like a key and whose name suggests a secret.
pub(super) fn keys_in(file: &Value) -> Vec<String> {
    match file {
        Value::Array(items) => items.iter().flat_map(keys_in).collect(),
        Value::Object(table) => {
            let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
            let own = table.iter().filter(|(name, _)| is_secret(name)).filter_map(|(_, value)| as_key(value.as_str()?));
            own.chain(table.values().flat_map(keys_in)).collect()
        }
        _ => Vec::new(),
    }
}

/// The key in a setting's value, if it is one. Such a setting may also hold a placeholder such as `ollama`, or name a
/// variable, a file or a command.
fn as_key(value: &str) -> Option<String> {
    let key = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    let is_variable_name = key.contains('_') && !key.contains(char::is_lowercase);
    let is_path = key.contains('/') && key.contains('.');
    let is_generated = key.len() >= SHORTEST && key.contains(|it: char| it.is_ascii_digit());
    (is_generated && !is_variable_name && !is_path && !key.contains([' ', '$', '{', '!'])).then(|| key.to_owned())
}

#[test]
fn keys_are_told_from_what_only_names_one() {
    let file = serde_json::json!({"providers": [{
        "apiKey": "sk-0123456789abcdef",
        "headers": {"Authorization": "Bearer gw-0123456789abcdef", "X-Key": "{env:GATEWAY_key_2026}"},
        "env_key": "OUR_GATEWAY_KEY_2026", "key": "not-needed-for-ollama", "tokenFile": "~/.secrets/token-2026.txt",
        "model": "gpt-5.6-terra-preview",
    }]});
    assert_eq!(keys_in(&file), ["sk-0123456789abcdef", "gw-0123456789abcdef"]);
}

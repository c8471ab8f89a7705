//! Reads the JSON result that an agent gives at the end of its answer, or in a result file.

mod find;
#[cfg(test)]
mod tests;

use find::Found;
use greenrail_core::{
    cause::ResultProblem,
    result::{AgentResult, Reported},
};
use greenrail_types::text;
use serde_json::Value;

/// The largest result. A caller need read no more of a result file than this and one byte.
pub const MAX_RESULT_BYTES: usize = 256 << 10;
const TOO_LARGE: ResultProblem = ResultProblem::TooLarge { limit_kib: MAX_RESULT_BYTES >> 10 };

/// Keys whose values are names from a fixed list.
const ENUM_KEYS: [&str; 5] = ["status", "severity", "risk", "cost", "flags"];

/// Gives the answer without its result, and the result. A result file that is not blank wins over a result in the
/// answer.
///
/// A malformed result stays in the answer, so that nothing the agent said is lost.
pub fn read(answer: &str, result_file: Option<&[u8]>) -> (String, Reported) {
    let (rest, reported) = from_answer(answer);
    (rest, result_file.and_then(from_file).unwrap_or(reported))
}

fn from_answer(answer: &str) -> (String, Reported) {
    let Some(Found { json, before, after }) = find::result(answer) else {
        return (answer.to_owned(), Reported::Nothing);
    };
    match (parse(json), after) {
        (Ok(result), "") => (before.to_owned(), Reported::Result(result)),
        (Ok(result), _) => (format!("{before}\n\n{after}").trim_start().to_owned(), Reported::Result(result)),
        (Err(reason), "") => (answer.to_owned(), Reported::Malformed(reason)),
        // Invalid JSON with more text after it is more likely an example than a result.
        (Err(_), _) => (answer.to_owned(), Reported::Nothing),
    }
}

fn from_file(bytes: &[u8]) -> Option<Reported> {
    if bytes.len() > MAX_RESULT_BYTES {
        return Some(Reported::Malformed(TOO_LARGE));
    }
    let (json, ..) = encoding_rs::UTF_8.decode(bytes);
    (!json.trim().is_empty()).then(|| parse(&json).map_or_else(Reported::Malformed, Reported::Result))
}

fn parse(json: &str) -> Result<AgentResult, ResultProblem> {
    if json.len() > MAX_RESULT_BYTES {
        return Err(TOO_LARGE);
    }
    let value: Value =
        serde_json::from_str(json).map_err(|error| ResultProblem::InvalidJson { detail: error.to_string() })?;
    if !value.is_object() {
        return Err(ResultProblem::NotAnObject);
    }
    serde_path_to_error::deserialize(normalize(value, "")).map_err(|error| {
        let path = match error.path().to_string().as_str() {
            "." => None,
            path => Some(text::head(path, 80)),
        };
        // Keep the end of serde's message: it quotes the value first, which may be long, and then says what it
        // expected.
        ResultProblem::WrongValue { path, detail: text::tail(&error.inner().to_string(), 200).to_owned() }
    })
}

/// Forgives small deviations: drops nulls, and puts keys in snake case and enum values in lower case. `key` is the key
/// that holds `value`.
fn normalize(value: Value, key: &str) -> Value {
    match value {
        Value::String(word) if ENUM_KEYS.contains(&key) => word.trim().to_lowercase().into(),
        value if key == "commit" => commit_message(&value),
        Value::Array(items) => {
            items.into_iter().filter(|item| !item.is_null()).map(|item| normalize(item, key)).collect()
        }
        // New tasks stay as they were written, for the graph's own validation.
        Value::Object(entries) if key != "new_tasks" => {
            let entry = |(key, value): (String, Value)| {
                let key = snake_case(&key);
                let value = normalize(value, &key);
                (key, value)
            };
            entries.into_iter().filter(|(_, value)| !value.is_null()).map(entry).collect()
        }
        value => value,
    }
}

/// Joins a subject and a body. A commit that is given in another form, such as by its id, is no reason to refuse a result.
fn commit_message(commit: &Value) -> Value {
    let part = |name: &str| commit[name].as_str().map(str::trim).unwrap_or_default();
    match commit.as_str() {
        Some(message) if message.contains(char::is_whitespace) => message.into(),
        None if !part("subject").is_empty() => format!("{}\n\n{}", part("subject"), part("body")).into(),
        _ => Value::Null,
    }
}

fn snake_case(key: &str) -> String {
    let mut snake = String::new();
    let mut after_lower = false;
    for letter in key.chars() {
        if after_lower && letter.is_ascii_uppercase() {
            snake.push('_');
        }
        after_lower = letter.is_ascii_lowercase();
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

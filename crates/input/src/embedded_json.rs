//! Finds the JSON in a model's answer. Models put it in a code fence or between sentences, and may add comments or
//! trailing commas.

use crate::reader::parse::json_options;
use jsonc_parser::tokens::Token;
use serde_json::Value;

/// At most this many `{` or `[` are tried as the start of JSON. The limit keeps the search linear in the text.
const MAX_ATTEMPTS: usize = 200;

/// The JSON in a model's answer, bare, fenced or amid prose: the last object that has `key`, or else the last object,
/// or else the last list of objects.
pub fn json_in(answer: &str, key: &str) -> Option<Value> {
    // `{}` and `[1]` may well be part of a sentence, so they rank low or not at all. Of values with the same rank,
    // `max_by_key` takes the last.
    let rank = |value: &Value| (value.get(key).is_some(), value.as_object().is_some_and(|object| !object.is_empty()));
    values_in(answer).filter(|value| value.is_object() || value[0].is_object()).max_by_key(rank)
}

/// The outermost JSON objects and lists in a text, in order.
pub(crate) fn values_in(text: &str) -> impl Iterator<Item = Value> {
    let mut rest = text;
    let attempts = std::iter::from_fn(move || {
        rest = &rest[rest.find(['{', '['])?..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let (value, length) = match values.next()? {
            Ok(value) => (Some(value), values.byte_offset()),
            // After an error, skip all that was read so far. Otherwise an object inside the broken one could be taken
            // for the whole answer.
            Err(error) => {
                lenient_value(rest).map_or((None, bytes_before_error(&error, rest)), |(value, n)| (Some(value), n))
            }
        };
        rest = &rest[length..];
        Some(value)
    });
    attempts.take(MAX_ATTEMPTS).flatten()
}

/// How many bytes of `text` come before the error. At least one, so that the search always moves on.
fn bytes_before_error(error: &serde_json::Error, text: &str) -> usize {
    let lines: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    text.floor_char_boundary((lines + error.column()).saturating_sub(1)).max(1)
}

/// Reads the value at the start of `text`, allowing comments and trailing commas. Also gives its length in bytes.
fn lenient_value(text: &str) -> Option<(Value, usize)> {
    let mut scanner = jsonc_parser::Scanner::new(text, &Default::default());
    let mut depth = 0_usize;
    loop {
        match scanner.scan().ok()?? {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket if depth <= 1 => break,
            Token::CloseBrace | Token::CloseBracket => depth -= 1,
            _ => {}
        }
    }
    let length = scanner.token_end();
    Some((jsonc_parser::parse_to_serde_value(text.get(..length)?, &json_options()).ok()?, length))
}

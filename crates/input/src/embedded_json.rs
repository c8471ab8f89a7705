//! x

use crate::reader::parse::json_options;
use jsonc_parser::tokens::Token;
use serde_json::Value;

/// How many openings of JSON in an answer are tried, which keeps the search linear.
const OPENINGS: usize = 200;

/// The JSON in a model's answer, bare, fenced or amid prose: the last object that has `key`, or else the last object,
/// or else the last list of objects.
pub fn json_in(answer: &str, key: &str) -> Option<Value> {
    // `{}` and `[1]` are as likely to be prose. Of equals, `max_by_key` takes the last.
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
            // What was read as JSON up to the error is passed over, so that no part of it is taken for the whole.
            Err(error) => loose_value(rest).map_or((None, read_before(&error, rest)), |(value, n)| (Some(value), n)),
        };
        rest = &rest[length..];
        Some(value)
    });
    attempts.take(OPENINGS).flatten()
}

/// How many bytes came before the one at fault; at least one.
fn read_before(error: &serde_json::Error, text: &str) -> usize {
    let lines: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    text.floor_char_boundary((lines + error.column()).saturating_sub(1)).max(1)
}

/// The value at the start of the text, if only comments or trailing commas keep it from being JSON, and its length.
fn loose_value(text: &str) -> Option<(Value, usize)> {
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

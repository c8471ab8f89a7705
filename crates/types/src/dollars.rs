//! Amounts of money as people write them in a file or a flag.

use crate::{lookalike::quoted, money::Money};
use serde::de::{self, Deserializer, Visitor};
use std::fmt;

const MAX_USD: f64 = 1e9;

/// US dollars, as `5`, `0.25` or `$5`.
pub fn parse_money(text: &str) -> Result<Money, String> {
    let usd = text.trim().trim_start_matches('$').trim_start().parse().ok().filter(|usd| *usd <= MAX_USD);
    let advice = if text.contains(',') { "with no comma, as 1.50 or 1500" } else { "as 5 or \"$5\"" };
    let wrong = || format!("{} is not an amount of dollars from 0 to a billion; write it {advice}", quoted(text));
    usd.and_then(Money::from_usd).ok_or_else(wrong)
}

/// Reads dollars as [`parse_money`] does, for a setting that is stored as a number.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let text = deserializer.deserialize_any(TextOrNumber("US dollars, such as 5 or \"$5\""))?;
    parse_money(&text).map(Money::usd).map_err(de::Error::custom)
}

/// Accepts text or a number, and gives text. The field says what is expected, for the error message.
pub struct TextOrNumber(pub &'static str);

impl Visitor<'_> for TextOrNumber {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

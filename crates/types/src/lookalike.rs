//! Characters that word processors, chat programs and web pages put in place of plain ones.

use serde_json::Value;
use std::fmt;

/// A lookalike that is more characters than this away from a syntax error is not reported as its cause.
const MAX_DISTANCE: usize = 40;

/// A character that looks like a plain one. Its `Display` names the character and the fix.
#[derive(Clone, Copy, Debug)]
pub struct Lookalike {
    pub name: &'static str,
    character: char,
    fix: &'static str,
}

impl Lookalike {
    fn of(character: char) -> Option<Self> {
        let (name, fix) = match character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "retype it as a plain space"),
            '\u{2000}'..='\u{200a}' | '\u{3000}' => ("a wide or narrow space", "retype it as a plain space"),
            '\u{200b}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "delete it"),
            '“' | '”' | '„' | '‘' | '’' => ("a curly quote", "retype it as a straight one"),
            '–' | '—' | '−' => ("a long dash", "retype it as one or two hyphens"),
            _ => return None,
        };
        Some(Self { name, character, fix })
    }

    fn is_quote(&self) -> bool {
        matches!(self.character, '‘'..='„')
    }

    fn is_invisible(&self) -> bool {
        !self.is_quote() && !matches!(self.character, '–' | '—' | '−')
    }
}

impl fmt::Display for Lookalike {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (U+{:04X}): {}", self.name, u32::from(self.character), self.fix)
    }
}

pub fn first_in(text: &str) -> Option<Lookalike> {
    text.chars().find_map(Lookalike::of)
}

fn invisible_in(text: &str) -> Option<Lookalike> {
    text.chars().filter_map(Lookalike::of).find(Lookalike::is_invisible)
}

/// The lookalike that is closest to `offset`, on the same line.
pub fn near(text: &str, offset: usize) -> Option<Lookalike> {
    fn first(chars: impl Iterator<Item = char>) -> Option<(usize, Lookalike)> {
        let nearby = chars.take_while(|c| *c != '\n').take(MAX_DISTANCE);
        nearby.enumerate().find_map(|(distance, c)| Some((distance, Lookalike::of(c)?)))
    }
    let (before, after) = text.split_at_checked(offset)?;
    let found = [first(after.chars()), first(before.chars().rev())];
    found.into_iter().flatten().min_by_key(|(distance, _)| *distance).map(|(_, found)| found)
}

/// The first lookalike in a command line that is outside straight quotes. One inside them is probably intended.
pub fn outside_quotes(line: &str) -> Option<Lookalike> {
    let mut quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => drop(chars.next()),
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, _) if Lookalike::of(c).is_some() => return Lookalike::of(c),
            (None, _) => {}
        }
    }
    None
}

/// A curly quote at the start of any string in `value`. The writer probably meant it to quote that string.
pub fn around_a_value(value: &Value) -> Option<Lookalike> {
    match value {
        Value::String(text) => opening_quote(text),
        Value::Array(items) => items.iter().find_map(around_a_value),
        Value::Object(table) => table.values().find_map(around_a_value),
        _ => None,
    }
}

pub fn opening_quote(text: &str) -> Option<Lookalike> {
    text.chars().next().and_then(Lookalike::of).filter(Lookalike::is_quote)
}

/// Replaces each space that is not ASCII with a plain one.
pub fn plain_spaces(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ")
}

/// A user's word for a message: shortened, in backticks, and with the name of any invisible character in it.
pub fn quoted(word: &str) -> String {
    let word = crate::text::head(word, 100);
    let unseen = invisible_in(&word).map(|found| format!(" (with {})", found.name)).unwrap_or_default();
    format!("`{word}`{unseen}")
}

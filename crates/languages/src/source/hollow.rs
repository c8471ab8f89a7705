//! Recognises functions that do nothing already. Making one of those return something else would let a test notice a
//! function that has been gutted.

use super::syntax::{File, Function};
use crate::{files::pattern, shell::is_among};
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Substance {
    /// It is empty, at once returns nothing or a default, or says that it is not implemented.
    Hollow,
    /// It at once returns a constant that is no default.
    Constant,
    Real,
}

/// The tokens that default values are written with.
const DEFAULTS: &str = "None nil null NULL undefined void false False 0 0.0 0L \"\" '' `` '\\0' \
                        ( ) [ ] { } , ; :: . & ! < > \
                        Ok Default default new vec String Vec Self HashMap into to_string to_owned core std cmp \
                        Ordering Equal list dict set tuple Optional empty Promise resolve as never any unknown";

/// How an expression starts that has been knocked out.
const KNOCKED_OUT: [&str; 3] = ["None if True else", "Math . PI ? undefined", "true ? nil"];

pub(super) fn substance(file: &File, function: &Function) -> Substance {
    static DOES_NOTHING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(pass|\.\.\.|[;:]|((let )?_ =|del|void|\( void \)) (\( )?\w+( , \w+)*( ,)?( \))?( ;)?)$")
    });
    static RETURNS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?<guard>if (\( )?(true|True|1|Math \. PI)( \))?( [{:])? )?return\b(?<value>.*?)( if true)?$")
    });
    static NOT_WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^(todo|unimplemented) ! |^(raise|throw|panic) .*(not ?(yet )?implemented|unimplemented|\btodo\b)")
    });
    let statements = file.language.statements(file, function);
    for (at, statement) in statements.iter().enumerate() {
        let tokens = file.tokens(*statement);
        let text = tokens.join(" ");
        if DOES_NOTHING.is_match(&text) {
            continue;
        }
        return match RETURNS.captures(&text) {
            // Only a function that has been knocked out starts with `if true { return`.
            Some(found) if found.name("guard").is_some() => match substance_of_value(&found["value"], file, function) {
                Substance::Constant => Substance::Constant,
                Substance::Hollow | Substance::Real => Substance::Hollow,
            },
            Some(found) => substance_of_value(&found["value"], file, function),
            None if KNOCKED_OUT.iter().any(|start| text.starts_with(start)) => Substance::Hollow,
            None if NOT_WRITTEN.is_match(&text) => Substance::Hollow,
            None if at + 1 == statements.len() => substance_of_value(&text, file, function),
            None => Substance::Real,
        };
    }
    Substance::Hollow
}

/// `value` has a space between its tokens.
fn substance_of_value(value: &str, file: &File, function: &Function) -> Substance {
    // Go's `*new(T)`, an empty `T{}`, C's `(T){0}`, and `T::default()`.
    static TYPED_ZERO: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\* new \( [^()]* \)|[\w.]+ \{ \}|\( [\w ]+ \) \{ 0 \}|\w+ :: default \( \)"));
    // A string that has no placeholder, a number, or another constant.
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#""[^"{$]+"|'[^'{$]+'|`[^`$]+`|(- )?\b([1-9][\w.]*|0[\w.]*[1-9]\w*)|\b(true|True|Some)\b"#)
    });
    let value = TYPED_ZERO.replace_all(value, "");
    let rest = LITERAL.replace_all(&value, "");
    // A parameter may be named like one of the words above.
    let head = file.text.get(function.node.start_byte()..function.body.start_byte()).unwrap_or_default();
    let is_variable = |token: &str| {
        is_among("default new vec list dict set tuple empty resolve cmp", token)
            && head.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == token)
            && !rest.contains(&format!(":: {token}"))
    };
    if !rest.split_whitespace().all(|token| is_among(DEFAULTS, token) && !is_variable(token)) {
        Substance::Real
    } else if rest == value {
        Substance::Hollow
    } else {
        Substance::Constant
    }
}

//! Makes text safe to print on a terminal, and colours it with ANSI escape codes.

use super::Style;
use anstyle::AnsiColor;
use greenrail_input::printable;

/// Whether output may hold colours and other styles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Colour {
    On,
    #[default]
    Off,
}

/// Escapes one line of text, and wraps it in the codes for its style.
pub(crate) fn paint(text: &str, style: Style, colour: Colour) -> String {
    let codes = match style {
        _ if colour == Colour::Off => anstyle::Style::new(),
        Style::Plain => anstyle::Style::new(),
        Style::Strong => anstyle::Style::new().bold(),
        Style::Faint => anstyle::Style::new().dimmed(),
        Style::Active => AnsiColor::Cyan.on_default(),
        Style::Good => AnsiColor::Green.on_default(),
        Style::Warning => AnsiColor::Yellow.on_default(),
        Style::Bad => AnsiColor::Red.on_default(),
    };
    format!("{codes}{}{codes:#}", escaped(text))
}

/// Spells out control characters, so that text from a user or an agent cannot send commands to the terminal.
pub(crate) fn escaped(text: &str) -> String {
    printable(&text.replace('\t', "    "))
}

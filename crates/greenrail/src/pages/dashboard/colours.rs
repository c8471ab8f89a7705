//! Turns the colours in a program's output into markup. Every other control code is spelled out.

use crate::document::html::spelled_out;
use anstream::adapter::WinconBytes;
use anstyle::{Effects, Style};
use anstyle_lossy::{color_to_ansi, palette::VGA};
use maud::{Markup, html};

/// Reads one output, piece by piece. A colour lasts until it is reset, as in a terminal.
#[derive(Default)]
pub(super) struct Colours(WinconBytes);

impl Colours {
    fn pieces(&mut self, text: &str) -> Vec<(Style, String)> {
        self.0.extract_next(with_only_styles(text).as_bytes()).collect()
    }

    pub(super) fn markup(&mut self, text: &str) -> Markup {
        html! {
            @for (style, text) in self.pieces(text) {
                @let class = class_of(style);
                @if class.is_empty() { (text) } @else { span class=(class) { (text) } }
            }
        }
    }

    /// The text that [`Self::markup`] shows.
    pub(super) fn plain(&mut self, text: &str) -> String {
        self.pieces(text).into_iter().map(|(_, text)| text).collect()
    }
}

pub(super) fn coloured(text: &str) -> Markup {
    Colours::default().markup(text)
}

/// The parser would drop the codes that it does not know, and any text inside them, so they are spelled out first. The
/// two that programs print along with a colour, to erase the rest of the line and to reset the character set, stay.
fn with_only_styles(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut kept = spelled_out(pieces.next().unwrap_or_default());
    for piece in pieces {
        let is_parameter = |letter: char| letter.is_ascii_digit() || matches!(letter, ';' | ':');
        let command = piece.strip_prefix('[').map(|rest| rest.trim_start_matches(is_parameter));
        let is_style =
            command.is_some_and(|it| it.starts_with('m')) || piece.starts_with("[K") || piece.starts_with("(B");
        kept += if is_style { "\x1b" } else { "\\u{1b}" };
        kept += &spelled_out(piece);
    }
    kept
}

/// A background becomes the colour of the letters, and black and white are left out, so that no text can be hidden.
fn class_of(style: Style) -> String {
    let colour = style.get_bg_color().or(style.get_fg_color()).map(|colour| color_to_ansi(colour, VGA).bright(false));
    let name = colour.map(|colour| format!("ansi-{colour:?}").to_lowercase());
    let is_strong = style.get_effects().contains(Effects::BOLD) || style.get_bg_color().is_some();
    let is_faint = colour.is_none() && style.get_effects().contains(Effects::DIMMED);
    let classes = [name.as_deref(), is_strong.then_some("strong"), is_faint.then_some("faint")];
    classes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
#[test]
fn colours_become_classes_and_other_codes_become_text() {
    let output = "\x1b[1;31m\x1b[KFAILED\x1b(B\x1b[0m <b>\x1b[38;2;0;200;0mok\x1b[m\x1b[2J\x1b]0;title\x07\x1b[8mseen";
    assert_eq!(
        coloured(output).into_string(),
        "<span class=\"ansi-red strong\">FAILED</span> &lt;b&gt;<span class=\"ansi-green\">ok</span>\\u{1b}[2J\\u{1b}]0;title\\u{7}seen"
    );
}

//! One row of styled text for a terminal. It can be measured, cut and wrapped by the columns that it takes on the
//! screen.

use super::{
    Colour, Style, Text,
    ansi::{escaped, paint},
};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Text is escaped when it is added. So a row cannot send commands to the terminal, and its measured width is its width
/// on the screen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row(Vec<Text>);

impl Row {
    pub(crate) fn of(text: impl Into<Text>) -> Self {
        Self::default().and(text)
    }

    /// Appends a piece of text.
    pub(crate) fn and(mut self, text: impl Into<Text>) -> Self {
        let Text { text, style } = text.into();
        self.0.push(style.on(escaped(&text)));
        self
    }

    /// Appends another row.
    pub(crate) fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub(crate) fn pieces(&self) -> &[Text] {
        &self.0
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|piece| piece.text.width()).sum()
    }

    pub(crate) fn painted(&self, colour: Colour) -> String {
        self.0.iter().map(|piece| paint(&piece.text, piece.style, colour)).collect()
    }

    /// Cuts the row to at most this width. It ends in `…` if something was cut.
    pub(crate) fn clipped(self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        let Some(room) = columns.checked_sub(1) else { return Self::default() };
        let letters = self.letters();
        Self::from_letters(&letters[..fitting(&letters, room)]).and(Style::Faint.on("…"))
    }

    /// Cuts or pads the row to exactly this width.
    pub(crate) fn fitted(self, columns: usize) -> Self {
        let row = self.clipped(columns);
        let gap = " ".repeat(columns.saturating_sub(row.width()));
        row.and(gap)
    }

    /// Splits the row into rows of at most this width. It breaks between words unless that would leave a row half
    /// empty, and indents every row as far as the first.
    pub(crate) fn wrapped(self, columns: usize) -> Vec<Self> {
        if self.width() <= columns {
            return vec![self];
        }
        let mut letters = self.letters();
        // Drop the spaces at the end, which a table adds to pad its last column.
        letters.truncate(letters.iter().rposition(|(letter, _)| *letter != ' ').map_or(1, |last| last + 1));
        let indent = letters.iter().take_while(|(letter, _)| *letter == ' ').count().min(columns / 4);
        let mut rows = Vec::new();
        let mut rest = letters.as_slice();
        while !rest.is_empty() {
            let margin = if rows.is_empty() { 0 } else { indent };
            let fits = fitting(rest, columns - margin).max(1);
            let space = rest[..fits].iter().rposition(|(letter, _)| *letter == ' ');
            let end = space.filter(|at| fits < rest.len() && *at > fits / 2).map_or(fits, |at| at + 1);
            rows.push(Self::of(" ".repeat(margin)).then(Self::from_letters(&rest[..end])));
            rest = &rest[end..];
        }
        rows
    }

    fn letters(&self) -> Vec<(char, Style)> {
        self.0.iter().flat_map(|piece| piece.text.chars().map(|letter| (letter, piece.style))).collect()
    }

    fn from_letters(letters: &[(char, Style)]) -> Self {
        let runs = letters.chunk_by(|one, other| one.1 == other.1);
        Self(runs.map(|run| run[0].1.on(run.iter().map(|(letter, _)| letter).collect::<String>())).collect())
    }
}

/// How many of the first letters fit in this many columns.
fn fitting(letters: &[(char, Style)], columns: usize) -> usize {
    let mut used = 0;
    let fits = |(letter, _): &&(char, Style)| {
        used += letter.width().unwrap_or(0);
        used <= columns
    };
    letters.iter().take_while(fits).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_width_is_exceeded_and_wrapping_loses_nothing() {
        let mut random = fastrand::Rng::with_seed(8);
        let alphabet = ['a', 'b', ' ', '語', '\x1b', '\t', '\u{301}'];
        for _ in 0..500 {
            let mut text = || (0..random.usize(..30)).filter_map(|_| random.choice(alphabet)).collect::<String>();
            let row = Row::of(text()).and(Style::Bad.on(text()));
            let columns = random.usize(..40);
            assert_eq!(row.clone().fitted(columns).width(), columns, "{row:?}");
            let rows = row.clone().wrapped(columns);
            assert!(rows.iter().all(|row| row.width() <= columns.max(2)), "{rows:?}");
            let joined: String = rows.iter().map(|row| row.painted(Colour::Off)).collect();
            assert_eq!(joined.replace(' ', ""), row.painted(Colour::Off).replace(' ', ""));
            assert!(!joined.contains(char::is_control));
        }
    }
}

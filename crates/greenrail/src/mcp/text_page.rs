//! Cuts one page out of a text of any length. The text is written to the page, which keeps only its own part in memory.

use std::io::{self, Write};

pub(super) const PAGE_BYTES: usize = 32 << 10;
/// A UTF-8 character belongs to the page that it starts on, so it may end up to this many bytes past the page's size.
const MAX_CONTINUATION_BYTES: usize = 3;

pub(super) struct TextPage {
    /// How many more bytes to skip before the page starts.
    to_skip: usize,
    kept: Vec<u8>,
}

impl TextPage {
    /// Pages are numbered from 1.
    pub(super) fn numbered(number: usize) -> Self {
        Self { to_skip: number.saturating_sub(1).saturating_mul(PAGE_BYTES), kept: Vec::new() }
    }

    /// Returns the page's text, and whether another page follows.
    pub(super) fn finish(self) -> (String, bool) {
        let boundary = |at: usize| {
            let continues =
                self.kept.iter().skip(at).take(MAX_CONTINUATION_BYTES).take_while(|byte| *byte & 0xc0 == 0x80);
            (at + continues.count()).min(self.kept.len())
        };
        let end = boundary(PAGE_BYTES);
        (String::from_utf8_lossy(&self.kept[boundary(0)..end]).into_owned(), end < self.kept.len())
    }
}

/// Once the page is full, writing fails as on a closed pipe, so that the writer can stop early.
impl Write for TextPage {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = PAGE_BYTES + MAX_CONTINUATION_BYTES + 1 - self.kept.len();
        if room == 0 {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let skipped = self.to_skip.min(bytes.len());
        self.to_skip -= skipped;
        self.kept.extend(bytes[skipped..].iter().take(room));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_join_to_the_whole_text_wherever_a_character_falls() {
        for lead in 0..4 {
            let text = "x".repeat(lead) + &"🚂".repeat(PAGE_BYTES / 2);
            let pages = [1, 2, 3].map(|number| {
                let mut page = TextPage::numbered(number);
                let _ = text.as_bytes().chunks(1001).try_for_each(|chunk| page.write_all(chunk));
                page.finish()
            });
            assert_eq!(pages.each_ref().map(|(_, more)| *more), [true, false, false], "{lead}");
            assert_eq!(pages.map(|(text, _)| text).concat(), text, "{lead}");
        }
    }
}

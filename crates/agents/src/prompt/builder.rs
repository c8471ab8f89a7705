//! A prompt under construction: greenrail's own words, and quotations of everyone else's.

#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    pub(super) fn heading(&mut self, title: &str) -> &mut Self {
        self.say(&format!("## {title}"))
    }

    pub(super) fn say(&mut self, paragraph: &str) -> &mut Self {
        self.0.extend([paragraph, "\n\n"]);
        self
    }

    /// The text byte for byte, in a fence that is longer than any that it holds.
    pub(super) fn quote(&mut self, text: &str) -> &mut Self {
        let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let line_end = if text.ends_with('\n') { "" } else { "\n" };
        self.0.extend([&fence, "\n", text, line_end, &fence, "\n\n"]);
        self
    }

    /// `lead`, then the items quoted one to a line. Nothing at all if there are none.
    pub(super) fn list(&mut self, lead: &str, items: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        let lines: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
        if lines.is_empty() { self } else { self.say(lead).quote(&lines.join("\n")) }
    }

    pub(super) fn finish(self, last_line: &str) -> String {
        self.0 + last_line + "\n"
    }
}

//! Builds the text of a prompt. greenrail's own words are plain paragraphs. Everyone else's text goes into code fences,
//! so that the model can tell the two apart.

#[derive(Default)]
pub(super) struct PromptBuilder(String);

impl PromptBuilder {
    pub(super) fn heading(&mut self, title: &str) -> &mut Self {
        self.paragraph(&format!("## {title}"))
    }

    pub(super) fn paragraph(&mut self, paragraph: &str) -> &mut Self {
        self.0.extend([paragraph, "\n\n"]);
        self
    }

    /// Adds `text` unchanged, in a fence that is longer than any run of backticks in it, so that the text cannot close
    /// the fence.
    pub(super) fn quote(&mut self, text: &str) -> &mut Self {
        let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let line_end = if text.ends_with('\n') { "" } else { "\n" };
        self.0.extend([&fence, "\n", text, line_end, &fence, "\n\n"]);
        self
    }

    /// Adds `lead`, and then the items in one quotation, one to a line. Adds nothing if there are no items.
    pub(super) fn list(&mut self, lead: &str, items: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        let lines: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
        if lines.is_empty() { self } else { self.paragraph(lead).quote(&lines.join("\n")) }
    }

    pub(super) fn finish(self, last_line: &str) -> String {
        self.0 + last_line + "\n"
    }
}

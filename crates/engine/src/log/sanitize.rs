//! Makes text safe for a log or a bug report: it masks secrets, and escapes what a terminal would obey.

use greenrail_exec::{Masker, env::secrets_of};
use greenrail_types::text;
use std::collections::BTreeSet;

/// A longer line is cut. That happens after masking, so that the cut cannot leave half of a secret.
const MAX_LINE_CHARS: usize = 4000;
const MASK: &str = "[masked]";

#[derive(Default)]
pub(crate) struct Sanitizer {
    secrets: BTreeSet<String>,
    /// Built when it is needed, because most commands log no line.
    masker: Option<Masker>,
}

impl Sanitizer {
    pub(crate) fn add_secrets(&mut self, secrets: &[String]) {
        for secret in secrets {
            if !self.secrets.contains(secret) {
                self.secrets.insert(secret.clone());
                self.masker = None;
            }
        }
    }

    /// Masks the secrets that were added, those in this process's variables, and the credentials in any URL.
    pub(crate) fn mask(&mut self, text: &str) -> String {
        let masker = self.masker.get_or_insert_with(|| {
            let in_variables = std::env::vars_os()
                .flat_map(|(name, value)| secrets_of(&name.to_string_lossy(), &value.to_string_lossy()));
            Masker::new(in_variables.chain(self.secrets.iter().cloned()))
        });
        mask_urls(&masker.mask_shortened(text))
    }

    /// Masks `text` and turns it into exactly one line, with its newline. Text from an agent or from git can then
    /// neither forge another line nor steer a terminal.
    pub(crate) fn line(&mut self, text: &str) -> String {
        let mut line = String::with_capacity(text.len() + 1);
        for letter in text::head(&self.mask(text), MAX_LINE_CHARS).chars() {
            // These are the line separators and the marks that reverse the direction of text.
            let changes_layout = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if letter.is_control() || changes_layout {
                line.extend(letter.escape_default());
            } else {
                line.push(letter);
            }
        }
        line + "\n"
    }
}

/// Masks the `user:password@` and the `password=` of each URL. The user is masked too, because a token often stands
/// in its place. This needs no list of secrets, so it also works before any configuration has been read.
fn mask_urls(text: &str) -> String {
    let mut parts = text.split("://");
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for mut rest in parts {
        masked.push_str("://");
        let authority =
            &rest[..rest.find(|letter| matches!(letter, '/' | '?') || ends_url(letter)).unwrap_or(rest.len())];
        if let Some(at) = authority.rfind('@') {
            masked.push_str(MASK);
            rest = &rest[at..];
        }
        let url = &rest[..rest.find(ends_url).unwrap_or(rest.len())];
        if let Some((before, password)) = url.split_once("password=") {
            masked.extend([before, "password=", MASK]);
            rest = &rest[url.len() - password.len() + password.find('&').unwrap_or(password.len())..];
        }
        masked.push_str(rest);
    }
    masked
}

fn ends_url(letter: char) -> bool {
    letter.is_whitespace() || letter == '"'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_urls_are_masked_without_being_known() {
        for (text, masked) in [
            ("push https://me:p@w@host/a@b and ssh://tok@h", "push https://[masked]@host/a@b and ssh://[masked]@h"),
            ("postgres://h/db?password=pw&x=1 password=kept", "postgres://h/db?password=[masked]&x=1 password=kept"),
            ("https://host says me@example.com", "https://host says me@example.com"),
        ] {
            assert_eq!(Sanitizer::default().mask(text), masked);
        }
    }

    #[test]
    fn a_line_is_masked_before_it_is_escaped_and_cut() {
        let mut sanitizer = Sanitizer::default();
        sanitizer.add_secrets(&["two\tparts-of-it".to_owned()]);
        assert_eq!(sanitizer.line("a\n\x1b[2J\u{202e} two\tparts-of-it é"), "a\\n\\u{1b}[2J\\u{202e} [masked] é\n");
        let cut = sanitizer.line(&format!("{}two\tparts-of-it and more", "x".repeat(MAX_LINE_CHARS - 5)));
        assert!(cut.ends_with("…\n") && !cut.contains("two"), "{cut}");
    }
}

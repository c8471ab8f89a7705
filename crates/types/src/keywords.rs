//! Whole-word keywords in English and Japanese.
//!
//! Japanese has no spaces, so a word ends where the script changes. Compounds need more than that:
//!
//! - Kanji join freely (`本番` is in `本番環境`), but a negating prefix makes another word (`公開` is not in `非公開`).
//! - Katakana join only with what is long enough to be a word (`レビュー` is in `コードレビュー`, not in `プレビュー`).

use unicode_normalization::UnicodeNormalization;

/// Prefixes that turn a kanji word into its opposite.
const NEGATIONS: [char; 4] = ['非', '未', '不', '無'];
/// Fewer katakana than this next to a keyword count as part of the same word.
const SHORTEST_LOANWORD: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    /// Letters of scripts that put spaces between words, digits, and the underscore of an identifier.
    Spaced,
    Hiragana,
    Katakana,
    Kanji,
    Other,
}

impl Script {
    fn of(letter: char) -> Self {
        match letter {
            '\u{3041}'..='\u{309f}' => Self::Hiragana,
            '\u{30a1}'..='\u{30fa}' | 'ー' => Self::Katakana,
            '\u{3400}'..='\u{9fff}' | '々' => Self::Kanji,
            _ if letter.is_alphanumeric() || letter == '_' => Self::Spaced,
            _ => Self::Other,
        }
    }
}

/// Lower case and ordinary widths, with one space for each run of spaces, hyphens and control characters.
pub fn fold(text: &str) -> String {
    let lower =
        if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().flat_map(char::to_lowercase).collect() };
    let is_gap = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '-';
    lower.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A text that is folded once, to be searched for many keywords.
#[derive(Clone, Debug)]
pub struct Words(String);

impl Words {
    pub fn new(text: &str) -> Self {
        Self(fold(text))
    }

    /// The folded text, which [`Self::positions`] index.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The byte offsets at which the keyword occurs as a whole word or phrase.
    pub fn positions(&self, keyword: &str) -> Vec<usize> {
        // Folding a keyword costs far more than looking for it, and half of all keywords are Japanese.
        let is_japanese = |letter| !matches!(Script::of(letter), Script::Spaced | Script::Other);
        if self.0.is_ascii() && !keyword.is_ascii() && keyword.ends_with(is_japanese) {
            return Vec::new();
        }
        let keyword = fold(keyword);
        let (Some(first), Some(last)) = (keyword.chars().next(), keyword.chars().next_back()) else {
            return Vec::new();
        };
        let is_whole = |&start: &usize| {
            let before = &self.0[..start];
            let after = &self.0[start + keyword.len()..];
            let negated = Script::of(first) == Script::Kanji && before.ends_with(NEGATIONS);
            !negated && word_ends(first, before.chars().rev()) && word_ends(last, after.chars())
        };
        self.0.match_indices(&keyword).map(|(start, _)| start).filter(is_whole).collect()
    }

    pub fn has(&self, keyword: &str) -> bool {
        !self.positions(keyword).is_empty()
    }

    pub fn has_any(&self, keywords: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        keywords.into_iter().any(|keyword| self.has(keyword.as_ref()))
    }
}

/// Whether `text` holds one of the keywords as a whole word or phrase, in any letter case.
pub fn contains_any(text: &str, keywords: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    Words::new(text).has_any(keywords)
}

/// Whether a word ends at the letter `edge`, given the letters that lead away from it.
fn word_ends(edge: char, beyond: impl Iterator<Item = char>) -> bool {
    let script = Script::of(edge);
    let alike = beyond.take(SHORTEST_LOANWORD).take_while(|&letter| Script::of(letter) == script).count();
    match script {
        Script::Spaced => alike == 0,
        Script::Katakana => alike == 0 || alike == SHORTEST_LOANWORD,
        Script::Hiragana | Script::Kanji | Script::Other => true,
    }
}

/// Whether the text is written in Japanese, as opposed to merely quoting some.
///
/// The first line may decide alone, since a Japanese request is often followed by a pasted English log.
pub fn is_japanese(text: &str) -> bool {
    text.trim_start().lines().next().is_some_and(mostly_japanese) || mostly_japanese(text)
}

fn mostly_japanese(text: &str) -> bool {
    let mut japanese = 0usize;
    let mut other = 0usize;
    let mut has_kana = false;
    let mut previous = Script::Other;
    let mut closing_quote = None;
    for letter in text.nfkc() {
        closing_quote = match (closing_quote, letter) {
            (Some(quote), _) => (letter != quote && letter != '\n').then_some(quote),
            (None, '"' | '`') => Some(letter),
            (None, '「') => Some('」'),
            (None, _) => None,
        };
        let script = if closing_quote.is_some() { Script::Other } else { Script::of(letter) };
        match script {
            _ if script == previous => {}
            // Hiragana count more, because they show Japanese grammar. English text may quote a Japanese noun.
            Script::Hiragana => japanese += 3,
            Script::Katakana | Script::Kanji => japanese += 1,
            Script::Spaced => other += 1,
            Script::Other => {}
        }
        has_kana |= matches!(script, Script::Hiragana | Script::Katakana);
        previous = script;
    }
    has_kana && japanese > other
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_match_only_as_whole_words() {
        for (text, keyword, expected) in [
            ("Deploy it.", "deploy", true),
            ("a specific prefix", "fix", false),
            ("a prefix to fix", "fix", true),
            ("rename deploy_target", "deploy", false),
            ("Force-push,\nor not", "force push", true),
            ("drop \n TABLE users", "drop table", true),
            ("ＤＥＰＬＯＹする", "deploy", true),
            ("UIを直す", "ui", true),
            ("buildを直す", "ui", false),
            ("本番環境に出す", "本番", true),
            ("非公開にする", "公開", false),
            ("コードレビューして", "レビュー", true),
            ("ﾃﾞﾌﾟﾛｲする", "デプロイ", true),
            ("プレビューを出す", "レビュー", false),
            ("コンテストの結果", "テスト", false),
            ("ログインする", "ログ", false),
            ("anything", " ", false),
        ] {
            assert_eq!(contains_any(text, [keyword]), expected, "{keyword} in {text}");
        }
    }

    #[test]
    fn japanese_is_told_from_text_that_quotes_it() {
        let with_log = format!("このエラーを直して\n{}", "error: cannot find value in this scope\n".repeat(50));
        for text in ["READMEのtypoを直す", "src/auth/session.rs の expired token を直す", "API テスト追加", &with_log]
        {
            assert!(is_japanese(text), "{text}");
        }
        for text in ["", "Fix it", "Fix ログイン", "Say 「保存してもよろしいですか」 here", "修复登录问题"]
        {
            assert!(!is_japanese(text), "{text}");
        }
    }
}

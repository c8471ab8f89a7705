//! Suggests which known name a misspelt one was meant to be.

use greenrail_types::{lookalike::quoted, text};

/// The known word that is most similar to a given one.
pub(crate) struct Nearest<'a> {
    pub word: &'a str,
    /// Whether it is similar enough to be what the user meant.
    pub is_close: bool,
}

/// `None` if `known` is empty. Letter case does not matter, and a word that is the start of another is close to it.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<Nearest<'a>> {
    let word = text::head(word, 100).to_lowercase();
    let similarity = |other: &str| {
        let other = text::head(other, 100).to_lowercase();
        let is_prefix = !word.is_empty() && (other.starts_with(&word) || word.starts_with(&other));
        let edits = strsim::osa_distance(&word, &other) as f64 / word.len().max(other.len()).max(1) as f64;
        (1.0 - edits).max(if is_prefix { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|other| (other, similarity(other)));
    scored.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(other, score)| Nearest { word: other, is_close: score >= 0.5 })
}

/// What to say after an unknown name: the one that was probably meant, or else the choices.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(word, known.clone()) {
        Some(Nearest { word: meant, is_close: true }) => format!("did you mean {}?", quoted(meant)),
        Some(_) => format!("use one of {}", text::list(known.into_iter().map(quoted))),
        None => "none is declared".to_owned(),
    }
}

//! x

use greenrail_types::{lookalike::quoted, text};

/// The known word that is most like `word`, and whether it is like enough to be what was meant.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, bool)> {
    let word = text::head(word, 100).to_lowercase();
    let likeness = |other: &str| {
        let other = text::head(other, 100).to_lowercase();
        let begins = !word.is_empty() && (other.starts_with(&word) || word.starts_with(&other));
        let edits = strsim::osa_distance(&word, &other) as f64 / word.len().max(other.len()).max(1) as f64;
        (1.0 - edits).max(if begins { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|other| (other, likeness(other)));
    scored.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(other, score)| (other, score >= 0.5))
}

/// What to say after an unknown name: the one that was probably meant, or else the choices.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(word, known.clone()) {
        Some((meant, true)) => format!("did you mean {}?", quoted(meant)),
        Some(_) => format!("use one of {}", text::list(known.into_iter().map(quoted))),
        None => "none is declared".to_owned(),
    }
}

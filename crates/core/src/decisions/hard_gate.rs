//! The questions that only the user may answer.

use crate::result::Question;
use greenrail_types::{
    config::{DecisionSettings, HardGate},
    keywords::{Words, fold},
};

/// The gates that are on, and that the question's flags, numbers or words raise.
pub(super) fn tripped(question: &Question, settings: &DecisionSettings) -> Vec<HardGate> {
    let options = question.options.iter().flat_map(|option| [option.id.replace('_', " "), option.text.clone()]);
    let texts: Vec<String> = options.chain([question.question.clone()]).collect();
    // The bar keeps a phrase from matching across two texts.
    let words = Words::new(&texts.join(" | "));
    // A figure that is not a number is not known to be small.
    let reaches = |figure: f64, threshold: f64| figure.partial_cmp(&threshold).is_none_or(|order| order.is_ge());
    let is_raised = |&gate: &HardGate| {
        let by_number = match gate {
            HardGate::HighCost => reaches(question.cost_usd, settings.high_cost_usd),
            HardGate::MajorDirectionChange => reaches(question.weeks, settings.major_change_weeks),
            _ => false,
        };
        by_number
            || question.flags.iter().any(|flag| is_named_by(gate, flag))
            || words.has_any(settings.keywords.of(gate))
    };
    HardGate::ALL.into_iter().filter(|&gate| settings.hard_gates.is_on(gate)).filter(is_raised).collect()
}

/// Generous, since an agent that misspells a flag still meant to raise it.
fn is_named_by(gate: HardGate, flag: &str) -> bool {
    let letters = |text: &str| fold(text).replace(|letter: char| !letter.is_alphanumeric(), "");
    let name = letters(&gate.to_string());
    let flag = letters(flag).replace("judgment", "judgement");
    flag.contains(&name) || (flag.len() >= "publish".len() && name.contains(&flag))
}

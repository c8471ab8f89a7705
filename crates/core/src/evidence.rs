//! Compares what an agent claims about each acceptance criterion with the files and the commands that were seen.
//!
//! A false alarm costs an attempt, so only what surely is a path or a command is compared with anything.

mod commands;
mod paths;
#[cfg(test)]
mod tests;

use crate::{
    cause::UnmetReason,
    result::{AgentResult, Claim},
};
use commands::Seen;
use greenrail_types::text;
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};

/// What is known of one acceptance criterion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// `A1` for the first criterion.
    pub id: String,
    pub criterion: String,
    /// The agent's words.
    pub evidence: String,
    pub state: CriterionState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CriterionState {
    /// The files that the evidence names exist, and its commands were seen to run.
    Confirmed,
    /// The evidence names nothing that could be checked.
    Claimed,
    Unmet(UnmetReason),
}

/// The id of the criterion at `index` of a task's `acceptance`.
pub fn criterion_id(index: usize) -> String {
    format!("A{}", index + 1)
}

/// The paths that the evidence names, each once. They are relative, and never lead out of the repository.
pub fn named_files(result: &AgentResult) -> Vec<String> {
    let named: IndexSet<_> = result.acceptance.iter().flat_map(|claim| paths::named(&claim.evidence)).collect();
    named.into_iter().map(str::to_owned).collect()
}

/// Those of `named` that are not the end of any of `paths`: agents often name a file from its package's folder.
pub fn not_among<'a>(named: &[String], paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut missing: BTreeSet<&str> = named.iter().map(String::as_str).collect();
    for path in paths {
        missing.remove(path);
        for (at, _) in path.match_indices(['/', ' ']) {
            missing.remove(&path[at + 1..]);
        }
    }
    missing.into_iter().map(str::to_owned).collect()
}

/// One finding for each criterion. `commands` is `None` for an agent that reports no tool calls.
pub fn compare(
    criteria: &[String],
    result: &AgentResult,
    missing_files: &[String],
    commands: Option<&[String]>,
) -> Vec<Finding> {
    let missing: BTreeSet<&str> = missing_files.iter().map(String::as_str).collect();
    let seen = commands.map(Seen::new);
    let mut claims = BTreeMap::new();
    for claim in &result.acceptance {
        // Of two claims about one criterion, an admission stands.
        let kept = claims.entry(claim.id.trim().to_ascii_uppercase()).or_insert(claim);
        if !claim.met {
            *kept = claim;
        }
    }
    let finding = |(index, criterion): (usize, &String)| {
        let id = criterion_id(index);
        let claim = claims.get(&id);
        Finding {
            criterion: criterion.clone(),
            evidence: claim.map(|claim| claim.evidence.clone()).unwrap_or_default(),
            state: match claim {
                Some(claim) => state(claim, &missing, seen.as_ref()),
                None => CriterionState::Unmet(UnmetReason::NotMentioned),
            },
            id,
        }
    };
    criteria.iter().enumerate().map(finding).collect()
}

fn state(claim: &Claim, missing: &BTreeSet<&str>, seen: Option<&Seen>) -> CriterionState {
    if !claim.met {
        return CriterionState::Unmet(UnmetReason::Admitted);
    }
    if claim.evidence.trim().is_empty() {
        return CriterionState::Unmet(UnmetReason::NoEvidence);
    }
    let files: Vec<_> = paths::named(&claim.evidence).collect();
    if let Some(file) = files.iter().find(|file| missing.contains(*file)) {
        return CriterionState::Unmet(UnmetReason::FileIsMissing { path: (*file).to_owned() });
    }
    let commands = commands::named(&claim.evidence);
    if let Some(command) = seen.and_then(|seen| commands.iter().find(|command| !seen.ran(command))) {
        return CriterionState::Unmet(UnmetReason::CommandWasNotRun { command: text::headline(command, 120) });
    }
    let all_were_checked = if commands.is_empty() { !files.is_empty() } else { seen.is_some() };
    if all_were_checked { CriterionState::Confirmed } else { CriterionState::Claimed }
}

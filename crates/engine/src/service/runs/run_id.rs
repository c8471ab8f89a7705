//! Chooses and checks the id of a new run.

use crate::{
    error::Result,
    service::{Service, config::problem},
};
use greenrail_git::Repo;
use greenrail_input::Problem;
use greenrail_types::{
    ids::{self, RunId},
    text,
};
use std::path::Path;

impl Service {
    /// Why a new run cannot have this id, if it cannot.
    pub(crate) fn problem_with_id(&self, repo: &Repo, id: &str) -> Result<Option<Problem>> {
        let problem = |why| Ok(Some(problem("id", why)));
        if !ids::is_valid_id(id) {
            let most = ids::MAX_ID_LEN;
            return problem(format!(
                "{id:?} cannot be a run's id; use up to {most} lower-case letters, digits and hyphens"
            ));
        }
        let id = RunId::new(id);
        if self.has_run(&id)? {
            return problem(greenrail_store::Error::IdInUse(id).to_string());
        }
        // Git cannot have both a branch `a` and a branch `a/b`.
        let folder = "refs/heads/greenrail";
        let own = format!("refs/heads/{}", id.branch());
        let mut branches = repo.list_refs(folder)?.into_iter().map(|(name, _)| name);
        match branches.find(|name| name == folder || Path::new(name).starts_with(&own)) {
            Some(name) => problem(format!(
                "the branch {} is in the way of the run branch; rename it, or choose another id",
                name.trim_start_matches("refs/heads/")
            )),
            None => Ok(None),
        }
    }
}

/// Makes an id from a few words of the goal and a random suffix.
pub(crate) fn id_from_goal(goal: &str) -> String {
    format!("{}-{:05x}", stem_of(goal), fastrand::u32(..1 << 20))
}

pub(crate) fn stem_of(goal: &str) -> String {
    let goal = text::headline(goal, 200).to_ascii_lowercase();
    let words = goal.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words = words
        .filter(|word| (1..=16).contains(&word.len()) && !matches!(*word, "a" | "an" | "the" | "to" | "of" | "and"));
    let stem = words.take(3).collect::<Vec<_>>().join("-");
    if stem.is_empty() { "run".into() } else { stem }
}

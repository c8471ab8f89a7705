//! Stores the user's answers for later runs, and finds the stored answers that apply to a run.

use crate::{
    error::Result,
    journal::now,
    request::{Remember, Request},
};
use greenrail_core::{
    decisions::{Remembered, Scope},
    run::{Command, Run, rules},
};
use greenrail_store::{Store, StoredAnswer};

/// The repository or project to which an answer of this scope belongs. A repository that names no `project` counts as a
/// project of its own.
fn scope_value(scope: Scope, run: &Run, repo: &str) -> String {
    match (scope, &run.spec().config.run.project) {
        (Scope::Global, _) => String::new(),
        (Scope::Project, Some(project)) => project.clone(),
        (Scope::Repo | Scope::Project, _) => repo.to_owned(),
    }
}

/// What the run's repository is called in the store.
fn repo_of(store: &dyn Store, run: &Run) -> Result<String> {
    Ok(store.run(&run.spec().id)?.map(|row| row.repo).unwrap_or_default())
}

/// The answers in a request that the user wants remembered. They are stored only if the request is accepted.
pub(crate) fn from_answers(store: &dyn Store, run: &Run, request: &Request) -> Result<Vec<StoredAnswer>> {
    let repo = &repo_of(store, run)?;
    let memory = |command: &Command| {
        let (Command::Answer { decision, text, .. }, Some(Remember { scope, expires_in })) =
            (command, request.remember)
        else {
            return None;
        };
        let (key, question) = rules::memorable_question(run, decision)?;
        let answer = question.spelled_out(text);
        let question = question.question.clone();
        let created = now();
        let expires = expires_in.map(|span| created + span);
        Some(StoredAnswer {
            key,
            question,
            answer,
            scope,
            scope_value: scope_value(scope, run, repo),
            created,
            expires,
        })
    };
    Ok(request.commands.iter().filter_map(memory).collect())
}

pub(crate) fn in_scope(store: &dyn Store, run: &Run) -> Result<Vec<Remembered>> {
    let repo = &repo_of(store, run)?;
    let memories = store.memories()?.into_iter().map(|(_, memory)| memory);
    let ours = memories.filter(|memory| memory.scope_value == scope_value(memory.scope, run, repo));
    Ok(ours
        .map(|StoredAnswer { key, answer, scope, expires, .. }| Remembered { key, answer, scope, expires })
        .collect())
}

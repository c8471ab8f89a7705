//! The user's answers, kept for later runs.

use super::{Service, refuse_inside_a_run};
use crate::{
    coordinator::Request,
    error::{Error, Result},
    journal::now,
};
use greenrail_core::{
    decisions::{Remembered, Scope},
    run::{Command, Run},
};
use greenrail_store::{Memory, MemoryId, Store};
use greenrail_types::time::Millis;
use serde::{Deserialize, Serialize};

/// Where an answer counts, and for how long.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Remember {
    pub scope: Scope,
    pub expires_in: Option<Millis>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RememberedAnswer {
    pub id: i64,
    pub key: String,
    pub question: String,
    pub answer: String,
    pub scope: Scope,
    /// The repository or the project. `None` for the global scope.
    pub applies_to: Option<String>,
    /// RFC 3339.
    pub created: String,
    pub expires: Option<String>,
    pub expired: bool,
}

/// A repository that names no `project` is a project of its own.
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

/// What to remember if the request is accepted.
pub(crate) fn from_answers(store: &dyn Store, run: &Run, request: &Request) -> Result<Vec<Memory>> {
    let repo = &repo_of(store, run)?;
    let memory = |command: &Command| {
        let (Command::Answer { decision, text, .. }, Some(Remember { scope, expires_in })) =
            (command, request.remember)
        else {
            return None;
        };
        let (key, question) = run.memorable(decision)?;
        let answer = question.spelled_out(text);
        let question = question.question.clone();
        let created = now();
        let expires = expires_in.map(|span| created + span);
        Some(Memory { key, question, answer, scope, scope_value: scope_value(scope, run, repo), created, expires })
    };
    Ok(request.commands.iter().filter_map(memory).collect())
}

pub(crate) fn in_scope(store: &dyn Store, run: &Run) -> Result<Vec<Remembered>> {
    let repo = &repo_of(store, run)?;
    let memories = store.memories()?.into_iter().map(|(_, memory)| memory);
    let ours = memories.filter(|memory| memory.scope_value == scope_value(memory.scope, run, repo));
    Ok(ours.map(|Memory { key, answer, scope, expires, .. }| Remembered { key, answer, scope, expires }).collect())
}

impl Service {
    /// Every remembered answer, oldest first.
    pub fn memories(&self) -> Result<Vec<RememberedAnswer>> {
        let memories = self.existing_store()?.map(|store| store.memories()).transpose()?.unwrap_or_default();
        let show = |(id, memory): (MemoryId, Memory)| RememberedAnswer {
            id: id.0,
            key: memory.key,
            question: memory.question,
            answer: memory.answer,
            scope: memory.scope,
            applies_to: Some(memory.scope_value.trim_end_matches("/.git").to_owned()).filter(|value| !value.is_empty()),
            created: memory.created.to_string(),
            expires: memory.expires.map(|expires| expires.to_string()),
            expired: memory.expires.is_some_and(|expires| expires <= now()),
        };
        Ok(memories.into_iter().map(show).collect())
    }

    pub fn forget(&self, id: i64) -> Result<()> {
        refuse_inside_a_run()?;
        match self.existing_store()?.map(|store| store.forget(MemoryId(id))).transpose()? {
            Some(true) => Ok(()),
            _ => Err(Error::Refused(format!("there is no remembered answer {id}; see greenrail memory"))),
        }
    }
}

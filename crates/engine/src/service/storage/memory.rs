//! `memory`: lists and forgets the user's remembered answers.

use crate::{
    error::{Error, Kind, Result},
    journal::now,
    nested_run::refuse_inside_a_run,
    service::Service,
};
use greenrail_core::decisions::Scope;
use greenrail_store::{MemoryId, StoredAnswer};
use serde::Serialize;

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

impl Service {
    /// Every remembered answer, oldest first.
    pub fn memories(&self) -> Result<Vec<RememberedAnswer>> {
        let memories = self.existing_store()?.map(|store| store.memories()).transpose()?.unwrap_or_default();
        let show = |(id, memory): (MemoryId, StoredAnswer)| RememberedAnswer {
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
            _ => Err(Error::refused(
                Kind::InvalidArgument,
                format!("there is no remembered answer {id}; see greenrail memory"),
            )),
        }
    }
}

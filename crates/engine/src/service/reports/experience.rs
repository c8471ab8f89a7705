//! Gathers what the store's runs have shown of each model. Each run that is at rest has that in its summary.

use crate::{error::Result, journal::now, service::Service};
use greenrail_core::experience::Experience;
use serde::Deserialize;

/// Older runs weigh too little to be worth their reading.
const MAX_RUNS: usize = 2000;

#[derive(Deserialize)]
struct StoredLessons {
    lessons: Experience,
}

impl Service {
    pub(crate) fn experience(&self) -> Result<Experience> {
        let mut experience = Experience::default();
        let Some(store) = self.existing_store()? else { return Ok(experience) };
        let today = now();
        for row in store.list(None)?.iter().take(MAX_RUNS).rev() {
            if let Ok(StoredLessons { lessons }) = serde_json::from_str(&row.summary) {
                experience.learn(&lessons, today.since(row.created));
            }
        }
        Ok(experience)
    }
}

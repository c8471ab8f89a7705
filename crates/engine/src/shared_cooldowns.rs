//! Lets all runs of a store know of a model whose quota is used up.

use crate::error::Result;
use greenrail_core::cause::{ModelCooldown, RefusalCause};
use greenrail_store::{HealthMark, Store};
use greenrail_types::time::Timestamp;

/// `None` for a cooldown with no end, which only a person can lift in their own run.
pub(crate) fn to_mark(cooldown: &ModelCooldown) -> Option<HealthMark> {
    let message = serde_json::json!(cooldown.cause).to_string();
    Some(HealthMark { key: cooldown.key.clone(), class: cooldown.kind, message, until: cooldown.until? })
}

pub(crate) fn current(store: &dyn Store, now: Timestamp) -> Result<Vec<ModelCooldown>> {
    Ok(store.health(now)?.into_iter().map(from_mark).collect())
}

fn from_mark(HealthMark { key, class, message, until }: HealthMark) -> ModelCooldown {
    // Format 1 stored a sentence here.
    let cause = serde_json::from_str(&message).unwrap_or(RefusalCause::Recorded(message));
    ModelCooldown { key, kind: class, cause, until: Some(until), since: None }
}

//! How long a model is skipped after its provider has refused.

use super::Step;
use crate::{
    agent::{Refusal, RefusalKind, Reset},
    failure::Fault,
    job::Call,
    run::{
        Event, Skip,
        state::{CallRecord, Run},
    },
};
use greenrail_types::{
    config::Config,
    ids::{JobId, ModelName, TaskId},
    time::{Millis, Timestamp},
};

const FIRST_SKIP: Millis = Millis::seconds(2);
/// While a run waits for a provider, it tries at least this often.
const LONGEST_BACKOFF: Millis = Millis::seconds(30);
/// An answer makes the next refusal a new one, so a provider that answers once in each call would be tried for ever.
const MOST_REFUSED_CALLS: usize = 50;

pub(super) fn health_key(config: &Config, name: &ModelName) -> String {
    match config.models.get(name) {
        Some(model) => format!("{}/{}", model.agent, model.model.as_deref().unwrap_or(name.as_str())),
        None => name.to_string(),
    }
}

fn was_refused(call: &CallRecord) -> bool {
    call.failure.is_some_and(|class| class.fault() == Fault::Provider)
}

/// Whether a model is known to have answered in this call.
fn was_answered(call: &CallRecord) -> bool {
    call.turns > 0 || call.usage.reports > 0
}

/// The skip of a provider that has been failing for `lasted`. Each is as long as all before it, so they double.
fn backoff(lasted: Millis, patience: Millis) -> Millis {
    let doubled = lasted.max(FIRST_SKIP);
    if lasted < patience {
        // The last try comes just as the patience ends.
        doubled.min(LONGEST_BACKOFF).min(Millis(patience.0 - lasted.0))
    } else {
        doubled
    }
}

impl Run {
    /// How many calls of the task were refused in a row before the call `id`.
    fn refusals_before(&self, id: JobId, task: &TaskId) -> usize {
        let earlier = self.calls.range(..id).rev().map(|(_, call)| call).filter(|call| call.task == *task);
        earlier.take_while(|call| was_refused(call)).count()
    }

    /// When the outage began that the call `id` has met, if an earlier call met the same one.
    fn outage_began(&self, id: JobId, key: &str) -> Option<Timestamp> {
        let call = self.calls.get(&id)?;
        let skip = self.skips.iter().find(|skip| skip.key == key)?;
        let since = skip.since?;
        let is_stale = call.started > skip.until? + self.config().health.unavailable;
        let mut later = self.calls.values().rev().take_while(|other| other.started > since);
        let has_recovered = was_answered(call)
            || later.any(|other| {
                let has_worked = was_answered(other) || (other.ended.is_some() && other.failure.is_none());
                other.model == call.model && other != call && has_worked
            });
        if is_stale || has_recovered { None } else { Some(since) }
    }
}

impl Step<'_> {
    pub(super) fn skip_of(&self, model: &ModelName) -> Option<&Skip> {
        if self.run.skips.is_empty() && self.world.skips.is_empty() {
            return None;
        }
        let key = health_key(self.run.config(), model);
        let mut skips = self.run.skips.iter().chain(self.world.skips);
        skips.find(|skip| skip.key == key && skip.until.is_none_or(|until| until > self.world.now))
    }

    /// Whether the skip ends within the run's patience, counted from the first refusal.
    pub(super) fn is_short(&self, skip: &Skip) -> bool {
        let since = skip.since.unwrap_or(self.world.now);
        skip.until.is_some_and(|until| until.since(since) <= self.run.config().health.patience)
    }

    /// Skips the model of the call `id`, which has just ended.
    pub(super) fn skip_model(&mut self, id: JobId, call: &Call, refusal: &Refusal) {
        let health = &self.run.config().health;
        let now = self.world.now;
        let key = health_key(self.run.config(), &call.model);
        let mut since = Timestamp(now.0.saturating_sub(refusal.lasted.0));
        if let Some(began) = self.run.outage_began(id, &key) {
            since = since.min(began);
        }
        if self.run.refusals_before(id, &call.task) >= MOST_REFUSED_CALLS {
            since = since.min(Timestamp(now.0.saturating_sub(health.patience.0)));
        }
        let longest = match refusal.kind {
            RefusalKind::Quota => Some(health.quota),
            RefusalKind::RateLimit => Some(health.rate_limit),
            RefusalKind::Unavailable => Some(health.unavailable),
            RefusalKind::Auth => None,
        };
        let named = match refusal.resets {
            // A reset that has passed would have the run call again at once, without end.
            Some(Reset::At(reset)) if reset > now => Some(reset.since(now)),
            Some(Reset::After(span)) => Some(span.max(Millis::seconds(1))),
            Some(Reset::At(_)) | None => None,
        };
        let until = longest.map(|longest| {
            if refusal.may_pass {
                now + backoff(now.since(since), health.patience).min(longest).max(named.unwrap_or_default())
            } else {
                now + named.unwrap_or(longest)
            }
        });
        let skip =
            Skip { key, class: refusal.kind.into(), message: refusal.message.clone(), until, since: Some(since) };
        self.emit(Event::ModelSkipped { skip });
    }
}

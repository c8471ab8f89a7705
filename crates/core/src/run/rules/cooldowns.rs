//! How long a model is left alone after its provider has refused.

use super::step::Step;
use crate::{
    cause::{ModelCooldown, ProviderRefusal, RefusalKind, Reset},
    job::Call,
    run::{
        event::Event,
        state::{CallRecord, Run},
    },
};
use greenrail_types::{
    config::Config,
    ids::{JobId, ModelName},
    time::{Millis, Timestamp},
};

const FIRST_BACKOFF: Millis = Millis::seconds(2);
/// While a run waits for a provider, it tries at least this often.
const LONGEST_BACKOFF: Millis = Millis::seconds(30);
/// Any answer starts the run's patience anew. Without this limit, a provider that answers once in each call and then
/// refuses would be tried for ever.
const MOST_REFUSED_CALLS: usize = 50;

/// See [`ModelCooldown::key`].
pub(super) fn key_of(config: &Config, name: &ModelName) -> String {
    match config.models.get(name) {
        Some(model) => format!("{}/{}", model.agent, model.model.as_deref().unwrap_or(name.as_str())),
        None => name.to_string(),
    }
}

/// The cooldown that the model is in now, by this run's knowledge or another's.
pub(super) fn current<'a>(step: &'a Step, model: &ModelName) -> Option<&'a ModelCooldown> {
    let own = step.run().cooldowns().all();
    if own.is_empty() && step.world.cooldowns.is_empty() {
        return None;
    }
    let key = key_of(step.run().config(), model);
    let mut known = own.iter().chain(step.world.cooldowns);
    known.find(|cooldown| cooldown.key == key && cooldown.until.is_none_or(|until| until > step.world.now))
}

/// Whether the cooldown ends within the run's patience, counted from the first refusal.
pub(super) fn is_short(step: &Step, cooldown: &ModelCooldown) -> bool {
    let since = cooldown.since.unwrap_or(step.world.now);
    cooldown.until.is_some_and(|until| until.since(since) <= step.run().config().health.patience)
}

/// Whether a model is known to have answered in this call.
fn was_answered(call: &CallRecord) -> bool {
    call.turns > 0 || call.usage.reports > 0
}

/// How long to wait for a provider that has been failing for `lasted`. Each wait is as long as all before it together,
/// so they double.
fn backoff(lasted: Millis, patience: Millis) -> Millis {
    let doubled = lasted.max(FIRST_BACKOFF);
    if lasted < patience {
        // The last try comes just as the patience ends.
        doubled.min(LONGEST_BACKOFF).min(Millis(patience.0 - lasted.0))
    } else {
        doubled
    }
}

/// When the outage that the call `id` has met began, if an earlier call met the same one.
fn start_of_outage(run: &Run, id: JobId, key: &str) -> Option<Timestamp> {
    let call = run.ledger().call(id)?;
    let earlier = run.cooldowns().all().iter().find(|cooldown| cooldown.key == key)?;
    let since = earlier.since?;
    let is_long_ago = call.started > earlier.until? + run.config().health.unavailable;
    let mut calls_since = run.ledger().records().rev().take_while(|other| other.started > since);
    let has_recovered = was_answered(call)
        || calls_since.any(|other| {
            let has_worked = was_answered(other) || (other.ended.is_some() && other.failure.is_none());
            other.model == call.model && other != call && has_worked
        });
    if is_long_ago || has_recovered { None } else { Some(since) }
}

/// Starts the cooldown of the model of the call `id`, which has just been refused.
pub(super) fn start(step: &mut Step, id: JobId, call: &Call, refusal: &ProviderRefusal) {
    let run = step.run();
    let settings = &run.config().health;
    let now = step.world.now;
    let key = key_of(run.config(), &call.model);
    let mut since = Timestamp(now.0.saturating_sub(refusal.lasted.0));
    if let Some(began) = start_of_outage(run, id, &key) {
        since = since.min(began);
    }
    let refusals_in_a_row =
        run.ledger().calls_before(id, &call.task).take_while(|(_, call)| call.was_refused()).count();
    if refusals_in_a_row >= MOST_REFUSED_CALLS {
        since = since.min(Timestamp(now.0.saturating_sub(settings.patience.0)));
    }
    let longest = match refusal.kind {
        RefusalKind::Quota => Some(settings.quota),
        RefusalKind::RateLimit => Some(settings.rate_limit),
        RefusalKind::Unavailable => Some(settings.unavailable),
        RefusalKind::Auth => None,
    };
    let named_by_provider = match refusal.resets {
        Some(Reset::At(reset)) if reset > now => Some(reset.since(now)),
        Some(Reset::After(span)) => Some(span.max(Millis::seconds(1))),
        // A reset that has passed would have the run call again at once, without end.
        Some(Reset::At(_)) | None => None,
    };
    let until = longest.map(|longest| {
        if refusal.may_pass {
            now + backoff(now.since(since), settings.patience).min(longest).max(named_by_provider.unwrap_or_default())
        } else {
            now + named_by_provider.unwrap_or(longest)
        }
    });
    let cooldown = ModelCooldown { key, kind: refusal.kind, cause: refusal.cause.clone(), until, since: Some(since) };
    step.emit(Event::CooldownStarted { cooldown });
}

//! Limits how long an agent may keep retrying a provider that fails. The limit is `patience` in `[health]`. After it,
//! the call ends as refused, so that another model can take over.

use crate::event::AgentEvent;
use greenrail_core::cause::{ProviderRefusal, RefusalCause, Reset};
use greenrail_types::time::Millis;

/// Codex does not say how long it waits, or when a response begins. So the silence after a retry may be a long
/// `Retry-After` or a slow answer, and only this much of it counts as a refusal.
const LONGEST_SILENCE: Millis = Millis::minutes(10);

/// Times the current outage. Each `now` is the time since the call began.
#[derive(Clone, Debug)]
pub struct OutageTimer {
    limit: Millis,
    outage: Option<Outage>,
}

/// Failed requests in a row.
#[derive(Clone, Debug)]
struct Outage {
    began: Millis,
    next_try: Millis,
    refusal: ProviderRefusal,
}

impl Outage {
    fn lasted(&self, now: Millis) -> Millis {
        Millis(now.0.saturating_sub(self.began.0))
    }
}

impl OutageTimer {
    pub fn new(limit: Millis) -> Self {
        Self { limit, outage: None }
    }

    /// Takes every event, and gives it back. A retry that would come after the limit becomes a refusal.
    pub fn observe(&mut self, event: AgentEvent, now: Millis) -> AgentEvent {
        match event {
            AgentEvent::Retry { wait, refusal } => {
                let began = self.outage.as_ref().map_or(now, |outage| outage.began);
                let next_try = now + wait.unwrap_or_default();
                let outage = Outage { began, next_try, refusal: refusal.clone() };
                if next_try < began + self.limit {
                    self.outage = Some(outage);
                    return AgentEvent::Retry { wait, refusal };
                }
                self.outage = None;
                let resets = wait.map(Reset::After).or(refusal.resets);
                AgentEvent::Refusal(ProviderRefusal { resets, lasted: outage.lasted(now), ..refusal })
            }
            AgentEvent::Refusal(refusal) => {
                let lasted = self.outage.take().map(|outage| outage.lasted(now)).unwrap_or_default();
                AgentEvent::Refusal(ProviderRefusal { lasted, ..refusal })
            }
            AgentEvent::Turn | AgentEvent::Usage { .. } | AgentEvent::Tool(_) | AgentEvent::Message { .. } => {
                self.outage = None;
                event
            }
            other => other,
        }
    }

    /// The refusal that ends the call, if the agent has said nothing for too long after a retry.
    pub fn tick(&mut self, now: Millis) -> Option<AgentEvent> {
        let outage = self.outage.take_if(|outage| now >= outage.next_try + LONGEST_SILENCE)?;
        let lasted = outage.lasted(now);
        Some(AgentEvent::Refusal(ProviderRefusal { lasted, ..outage.refusal }))
    }

    /// The cause of the current outage, if there is one.
    pub fn trouble(&self) -> Option<&RefusalCause> {
        self.outage.as_ref().map(|outage| &outage.refusal.cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use greenrail_core::cause::{AgentProgram, ProviderError, RefusalKind, RefusalReason};

    fn refusal(lasted: u64, resets: Option<u64>) -> ProviderRefusal {
        let resets = resets.map(|seconds| Reset::After(Millis::seconds(seconds)));
        ProviderRefusal {
            kind: RefusalKind::RateLimit,
            cause: RefusalCause::Reported {
                agent: AgentProgram::Pi,
                reason: RefusalReason::RateLimit,
                error: ProviderError::Message { text: "429".into() },
            },
            resets,
            may_pass: true,
            lasted: Millis::seconds(lasted),
        }
    }

    fn retry(wait: u64) -> AgentEvent {
        AgentEvent::Retry { wait: Some(Millis::seconds(wait)), refusal: refusal(0, None) }
    }

    #[test]
    fn retries_go_on_until_the_limit_and_an_answer_starts_it_afresh() {
        let mut timer = OutageTimer::new(Millis::seconds(180));
        let mut at = |second, event| timer.observe(event, Millis::seconds(second));
        assert_eq!(at(0, retry(30)), retry(30));
        assert_eq!(at(140, retry(30)), retry(30));
        at(170, AgentEvent::Turn);
        assert_eq!(at(200, retry(30)), retry(30));
        assert_eq!(at(360, retry(30)), AgentEvent::Refusal(refusal(160, Some(30))));
        assert_eq!(timer.trouble(), None);
    }

    #[test]
    fn a_wait_beyond_the_limit_is_not_begun() {
        let event = OutageTimer::new(Millis::seconds(180)).observe(retry(3600), Millis(0));
        assert_eq!(event, AgentEvent::Refusal(refusal(0, Some(3600))));
    }

    #[test]
    fn an_agent_that_gives_up_or_falls_silent_has_its_time_counted() {
        let mut timer = OutageTimer::new(Millis::seconds(180));
        timer.observe(retry(5), Millis::seconds(10));
        assert_eq!(timer.trouble(), Some(&refusal(0, None).cause));
        let gave_up = timer.clone().observe(AgentEvent::Refusal(refusal(0, None)), Millis::seconds(35));
        assert_eq!(gave_up, AgentEvent::Refusal(refusal(25, None)));
        assert_eq!(timer.tick(Millis::seconds(614)), None);
        assert_eq!(timer.tick(Millis::seconds(615)), Some(AgentEvent::Refusal(refusal(605, None))));
    }
}

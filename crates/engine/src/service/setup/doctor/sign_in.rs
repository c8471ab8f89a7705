//! The part of `doctor` that tests an agent's sign-in. Only the provider can tell whether a credential still works.

use super::{
    Findings, Severity, SignIn, Topic,
    trials::{TrialRunner, reason},
};
use crate::{environment, service::config::survey::ServingAgent, worker::RunConfig};
use crate::{files::path_text, withheld::agents};
use greenrail_agents::{adapter, roles};
use greenrail_core::{
    brief::{Assignment, Brief},
    cause::{CheckEnd, ModelChoice, RefusalKind, RouteReason},
    job::{Call, CallEnd, CallLimits, Job, Outcome},
};
use greenrail_messages::Describe;
use greenrail_types::{
    check::{Argv, Check},
    config::{AgentKind, Credential, Effort},
    ids::{RoleName, TaskId, Tier},
    money::{Amount, Money, Usage},
    time::Millis,
};

const QUESTION: &str = "This only tests the sign-in. Use no tool, and answer with the one word OK.";
const TIMEOUT: Millis = Millis::minutes(2);
const LIMITS: CallLimits = CallLimits { turns: 2, extension: 0, max_turns: 2, max_tool_calls: 2 };
/// The spending limit for the test call. It is far more than one answer needs.
const GRANT: Amount = Amount { cost: Money::cents(50), tokens: 200_000 };

impl TrialRunner<'_> {
    pub(super) fn sign_in(&self, serving: &ServingAgent, how: SignIn, findings: &mut Findings) -> Option<()> {
        if serving.agent.kind == AgentKind::Command {
            let text = format!("{} is a `command` agent, whose sign-in and cost are its own: not tried", serving.name);
            findings.add(Topic::SignIn, Severity::Note, text);
            return Some(());
        }
        match how {
            SignIn::Call => self.call(serving, findings),
            SignIn::Look => self.check_without_call(serving, findings),
        }
    }

    fn call(&self, ServingAgent { name, cheapest, .. }: &ServingAgent, findings: &mut Findings) -> Option<()> {
        let price = if *self.without_setup().credential_of(cheapest) == Credential::Subscription {
            "This uses a little of your subscription's allowance"
        } else {
            "Your provider charges for this, usually a few cents at most"
        };
        findings.observer.trying(&format!("Asking {name} for one word from {cheapest}. {price}; --no-calls skips it."));
        let mut run_config =
            RunConfig { config: self.without_setup(), roles: roles::built_in(), base: Some(self.base.clone()) };
        for agent in run_config.config.agents.values_mut() {
            agent.timeout = agent.timeout.min(TIMEOUT);
        }
        // Do not wait for the agent's retries: the user wants to see the first error.
        run_config.config.health.patience = Default::default();
        let task = TaskId::new("sign-in");
        let call = Call {
            subject: task.clone(),
            task,
            role: RoleName::scout(),
            model: (*cheapest).clone(),
            tier: Tier::fast(),
            effort: run_config.config.models.get(*cheapest).and_then(|model| model.effort).unwrap_or(Effort::Low),
            reason: ModelChoice::Routed { tier: Tier::fast(), reason: RouteReason::OwnTier, passed_over: Vec::new() },
            number: 1,
            base: self.base.clone(),
            carry: None,
            save_as: None,
            session: None,
            limits: LIMITS,
            reserve: Amount::ZERO,
            grant: GRANT,
        };
        let outcome = match self.run(Job::Call(Box::new(call)), Some(brief()), run_config)? {
            Outcome::Call(outcome) => outcome,
            other => {
                findings.add(Topic::SignIn, Severity::Problem, format!("{name}: {}", reason(other)));
                return Some(());
            }
        };
        let spent = spent(outcome.usage);
        let (severity, text) = match outcome.end {
            // A rate limit passes by itself, and it proves that the provider knows the credential.
            CallEnd::Refused(refusal) if refusal.kind == RefusalKind::RateLimit => {
                (Severity::Warning, refusal.cause.in_english())
            }
            CallEnd::Refused(refusal) => (Severity::Problem, refusal.cause.in_english()),
            CallEnd::Crashed { crash } => {
                (Severity::Problem, format!("{}; try the program by itself", crash.in_english()))
            }
            end if end == CallEnd::Finished || outcome.usage.reports > 0 => {
                (Severity::Ok, format!("{cheapest} answered, for {spent}"))
            }
            _ => (Severity::Problem, format!("no answer came from {cheapest}; try the program by itself")),
        };
        findings.add(Topic::SignIn, severity, format!("{name}: {text}"));
        Some(())
    }

    /// Checks the sign-in without calling a model. If the credential is in no variable or file, as with a keychain,
    /// only the agent's program can find it, so that program is asked.
    fn check_without_call(
        &self,
        ServingAgent { name, agent, .. }: &ServingAgent,
        findings: &mut Findings,
    ) -> Option<()> {
        let user = environment::user_variables();
        let probe = adapter::for_kind(agent.kind).sign_in_probe(&environment::expanded(agent, &user), &user);
        if agent.credential == Credential::Unknown
            && let Some(probe) = probe
        {
            let probe = Check { timeout: TIMEOUT, env: agent.env.clone(), ..Check::new(Argv(probe)) };
            // The probe is the agent's own program, which has to see its files.
            let mut config = self.without_setup();
            let variables = environment::as_seen_by(agent, &user);
            config
                .sandbox
                .readable
                .extend(agents::files_of(agent, agents::SignIn::Real, &variables).iter().map(path_text));
            let outcome = self.check(&probe, config)?;
            if outcome.end != CheckEnd::Passed {
                let text = format!("{name} says that it is not signed in; start it by itself, and sign in");
                findings.with_output(Topic::SignIn, Severity::Problem, text, &outcome.output.in_english());
                return Some(());
            }
        }
        findings.add(
            Topic::SignIn,
            Severity::Note,
            format!("{name}: no model was called, so the sign-in is not proven"),
        );
        Some(())
    }
}

fn spent(usage: Usage) -> String {
    let cost = usage.cost.map_or("unpriced".to_owned(), |cost| cost.to_string());
    format!("{} tokens ({cost})", usage.tokens.total())
}

fn brief() -> Brief {
    Brief {
        assignment: Assignment::Answer,
        goal: QUESTION.into(),
        language: None,
        started_in: None,
        attachments: Vec::new(),
        recent_subjects: Vec::new(),
        requirements: QUESTION.into(),
        deliverable: None,
        acceptance: Vec::new(),
        owned_paths: Vec::new(),
        outputs: Vec::new(),
        may_edit_tests: false,
        needs_proof: false,
        checks: Vec::new(),
        criterion: None,
        red_at_base: Vec::new(),
        upstream: Vec::new(),
        digest: Vec::new(),
        feedback: Vec::new(),
    }
}

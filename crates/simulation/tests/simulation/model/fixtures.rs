//! The parts of a run's specification.

use super::{
    agent::home,
    repo::{PATHS, commit_id, tree_id},
};
use greenrail_core::{
    cause::{
        AgentProgram, CheckEnd, MachineFault, Need, Output, Problem, ProgramEnd, ProviderError, RefusalCause,
        RefusalKind, RefusalReason, SignOfNeed,
    },
    decisions::{Remembered, Scope},
    job::{CheckOutcome, HooksControl, HooksOutcome},
    result::{Choice, Question},
    run::{Options, RunSpec},
};
use greenrail_types::{
    check::{Argv, Check},
    config::{Agent, AgentKind, Config, Credential, Model},
    graph::{Graph, Judgment, TaskKind, TaskSpec},
    ids::{RoleName, TaskId, Tier},
    money::{Money, Price},
    role::Role,
    time::Millis,
    withheld::Withheld,
};

pub(crate) fn check(words: &[&str]) -> Check {
    Check { name: words.join(" "), ..Check::new(Argv(words.iter().map(|word| word.to_string()).collect())) }
}

/// The check of a task's own file.
pub(crate) fn own_check(task: &TaskId) -> Check {
    check(&["own", PATHS[home(task)]])
}

pub(crate) fn judgment() -> Judgment {
    Judgment { role: RoleName::reviewer(), tier: Tier::frontier(), criterion: "It reads well.".into() }
}

fn task(id: &str, kind: TaskKind, role: RoleName, tier: Tier, after: &[&str]) -> TaskSpec {
    let depends_on = after.iter().map(|id| TaskId::from(*id)).collect();
    TaskSpec { depends_on, ..TaskSpec::new(id.into(), kind, role, tier, "Do it.") }
}

pub(crate) fn change(id: &str, after: &[&str]) -> TaskSpec {
    task(id, TaskKind::Changeset, RoleName::implementer(), Tier::balanced(), after)
}

pub(crate) fn text(id: &str, after: &[&str]) -> TaskSpec {
    task(id, TaskKind::Text, RoleName::scout(), Tier::fast(), after)
}

pub(crate) fn review(id: &str, after: &[&str]) -> TaskSpec {
    task(id, TaskKind::Text, RoleName::reviewer(), Tier::frontier(), after)
}

/// A question between two options that no step of the gate can tell apart.
pub(crate) fn question(key: &str) -> Question {
    let option = |id: &str| Choice { id: id.into(), ..Choice::default() };
    Question {
        key: key.into(),
        question: "Which?".into(),
        options: vec![option("x"), option("y")],
        ..Question::default()
    }
}

/// An answer from an earlier run in this repository.
pub(crate) fn remembered(key: &str, answer: &str) -> Remembered {
    Remembered { key: key.into(), answer: answer.into(), scope: Scope::Repo, expires: None }
}

/// A dollar for a million tokens of every kind, times `factor`.
pub(crate) fn price(factor: u64) -> Price {
    let each = Money::cents(100 * factor);
    Price { input: each, cached: each, cache_write: each, output: each }
}

/// The tiers `fast`, `balanced` and `frontier`, with these models. The agent `key` pays for each.
pub(crate) fn set_tiers(config: &mut Config, tiers: [&[&str]; 3]) {
    for (tier, names) in [Tier::fast(), Tier::balanced(), Tier::frontier()].into_iter().zip(tiers) {
        let model = Model { price: Some(price(1)), ..Model::new("key".into(), None) };
        config.models.extend(names.iter().map(|name| ((*name).into(), model.clone())));
        config.tiers.insert(tier, names.iter().map(|name| (*name).into()).collect());
    }
}

/// A run of these tasks with default settings, one model a tier, and the repository check `unit`.
pub(crate) fn spec(tasks: Vec<TaskSpec>) -> RunSpec {
    let agent = |credential| Agent {
        kind: AgentKind::Command,
        command: Argv(vec!["scripted".into()]),
        env: Default::default(),
        timeout: Agent::DEFAULT_TIMEOUT,
        idle_timeout: None,
        credential,
    };
    let agents = [("key".into(), agent(Credential::Unknown)), ("plan".into(), agent(Credential::Subscription))].into();
    let mut config = Config {
        agents,
        checks: vec![check(&["unit"])],
        turns: greenrail_input::config::default_turns(),
        ..Config::default()
    };
    set_tiers(&mut config, [&["small"], &["medium"], &["large"]]);
    let roles = [("scout", "fast"), ("planner", "balanced"), ("implementer", "balanced"), ("reviewer", "frontier")];
    RunSpec {
        id: "run".into(),
        graph: Graph { tasks, ..Graph::of_goal("Fix it.") },
        repository: "repo".into(),
        base: commit_id(0),
        base_tree: tree_id(0),
        target: Some("main".into()),
        target_tip: Some(commit_id(0)),
        hooks: false,
        options: Options::default(),
        config,
        roles: roles.map(Role::plain).into(),
    }
}

/// A problem with the machine. The rules treat every such problem alike.
pub(crate) fn problem(detail: &str) -> Problem {
    Problem::Other { detail: detail.into() }
}

/// What a check printed before it failed.
pub(crate) fn failed_output(tail: &str) -> Output {
    Output::Check { tail: tail.into(), end: ProgramEnd::Exited { code: 1 }, fault: None, failing: None }
}

pub(crate) fn hook_refusal(tail: &str) -> HooksOutcome {
    let end = ProgramEnd::Exited { code: 1 };
    HooksOutcome::Failed {
        output: Output::Hook { hook: "pre-commit".into(), tail: tail.into(), end, fault: None },
        control: None,
    }
}

pub(crate) fn refusal_cause(kind: RefusalKind) -> RefusalCause {
    let reason = match kind {
        RefusalKind::Quota => RefusalReason::UsageLimit,
        RefusalKind::RateLimit => RefusalReason::RateLimit,
        RefusalKind::Unavailable => RefusalReason::Outage,
        RefusalKind::Auth => RefusalReason::SignIn,
    };
    RefusalCause::Reported {
        agent: AgentProgram::Command,
        reason,
        error: ProviderError::Message { text: "the provider refuses".into() },
    }
}

pub(crate) fn need() -> Need {
    Need { secrets: vec![Withheld::Variable("KEY".into())], sign: SignOfNeed::ReadBy { path: "tests".into() } }
}

/// One fault for each way in which the rules treat them.
pub(crate) fn machine_faults() -> [MachineFault; 4] {
    [
        MachineFault::MissingProgram { program: "jq".into() },
        MachineFault::ServiceDown { service: Some("Redis".into()), address: Some("localhost:6379".into()) },
        MachineFault::DiskFull,
        MachineFault::Withheld { secrets: vec![Withheld::File("~/.aws".into())] },
    ]
}

pub(crate) fn check_with_fault(fault: &MachineFault) -> CheckOutcome {
    let end = ProgramEnd::Exited { code: 1 };
    let output = Output::Check { tail: "no".into(), end, fault: Some(Box::new(fault.clone())), failing: None };
    CheckOutcome::new(CheckEnd::Failed, output, Millis(1))
}

/// Hooks that fail for this fault, with and without the work.
pub(crate) fn hooks_with_fault(fault: &MachineFault) -> HooksOutcome {
    let end = ProgramEnd::Exited { code: 1 };
    let output =
        Output::Hook { hook: "pre-commit".into(), tail: "no".into(), end, fault: Some(Box::new(fault.clone())) };
    let control = HooksControl { failure: Some(output.clone()), patch_names_program: false };
    HooksOutcome::Failed { output, control: Some(Box::new(control)) }
}

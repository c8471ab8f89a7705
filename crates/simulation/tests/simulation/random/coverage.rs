//! What the seeds reached. A simulation that never gets somewhere proves nothing about it.

use greenrail_core::{
    cause::CheckEnd,
    job::{CallEnd, Job, LandOutcome, Outcome, StageOutcome},
    run::{Event, Record},
};
use std::{collections::BTreeMap, fmt};

/// Each line names a kind, and then its cases.
const WANTED: &str = "
    state: waiting interrupted verified landed published undone failed aborted
    wait: decision plan delivery publish budget quota environment landing takeover
    class: check_failed no_change out_of_scope tampering conflict rejected unmet progress_timeout crashed
    class: malformed_result empty_response no_progress quota rate_limit unavailable auth budget environment
    decided: ThisRun Memory OnlyOption Reversible LowRisk Policy Experiment User
    origin: Agent Rework Fix Experiment Followup MergeTarget OwnCommits OwnFix
    own: Commit Amend Merge
    landing: Whole Partial Undo
    accepted: Resume SetCaps Reload Retry Verify Skip Finalize Followup Answer Approve ReplacePlan Finish Land Undo
    accepted: Abort Interrupt Publish TakeRemarks Stop TakeOver FollowupNow
    refused: Reload Retry Verify Skip Finalize Followup Answer Approve ReplacePlan Finish Land Undo Abort Publish
    event: CarSplit BranchSquashed Granted GrantRefused JobStalled RunWoke GateFailed TaskBlocked PublicationFailed
    event: LateResult SuspectsCleared WorkReinspected LandingWithdrawn SecretsAsked SecretsDecided
    event: BranchRewound CallBrokenOff RememberedPassDoubted
    blocked: CheckFailsOnMachine HooksFailOnMachine
    class: unproven
    sent-back: Flaky HidesFailures NoTests
    proof: Tests Check Review
    asked: OldFailures NoTests
    seen: excused repeat carried
    behind: check red stopped conflict
    seen: crash batch three-cars hard-gate branch-moved landing-conflict session-lost";

/// How often each thing happened.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<String, u64>);

/// The name of an enum's variant.
pub(super) fn name(value: &impl fmt::Debug) -> String {
    /// Refuses all but the first piece, so that no field is formatted.
    struct First(String);
    impl fmt::Write for First {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0.push_str(piece);
            Err(fmt::Error)
        }
    }
    let mut first = First(String::new());
    let _ = fmt::write(&mut first, format_args!("{value:?}"));
    first.0
}

impl Coverage {
    pub(super) fn note(&mut self, what: impl Into<String>) {
        *self.0.entry(what.into()).or_default() += 1;
    }

    pub(super) fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(what, count)| *self.0.entry(what).or_default() += count);
    }

    pub(super) fn read(&mut self, journal: &[Record]) {
        *self.0.entry("records".into()).or_default() += journal.len() as u64;
        self.read_cars_behind(journal);
        for Record { event, .. } in journal {
            match event {
                Event::RunIdle { waits, .. } => {
                    waits.iter().for_each(|wait| self.note(format!("wait {}", wait.kind())))
                }
                Event::AttemptFailed { failure, .. } => {
                    self.note(format!("class {}", failure.class()));
                    self.note(format!("sent-back {}", name(failure)));
                }
                Event::ProofSettled { proof, .. } => self.note(format!("proof {:?}", proof.level)),
                Event::SuiteAsked { question, .. } => self.note(format!("asked {}", name(question))),
                Event::JobStarted { job: Job::Check(job), .. } if job.repeat.is_some() => self.note("seen repeat"),
                Event::JobStarted { job: Job::Check(job), .. } if !job.excused.is_empty() => self.note("seen excused"),
                Event::QuestionAnswered { step, .. } => self.note(format!("decided {step:?}")),
                Event::TasksAdded { origin, .. } => self.note(format!("origin {}", name(origin))),
                Event::LandingRequested { kind, .. } => self.note(format!("landing {}", name(kind))),
                Event::CarArrived { commits, .. } if commits.len() > 1 => self.note("seen batch"),
                Event::QuestionRaised { gates, .. } if !gates.is_empty() => self.note("seen hard-gate"),
                Event::JobEnded { outcome, .. } => match outcome {
                    Outcome::Land(LandOutcome::BranchMoved) => self.note("seen branch-moved"),
                    Outcome::Stage(StageOutcome::Staged { carried, .. }) if !carried.is_empty() => {
                        self.note("seen carried")
                    }
                    Outcome::Stage(StageOutcome::Conflict { .. }) => self.note("seen landing-conflict"),
                    Outcome::Call(call) if call.end == CallEnd::SessionLost => self.note("seen session-lost"),
                    _ => {}
                },
                Event::RunBlocked { problem } => self.note(format!("blocked {}", name(problem))),
                Event::CarSplit { .. }
                | Event::BranchRewound { .. }
                | Event::CallBrokenOff { .. }
                | Event::RememberedPassDoubted { .. }
                | Event::SecretsAsked { .. }
                | Event::SecretsDecided { .. }
                | Event::SuspectsCleared { .. }
                | Event::BranchSquashed { .. }
                | Event::Granted { .. }
                | Event::GrantRefused { .. }
                | Event::JobStalled { .. }
                | Event::LateResult { .. }
                | Event::WorkReinspected { .. }
                | Event::RunWoke
                | Event::LandingWithdrawn { .. }
                | Event::PublicationFailed { .. }
                | Event::GateFailed { .. }
                | Event::TaskBlocked { .. } => self.note(format!("event {}", name(event))),
                _ => {}
            }
        }
    }

    fn read_cars_behind(&mut self, journal: &[Record]) {
        let mut checks = Vec::new();
        for Record { event, .. } in journal {
            match event {
                Event::JobStarted { id, job: Job::Check(job) } if !job.behind.is_empty() => {
                    checks.push(id);
                    self.note("behind check");
                }
                Event::JobEnded { id, outcome, .. } if checks.contains(&id) => match outcome {
                    Outcome::Check(outcome) if outcome.end != CheckEnd::Passed => self.note("behind red"),
                    Outcome::Stopped => self.note("behind stopped"),
                    _ => {}
                },
                Event::CarMerged { merged } if merged.is_empty() => self.note("behind conflict"),
                _ => {}
            }
        }
    }

    pub(super) fn missing(&self) -> Vec<String> {
        let lines = WANTED.lines().filter_map(|line| line.trim().split_once(": "));
        let wanted = lines.flat_map(|(kind, cases)| cases.split(' ').map(move |case| format!("{kind} {case}")));
        wanted.filter(|what| !self.0.contains_key(what)).collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(what, count)| writeln!(f, "{count:>10} {what}"))
    }
}

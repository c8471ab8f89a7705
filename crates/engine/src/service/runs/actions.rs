//! Carries out the actions that the dashboard and `watch` offer. Whatever work follows goes on in the background.

use super::steer::ResumeRequest;
use crate::{
    error::{Error, Kind, OrRefuse, Result},
    options::Effect,
    request::{Remember, Request},
    service::{
        Service,
        publishing::publish::{PublishPlan, PublishRequest},
    },
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    cause::{AbortReason, Refused},
    decisions::Scope,
    run::{Command, LandRequest, Run, rules},
    user_review::{LineComment, UserReview},
};
use greenrail_input::parse_duration;
use greenrail_messages::MERGE_FOLLOWUP;
use greenrail_types::{
    dollars::parse_money,
    ids::{Oid, RunId, TaskId},
    lookalike::quoted,
    text::given,
};
use greenrail_view::{Action, Cap, Holder, SuggestedCaps, is_offered};
use serde::Deserialize;
use std::{collections::BTreeMap, time::Duration};

/// What a person gives with an action. Each action reads only the fields that it has a use for, and a blank text means
/// the usual choice.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ActionInput {
    /// The same for each try of one request, so that it takes effect only once.
    pub key: Option<String>,
    /// An answer, a follow-up, a new cap, a commit's message, the place of a fix, or the words above a pull request.
    pub text: String,
    /// Whether an answer counts for the repository's later runs too.
    pub remember: bool,
    /// Whether a follow-up interrupts its agent.
    pub now: bool,
    /// Makes a follow-up a review: the commit of the run branch that the person has read.
    pub seen: Option<Oid>,
    pub comments: Vec<TaskComment>,
    /// The branch to land on, or that a pull request goes into.
    pub branch: String,
    pub squash: bool,
    pub remote: String,
    pub title: String,
    pub push_only: bool,
    /// The [`PublishPlan::digest`] of the publication that the person has seen.
    pub plan: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TaskComment {
    /// Set for a comment on files that are not on the run branch. Only that task's agent has those.
    pub task: Option<TaskId>,
    #[serde(flatten)]
    pub comment: LineComment,
}

impl Service {
    /// Does one of the actions that [`RunWatcher::live`](crate::RunWatcher::live) offered.
    pub fn perform(&self, id: &RunId, action: Action, input: ActionInput, via: FrontEnd) -> Result<()> {
        let holder = Holder::of(self.store()?.is_held(id)?);
        let run = self.load(id)?;
        if input.key.as_ref().is_some_and(|key| run.requests().has_taken(key)) {
            return Ok(());
        }
        require_offered(&run, holder, &action)?;
        let words = given(&input.text);
        let resume = |request| self.resume_in_background(id, request);
        let mut commands = match action {
            Action::Answer { decision } => vec![Command::Answer { decision, text: input.text.clone(), via }],
            Action::Approve { approval, version } => {
                let message = if approval == Approval::Delivery { words } else { None };
                vec![Command::Approve { approval: Some(approval), version: Some(version), message, via }]
            }
            Action::RaiseCap { cap } => vec![higher_cap(&run, cap, &input.text)?, Command::Resume { wait: true }],
            Action::Resume => vec![Command::Resume { wait: true }],
            Action::ReloadConfig => return resume(ResumeRequest { reload_config: true, ..ResumeRequest::default() }),
            Action::Finalize => vec![Command::Finalize],
            Action::Land { partial, .. } => {
                let onto = given(&input.branch);
                vec![Command::Land(LandRequest {
                    partial,
                    onto,
                    squash: input.squash,
                    message: words,
                    companions: vec![],
                })]
            }
            Action::MergeTarget => vec![Command::Followup { task: None, text: MERGE_FOLLOWUP.into() }],
            Action::Undo { .. } => vec![Command::Undo],
            Action::Publish { .. } => vec![self.publication_as_seen(&run, &input, via)?],
            Action::TakeRemarks => vec![self.new_remarks(id)?],
            Action::RetryAll => {
                let retry = |task: &TaskId| Command::Retry { task: task.clone(), requirements: words.clone() };
                run.tasks().retriable().filter(|task| !task.phase.is_skipped()).map(|task| retry(task.id())).collect()
            }
            Action::Retry { task } => vec![Command::Retry { task, requirements: words }],
            Action::Verify { task } if words.is_some() => {
                return resume(ResumeRequest { verify: Some(task), from: words, ..ResumeRequest::default() });
            }
            Action::Verify { task } => vec![Command::Verify { task, snapshot: None }],
            Action::Skip { task } => vec![Command::Skip { task }],
            Action::Stop { task } => vec![Command::Stop { task }],
            Action::Followup { task } => followups(task, &input),
            Action::Abort => vec![abort(words)],
            Action::Dismiss { aborts: false } => vec![Command::Dismiss { is_dismissed: true }],
            Action::Dismiss { aborts: true } => vec![abort(None), Command::Dismiss { is_dismissed: true }],
            Action::Restore => vec![Command::Dismiss { is_dismissed: false }],
            Action::Delete { .. } => return self.delete_all(std::slice::from_ref(id), Effect::Apply).map(drop),
        };
        commands.extend(input.key.map(|key| Command::Once { key }));
        // The question about the network says itself for which other runs a yes holds.
        let is_about_network = |command: &Command| matches!(command, Command::Answer { decision, .. } if decision.as_str() == rules::NETWORK_QUESTION);
        let remember = if input.remember || commands.iter().any(is_about_network) {
            Some(Remember { scope: Scope::Repo, expires_in: None })
        } else {
            None
        };
        self.apply_in_background(id, Request { commands, remember })
    }

    /// Starts to land the runs together, each at the version that the person saw. If one has changed, none lands.
    pub fn land_as_seen(&self, runs: &[(RunId, u64)], squash: bool) -> Result<()> {
        let request = LandRequest { squash, ..LandRequest::default() };
        for (id, version) in runs {
            let holder = Holder::of(self.store()?.is_held(id)?);
            require_offered(&self.load(id)?, holder, &Action::Land { partial: false, version: *version })?;
            self.validate_command(id, Command::Land(request.clone()))?;
        }
        let ids: Vec<_> = runs.iter().map(|(id, _)| id.clone()).collect();
        self.land_in_background(&ids, request, Duration::ZERO).map(drop)
    }

    /// What [`Action::Publish`] would send with this input.
    pub fn preview_publication(&self, id: &RunId, input: &ActionInput, via: FrontEnd) -> Result<PublishPlan> {
        self.plan_publication(id, &PublishRequest { dry_run: true, ..publish_request(&self.load(id)?, input) }, via)
    }

    fn publication_as_seen(&self, run: &Run, input: &ActionInput, via: FrontEnd) -> Result<Command> {
        let plan = self.plan_publication(run.id(), &publish_request(run, input), via)?;
        if plan.digest() == input.plan { Ok(plan.command) } else { Err(Refused::NoLongerOffered).or_refuse(run.id()) }
    }

    fn new_remarks(&self, id: &RunId) -> Result<Command> {
        let plan = self.plan_review(id, Effect::Apply)?;
        if plan.remarks.is_empty() && plan.theirs.is_empty() {
            let why = "the pull request has no new unresolved comment, failed CI job or commit; try again when it has";
            return Err(Error::refused(Kind::Refused, why));
        }
        Ok(plan.command)
    }
}

fn require_offered(run: &Run, holder: Holder, action: &Action) -> Result<()> {
    if is_offered(run, holder, action) { Ok(()) } else { Err(Refused::NoLongerOffered).or_refuse(run.id()) }
}

fn abort(reason: Option<String>) -> Command {
    Command::Abort { reason: reason.map_or(AbortReason::ByPerson, AbortReason::Given), version: None }
}

fn publish_request(run: &Run, input: &ActionInput) -> PublishRequest {
    PublishRequest {
        version: (rules::pending_approval(run) == Some(Approval::Publication)).then(|| run.version()),
        title: given(&input.title),
        body: given(&input.text),
        remote: given(&input.remote),
        target: given(&input.branch),
        push_only: input.push_only,
        dry_run: false,
    }
}

/// One follow-up, unless a review has comments on the files of tasks that are not done: each of those hears its own.
/// The review's words on the whole change go to `task` alone.
fn followups(task: Option<TaskId>, input: &ActionInput) -> Vec<Command> {
    let text = input.text.clone();
    let Some(seen) = &input.seen else {
        return vec![if input.now { Command::FollowupNow { task, text } } else { Command::Followup { task, text } }];
    };
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for each in &input.comments {
        by_task.entry(each.task.clone()).or_default().push(each.comment.clone());
    }
    if by_task.is_empty() || given(&text).is_some() {
        by_task.entry(task.clone()).or_default();
    }
    let review = |(taker, comments)| {
        let note = if taker == task { text.clone() } else { String::new() };
        Command::Review(UserReview { task: taker, seen: seen.clone(), note, comments })
    };
    by_task.into_iter().map(review).collect()
}

/// Refuses a cap under which nothing would run.
fn higher_cap(run: &Run, cap: Cap, text: &str) -> Result<Command> {
    let invalid = |why: String| Error::refused(Kind::InvalidArgument, why);
    let mut max_cost = None;
    let mut max_tokens = None;
    let mut timeout = None;
    let amount = match cap {
        Cap::Cost => max_cost.insert(parse_money(text).map_err(invalid)?).0,
        Cap::Tokens => {
            let why = |_| invalid(format!("{} is not a number of tokens; write it as 500000", quoted(text)));
            *max_tokens.insert(text.trim().parse().map_err(why)?)
        }
        Cap::Time => timeout.insert(parse_duration(text).map_err(invalid)?).0,
    };
    let caps = SuggestedCaps::of(run);
    if amount < caps.least_amount(cap) {
        let [least, likely] = [caps.least(cap), caps.likely(cap)].map(|figure| cap.with_unit(&figure));
        return Err(Refused::CapNotHigher { least, likely }).or_refuse(run.id());
    }
    Ok(Command::SetCaps { max_cost, max_tokens, timeout })
}

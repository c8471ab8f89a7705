//! Records an event in the parts of the state that it concerns.
//!
//! Nothing here decides anything: where there was a choice, the event says what was chosen. A change to this file
//! changes what stored journals mean.

mod jobs;
mod run_branch;

use super::{
    Run,
    approvals::GivenApproval,
    delivery::{Landing, LandingProgress},
    questions::Answer,
    suites::AcceptedBy,
    task::{Phase, Task},
};
use crate::{
    approval::Approval,
    brief::{Feedback, PASS},
    cause::{Failure, FailureClass},
    job::Job,
    run::{
        event::{Event, Record},
        task_kind::{InternalTaskKind, Origin},
    },
};
use greenrail_types::{graph::TaskSpec, ids::Oid};
use jobs::JobEnd;

impl Run {
    pub fn apply(&mut self, record: &Record) {
        self.clock.events += 1;
        self.clock.updated = record.at;
        self.clock.worked = record.worked;
        let now = record.at;
        match &record.event {
            Event::RunStarted { .. } => {}
            Event::RunResumed { wait } => {
                self.spec.options.wait |= wait;
                self.requests.is_dismissed = false;
                self.lifecycle.resume();
                self.jobs.resume();
                self.cooldowns.resume();
                self.checks.forget_machine_faults();
            }
            Event::RulesChanged { config, roles, voids_proof } => {
                self.spec.config = (**config).clone();
                self.spec.roles = roles.clone();
                if *voids_proof {
                    self.gate.note_new_rules();
                }
                self.version += 1;
            }
            Event::CapsSet { max_cost, max_tokens, timeout } => {
                self.spec.set_caps(*max_cost, *max_tokens, *timeout);
                self.version += 1;
            }
            Event::BacklogJoined { others, limits } => {
                self.spec.options.backlog.clone_from(others);
                self.spec.options.shared = Some(*limits);
            }
            Event::RunStopping { abort } => self.lifecycle.begin_stopping(abort.as_ref()),
            Event::RunInterrupted => self.lifecycle.interrupt(),
            Event::RunIdle { status, waits } => {
                if waits.is_empty() {
                    self.suite_questions.drop_open();
                }
                self.lifecycle.become_idle(*status, waits);
            }
            Event::RunWoke => self.lifecycle.wake(),
            Event::RunBlocked { problem } => self.lifecycle.block(problem),
            Event::WorkReopened { voided } => {
                // With no car in the train, an open question was the final gate's, which has to start again.
                if self.train.cars().is_empty() {
                    self.suite_questions.drop_open();
                }
                self.gate.reopen();
                self.lifecycle.lift_abort();
                self.approvals.void(voided);
                self.delivery.forget_last_delivery();
                self.publishing.reopen_work();
                self.version += 1;
            }
            Event::Warned { warning } => self.warnings.push(warning.clone()),
            Event::Noted { note } => self.notes.push(note.clone()),
            Event::Measured { change } => self.measured = Some(change.clone()),
            Event::RequestTaken { key } => self.requests.keys.push(key.clone()),
            Event::ReviewSent { review, taken_by } => {
                let sent = super::SentReview { review: (**review).clone(), taken_by: taken_by.clone(), at: now };
                self.requests.reviews.push(sent);
            }
            Event::DismissalSet { is_dismissed } => self.requests.is_dismissed = *is_dismissed,

            Event::Planned { tasks } => {
                self.tasks.mark_planned();
                self.add_tasks(tasks, &Origin::Planner);
            }
            Event::PlanReplaced { graph } => {
                self.spec.graph = (**graph).clone();
                self.tasks.replace(&graph.tasks, &self.spec.config);
                self.version += 1;
            }
            Event::Approved { approval, message, via } => {
                self.approvals.add_to_history(GivenApproval { approval: *approval, via: *via, at: now });
                self.approvals.put_in_force(*approval);
                self.approvals.set_squash_message(message.clone());
                self.version += 1;
            }
            Event::ApprovalRestored { approval } => self.approvals.put_in_force(*approval),
            Event::PublicationDeclined => self.approvals.stop_requiring(Approval::Publication),
            Event::TasksAdded { origin, tasks } => {
                if matches!(origin, Origin::MergeTarget { .. }) {
                    self.delivery.begin_merging_target();
                }
                self.add_tasks(tasks, origin);
            }
            Event::InternalTaskAdded { kind, task } => {
                if let InternalTaskKind::Judge { subject, kind, key, .. } = kind {
                    self.gate.add_judge(subject, kind, key, &task.id);
                }
                self.tasks.add_internal(task, kind);
            }
            Event::EdgeAdded { task, depends_on } => self.tasks.add_edge(task, depends_on, &self.spec.config),

            Event::JobStarted { id, job } => self.start_job(*id, job),
            Event::JobStopping { id } => self.jobs.edit(*id, |open| open.is_stopping = true),
            Event::CallBrokenOff { id, then } => self.jobs.edit(*id, |open| open.after_call = Some(*then)),
            Event::JobEnded { id, outcome, charged, inconclusive } => {
                if let Some(open) = self.jobs.end(*id, outcome) {
                    self.end_job(&JobEnd { id: *id, open, outcome, charged: *charged, inconclusive: *inconclusive });
                }
            }
            Event::JobStalled { id } => self.jobs.edit(*id, |open| open.is_stalled = true),
            Event::JobHeldUp { id, reason } => self.jobs.edit(*id, |open| open.hold_up.clone_from(reason)),
            Event::LateResult { id, usage, charged } => self.ledger.charge_late(*id, *usage, *charged),
            Event::Metered { id, reading } => {
                self.jobs.edit(*id, |open| open.acknowledged_grant = reading.grant);
                self.ledger.meter(*id, reading.usage);
            }
            Event::Granted { id, grant } => self.jobs.edit(*id, |open| {
                if let Job::Call(call) = &mut open.job {
                    call.grant = *grant;
                }
            }),
            Event::GrantRefused { id } => self.jobs.edit(*id, |open| open.is_refused_more = true),
            Event::CooldownStarted { cooldown } => self.cooldowns.start(cooldown),
            Event::CooldownsLifted { keys } => self.cooldowns.lift(keys),

            Event::AttemptFailed { task, failure, counted, rebase, blamed_call } => {
                let events = self.clock.events;
                self.tasks.edit(task, |task| {
                    record_failure(task, failure);
                    task.counts.failed_attempts += u32::from(*counted);
                    if *rebase {
                        task.attempt.needs_rebase = true;
                        if failure.class() == FailureClass::Conflict {
                            task.conflicted_at.get_or_insert(events);
                        }
                    }
                });
                if let Some(call) = blamed_call {
                    self.ledger.blame(*call, failure.class());
                }
            }
            Event::Rerouted { task, route } => self.tasks.edit(task, |task| task.changed_route = Some(route.clone())),
            Event::FeedbackQueued { task, feedback } => {
                // The user's words become part of the plan.
                if let Feedback::Followup { .. } = feedback {
                    self.version += 1;
                }
                if let Feedback::Review { remarks } = feedback {
                    self.publishing.take_remarks(remarks);
                    self.network.has_outside_text = true;
                }
                self.tasks.edit(task, |task| task.feedback.push(feedback.clone()));
            }
            Event::TaskRecalled { task } => self.tasks.set_phase(task, Phase::Pending),
            Event::HooksDue { task } => self.tasks.set_phase(task, Phase::InHooks),
            Event::RelockDue { task } => {
                self.tasks.set_phase(task, Phase::InHooks);
                self.tasks.edit(task, |task| task.needs_relock = true);
            }
            Event::TaskTakenOver { task } => {
                self.tasks.set_phase(task, Phase::Asking);
                self.tasks.edit(task, |task| task.is_taken_over = true);
            }
            Event::CandidateReady { task } => {
                self.train.forget_returning(task);
                self.tasks
                    .set_phase(task, Phase::Candidate { since: self.clock.events, half: None, was_cleared: false });
            }
            Event::TaskAnswered { task, output } => self.tasks.edit(task, |task| {
                task.mark_done();
                task.output = Some(output.clone());
            }),
            Event::TaskFailed { task, failure } => self.tasks.edit(task, |task| {
                task.phase = Phase::Failed;
                task.failure = Some(failure.clone());
            }),
            Event::TaskBlocked { task } => self.tasks.set_phase(task, Phase::Blocked),
            Event::TaskCancelled { task } => {
                self.tasks.set_phase(task, Phase::Cancelled);
                self.questions.drop_those_of(task);
            }
            Event::TaskSkipped { task, with_input } => {
                self.tasks.skip(task, *with_input);
                if !with_input {
                    self.train.forget_returning(task);
                }
                self.questions.drop_those_of(task);
            }
            Event::TaskReopened { task } => self.tasks.edit(task, Task::reopen),
            Event::WorkSubmitted { task, snapshot } => {
                self.train.forget_returning(task);
                self.tasks.edit(task, |task| {
                    task.phase = Phase::Pending;
                    task.attempt.by_hand = true;
                    task.feedback.mark_delivered(task.feedback.all().len());
                    if let Some(snapshot) = snapshot {
                        task.attempt.replace_work(snapshot);
                        task.counts.saves += 1;
                    }
                });
                self.questions.drop_those_of(task);
            }
            Event::WorkReinspected { task, found, is_late } => {
                self.gate.note_new_rules();
                self.tasks.edit(task, |task| {
                    task.attempt.add_findings(found);
                    if *is_late {
                        task.attempt.late_suspicions.extend_from_slice(&found.suspicions);
                    }
                });
            }

            Event::QuestionRaised { id, task, question, gates } => {
                self.tasks.set_phase(task, Phase::Asking);
                self.questions.raise(id, task, question, gates);
            }
            Event::ExperimentStarted { id, task } => self.questions.start_experiment(id, task),
            Event::QuestionAnswered { id, step, answer, via } => {
                if let Some(asked) = self.questions.answer(id, Answer { text: answer.clone(), step: *step, via: *via })
                {
                    let feedback = Feedback::Answer { question: asked.question.in_full(), answer: answer.clone() };
                    self.tasks.edit(&asked.task, |task| task.feedback.push(feedback));
                }
            }

            Event::SecretsAsked { id, needs } => self.secrets.ask(id, needs),
            Event::SecretsDecided { secrets, allowed, .. } => {
                self.secrets.decide(secrets, *allowed, self.jobs.next_id());
                if *allowed {
                    self.checks.forget_all();
                }
            }

            Event::SuiteAsked { id, question } => self.suite_questions.ask(id, question),
            Event::SuiteDecided { question, is_yes, via } => self.suite_questions.decide(question, *is_yes, *via),
            Event::ProofSettled { task, proof } => self.tasks.edit(task, |task| task.proof = proof.clone()),

            Event::OpenNetworkAllowed { .. } => self.network.may_stay_open = true,

            Event::CarFormed { tasks } => self.train.form_car(tasks),
            Event::CarMerged { merged } => self.train.merge_last_car(merged, record.worked),
            Event::CarSplit { first, .. } => self.split_car(*first),
            Event::SuspectsCleared { tasks } => {
                for id in tasks {
                    self.tasks.edit(id, |task| {
                        if let Phase::Candidate { half, was_cleared, .. } = &mut task.phase {
                            *half = None;
                            *was_cleared = true;
                        }
                    });
                }
            }
            Event::CarDropped { keep } => {
                self.train.keep_cars(*keep);
                if *keep == 0 {
                    self.suite_questions.drop_open();
                }
            }
            Event::CarArrived { commits, .. } => self.arrive(commits),
            Event::BranchSquashed { commit } => self.squash(commit),
            Event::BranchRewound { keep } => self.rewind(*keep),
            Event::BranchAdopted { task, commits } => self.adopt(task, commits),

            Event::VerdictsForgotten { tree } => self.forget_verdicts(tree.as_ref()),
            Event::CheckResultsForgotten { tree } => self.checks.forget_tree(tree),
            Event::RememberedPassDoubted { check } => {
                self.checks.doubt_remembered(&self.spec.base_tree, check);
                self.suites.forget_remembered(&self.spec.base_tree, check);
            }
            Event::GatePassed => {
                self.gate.pass();
                self.suite_questions.drop_open();
                self.suites.accept(self.train.head_tree(), self.train.merged_tasks().len(), AcceptedBy::Gate);
                if self.has_unlanded_commits() {
                    self.delivery.forget_last_delivery();
                }
            }
            Event::GateFailed { failure } => {
                self.gate.fail(failure);
                self.suite_questions.drop_open();
            }
            Event::GateReopened => {
                self.gate.reopen();
                self.lifecycle.lift_abort();
            }

            Event::LandingRequested { branch, kind, message, companions } => self.delivery.request(Landing {
                branch: branch.clone(),
                kind: kind.clone(),
                message: message.clone(),
                companions: companions.clone(),
                progress: LandingProgress::Requested,
            }),
            Event::LandingObstructed { obstacle, upstream } => {
                let progress = LandingProgress::Obstructed { obstacle: obstacle.clone(), upstream: upstream.clone() };
                self.delivery.set_progress(progress);
            }
            Event::LandingDropped => self.delivery.drop_request(),
            Event::LandingWithdrawn { lands_when_verified } => self.delivery.withdraw(*lands_when_verified),
            Event::Landed => self.delivery.complete_landing(self.train.head()),
            Event::LandedByOther { branch, moves } => {
                self.delivery.land_with_other(branch, moves, self.train.head(), self.train.head_tree());
            }
            Event::LandingLost => {
                self.delivery.lose_last_landing();
                self.lifecycle.lose_landing();
            }
            Event::Undone => self.delivery.complete_undo(),

            Event::PublicationApproved { publication, after, via } => {
                self.approvals.add_to_history(GivenApproval { approval: Approval::Publication, via: *via, at: now });
                self.publishing.approve(publication, after.clone());
                self.lifecycle.lift_abort();
                self.version += 1;
            }
            Event::PublicationFailed { failure } => self.publishing.fail(failure),
            Event::Published => {
                self.publishing.complete();
                self.approvals.put_in_force(Approval::Publication);
                self.delivery.forget_last_delivery();
            }
            Event::RemoteCommitsMerged { task, work, may_call } => self.tasks.edit(task, |task| {
                task.attempt.work = Some((**work).clone());
                task.attempt.by_hand = !may_call;
            }),
        }
    }

    pub(super) fn add_tasks(&mut self, specs: &[TaskSpec], origin: &Origin) {
        self.tasks.add(specs, origin, &self.spec.config);
        self.version += 1;
    }

    /// See [`Event::VerdictsForgotten`]. A judge that is still at work is not forgotten.
    fn forget_verdicts(&mut self, tree: Option<&Oid>) {
        match tree {
            Some(tree) => self.checks.forget_tree(tree),
            None => self.checks.forget_failures_except_on(&self.spec.base_tree),
        }
        self.gate.forget_verdicts(|patch_key, judge| {
            let Some(judge) = self.tasks.get(judge) else { return true };
            let is_meant = match tree {
                Some(tree) => patch_key == tree.as_str(),
                None => judge.output.as_deref() != Some(PASS),
            };
            is_meant && judge.phase.is_settled()
        });
    }
}

fn record_failure(task: &mut Task, failure: &Failure) {
    task.phase = Phase::Pending;
    task.failure = Some(failure.clone());
    task.counts.conflicts += u32::from(failure.class() == FailureClass::Conflict);
    task.counts.unproven += u32::from(failure.class() == FailureClass::Unproven);
}

//! Folds events into state. Nothing here decides anything, and an event about something unknown is passed over.

mod graph;
mod jobs;
mod landing;
mod train;

use super::{
    Approval, Event, Options, Origin, Record, RunSpec, Status,
    rules::PASS,
    state::{Asked, Car, Landing, OpenJob, Run, Stopping},
    task::Phase,
};
use crate::{
    brief::Feedback,
    failure::{Failure, FailureClass},
    job::{CheckEnd, Job},
};
use greenrail_types::{
    config::Config,
    ids::{JobId, Oid, TaskId},
    money::Amount,
    time::{Millis, Timestamp},
};

impl Run {
    /// The state after a journal's first record, or `None` if that is not the start of a run.
    pub fn open(first: &Record) -> Option<Self> {
        match &first.event {
            Event::RunStarted { spec } => Some(Self::new((**spec).clone(), first.at)),
            _ => None,
        }
    }

    pub(super) fn new(spec: RunSpec, at: Timestamp) -> Self {
        let mut run = Self {
            status: Status::Running,
            version: 1,
            events: 1,
            started: at,
            updated: at,
            worked: Millis(0),
            stopping: None,
            interrupted: false,
            aborted: None,
            last_abort: None,
            halt: None,
            rested_on: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            planned: !spec.graph.tasks.is_empty(),
            approved: Vec::new(),
            given_approvals: Vec::new(),
            delivery_message: None,
            tasks: Default::default(),
            layout: Default::default(),
            roster: Default::default(),
            durations: Default::default(),
            questions: Default::default(),
            jobs: Default::default(),
            last_job: 0,
            losses: Default::default(),
            calls: Default::default(),
            lost: Default::default(),
            call_numbers: Default::default(),
            paid: Amount::ZERO,
            subscribed: Amount::ZERO,
            skips: Vec::new(),
            head: spec.base.clone(),
            head_tree: spec.base_tree.clone(),
            arrived: Vec::new(),
            tips: [(spec.base.clone(), 0)].into(),
            cars: Vec::new(),
            trials: Default::default(),
            passed_once: Default::default(),
            check_runs: Vec::new(),
            stopped_checks: Vec::new(),
            judges: Default::default(),
            verified: false,
            gate_failure: None,
            is_suspect: false,
            has_new_rules: false,
            landing: None,
            landing_withdrawn: false,
            mended_for: None,
            landings: Vec::new(),
            unlanded_from: spec.base.clone(),
            reverted: false,
            milestone: None,
            publishing: Default::default(),
            spec,
        };
        run.add_tasks(run.spec.graph.tasks.clone(), &Origin::Graph);
        run
    }

    pub fn apply(&mut self, record: &Record) {
        self.events += 1;
        self.updated = record.at;
        self.worked = record.worked;
        match &record.event {
            Event::RunStarted { .. } => {}
            Event::RunResumed { wait } => self.resume(*wait),
            Event::RulesChanged { config, roles } => {
                self.has_new_rules |= !self.spec.config.proves_alike(config);
                self.spec.config = (**config).clone();
                self.spec.roles = roles.clone();
                self.version += 1;
            }
            Event::CapsSet { max_cost, max_tokens, timeout } => {
                let RunSpec { config: Config { run, .. }, options: Options { flags, .. }, .. } = &mut self.spec;
                // As flags too, so that they outlast a reload of the configuration.
                flags.max_cost = max_cost.or(flags.max_cost);
                flags.max_tokens = max_tokens.or(flags.max_tokens);
                flags.timeout = timeout.or(flags.timeout);
                run.max_cost = max_cost.unwrap_or(run.max_cost);
                run.max_cost_is_set |= max_cost.is_some();
                run.max_tokens = max_tokens.or(run.max_tokens);
                run.timeout = timeout.or(run.timeout);
                self.version += 1;
            }
            Event::RunStopping { abort } => {
                self.stopping = Some(if abort.is_some() { Stopping::Abort } else { Stopping::Interrupt });
                if abort.is_some() {
                    self.aborted.clone_from(abort);
                    self.last_abort.clone_from(abort);
                }
            }
            Event::RunInterrupted => {
                self.stopping = None;
                self.interrupted = true;
            }
            Event::RunRested { status, waits } => {
                self.status = *status;
                self.rested_on = waits.clone();
                self.stopping = None;
                if *status == Status::Aborted {
                    self.aborted.clone_from(&self.last_abort);
                }
            }
            Event::RunWoke => {
                self.status = Status::Running;
                self.rested_on = Vec::new();
            }
            Event::RunHalted { reason } => self.halt = Some(reason.clone()),
            Event::Warned { text } => self.warnings.push(text.clone()),
            Event::Noted { text } => self.notes.push(text.clone()),

            Event::Planned { tasks } => {
                self.planned = true;
                self.add_tasks(tasks.clone(), &Origin::Planner);
            }
            Event::PlanReplaced { graph } => {
                let replaced: Vec<_> = self.tasks.extract_if(.., |_, task| task.duty.is_none()).collect();
                self.spec.graph = (**graph).clone();
                self.add_tasks(graph.tasks.clone(), &Origin::Graph);
                // A graph has no place for follow-ups, so an edit cannot have meant to remove them.
                replaced.into_iter().for_each(|(id, old)| self.edit(&id, |task| task.told = old.told));
                self.reopen();
            }
            Event::Approved { approval, message, via } => {
                self.record_approval(*approval, *via);
                self.approved.push(*approval);
                self.delivery_message.clone_from(message);
                self.version += 1;
            }
            Event::PublicationDeclined => self.spec.options.approvals.retain(|asked| *asked != Approval::Publication),
            Event::TasksAdded { origin, tasks } => {
                if matches!(origin, Origin::Mend { .. }) {
                    self.mended_for = self.landing.as_ref().map(|landing| landing.branch.clone());
                }
                self.add_tasks(tasks.clone(), origin);
                self.reopen();
            }
            Event::AideAdded { duty, task } => self.add_aide(task, duty),
            Event::EdgeAdded { task, depends_on } => {
                self.edit(task, |task| task.spec.depends_on.push(depends_on.clone()));
                self.survey_graph();
            }

            Event::JobStarted { id, job } => self.start_job(*id, job),
            Event::JobStopping { id } => self.edit_job(*id, |open| open.stopping = true),
            Event::JobEnded { id, outcome, charged } => self.end_job(*id, outcome, *charged),
            Event::JobStalled { id } => self.edit_job(*id, |open| open.stalled = true),
            Event::JobHeldUp { id, reason } => self.edit_job(*id, |open| open.held_up.clone_from(reason)),
            Event::LateResult { id, usage, charged } => self.recharge(*id, *usage, *charged),
            Event::Metered { id, reading } => {
                self.edit_job(*id, |open| open.acknowledged = reading.grant);
                if let Some(call) = self.calls.get_mut(id) {
                    call.charged = reading.usage.amount();
                    call.usage = reading.usage;
                }
            }
            Event::Granted { id, grant } => self.edit_job(*id, |open| {
                if let Job::Call(call) = &mut open.job {
                    call.grant = *grant;
                }
            }),
            Event::GrantRefused { id } => self.edit_job(*id, |open| open.refused = true),
            Event::ModelSkipped { skip } => {
                self.skips.retain(|known| known.key != skip.key);
                self.skips.push(skip.clone());
            }
            Event::SkipsLifted { keys } => self.skips.retain(|skip| !keys.contains(&skip.key)),

            Event::AttemptFailed { task, failure, counted, rebase } => {
                self.fail_attempt(task, failure, *counted, *rebase)
            }
            Event::Rerouted { task, route } => self.edit(task, |task| task.route = Some(route.clone())),
            Event::Told { task, feedback } => {
                // The user's words become part of the plan.
                self.version += u64::from(matches!(feedback, Feedback::Followup { .. }));
                if let Feedback::Review { remarks } = feedback {
                    self.publishing.heard.extend(remarks.iter().map(|remark| remark.key.clone()));
                }
                self.edit(task, |task| task.told.push(feedback.clone()));
            }
            Event::TaskRecalled { task } => self.set_phase(task, Phase::Pending),
            Event::HooksDue { task } => self.set_phase(task, Phase::Hooking),
            Event::CandidateReady { task } => {
                self.set_phase(task, Phase::Candidate { since: self.events, batch: None, was_cleared: false })
            }
            Event::TaskAnswered { task, output } => self.edit(task, |task| {
                task.phase = Phase::Done;
                task.output = Some(output.clone());
                task.failure = None;
            }),
            Event::TaskFailed { task, failure } => {
                self.edit(task, |task| {
                    task.phase = Phase::Failed;
                    task.failure = Some(failure.clone());
                });
            }
            Event::TaskBlocked { task } => self.set_phase(task, Phase::Blocked),
            Event::TaskCancelled { task } => {
                self.set_phase(task, Phase::Cancelled);
                self.drop_questions(task);
            }
            Event::TaskSkipped { task, stranded, revives_all } => {
                self.skip_task(task, *stranded);
                self.drop_questions(task);
                self.after_repair(*revives_all);
            }
            Event::TaskReopened { task, revives_all } => {
                self.edit(task, |task| {
                    task.phase = Phase::Pending;
                    task.allowance = task.attempts + 1;
                    task.prompt_allowance = task.prompts + 1;
                    if let Some(route) = &mut task.route {
                        route.tried = Vec::new();
                        route.barred = Vec::new();
                    }
                });
                self.after_repair(*revives_all);
            }
            Event::WorkSubmitted { task, snapshot, revives_all } => {
                self.edit(task, |task| {
                    task.phase = Phase::Pending;
                    task.by_hand = true;
                    task.heard = task.told.len();
                    if let Some(snapshot) = snapshot {
                        task.work = Some((**snapshot).clone());
                        task.message = None;
                        task.saves += 1;
                    }
                });
                self.drop_questions(task);
                self.after_repair(*revives_all);
            }
            Event::WorkReinspected { task, found, is_late } => {
                self.has_new_rules = true;
                self.edit(task, |task| {
                    let Some(work) = &mut task.work else { return };
                    work.suspicions.extend_from_slice(&found.suspicions);
                    work.edited_tests.extend_from_slice(&found.edited_tests);
                    task.late_suspicions.extend(found.suspicions.iter().filter(|_| *is_late).cloned());
                });
            }

            Event::QuestionRaised { id, task, question, gates } => {
                self.set_phase(task, Phase::Asking);
                let task = task.clone();
                let question = (**question).clone();
                let gates = gates.clone();
                let asked =
                    Asked { task, question, gates, experiment: None, answer: None, answered_via: None, dropped: false };
                self.questions.insert(id.clone(), asked);
            }
            Event::ExperimentStarted { id, task } => {
                if let Some(asked) = self.questions.get_mut(id) {
                    asked.experiment = Some(task.clone());
                }
            }
            Event::QuestionAnswered { id, step, answer, via } => {
                let Some(asked) = self.questions.get_mut(id) else { return };
                asked.answer = Some((*step, answer.clone()));
                asked.answered_via = *via;
                let task = asked.task.clone();
                let question = asked.question.in_full();
                self.edit(&task, |task| task.told.push(Feedback::Answer { question, answer: answer.clone() }));
            }

            Event::CarFormed { tasks } => self.cars.push(Car { tasks: tasks.clone(), ..Car::default() }),
            Event::CarMerged { merged } => self.merge_car(merged),
            Event::CarSplit { first } => self.split_car(*first),
            Event::SuspectsCleared { tasks } => tasks.iter().for_each(|task| self.clear_suspect(task)),
            Event::CarDropped { keep } => self.cars.truncate(*keep),
            Event::CarArrived { commits } => self.arrive(commits),
            Event::BranchSquashed { commit } => {
                let landed = self.tips.get(self.rewritable_from()).copied().unwrap_or_default();
                for id in self.arrived.get(landed..).unwrap_or_default().to_vec() {
                    self.edit(&id, |task| task.commit = task.commit.as_ref().map(|_| commit.clone()));
                }
                self.tips.insert(commit.clone(), self.arrived.len());
                self.head = commit.clone();
                self.delivery_message = None;
                self.version += 1;
            }
            Event::BranchAdopted { task, commits } => self.adopt(task, commits),

            Event::VerdictsForgotten { tree } => self.forget_verdicts(tree.as_ref()),
            Event::GatePassed => {
                self.verified = true;
                self.is_suspect = false;
                self.has_new_rules = false;
                if self.has_unlanded_commits() {
                    self.milestone = None;
                }
            }
            Event::GateFailed { failure } => self.gate_failure = Some(failure.clone()),
            Event::GateReopened => {
                self.verified = false;
                self.gate_failure = None;
                self.aborted = None;
            }

            Event::LandingRequested { branch, kind } => {
                let branch = branch.clone();
                let kind = kind.clone();
                self.landing = Some(Landing { branch, kind, staged: None, obstacle: None, upstream: None });
                self.landing_withdrawn = false;
            }
            Event::LandingObstructed { reason, upstream } => {
                if let Some(landing) = &mut self.landing {
                    landing.staged = None;
                    landing.obstacle = Some(reason.clone());
                    landing.upstream = upstream.clone();
                }
            }
            Event::LandingDropped => self.drop_landing(),
            Event::LandingWithdrawn => self.withdraw_landing(),
            Event::Landed => self.land(),
            Event::LandingLost => self.lose_landing(),
            #[cfg(test)]
            Event::Undone if super::rules::planted::Bug::LandsAgainAfterUndo.is_planted() && self.spec.options.land => {
                self.spec.options.land = false;
                self.apply(record);
                self.spec.options.land = true;
            }
            Event::Undone => self.undo(),

            Event::PublicationApproved { publication, after, via } => {
                self.record_approval(Approval::Publication, *via);
                self.approve_publication(publication, after.clone());
            }
            Event::PublicationFailed { reason } => {
                self.publishing.is_open = false;
                self.publishing.failure = Some(reason.clone());
            }
            Event::Published => self.complete_publication(),
            Event::TheirsMerged { task, work, may_call } => {
                self.edit(task, |task| {
                    task.work = Some((**work).clone());
                    task.by_hand = !may_call;
                });
            }
        }
    }

    fn edit_job(&mut self, id: JobId, change: impl FnOnce(&mut OpenJob)) {
        if let Some(open) = self.jobs.get_mut(&id) {
            change(open);
        }
    }

    fn set_phase(&mut self, task: &TaskId, phase: Phase) {
        self.edit(task, |task| task.phase = phase);
    }

    fn drop_questions(&mut self, task: &TaskId) {
        self.questions.values_mut().filter(|asked| asked.task == *task).for_each(|asked| asked.dropped = true);
    }

    fn resume(&mut self, wait: bool) {
        self.status = Status::Running;
        self.rested_on = Vec::new();
        self.interrupted = false;
        self.halt = None;
        self.stopping.take_if(|stopping| *stopping == Stopping::Interrupt);
        self.spec.options.wait |= wait;
        self.losses.clear();
        self.skips.retain(|skip| skip.until.is_some());
        for open in self.jobs.values_mut() {
            open.stalled = false;
        }
    }

    /// There is work to do again, so what was said of the finished tree no longer holds.
    fn reopen(&mut self) {
        self.verified = false;
        self.gate_failure = None;
        self.milestone = None;
        self.aborted.take_if(|_| self.stopping != Some(Stopping::Abort));
        self.approved.retain(|approval| *approval == Approval::Plan);
        self.delivery_message = None;
        self.publishing.is_stale = true;
        self.publishing.failure = None;
        self.version += 1;
    }

    fn fail_attempt(&mut self, id: &TaskId, failure: &Failure, counted: bool, rebase: bool) {
        let now = self.events;
        self.edit(id, |task| {
            if failure.class == FailureClass::Conflict && rebase {
                task.conflicted_at.get_or_insert(now);
            }
            task.phase = Phase::Pending;
            task.failure = Some(failure.clone());
            task.attempts += u32::from(counted);
            task.conflicts += u32::from(failure.class == FailureClass::Conflict);
            task.rebase |= rebase;
        });
        // No call is to blame for a broken machine, or for work that the user submitted.
        let blames_call =
            failure.class != FailureClass::Environment && self.tasks.get(id).is_some_and(|task| !task.by_hand);
        if let Some(call) = self.calls.values_mut().rev().find(|call| call.task == *id).filter(|_| blames_call) {
            call.failure.get_or_insert(failure.class);
        }
    }

    fn forget_verdicts(&mut self, tree: Option<&Oid>) {
        let base = &self.spec.base_tree;
        self.trials.retain(|trial, tally| match tree {
            Some(tree) => trial.tree != *tree,
            None => tally.last.end == CheckEnd::Passed || trial.tree == *base,
        });
        let tasks = &self.tasks;
        self.judges.retain(|(_, _, key), aide| {
            let Some(aide) = tasks.get(aide) else { return false };
            let forgotten = tree.map_or(aide.output.as_deref() != Some(PASS), |tree| tree.as_str() == key);
            !(forgotten && aide.phase.is_settled())
        });
    }
}

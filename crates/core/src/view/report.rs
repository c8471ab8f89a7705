//! The evidence behind a run: its calls, checks, decisions and plan.

use super::{CheckView, RunState, RunView, StoppedCheckView, TaskState, TaskView, strings};
use crate::{
    brief::Feedback,
    decisions::Step,
    failure::FailureClass,
    job::{CheckEnd, Job},
    run::{Approval, Duty, FrontEnd, JudgeKind, PASS, Run, Subject, Task},
};
use greenrail_types::{
    check::Check,
    config::{Config, Effort, HardGate},
    graph::{Graph, TaskKind},
    keywords,
    money::Tokens,
    role::Access,
};
use serde::Serialize;
use std::collections::HashSet;

/// The run, and all that its report rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub run: RunView,
    /// Whether greenrail's own text should be in Japanese.
    #[serde(skip)]
    pub japanese: bool,
    /// How the run was set up and planned.
    pub notes: Vec<String>,
    /// The checks that passed on the very tree that landed, or else on the run branch's tip.
    pub verified_by: Vec<CheckView>,
    pub judgments: Vec<JudgmentView>,
    pub calls: Vec<CallView>,
    pub checks: Vec<CheckView>,
    /// Those that were stopped before they had a verdict, as when the car ahead was red.
    pub stopped_checks: Vec<StoppedCheckView>,
    pub decisions: Vec<DecisionView>,
    /// Every approval that was given, oldest first, also those that later work voided.
    pub approvals: Vec<ApprovalView>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallView {
    pub job: u32,
    /// The task that the call was about; `plan` and `final` stand for the planner and the final judge.
    pub task: String,
    /// True for a planner or a judge.
    pub aide: bool,
    pub role: String,
    pub model: String,
    pub tier: String,
    pub effort: Effort,
    /// Why this model.
    pub reason: String,
    pub started_ms: u64,
    pub ended_ms: Option<u64>,
    pub tokens: Tokens,
    /// `None` if it is unpriced.
    pub cost_usd: Option<f64>,
    pub subscription: bool,
    pub turns: u32,
    pub tool_calls: u32,
    /// What became of the call, or later of its work.
    pub failure: Option<FailureClass>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JudgmentView {
    pub task: String,
    pub criterion: String,
    /// Whether it is of the whole run. `task` is then `final`.
    pub whole_run: bool,
    /// Whether the tamper guard asked for it.
    pub tamper_guard: bool,
    pub model: Option<String>,
    pub passed: bool,
    pub findings: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DecisionView {
    pub id: String,
    pub task: String,
    pub question: String,
    /// Why only the user could decide it.
    pub hard_gates: Vec<HardGate>,
    pub step: Option<Step>,
    pub answer: Option<String>,
    /// Where the user's answer came from. `None` for an automatic one, and where the journal does not say.
    pub via: Option<FrontEnd>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ApprovalView {
    pub approval: Approval,
    /// `None` where the journal does not say.
    pub via: Option<FrontEnd>,
    pub at_ms: u64,
}

/// What a run is going to do, for a dry run and for approving a plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanView {
    pub id: String,
    pub goal: String,
    /// What every agent is told to keep to.
    pub constraints: Vec<String>,
    pub base: String,
    /// The branch that moves once the run is verified, with no further question.
    pub lands_on: Option<String>,
    pub tasks: Vec<PlannedTask>,
    pub setup: Vec<String>,
    /// The repository's.
    pub checks: Vec<Check>,
    pub final_checks: Vec<Check>,
    pub final_judgment: Option<String>,
    /// One reserve for each task and judgment. Unpriced models add nothing.
    pub projected_cost_usd: f64,
    pub projected_tokens: u64,
    pub max_cost_usd: f64,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlannedTask {
    pub id: String,
    pub kind: TaskKind,
    pub role: String,
    pub tier: String,
    pub model: Option<String>,
    pub priced: bool,
    pub access: Option<Access>,
    /// `None` if the role leaves them to its access.
    pub tools: Option<Vec<String>>,
    pub requirements: String,
    /// What has been added to the requirements since, oldest first.
    pub followups: Vec<String>,
    pub deliverable: Option<String>,
    pub outputs: Vec<String>,
    pub may_edit_tests: bool,
    pub depends_on: Vec<String>,
    pub context_from: Vec<String>,
    pub owned_paths: Vec<String>,
    pub checks: Vec<Check>,
    pub acceptance: Vec<String>,
    pub judgment: Option<String>,
}

fn is_japanese(config: &Config, goal: &str) -> bool {
    match config.run.language.as_deref().map(str::to_lowercase) {
        Some(language) => matches!(language.split(['-', '_']).next(), Some("ja" | "japanese" | "日本語")),
        None => keywords::is_japanese(goal),
    }
}

impl Run {
    pub fn report(&self, run: RunView) -> Report {
        let landed = self.landings.last().filter(|_| self.milestone.is_some()).map(|last| &last.tree);
        self.report_on(run, landed.unwrap_or(&self.head_tree))
    }

    pub(super) fn report_on(&self, run: RunView, tree: &greenrail_types::ids::Oid) -> Report {
        let passes = self.check_runs.iter().rev().filter(|check| {
            check.job.tree == *tree && check.job.restore.is_none() && check.outcome.end == CheckEnd::Passed
        });
        let mut seen = HashSet::new();
        let has_proof = !self.arrived.is_empty() || self.verified;
        let passes = passes.filter(|check| has_proof && seen.insert(check.job.check.key()));
        let mut verified_by: Vec<_> = passes.map(|check| self.check_view(check)).collect();
        verified_by.reverse();
        Report {
            run,
            japanese: is_japanese(self.config(), &self.spec.graph.goal),
            notes: self.notes.clone(),
            verified_by,
            judgments: self.tasks.values().filter_map(judgment_view).collect(),
            calls: self.call_views(),
            checks: self.check_runs.iter().map(|check| self.check_view(check)).collect(),
            stopped_checks: self.stopped_check_views(),
            decisions: self.decision_views(),
            approvals: self.approval_views(),
        }
    }

    fn call_views(&self) -> Vec<CallView> {
        let view = |(id, call): (&greenrail_types::ids::JobId, &crate::run::CallRecord)| CallView {
            job: id.0,
            task: call.subject.to_string(),
            aide: self.tasks.get(&call.task).is_some_and(|task| task.duty.is_some()),
            role: call.role.to_string(),
            model: call.model.to_string(),
            tier: call.tier.to_string(),
            effort: call.effort,
            reason: call.reason.clone(),
            started_ms: call.started.0,
            ended_ms: call.ended.map(|ended| ended.0),
            tokens: call.usage.tokens,
            cost_usd: (!call.is_unpriced()).then(|| call.charged.cost.usd()),
            subscription: call.subscription,
            turns: call.turns,
            tool_calls: call.tool_calls,
            failure: call.failure,
        };
        self.calls.iter().map(view).collect()
    }

    fn decision_views(&self) -> Vec<DecisionView> {
        let questions = self.questions.iter().map(|(id, asked)| DecisionView {
            id: id.to_string(),
            task: asked.task.to_string(),
            question: asked.question.question.clone(),
            hard_gates: asked.gates.clone(),
            step: asked.answer.as_ref().map(|(step, _)| *step),
            answer: asked.answer.as_ref().map(|(_, answer)| answer.clone()),
            via: asked.answered_via,
        });
        questions.collect()
    }

    fn approval_views(&self) -> Vec<ApprovalView> {
        let given = self.given_approvals.iter();
        given.map(|given| ApprovalView { approval: given.approval, via: given.via, at_ms: given.at.0 }).collect()
    }

    /// The graph as it stands, as a user could give it to `run --graph`.
    pub fn graph(&self) -> Graph {
        Graph { tasks: self.graph_tasks().map(|task| task.spec.clone()).collect(), ..self.spec.graph.clone() }
    }

    pub fn plan_view(&self) -> PlanView {
        let config = self.config();
        let projected = self.projection();
        PlanView {
            id: self.spec.id.to_string(),
            goal: self.spec.graph.goal.clone(),
            constraints: self.spec.options.constraints.clone(),
            base: self.spec.base.to_string(),
            lands_on: if self.spec.options.land { self.target().map(str::to_owned) } else { None },
            tasks: self.graph_tasks().map(|task| self.planned_task(task)).collect(),
            setup: strings(&config.workspace.setup),
            checks: config.checks.clone(),
            final_checks: self.spec.graph.final_checks.clone(),
            final_judgment: self.spec.graph.final_judgment.as_ref().map(|judgment| judgment.criterion.clone()),
            projected_cost_usd: projected.cost.usd(),
            projected_tokens: projected.tokens,
            max_cost_usd: config.run.max_cost.usd(),
            notes: self.notes.clone(),
            warnings: self.warnings.clone(),
        }
    }

    fn planned_task(&self, task: &Task) -> PlannedTask {
        let spec = &task.spec;
        let tier = self.route(task).tier;
        let model = self.config().tiers.get(&tier).and_then(|models| models.first());
        let role = self.spec.roles.get(&spec.role);
        let access = role.map(|role| role.access);
        let followups = task.told.iter().filter_map(|feedback| match feedback {
            // A follow-up that became a task of its own has its words as its requirements.
            Feedback::Followup { text } if *text != spec.requirements => Some(text.clone()),
            _ => None,
        });
        PlannedTask {
            id: spec.id.to_string(),
            kind: spec.kind,
            role: spec.role.to_string(),
            tier: tier.to_string(),
            model: model.map(ToString::to_string),
            priced: model.and_then(|model| self.config().models.get(model)).is_some_and(|model| model.price.is_some()),
            access: access.map(|access| if spec.is_changeset() { access } else { access.read_only() }),
            tools: role.and_then(|role| role.tools.clone()),
            requirements: spec.requirements.clone(),
            followups: followups.collect(),
            deliverable: spec.deliverable.clone(),
            outputs: spec.outputs.clone(),
            may_edit_tests: spec.is_changeset() && self.may_edit_tests(task),
            depends_on: strings(&spec.depends_on),
            context_from: strings(&spec.context_from),
            owned_paths: spec.owned_paths.clone(),
            checks: spec.checks.clone(),
            acceptance: spec.acceptance.clone(),
            judgment: spec.judgment.as_ref().map(|judgment| judgment.criterion.clone()),
        }
    }
}

impl Report {
    pub fn done(&self) -> impl Iterator<Item = &TaskView> {
        self.run.tasks.iter().filter(|task| task.state == TaskState::Done)
    }

    /// Those that speak for the result: the latest of each, if it passed and its subject is on the run branch.
    pub fn standing_judgments(&self) -> Vec<&JudgmentView> {
        let run = &self.run;
        let done: HashSet<_> = self.done().map(|task| task.id.as_str()).collect();
        let run_stands =
            matches!(run.state, RunState::Verified | RunState::Landed | RunState::Published) && run.failure.is_none();
        let stands = |each: &JudgmentView| if each.whole_run { run_stands } else { done.contains(each.task.as_str()) };
        let mut seen = HashSet::new();
        let newest_first = self.judgments.iter().rev();
        let latest = newest_first.filter(|each| seen.insert((&each.task, each.whole_run, &each.criterion)));
        let mut standing: Vec<_> = latest.filter(|each| each.passed && stands(each)).collect();
        standing.reverse();
        standing
    }
}

fn judgment_view(aide: &Task) -> Option<JudgmentView> {
    let (Some(Duty::Judge { subject, kind, .. }), Some(verdict)) = (&aide.duty, &aide.output) else { return None };
    Some(JudgmentView {
        task: subject.name().to_string(),
        whole_run: *subject == Subject::Run,
        criterion: aide.spec.requirements.clone(),
        tamper_guard: matches!(kind, JudgeKind::Tampering { .. }),
        model: aide.model.as_ref().map(ToString::to_string),
        passed: verdict == PASS,
        findings: (verdict != PASS).then(|| verdict.clone()),
    })
}

impl Job {
    /// The tasks that a job's logs belong to, and a title for them. `None` for a job that prints nothing.
    pub fn heading(&self) -> Option<(Vec<greenrail_types::ids::TaskId>, String)> {
        match self {
            Self::Call(call) => {
                Some((vec![call.subject.clone()], format!("{} {} on {}", call.role, call.number, call.model)))
            }
            Self::Check(job) => {
                Some((job.tasks.clone(), format!("check `{}` on {}", job.check.name, job.commit.short())))
            }
            Self::Hooks { task, .. } => Some((vec![task.clone()], "commit hooks".into())),
            Self::Merge { .. } | Self::Advance { .. } | Self::Stage { .. } | Self::Land { .. } => None,
            Self::Push { .. } | Self::Propose(_) => None,
        }
    }
}

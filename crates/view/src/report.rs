//! The evidence behind a run: its calls, checks, judgments and decisions.

use crate::{
    checks::{CheckView, StoppedCheckView},
    next_steps::next_steps,
    run::RunView,
    run_state::{Holder, RunState},
    tasks::{TaskState, TaskView},
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    brief::PASS,
    cause::{FailureClass, Warning},
    decisions::DecisionStep,
    run::{InternalTaskKind, JudgeKind, Run, Subject, rules, state::Task},
};
use greenrail_messages::{Describe, Language, NextStep, Wording, proof_headline};
use greenrail_types::{
    change_size::FileSize,
    config::{Effort, HardGate},
    ids::{Oid, RunId},
    money::Tokens,
};
use serde::Serialize;
use std::collections::HashSet;

/// The run, and all that its report rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub run: RunView,
    /// The language of greenrail's own text in this report.
    #[serde(skip)]
    pub language: Language,
    /// The same report in the run's own language, if that is not English.
    #[serde(skip)]
    translation: Option<Box<Report>>,
    /// The run's own next steps, which `next` gives as command lines.
    #[serde(skip)]
    pub next_steps: Vec<NextStep>,
    /// Whether the final gate has passed. The run may still wait, as for an approval.
    #[serde(skip)]
    is_verified: bool,
    /// How the run was set up and planned.
    pub notes: Vec<String>,
    /// The changed files. Of a very large change only some, but first those with new dependencies and the binaries.
    pub files: Vec<FileSize>,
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
    #[serde(rename = "aide")]
    pub is_internal: bool,
    pub role: String,
    pub model: String,
    pub tier: String,
    pub effort: Effort,
    /// Why this model.
    pub reason: String,
    pub started_ms: u64,
    pub ended_ms: Option<u64>,
    /// Whether it was ended from outside: by you, by a cap, or with its worker.
    pub stopped: bool,
    pub tokens: Tokens,
    /// `None` if it is unpriced.
    pub cost_usd: Option<f64>,
    /// The part of `cost_usd` that its agent did not report.
    pub assumed_usd: f64,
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
    pub step: Option<DecisionStep>,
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

impl Report {
    /// The report in English, as JSON has it. `base_moved` is whether the user's branch has moved since the run began.
    pub fn of(run: &Run, holder: Holder, base_moved: bool) -> Self {
        let landed = run.delivery().last_delivery().and(run.delivery().landings().last());
        let tree = landed.map_or(run.train().head_tree(), |landing| &landing.tree);
        let in_language = |language| {
            Self::on_tree(run, RunView { base_moved, ..RunView::in_language(run, holder, language) }, tree, language)
        };
        let own_language = Language::of_run(run.config(), &run.spec().graph.goal);
        let translation = (own_language != Language::English).then(|| Box::new(in_language(own_language)));
        let report = in_language(Language::English);
        let next_steps = next_steps(run, report.run.state, &rules::waits(run), holder);
        Self { translation, next_steps, ..report }
    }

    /// Changes the run's view in each language of the report, to add what is not in the journal.
    pub fn amend(&mut self, change: impl Fn(&mut RunView, Language)) {
        change(&mut self.run, self.language);
        if let Some(translation) = &mut self.translation {
            change(&mut translation.run, translation.language);
        }
    }

    pub fn add_warnings(&mut self, warnings: &[Warning]) {
        let run = &RunId::new(&self.run.id);
        self.amend(|view, language| {
            view.warnings.extend(warnings.iter().map(|warning| warning.describe(Wording { language, run })));
        });
    }

    /// The report in the run's own language, for a person to read.
    pub fn localized(&self) -> &Self {
        self.translation.as_deref().unwrap_or(self)
    }

    /// `tree` is the one that the report vouches for.
    pub(crate) fn on_tree(run: &Run, view: RunView, tree: &Oid, language: Language) -> Self {
        let wording = Wording { language, run: run.id() };
        let base = &run.spec().base;
        let approvals = run.approvals().history().iter();
        Self {
            run: view,
            language,
            translation: None,
            next_steps: Vec::new(),
            is_verified: run.gate().has_passed(),
            notes: run.notes().iter().map(|note| note.describe(wording)).collect(),
            files: run.measured().map(|change| change.files.clone()).unwrap_or_default(),
            verified_by: passes_on(run, tree),
            judgments: run.tasks().all().filter_map(judgment_view).collect(),
            calls: call_views(run, wording),
            checks: run.checks().runs().iter().map(|check| CheckView::new(check, base)).collect(),
            stopped_checks: run.checks().stopped().iter().map(|check| StoppedCheckView::new(check, base)).collect(),
            decisions: decision_views(run, wording),
            approvals: approvals
                .map(|it| ApprovalView { approval: it.approval, via: it.via, at_ms: it.at.0 })
                .collect(),
        }
    }

    /// One sentence on the run's proof. `None` until the run is verified, and if it has changed nothing.
    pub fn proof_headline(&self) -> Option<String> {
        let run = &self.run;
        let is_verified = self.is_verified || matches!(run.state, RunState::Landed | RunState::Published);
        let is_checked = run.checked && !self.verified_by.is_empty();
        (is_verified && run.head != run.base)
            .then(|| proof_headline(self.language, run.proof.level, run.proof.tests.len(), is_checked))
    }

    pub fn done(&self) -> impl Iterator<Item = &TaskView> {
        self.run.tasks.iter().filter(|task| task.state == TaskState::Done)
    }

    /// The judgments that vouch for the result: the latest of each, if it passed and its subject is on the run branch.
    pub fn valid_judgments(&self) -> Vec<&JudgmentView> {
        let run = &self.run;
        let done: HashSet<_> = self.done().map(|task| task.id.as_str()).collect();
        let run_is_verified =
            matches!(run.state, RunState::Verified | RunState::Landed | RunState::Published) && run.failure.is_none();
        let is_valid =
            |each: &JudgmentView| if each.whole_run { run_is_verified } else { done.contains(each.task.as_str()) };
        let mut seen = HashSet::new();
        let newest_first = self.judgments.iter().rev();
        let latest = newest_first.filter(|each| seen.insert((&each.task, each.whole_run, &each.criterion)));
        let mut valid: Vec<_> = latest.filter(|each| each.passed && is_valid(each)).collect();
        valid.reverse();
        valid
    }
}

/// The latest pass of each check on the tree, oldest first. A run that has changed nothing yet has no proof to show.
fn passes_on(run: &Run, tree: &Oid) -> Vec<CheckView> {
    if run.train().merged_tasks().is_empty() && !run.gate().has_passed() {
        return Vec::new();
    }
    let newest_first = run.checks().runs().iter().rev().filter(|check| !check.outcome.is_remembered);
    let passes = newest_first.filter(|check| check.job.tree == *tree && check.job.is_plain() && check.outcome.passed());
    let mut seen = HashSet::new();
    let latest = passes.filter(|check| seen.insert(check.job.check.key()));
    let mut views: Vec<_> = latest.map(|check| CheckView::new(check, &run.spec().base)).collect();
    views.reverse();
    views
}

fn call_views(run: &Run, wording: Wording) -> Vec<CallView> {
    let views = run.ledger().calls().map(|(id, call)| CallView {
        job: id.0,
        task: call.subject.to_string(),
        is_internal: run.tasks().get(&call.task).is_some_and(Task::is_internal),
        role: call.role.to_string(),
        model: call.model.to_string(),
        tier: call.tier.to_string(),
        effort: call.effort,
        reason: call.reason.describe(wording),
        started_ms: call.started.0,
        ended_ms: call.ended.map(|ended| ended.0),
        stopped: call.was_stopped,
        tokens: call.usage.tokens,
        cost_usd: (!call.is_unpriced()).then(|| call.charged.cost.usd()),
        assumed_usd: call.assumed().usd(),
        subscription: call.subscription,
        turns: call.turns,
        tool_calls: call.tool_calls,
        failure: call.failure,
    });
    views.collect()
}

fn decision_views(run: &Run, wording: Wording) -> Vec<DecisionView> {
    let views = run.questions().all().map(|(id, asked)| DecisionView {
        id: id.to_string(),
        task: asked.task.to_string(),
        question: asked.question.question.clone(),
        hard_gates: asked.gates.clone(),
        step: asked.answer.as_ref().map(|answer| answer.step),
        answer: asked.answer.as_ref().map(|answer| answer.text.clone()),
        via: asked.answer.as_ref().and_then(|answer| answer.via),
    });
    let about_suites = run.suite_questions().all().iter().map(|asked| DecisionView {
        id: asked.id.to_string(),
        task: Subject::Run.name().to_string(),
        question: asked.question.describe(wording),
        hard_gates: Vec::new(),
        step: asked.answer.map(|_| DecisionStep::User),
        answer: asked.answer.map(|(is_yes, _)| if is_yes { rules::YES } else { rules::NO }.to_owned()),
        via: asked.answer.map(|(_, via)| via),
    });
    views.chain(about_suites).collect()
}

/// `None` for any task but a judge that has given its verdict.
fn judgment_view(judge: &Task) -> Option<JudgmentView> {
    let Some(InternalTaskKind::Judge { subject, kind, .. }) = &judge.internal else { return None };
    let verdict = judge.output.as_ref()?;
    Some(JudgmentView {
        task: subject.name().to_string(),
        whole_run: *subject == Subject::Run,
        criterion: judge.spec.requirements.clone(),
        tamper_guard: matches!(kind, JudgeKind::Tampering { .. }),
        model: judge.attempt.model.as_ref().map(ToString::to_string),
        passed: verdict == PASS,
        findings: (verdict != PASS).then(|| verdict.clone()),
    })
}

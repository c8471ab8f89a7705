//! A run's state, cost and tasks: what `status --json` prints, and what every other view starts from.

use crate::{
    next_steps::next_steps,
    proof::ProofView,
    run_state::{Holder, RunState},
    tasks::{FailureView, TaskState, TaskView, assumed_usd, cost_usd},
    waits::WaitView,
};
use greenrail_core::{
    cause::{AbortReason, WaitKind},
    run::{Run, Subject, rules},
};
use greenrail_messages::{Describe, Language, ONLY_A_PLAN, Wording, say};
use greenrail_types::{
    change_size::Size,
    ids::{RunId, TaskId},
    money::{Money, Tokens},
    time::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub id: String,
    pub goal: String,
    pub state: RunState,
    /// Its level is that of the weakest changeset.
    #[serde(default)]
    pub proof: ProofView,
    /// Of the whole change. Null if there is none, or if it has grown since the run was last at rest.
    #[serde(default)]
    pub size: Option<Size>,
    /// Grows whenever what an approval would approve changes.
    pub version: u64,
    /// False if a changeset had no check.
    pub checked: bool,
    /// True if tasks were skipped, or only part of the run was landed.
    pub partial: bool,
    /// The commit that your branch moved to.
    pub landed: Option<String>,
    /// True if new work ended a landing before your branch moved, and none has been asked for since.
    #[serde(default)]
    pub landing_withdrawn: bool,
    /// Its web address.
    pub pull_request: Option<String>,
    pub base_moved: bool,
    /// True for a verified run whose work your branch already has, since you merged it yourself.
    #[serde(default)]
    pub merged: bool,
    /// True if you have dismissed the run. It then asks for nothing, and `--verified` leaves it out.
    #[serde(default)]
    pub dismissed: bool,
    /// The same for all runs that share a backlog's cap: the first of their ids.
    #[serde(default)]
    pub backlog: Option<String>,
    pub base: String,
    pub branch: String,
    pub head: String,
    /// Includes `assumed_usd` and `subscription_usd`, and leaves out `unpriced_calls`.
    pub cost_usd: f64,
    /// What no agent reported: the reserves of silent calls, and tokens at an assumed price.
    #[serde(default)]
    pub assumed_usd: f64,
    pub unpriced_calls: usize,
    pub tokens: Tokens,
    pub tasks: Vec<TaskView>,
    pub waiting: Vec<WaitView>,
    pub warnings: Vec<String>,
    /// Commands that are safe to run now, the most likely first.
    pub next: Vec<String>,
    /// Why the final gate is red.
    pub failure: Option<FailureView>,
    /// Why the last publication was not completed.
    pub publish_failure: Option<String>,
    /// The web address of the tracker's item that the goal came from.
    pub ticket: Option<String>,
    pub abort_reason: Option<String>,
    pub repository: String,
    /// The branch that `land` moves.
    pub target: Option<String>,
    /// The estimated worth of calls that a subscription paid for.
    pub subscription_usd: f64,
    pub max_cost_usd: f64,
    pub max_tokens: Option<u64>,
    /// RFC 3339.
    pub started: String,
    pub updated: String,
    /// Working time: none of it spent waiting or asleep.
    pub worked_ms: u64,
}

impl RunView {
    /// `base_moved` and `merged` are left false, since only a caller with the repository at hand can fill them in.
    pub fn of(run: &Run, holder: Holder) -> Self {
        Self::in_language(run, holder, Language::English)
    }

    pub(crate) fn in_language(run: &Run, holder: Holder, language: Language) -> Self {
        let wording = Wording { language, run: run.id() };
        let spec = run.spec();
        let calls = run.ledger().records();
        let state = RunState::of(run, holder);
        let waits = rules::waits(run);
        let waiting_tasks = waits.iter().flat_map(|wait| &wait.tasks).collect();
        let last_landing = run.delivery().landings().last();
        let stopped = (state == RunState::Aborted).then_some(&AbortReason::TasksStopped);
        let has_landed_only_part = last_landing.is_some_and(|last| last.partial) && !run.gate().has_passed();
        Self {
            id: spec.id.to_string(),
            goal: spec.graph.goal.clone(),
            state,
            proof: rules::proof_of_run(run).into(),
            size: run.measured().map(|change| change.total),
            version: run.version(),
            checked: run.tasks().changesets().all(|task| rules::is_checked(run, &task.spec)),
            partial: has_landed_only_part || run.tasks().visible().any(|task| task.phase.is_skipped()),
            landed: last_landing.map(|last| last.moved.to.to_string()),
            landing_withdrawn: run.delivery().was_withdrawn(),
            pull_request: run.publishing().pull_request().map(|pull| pull.url.clone()),
            base_moved: false,
            merged: false,
            dismissed: run.requests().is_dismissed(),
            backlog: spec.options.shared.and(spec.options.backlog.iter().chain([&spec.id]).min()).map(RunId::to_string),
            base: spec.base.to_string(),
            branch: spec.id.branch(),
            head: run.head().to_string(),
            cost_usd: cost_usd(calls.clone()),
            assumed_usd: assumed_usd(calls.clone()),
            unpriced_calls: calls.clone().filter(|call| call.is_unpriced()).count(),
            tokens: calls.clone().map(|call| call.usage.tokens).sum(),
            tasks: task_views(run, &waiting_tasks, wording),
            waiting: waits.iter().map(|wait| WaitView::new(run, wait, holder, wording)).collect(),
            warnings: warnings(run, wording),
            next: next_steps(run, state, &waits, holder).iter().map(|step| step.command(run.id())).collect(),
            failure: run.gate().failure().map(|failure| FailureView::new(failure, wording)),
            publish_failure: run.publishing().failure().map(|failure| failure.describe(wording)),
            ticket: spec.options.ticket.as_ref().map(|ticket| ticket.url.clone()),
            abort_reason: run.lifecycle().abort_reason().or(stopped).map(|reason| reason.describe(wording)),
            repository: spec.repository.clone(),
            target: run.delivery().target().map(str::to_owned),
            subscription_usd: cost_usd(calls.filter(|call| call.subscription)),
            max_cost_usd: run.config().run.max_cost.usd(),
            max_tokens: run.config().run.max_tokens,
            started: run.clock().started.to_string(),
            updated: run.clock().updated.to_string(),
            worked_ms: run.clock().worked.0,
        }
    }

    /// A run of which only its place in the store is known. It has every field, so that a list keeps one shape.
    pub fn unreadable(id: &RunId, repository: &str, created: Timestamp, reason: String) -> Self {
        Self {
            id: id.to_string(),
            goal: String::new(),
            state: RunState::Unreadable,
            proof: ProofView::default(),
            size: None,
            version: 0,
            checked: false,
            partial: false,
            landed: None,
            landing_withdrawn: false,
            pull_request: None,
            base_moved: false,
            merged: false,
            dismissed: false,
            backlog: None,
            base: String::new(),
            branch: id.branch(),
            head: String::new(),
            cost_usd: 0.0,
            assumed_usd: 0.0,
            unpriced_calls: 0,
            tokens: Tokens::default(),
            tasks: Vec::new(),
            waiting: Vec::new(),
            warnings: vec![reason],
            next: Vec::new(),
            failure: None,
            publish_failure: None,
            ticket: None,
            abort_reason: None,
            repository: repository.to_owned(),
            target: None,
            subscription_usd: 0.0,
            max_cost_usd: 0.0,
            max_tokens: None,
            started: created.to_string(),
            updated: created.to_string(),
            worked_ms: 0,
        }
    }

    /// Such a run is on record for its cost, and is never what a user means by the latest run.
    pub fn was_only_a_plan(&self) -> bool {
        self.state == RunState::Aborted && self.abort_reason.as_deref() == Some(ONLY_A_PLAN)
    }

    pub fn is_ready_to_land(&self) -> bool {
        self.state == RunState::Verified && self.head != self.base && !self.next.is_empty() && !self.dismissed
    }

    /// Records that the user's branch has the work, so that nothing is left to do.
    pub fn mark_merged(&mut self) {
        self.merged = true;
        self.next.clear();
    }

    pub fn waits_for(&self, kind: WaitKind) -> bool {
        self.waiting.iter().any(|wait| wait.kind == kind)
    }

    pub fn tasks_done(&self) -> usize {
        self.tasks.iter().filter(|task| task.state == TaskState::Done).count()
    }
}

/// The JSON Schema of [`RunView`].
pub fn run_schema() -> serde_json::Value {
    schemars::schema_for!(RunView).to_value()
}

fn task_views(run: &Run, waiting: &HashSet<&TaskId>, wording: Wording) -> Vec<TaskView> {
    let mut calls_about: HashMap<_, Vec<_>> = HashMap::new();
    for call in run.ledger().records() {
        // A judge of the whole run has the subject `final`, as a task may be called.
        if run.tasks().get(&call.task).is_none_or(|task| task.subject() != Subject::Run) {
            calls_about.entry(&call.subject).or_default().push(call);
        }
    }
    let views = run.tasks().visible().map(|task| {
        let calls = calls_about.get(task.id()).map(Vec::as_slice).unwrap_or_default();
        TaskView::new(run, task, calls, waiting, wording)
    });
    views.collect()
}

/// The journal's warnings, and then those that hold only for now, and so are not in the journal.
fn warnings(run: &Run, w: Wording) -> Vec<String> {
    let mut lines: Vec<_> = run.warnings().iter().map(|warning| warning.describe(w)).collect();
    let delivery = run.delivery();
    if delivery.landings().last().is_some_and(|last| last.partial)
        && (!run.gate().has_passed() || run.has_unlanded_commits())
    {
        lines.push(say!(
            w,
            "only part of the run was landed, without its final checks and final judgment",
            "実行の一部だけを、最終チェックと最終判定なしで反映しました"
        ));
    }
    if delivery.was_withdrawn() {
        lines.push(say!(
            w,
            "your branch was not moved, since the work changed after you asked; look at it again first",
            "依頼の後に作業が変わったため、ブランチは動かしていません。もう一度内容を確認してください"
        ));
    }
    let hold_ups = run.jobs().active().filter_map(|(_, open)| open.hold_up.as_ref());
    lines.extend(hold_ups.map(|reason| reason.describe(w)).collect::<BTreeSet<_>>());
    for (id, lost) in run.ledger().lost_calls() {
        let cost = rules::unspent_grant_of_lost(run, id).cost;
        let more = if cost == Money::ZERO {
            say!(w, "more", "さらに")
        } else {
            say!(w, "up to {cost} more", "さらに最大 {cost} の")
        };
        let worker = &lost.worker;
        let task = &lost.call.subject;
        lines.push(say!(
            w,
            "a call of {task} was lost with worker {worker}, and may have cost {more}; that counts against the cap until \
             the worker is back",
            "{task} の呼び出しはワーカー {worker} とともに失われ、{more}費用がかかった可能性があります。ワーカーが復帰するまで上限に算入されます"
        ));
    }
    lines
}

//! What a person who is not watching a run is told, and when.

use crate::{
    cost::Cost,
    run::RunView,
    run_line::RunLine,
    run_state::{Holder, RunState},
    waits::WaitView,
};
use greenrail_core::{
    cause::{Wait, WaitKind},
    run::{Run, Status, rules},
};
use greenrail_messages::{Language, Wording};
use greenrail_types::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const DETAIL_CHARS: usize = 300;

/// What a webhook and a command get. Scripts rely on it: add to it, and never reshape it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// One line, in greenrail's own words alone, since chat services read markup in it.
    pub text: String,
    /// The question, or else the goal. It may hold anyone's words.
    pub detail: String,
    pub id: String,
    /// `running` if other tasks go on while one waits.
    pub state: RunState,
    pub version: u64,
    pub repository: String,
    pub branch: String,
    pub cost_usd: f64,
    #[serde(default)]
    pub assumed_usd: f64,
    pub waiting: Vec<WaitView>,
    pub next: Vec<String>,
    /// For the end of a backlog: all its runs. The fields above are then those of the one that most needs a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<RunLine>,
}

/// The waits and the ending that a person has been told of, each with how far the run had come when it last held.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announced(BTreeMap<String, u64>);

impl Announced {
    /// Records that a person is told of the thing with this key, and says whether it is news to them.
    fn is_news(&mut self, key: String, progress: u64) -> bool {
        self.0.insert(key, progress).is_none()
    }
}

/// What makes two waits the same. Their words do not, since those hold a program's output, which differs at each try.
fn key_of(run: &Run, wait: &Wait) -> String {
    let id = wait.id();
    match wait.kind() {
        WaitKind::Decision | WaitKind::Environment | WaitKind::Landing | WaitKind::Takeover => id.to_string(),
        WaitKind::Quota => format!("{id} until {}", wait.until.map_or(0, |until| until.0)),
        WaitKind::Plan | WaitKind::Delivery | WaitKind::Publish | WaitKind::Budget => {
            format!("{id} at version {}", run.version())
        }
    }
}

impl Notice {
    /// The notice that is due, if the run has ended or come to need a person since `announced`, which is kept up to date.
    pub fn due(run: &Run, announced: &mut Announced) -> Option<Self> {
        let progress = run.version() + run.tasks().total_prompts() as u64;
        let mut new_waits = rules::waits(run);
        // A person who has taken a task over knows that.
        new_waits.retain(|wait| wait.kind() != WaitKind::Takeover);
        new_waits.retain(|wait| !rules::sleeps_through(run, wait) && announced.is_news(key_of(run, wait), progress));
        let has_ended = !matches!(run.status(), Status::Running | Status::Waiting);
        let last_job = run.jobs().next_id().0 - 1;
        let has_just_ended =
            has_ended && announced.is_news(format!("{:?} after job {last_job}", run.status()), progress);
        // A resume lifts a wait for a moment. That wait is news again only if the run has made progress in between.
        announced.0.retain(|_, seen_at| *seen_at == progress);
        let wait =
            new_waits.first().map(|wait| WaitView::new(run, wait, Holder::Coordinator, Wording::english(run.id())));
        (wait.is_some() || has_just_ended).then(|| Self::new(RunView::of(run, Holder::Coordinator), wait.as_ref()))
    }

    /// For a run whose coordinator cannot go on.
    pub fn of_breakdown(run: &Run, cause: &str) -> Self {
        Self { detail: text::headline(cause, DETAIL_CHARS), ..Self::new(RunView::of(run, Holder::Nobody), None) }
    }

    /// For the end of a backlog. `not_started` is how many of its goals have no run.
    pub fn of_backlog(runs: &[&RunView], not_started: usize) -> Option<Self> {
        let count = |states: &[RunState]| runs.iter().filter(|run| states.contains(&run.state)).count();
        let counts = [
            (count(&[RunState::Verified, RunState::Landed, RunState::Published]), "verified"),
            (count(&[RunState::Waiting, RunState::Interrupted]), "waiting for you"),
            (count(&[RunState::Failed, RunState::Aborted]), "failed"),
            (not_started, "not started"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}")).collect();
        let cost = runs.iter().copied().map(Cost::of_run).sum::<Cost>().in_language(Language::English);
        let lines: Vec<_> = runs.iter().copied().map(RunLine::of).collect();
        let detail = lines.iter().zip(runs).map(|(run, whole)| {
            let facts = [
                Some(run.state.to_string()),
                Some(format!("proof: {}", run.proof)),
                run.size.map(|size| size.to_string()),
            ];
            let facts: Vec<_> =
                facts.into_iter().flatten().chain([Cost::of_run(whole).in_language(Language::English)]).collect();
            format!("{}: {}. {}", text::head(&run.goal, 60), facts.join(", "), text::head(&run.needs.join(" "), 100))
        });
        let first = runs.iter().min_by_key(|run| (run.state != RunState::Waiting, run.state != RunState::Failed))?;
        Some(Self {
            text: format!("greenrail: the backlog has ended, for {cost}: {}", counts.join(", ")),
            detail: detail.collect::<Vec<_>>().join("\n"),
            runs: lines,
            ..Self::new((*first).clone(), None)
        })
    }

    fn new(run: RunView, wait: Option<&WaitView>) -> Self {
        let text = match wait {
            Some(wait) => format!("greenrail: {} needs you ({})", run.id, wait.kind),
            None => format!("greenrail: {} ended as {}", run.id, run.state),
        };
        let detail = text::headline(wait.map_or(&run.goal, |wait| &wait.question), DETAIL_CHARS);
        let RunView { id, state, version, repository, branch, cost_usd, assumed_usd, waiting, next, .. } = run;
        Self {
            text,
            detail,
            id,
            state,
            version,
            repository,
            branch,
            cost_usd,
            assumed_usd,
            waiting,
            next,
            runs: Vec::new(),
        }
    }
}

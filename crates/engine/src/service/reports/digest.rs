//! A run cut to a size that a model can read, however many tasks it has and whatever its agents wrote.

use crate::{
    error::{Error, Result},
    files::short_digest,
    pool::{Kind, Pool},
    service::Service,
};
use greenrail_core::cause::WaitKind;
use greenrail_messages::NextStep;
use greenrail_types::{ids::RunId, text};
use greenrail_view::{Report, RunView, TaskState, TaskView, active_workspaces};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// The most bytes that a digest may have as compact JSON.
const MAX_BYTES: usize = 24 << 10;

/// Ever stricter limits, tried in order until the digest fits: the number of tasks, the characters of a text, and the
/// entries of any other list.
const LIMITS: [(usize, usize, usize); 6] =
    [(20, 16_000, 50), (20, 4000, 20), (20, 1000, 10), (10, 1000, 10), (5, 400, 5), (1, 200, 2)];

/// A run as `--json` prints it, but in at most 24 KiB.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Digest {
    #[serde(flatten)]
    pub run: RunView,
    /// How many tasks are in each state, shown or not.
    pub task_counts: BTreeMap<String, usize>,
    /// `tasks` holds at most 20: first those that failed or wait, then those at work.
    pub tasks_left_out: usize,
    /// A row for each task that holds a workspace: role and tier, workspace, state, task.
    pub active_workspaces: Vec<String>,
    /// Whether a text or a list was cut short.
    pub clipped: bool,
    /// The tasks, checks and projected cost, while they wait for approval.
    pub plan: Option<Map<String, Value>>,
    #[serde(skip)]
    pub next_steps: Vec<NextStep>,
}

impl Service {
    pub fn digest(&self, id: &RunId) -> Result<Digest> {
        let (Report { run, next_steps, .. }, state, repo) = self.report_with_sources(id)?;
        let held = repo.iter().flat_map(|repo| Pool::of(&self.home, repo).held_by(Kind::Agents, id));
        let labels: BTreeMap<_, _> =
            held.map(|(task, slot)| (task, format!("{:.6}", short_digest(slot.dir())))).collect();
        let active = active_workspaces(&state, |task| labels.get(task.as_str()).cloned());
        let is_proposed = run.waits_for(WaitKind::Plan);
        let plan = if is_proposed { Some(json!(self.plan(id)?.0)) } else { None };
        Ok(Digest { next_steps, ..Digest::of(run, active, plan)? })
    }
}

impl Digest {
    fn of(mut run: RunView, active_workspaces: Vec<String>, plan: Option<Value>) -> Result<Self> {
        let tasks = std::mem::take(&mut run.tasks);
        let mut task_counts = BTreeMap::new();
        for task in &tasks {
            *task_counts.entry(task.state.to_string()).or_default() += 1;
        }
        let mut by_interest: Vec<_> = (0..tasks.len()).collect();
        by_interest.sort_by_key(|index| rank(&tasks[*index]));
        let whole = Self {
            run,
            task_counts,
            tasks_left_out: 0,
            active_workspaces,
            clipped: false,
            plan: None,
            next_steps: Vec::new(),
        };
        let whole = json!(whole);
        let mut digest = Value::Null;
        for (most_tasks, chars, entries) in LIMITS {
            let mut chosen: Vec<_> = by_interest.iter().copied().take(most_tasks).collect();
            chosen.sort_unstable();
            let mut shortener = Shortener { chars, entries, has_cut: false };
            digest = shortener.apply(&whole);
            digest["tasks"] = chosen.iter().map(|index| shortener.apply(&json!(tasks[*index]))).collect();
            digest["tasks_left_out"] = (tasks.len() - chosen.len()).into();
            digest["plan"] = plan.as_ref().map(|plan| shortener.apply(plan)).into();
            digest["clipped"] = shortener.has_cut.into();
            if digest.to_string().len() <= MAX_BYTES {
                break;
            }
        }
        serde_json::from_value(digest).map_err(Error::internal)
    }
}

/// Tasks with a lower rank are more worth showing.
fn rank(task: &TaskView) -> u8 {
    match task.state {
        TaskState::Failed | TaskState::Waiting => 0,
        TaskState::Running | TaskState::Checking => 1,
        TaskState::Done if task.output.is_some() || !task.issues.is_empty() => 2,
        _ => 3,
    }
}

/// Shortens the strings and lists in a value. It works on JSON, so that any field that is added to a view later is
/// bounded too.
struct Shortener {
    chars: usize,
    entries: usize,
    has_cut: bool,
}

impl Shortener {
    /// No struct has this many fields, so only a map that a user filled can lose keys.
    const MAX_KEYS: usize = 64;

    fn apply(&mut self, value: &Value) -> Value {
        match value {
            Value::String(whole) => {
                let head = text::head(whole, self.chars);
                self.has_cut |= head != *whole;
                head.into()
            }
            Value::Array(items) => {
                self.has_cut |= items.len() > self.entries;
                items.iter().take(self.entries).map(|item| self.apply(item)).collect()
            }
            Value::Object(fields) => {
                self.has_cut |= fields.len() > Self::MAX_KEYS;
                let kept = fields.iter().take(Self::MAX_KEYS);
                kept.map(|(key, field)| (text::head(key, self.chars), self.apply(field))).collect()
            }
            other => other.clone(),
        }
    }
}

//! Task graphs: reads and validates the file that a user wrote, and writes a graph back as such a file. [`generated`]
//! does the reading for tasks that a model proposes.

mod edges;
pub mod generated;
pub mod task_list;
mod tasks;
pub(crate) mod write;

pub use write::write;

use crate::{
    ProblemKind,
    problem::Problems,
    reader::{
        de::{self, Spanned},
        diagnostics::{Diagnostics, Place},
        layout::Layout,
        parse::{self, MAX_BYTES, SourceFile},
        schema::schema_of,
        tree::{Node, Value},
    },
    suggest::suggestion,
    values::{
        checks::{self, CheckEntry},
        scalar::{Duration, parse_duration},
    },
};
use greenrail_types::{
    check::Check,
    config::Config,
    graph::{Graph, Order, TaskSpec},
    ids::{RunId, Tier},
    lookalike::quoted,
    role::Roles,
    text,
    time::Millis,
};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{collections::HashSet, sync::LazyLock};
use tasks::{DefaultsFile, JudgmentFile, TaskFile, TaskResolver, UnlinkedTask, invalid_id};

pub(crate) const MAX_TASKS: usize = 10_000;

/// Keys that only pi-orchestrator's requests have. A graph with one of them gets that program's default order of
/// commits.
const PI_KEYS: [&str; 6] = ["budgetMs", "modelClass", "dependsOn", "contextFrom", "finalChecks", "finalJudgment"];
const CHECK_HINT: &str = "add `checks` to the task or [[checks]] to greenrail.toml, or pass --check CMD or --unchecked";

/// What a graph is validated against.
#[derive(Clone, Copy)]
pub struct GraphContext<'a> {
    pub roles: &'a Roles,
    /// `None` if the configuration has problems of its own: then tiers and the need for checks are not looked at.
    pub config: Option<&'a Config>,
    /// Waives "every changeset needs a check", for `--unchecked` or until [`require_checks`] is called.
    pub unchecked: bool,
}

/// Tasks for coding agents, and what proves their work.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Graph", extend("required" = ["goal", "tasks"]))]
struct GraphFile {
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The run's id: lower-case letters, digits and hyphens, up to 80.
    id: Option<Spanned<String>>,
    /// What the whole run is for.
    #[schemars(required)]
    goal: Option<Spanned<String>>,
    /// The order of commits on the run branch.
    order: Option<Order>,
    /// What a task has unless it says otherwise.
    defaults: DefaultsFile,
    /// They run at once, unless an edge orders them.
    #[schemars(required)]
    tasks: Option<Vec<Spanned<TaskFile>>>,
    /// Checks for the final tree only.
    #[serde(alias = "finalChecks")]
    final_checks: Vec<Spanned<CheckEntry>>,
    /// A criterion for the final tree that checks cannot decide.
    #[serde(alias = "finalJudgment")]
    final_judgment: Option<Spanned<JudgmentFile>>,
    /// Working time for the whole run.
    timeout: Option<Duration>,
    /// `timeout` in milliseconds.
    #[serde(rename = "budgetMs")]
    budget_ms: Option<Spanned<u64>>,
}

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout::of(&graph_schema()));

/// The JSON Schema of a graph file.
pub fn graph_schema() -> serde_json::Value {
    schema_of::<GraphFile>()
}

/// Reads and validates a graph in JSON or TOML.
pub fn read(source: SourceFile, context: &GraphContext) -> Result<Graph, Problems> {
    let mut diagnostics = Diagnostics::default();
    let graph = parse::parse_file(source, &mut diagnostics).and_then(|root| resolve(&root, context, &mut diagnostics));
    diagnostics.finish(graph)
}

/// Fails unless some check covers every changeset: one of its own, one of the repository's, or a final check.
pub fn require_checks(graph: &Graph, repository: &[Check]) -> Result<(), String> {
    let unchecked = graph.tasks.iter().filter(|task| lacks_check(task, &graph.final_checks, repository));
    match text::list(unchecked.map(|task| quoted(task.id.as_str()))) {
        ids if ids.is_empty() => Ok(()),
        ids => Err(format!("no check would verify {ids}; {CHECK_HINT}")),
    }
}

/// Fails if the run is read-only and one of the tasks is a changeset.
pub fn require_allowed_kinds(tasks: &[TaskSpec], read_only: bool) -> Result<(), String> {
    match tasks.iter().find(|task| read_only && task.is_changeset()) {
        Some(task) => {
            Err(format!("task `{}` is a changeset, and the run is read-only; set its `kind` to \"text\"", task.id))
        }
        None => Ok(()),
    }
}

/// Why no model serves a tier.
#[derive(Debug)]
pub struct TierProblem {
    pub kind: ProblemKind,
    pub message: String,
}

/// Fails unless the configuration has a model for this tier.
pub fn require_tier(tier: &Tier, config: &Config) -> Result<(), TierProblem> {
    let name = quoted(tier.as_str());
    match config.tiers.get(tier) {
        Some(models) if !models.is_empty() => Ok(()),
        Some(_) => Err(TierProblem {
            kind: ProblemKind::NoAgent,
            message: format!(
                "there is no agent, so no model serves the tier {name}; install codex, claude, pi, opencode or gemini, or declare an agent under [agents]"
            ),
        }),
        None => {
            let hint = suggestion(tier.as_str(), config.tiers.keys().map(Tier::as_str));
            let message = format!("unknown tier {name}, which [tiers] does not name; {hint}");
            Err(TierProblem { kind: ProblemKind::Mistake, message })
        }
    }
}

fn lacks_check(task: &TaskSpec, final_checks: &[Check], repository: &[Check]) -> bool {
    task.is_changeset() && task.checks.is_empty() && final_checks.is_empty() && repository.is_empty()
}

fn resolve(root: &Node, context: &GraphContext, diagnostics: &mut Diagnostics) -> Option<Graph> {
    if let Some((place, message)) = over_limit(root) {
        diagnostics.add(place, message);
        return None;
    }
    let file: GraphFile = de::read_file(root, &LAYOUT, diagnostics)?;
    if let Some(id) = &file.id
        && let Some(message) = invalid_id(id)
    {
        diagnostics.add(id.place, message);
    }
    let no_goal = "the graph has no `goal`; say what the run is for";
    match &file.goal {
        Some(goal) if goal.trim().is_empty() => diagnostics.add(goal.place, no_goal),
        Some(_) => {}
        None => diagnostics.add_missing_key(root.place, "goal", no_goal),
    }
    let tasks = file.tasks.unwrap_or_default();
    if tasks.is_empty() {
        diagnostics.add_missing_key(
            root.place,
            "tasks",
            "the graph has no `tasks`; add one with an `id` and `requirements`",
        );
    }

    let mut resolver = TaskResolver::new(context.roles, file.defaults, diagnostics);
    let unlinked: Vec<_> = tasks.into_iter().enumerate().map(|(index, task)| resolver.resolve(index, task)).collect();
    let final_judgment = file.final_judgment.and_then(|judgment| resolver.judgment(judgment, "the graph"));
    let tiers = resolver.tiers;
    edges::check(&unlinked, &|_| false, diagnostics);
    let final_checks = checks::resolve(file.final_checks, diagnostics);
    if let Some(config) = context.config {
        let mut seen = HashSet::new();
        for tier in tiers.iter().filter(|tier| seen.insert(&tier.value)) {
            if let Err(TierProblem { kind, message }) = require_tier(tier, config) {
                diagnostics.add_of_kind(kind, tier.place, message);
            }
        }
        if !context.unchecked {
            report_unchecked(root, &unlinked, &final_checks, config, diagnostics);
        }
    }
    let default_order = if has_pi_key(root) { Order::Declared } else { Order::Ready };
    Some(Graph {
        id: file.id.map(|id| RunId::new(id.value)),
        goal: file.goal?.value,
        order: file.order.unwrap_or(default_order),
        tasks: unlinked.into_iter().map(|task| task.spec).collect(),
        final_checks,
        final_judgment,
        timeout: timeout(file.timeout, file.budget_ms, diagnostics),
    })
}

/// Checks the graph's size before any task is read.
fn over_limit(root: &Node) -> Option<(Place, String)> {
    fn bytes(node: &Node) -> usize {
        let own = if let Value::Text(text) = &node.value { text.len() } else { 0 };
        1 + own + node.items().iter().chain(node.entries().map(|(_, node)| node)).map(bytes).sum::<usize>()
    }

    let tasks = root.get("tasks")?;
    let count = tasks.items().len();
    if count > MAX_TASKS {
        return Some((tasks.place, format!("{count} tasks are over the limit of 10,000; split the graph")));
    }
    // Each task gets a copy of `defaults`, so a small file could otherwise fill the memory.
    let defaults = root.get("defaults").filter(|defaults| bytes(defaults).saturating_mul(count) > MAX_BYTES)?;
    let message = "with `defaults` copied into each task, the graph is over the limit of 16 MiB; shorten them";
    Some((defaults.place, message.to_owned()))
}

/// Reports each changeset that no check would verify.
fn report_unchecked(
    root: &Node,
    unlinked: &[UnlinkedTask],
    final_checks: &[Check],
    config: &Config,
    diagnostics: &mut Diagnostics,
) {
    // If the file has checks that are invalid, that is reported already. Do not also say that it has none.
    let refused_final = ["final_checks", "finalChecks"].iter().any(|key| diagnostics.is_suppressed(root.place, key));
    if refused_final || root.get("defaults").is_some_and(|defaults| diagnostics.is_suppressed(defaults.place, "checks"))
    {
        return;
    }
    for task in unlinked.iter().filter(|task| lacks_check(&task.spec, final_checks, &config.checks)) {
        if !diagnostics.is_suppressed(task.place, "checks") {
            let message = format!("no check would verify {}; {CHECK_HINT}", task.label);
            diagnostics.add_of_kind(ProblemKind::NoChecks, task.place, message);
        }
    }
}

fn timeout(
    timeout: Option<Duration>,
    budget_ms: Option<Spanned<u64>>,
    diagnostics: &mut Diagnostics,
) -> Option<Millis> {
    let Some(budget) = budget_ms else { return timeout.map(|timeout| timeout.0) };
    if timeout.is_some() {
        diagnostics.add(budget.place, "`budgetMs` and `timeout` say the same thing; keep one");
    }
    let budget_time = parse_duration(&(budget.value as f64 / 1000.0).to_string());
    match budget_time {
        Ok(timeout) => Some(timeout),
        Err(reason) => {
            diagnostics.add(budget.place, format!("budgetMs: {reason}"));
            None
        }
    }
}

fn has_pi_key(node: &Node) -> bool {
    node.items().iter().any(has_pi_key)
        || node.entries().any(|(key, value)| PI_KEYS.contains(&key.as_str()) || key != "env" && has_pi_key(value))
}

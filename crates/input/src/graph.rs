//! Reading a user's graph.

pub use super::write::write;
use super::{
    checks::{self, CheckEntry},
    de::{self, At},
    edges, layout,
    problem::{Notebook, Place, Problems, suggestion},
    scalar::{Duration, parse_duration},
    tasks::{DefaultsFile, Draft, Drafter, JudgmentFile, TaskFile, invalid_id},
    tree::{self, MAX_BYTES, Node, Source, Value},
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
use std::collections::HashSet;

pub(crate) const MAX_TASKS: usize = 10_000;

/// Keys that only pi-orchestrator's requests have.
const PI_KEYS: [&str; 6] = ["budgetMs", "modelClass", "dependsOn", "contextFrom", "finalChecks", "finalJudgment"];
const CHECK_HINT: &str = "add `checks` to the task or [[checks]] to greenrail.toml, or pass --check CMD or --unchecked";

/// What a graph is held against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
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
pub(super) struct GraphFile {
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The run's id: lower-case letters, digits and hyphens, up to 80.
    id: Option<At<String>>,
    /// What the whole run is for.
    #[schemars(required)]
    goal: Option<At<String>>,
    /// The order of commits on the run branch.
    order: Option<Order>,
    /// What a task has unless it says otherwise.
    defaults: DefaultsFile,
    /// They run at once, unless an edge orders them.
    #[schemars(required)]
    tasks: Option<Vec<At<TaskFile>>>,
    /// Checks for the final tree only.
    #[serde(alias = "finalChecks")]
    final_checks: Vec<At<CheckEntry>>,
    /// A criterion for the final tree that checks cannot decide.
    #[serde(alias = "finalJudgment")]
    final_judgment: Option<At<JudgmentFile>>,
    /// Working time for the whole run.
    timeout: Option<Duration>,
    /// `timeout` in milliseconds.
    #[serde(rename = "budgetMs")]
    budget_ms: Option<At<u64>>,
}

/// Reads and validates a graph in JSON or TOML.
pub fn read(source: Source, context: &Context) -> Result<Graph, Problems> {
    let mut notebook = Notebook::default();
    let graph = tree::parse(source, &mut notebook).and_then(|root| resolve(&root, context, &mut notebook));
    notebook.finish(graph)
}

/// "Every changeset needs a check": its own, one of the repository's, or a final one.
pub fn require_checks(graph: &Graph, repository: &[Check]) -> Result<(), String> {
    let bare = graph.tasks.iter().filter(|task| lacks_check(task, &graph.final_checks, repository));
    match text::list(bare.map(|task| quoted(task.id.as_str()))) {
        ids if ids.is_empty() => Ok(()),
        ids => Err(format!("no check would verify {ids}; {CHECK_HINT}")),
    }
}

/// A read-only run takes no changeset, whoever proposes it.
pub fn require_allowed_kinds(tasks: &[TaskSpec], read_only: bool) -> Result<(), String> {
    match tasks.iter().find(|task| read_only && task.is_changeset()) {
        Some(task) => {
            Err(format!("task `{}` is a changeset, and the run is read-only; set its `kind` to \"text\"", task.id))
        }
        None => Ok(()),
    }
}

/// Whether work on this tier has a model to go to.
pub fn require_tier(tier: &Tier, config: &Config) -> Result<(), String> {
    let name = quoted(tier.as_str());
    match config.tiers.get(tier) {
        Some(models) if !models.is_empty() => Ok(()),
        Some(_) => Err(format!(
            "there is no agent, so no model serves the tier {name}; install codex, claude, pi, opencode or gemini, or declare an agent under [agents]"
        )),
        None => {
            let hint = suggestion(tier.as_str(), config.tiers.keys().map(Tier::as_str));
            Err(format!("unknown tier {name}, which [tiers] does not name; {hint}"))
        }
    }
}

fn lacks_check(task: &TaskSpec, final_checks: &[Check], repository: &[Check]) -> bool {
    task.is_changeset() && task.checks.is_empty() && final_checks.is_empty() && repository.is_empty()
}

fn resolve(root: &Node, context: &Context, notebook: &mut Notebook) -> Option<Graph> {
    if let Some((place, message)) = over_limit(root) {
        notebook.add(place, message);
        return None;
    }
    let file: GraphFile = de::read_file(root, &layout::GRAPH, notebook)?;
    if let Some(id) = &file.id {
        invalid_id(id).into_iter().for_each(|message| notebook.add(id.place, message));
    }
    let aimless = "the graph has no `goal`; say what the run is for";
    match &file.goal {
        Some(goal) if goal.trim().is_empty() => notebook.add(goal.place, aimless),
        Some(_) => {}
        None => notebook.lacks(root.place, "goal", aimless),
    }
    let tasks = file.tasks.unwrap_or_default();
    if tasks.is_empty() {
        notebook.lacks(root.place, "tasks", "the graph has no `tasks`; add one with an `id` and `requirements`");
    }

    let mut drafter = Drafter::new(context.roles, file.defaults, notebook);
    let drafts: Vec<_> = tasks.into_iter().enumerate().map(|(at, task)| drafter.draft(at, task)).collect();
    let final_judgment = file.final_judgment.and_then(|judgment| drafter.judgment(judgment, "the graph"));
    let tiers = drafter.tiers;
    edges::check(&drafts, &|_| false, notebook);
    let final_checks = checks::resolve(file.final_checks, notebook);
    if let Some(config) = context.config {
        let mut seen = HashSet::new();
        for tier in tiers.iter().filter(|tier| seen.insert(&tier.value)) {
            require_tier(tier, config).unwrap_or_else(|message| notebook.add(tier.place, message));
        }
        if !context.unchecked {
            report_unchecked(root, &drafts, &final_checks, config, notebook);
        }
    }
    let by_default = if has_pi_key(root) { Order::Declared } else { Order::Ready };
    Some(Graph {
        id: file.id.map(|id| RunId::new(id.value)),
        goal: file.goal?.value,
        order: file.order.unwrap_or(by_default),
        tasks: drafts.into_iter().map(|draft| draft.spec).collect(),
        final_checks,
        final_judgment,
        timeout: timeout(file.timeout, file.budget_ms, notebook),
    })
}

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
    // Each task gets a copy, so a small file could otherwise fill the memory.
    let defaults = root.get("defaults").filter(|defaults| bytes(defaults).saturating_mul(count) > MAX_BYTES)?;
    let message = "with `defaults` copied into each task, the graph is over the limit of 16 MiB; shorten them";
    Some((defaults.place, message.to_owned()))
}

fn report_unchecked(root: &Node, drafts: &[Draft], final_checks: &[Check], config: &Config, notebook: &mut Notebook) {
    // Checks that were given and refused have their own problem.
    let refused_final = ["final_checks", "finalChecks"].iter().any(|key| notebook.is_spoiled(root.place, key));
    if refused_final || root.get("defaults").is_some_and(|defaults| notebook.is_spoiled(defaults.place, "checks")) {
        return;
    }
    for draft in drafts.iter().filter(|draft| lacks_check(&draft.spec, final_checks, &config.checks)) {
        notebook.lacks(draft.place, "checks", format!("no check would verify {}; {CHECK_HINT}", draft.label));
    }
}

fn timeout(timeout: Option<Duration>, budget_ms: Option<At<u64>>, notebook: &mut Notebook) -> Option<Millis> {
    let Some(budget) = budget_ms else { return timeout.map(|timeout| timeout.0) };
    if timeout.is_some() {
        notebook.add(budget.place, "`budgetMs` and `timeout` say the same thing; keep one");
    }
    let budget_time = parse_duration(&(budget.value as f64 / 1000.0).to_string());
    budget_time.map_err(|reason| notebook.add(budget.place, format!("budgetMs: {reason}"))).ok()
}

fn has_pi_key(node: &Node) -> bool {
    node.items().iter().any(has_pi_key)
        || node.entries().any(|(key, value)| PI_KEYS.contains(&key.as_str()) || key != "env" && has_pi_key(value))
}

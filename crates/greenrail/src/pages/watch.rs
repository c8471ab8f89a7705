//! The rows and pages that the full-screen `watch` shows about runs and tasks.

use super::{LINE_CHARS, Language::English, one_line, report, short_commit, words::count};
use crate::{
    document::{Document, Row, Section, Style},
    pages::words::Words,
};
use greenrail_core::cause::CheckEnd;
use greenrail_types::{text, time::Millis};
use greenrail_view::{Cost, Live, RunView, TaskState, TaskView};
use std::collections::HashMap;

/// A chain of tasks is indented no further than this.
const MAX_INDENT: usize = 3;
const FAILURE_LINES: usize = 200;

pub(crate) fn run_row(run: &RunView, columns: usize) -> Row {
    let mark = if run.needs().is_empty() { " " } else { "!" };
    let state = Row::of(English.run_state(run)).clipped(columns / 2);
    let id = text::both_ends(&run.id, columns.saturating_sub(state.width() + 3));
    let name = Row::of(Style::Warning.on(mark)).and(" ").and(id);
    name.fitted(columns.saturating_sub(state.width() + 1)).and(" ").then(state)
}

pub(crate) fn headline(run: &RunView) -> Row {
    Row::of(Style::Strong.on(format!("{}  ", run.id)))
        .and(English.run_state(run))
        .and("  ")
        .and(Style::Faint.on(one_line(&run.goal, LINE_CHARS)))
}

/// A task's place in the tree of tasks that `watch` draws.
#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// The task's index in the run's list of tasks.
    pub index: usize,
    depth: usize,
}

/// Arranges the tasks as a tree, in drawing order. Each task appears once, under the last of the tasks that it depends
/// on.
pub(crate) fn graph(tasks: &[TaskView]) -> Vec<Node> {
    let places: HashMap<_, _> = tasks.iter().enumerate().map(|(index, task)| (&task.id, index)).collect();
    let mut under: HashMap<_, Vec<_>> = HashMap::new();
    for (index, task) in tasks.iter().enumerate().rev() {
        under.entry(task.depends_on.iter().filter_map(|id| places.get(id).copied()).max()).or_default().push(index);
    }
    let mut children =
        |parent, depth| under.remove(&parent).unwrap_or_default().into_iter().map(move |index| Node { index, depth });
    let mut nodes = Vec::new();
    let mut open = Vec::from_iter(children(None, 0));
    while let Some(node) = open.pop() {
        open.extend(children(Some(node.index), node.depth + 1));
        nodes.push(node);
    }
    nodes
}

pub(crate) fn task_row(task: &TaskView, node: Node, columns: usize) -> Row {
    let mark = match task.state {
        TaskState::Pending => "○",
        TaskState::Running | TaskState::Checking => "●",
        TaskState::Waiting => "?",
        TaskState::Done => "✓",
        TaskState::Failed => "✗",
        TaskState::Blocked | TaskState::Cancelled => "-",
    };
    let state = English.task_state(task.state);
    let branch = node.depth.min(MAX_INDENT).checked_sub(1).map(|levels| "  ".repeat(levels) + "└ ").unwrap_or_default();
    let id = text::both_ends(&task.id, columns.saturating_sub(branch.chars().count() + state.text.len() + 3));
    let mut row = Row::of(Style::Faint.on(branch)).and(state.style.on(mark)).and(" ").and(id);
    if task.depends_on.len() > 1 || node.depth > MAX_INDENT {
        row = row.and(Style::Faint.on(format!(" ← {}", text::list(&task.depends_on))));
    }
    row.fitted(columns.saturating_sub(state.text.len() + 1)).and(" ").and(state)
}

pub(crate) fn run(live: &Live) -> Document {
    if live.report.run.state.has_ended() {
        report::ending(&live.report)
    } else {
        report::status_with_evidence(&live.report)
    }
}

pub(crate) fn task(live: &Live, task: &TaskView) -> Document {
    let mut about = Section::new(&task.id);
    let dependents = live.report.run.tasks.iter().filter(|other| other.depends_on.contains(&task.id));
    let cost = Cost { usd: task.cost_usd, assumed_usd: task.assumed_usd, has_unpriced: false };
    let calls = format!("{}, {}", count(task.invocations as usize, "call"), cost.in_language(English));
    let facts = [
        ("state", English.task_state(task.state)),
        ("role", format!("{} on {}", task.role, task.model.as_ref().unwrap_or(&task.tier)).into()),
        ("spent", if task.invocations > 0 { calls } else { String::new() }.into()),
        ("after", text::list(&task.depends_on).into()),
        ("before", text::list(dependents.map(|other| &other.id)).into()),
        ("reads", text::list(&task.context_from).into()),
        ("owns", text::list(&task.owned_paths).into()),
        ("changes", task.saved.as_ref().map(|_| count(task.files_changed, "file")).unwrap_or_default().into()),
        ("commit", task.commit.as_deref().map(short_commit).unwrap_or_default().into()),
    ];
    let facts = facts.into_iter().filter(|(_, fact)| !fact.text.is_empty());
    about.table(&[], facts.map(|(name, fact)| vec![Style::Faint.on(name), fact]));

    let mut needs = Section::new("Needs you");
    let waits = live.report.run.waiting.iter().filter(|wait| wait.tasks.iter().any(|id| id.as_str() == task.id));
    for wait in waits {
        needs.item(Style::Warning.on(one_line(&wait.question, 10 * LINE_CHARS)));
    }

    let mut failure = Section::new(if task.state == TaskState::Failed { "Failure" } else { "Last setback" });
    if let Some(cause) = &task.failure {
        let (reason, detail) = cause.message.split_once('\n').unwrap_or((&cause.message, ""));
        failure.line(Style::Bad.on(format!("{}: {reason}", cause.class)));
        failure.quote(&detail.lines().take(FAILURE_LINES).collect::<Vec<_>>().join("\n"));
    }

    let mut checks = Section::new("Checks");
    let own = live.report.checks.iter().filter(|check| check.tasks.contains(&task.id));
    checks.limited_list(English, own.rev(), |section, check| {
        let (style, word) = if check.end == CheckEnd::Passed { (Style::Good, "pass") } else { (Style::Bad, "red ") };
        section.line(style.on(format!("{word}  {} ({})", check.title(), Millis(check.took_ms))));
    });

    let mut proof = Section::new("Proof");
    if let Some(found) = &task.proof {
        proof.limited_list(English, &found.tests, |section, test| {
            section.line(Style::Good.on(format!("red, then green  {test}")));
        });
        proof.limited_list(English, &found.unnoticed, |section, it| {
            section.line(Style::Warning.on(format!("no test notices  {}:{} {}", it.path, it.line, it.name)));
        });
    }

    let mut claims = Section::new("What the agent says");
    for words in task.summary.iter().chain(&task.output) {
        claims.quote(words);
    }
    claims.limited_list(English, &task.issues, |section, issue| section.item(one_line(&issue.text, 2 * LINE_CHARS)));
    Document::of([about, needs, failure, proof, checks, claims])
}

//! The page that shows what a run is going to do. It is shown for a dry run, and before a plan is approved.

use super::{Language::English, dollars, one_line, run_cost, short_commit, words::count};
use crate::document::{Document, Section, Style};
use greenrail_core::evidence::criterion_id;
use greenrail_types::{
    check::Check,
    graph::TaskKind,
    role::{Access, Filesystem},
};
use greenrail_view::{PlanView, PlannedTask, RunView};

/// Every task is shown in full, however many there are: nobody should approve what they cannot see.
pub(crate) fn plan(plan: &PlanView) -> Document {
    let mut overview = Section::new("Plan");
    labelled(&mut overview, "Goal", &plan.goal);
    for rule in &plan.constraints {
        labelled(&mut overview, "Constraint", rule);
    }
    overview.line(format!("{}, from {}", count(plan.tasks.len(), "task"), short_commit(&plan.base)));
    if let Some(branch) = &plan.lands_on {
        overview.line(format!("Once it is verified, it lands on {branch}."));
    }
    for note in &plan.notes {
        overview.line(Style::Faint.on(one_line(note, 1000)));
    }
    let mut tasks = Section::new("Tasks");
    for planned in &plan.tasks {
        task(&mut tasks, planned);
    }
    let mut warnings = Section::new("Warnings");
    for warning in &plan.warnings {
        warnings.item(Style::Warning.on(warning));
    }
    Document::of([overview, tasks, checks(plan), warnings, projection(plan)])
}

fn task(section: &mut Section, task: &PlannedTask) {
    let kind = if task.kind == TaskKind::Text { "answers" } else { "changes files" };
    let model = task.model.as_deref().unwrap_or("no model");
    section.item(Style::Strong.on(format!("{}: {} on {model} ({}), {kind}", task.id, task.role, task.tier)));
    let acceptance = task.acceptance.iter().enumerate();
    let followups = task.followups.iter().map(|text| ("follow-up", text.clone()));
    let facts = [
        ("delivers", task.deliverable.clone().unwrap_or_default()),
        ("leaves", task.outputs.join(", ")),
        ("tests", if task.may_edit_tests { "may be edited without a review".into() } else { String::new() }),
        ("after", task.depends_on.join(", ")),
        ("reads", task.context_from.join(", ")),
        ("owns", task.owned_paths.join(", ")),
        ("access", task.access.map(access).unwrap_or_default()),
        ("tools", task.tools.as_deref().unwrap_or_default().join(", ")),
    ];
    let facts = std::iter::once(("to do", task.requirements.clone()))
        .chain(followups)
        .chain(facts)
        .chain(task.checks.iter().map(|own| ("check", check(own))))
        .chain(acceptance.map(|(index, criterion)| ("accept", format!("{}: {criterion}", criterion_id(index)))))
        .chain(task.judgment.iter().map(|criterion| ("judge", criterion.clone())))
        .filter(|(_, fact)| !fact.is_empty());
    let mut rows = Vec::new();
    for (name, fact) in facts {
        let name = Style::Faint.on(format!("  {name}"));
        if has_lines(&fact) {
            section.table(&[], rows.drain(..).chain([vec![name]]));
            section.quote(&fact);
        } else {
            rows.push(vec![name, fact.trim().into()]);
        }
    }
    section.table(&[], rows);
}

fn has_lines(text: &str) -> bool {
    text.trim().contains('\n')
}

/// Adds a text whole, and with its lines.
fn labelled(section: &mut Section, label: &str, text: &str) {
    if has_lines(text) {
        section.line(format!("{label}:"));
        section.quote(text);
    } else {
        section.line(format!("{label}: {}", text.trim()));
    }
}

fn access(access: Access) -> String {
    let files = if access.filesystem == Filesystem::Write { "write" } else { "read" };
    let mut rights = vec![files];
    for (is_granted, right) in [(access.shell, "shell"), (access.git, "git"), (access.network, "network")] {
        if is_granted {
            rights.push(right);
        }
    }
    rights.join(", ")
}

pub(super) fn check(check: &Check) -> String {
    let command = check.command_line();
    if command == check.name { command } else { format!("{}: {command}", check.name) }
}

fn checks(plan: &PlanView) -> Section {
    let mut section = Section::new("Checks");
    let rows = (plan.setup.iter().map(|command| ("set-up", command.clone())))
        .chain(
            plan.checks.iter().map(|each| (if each.final_only { "at the end" } else { "every change" }, check(each))),
        )
        .chain(plan.final_checks.iter().map(|each| ("at the end", check(each))));
    section.table(&[], rows.map(|(when, what)| vec![Style::Faint.on(when), what.into()]));
    if let Some(criterion) = &plan.final_judgment {
        labelled(&mut section, "Judged at the end", criterion);
    }
    section
}

fn projection(plan: &PlanView) -> Section {
    let mut section = Section::new("Projected cost");
    section.line(projected_cost(plan));
    section
}

pub(super) fn projected_cost(plan: &PlanView) -> String {
    let [low, high, cap] = [plan.projected_low_usd, plan.projected_high_usd, plan.max_cost_usd].map(dollars);
    let cost = match plan.tasks.iter().all(|task| task.priced) {
        false if plan.projected_high_usd == 0.0 => "unpriced".to_owned(),
        _ if low == high => format!("About {low}"),
        _ => format!("From {low}, if each task passes at once, to {high}, if each needs the strongest model too"),
    };
    format!("{cost} (the cap is {cap})")
}

pub(crate) fn planning_cost(run: &RunView) -> Document {
    Document::line(format!("Cost of planning: {}, on record as the run {}.", run_cost(English, run), run.id))
}

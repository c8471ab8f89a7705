//! The pages of commands that are about several runs: one table, and then what a person is needed for.

use super::{
    LINE_CHARS,
    Language::English,
    one_line, run_cost,
    words::{Words, count},
};
use crate::document::{Document, Section, Style, Text};
use greenrail_core::{cause::WaitKind, proof::ProofLevel};
use greenrail_engine::{BacklogItem, IntakeOutcome, RunOutcome};
use greenrail_view::{Cost, RunState, RunView};

const HEAD: [&str; 7] = ["run", "state", "proof", "size", "warnings", "cost", "goal"];
const GOAL_CHARS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BacklogMode {
    Preview,
    Detached,
    Followed,
}

/// The cells for a run's proof, its size and its warnings.
pub(super) fn merits(run: &RunView) -> [Text; 3] {
    let level = run.proof.level;
    let is_proved = matches!(run.state, RunState::Verified | RunState::Landed | RunState::Published | RunState::Undone)
        || [WaitKind::Delivery, WaitKind::Publish, WaitKind::Landing].into_iter().any(|kind| run.waits_for(kind));
    let style = if level >= ProofLevel::Check { Style::Good } else { Style::Warning };
    let proof = if is_proved && run.head != run.base { level.to_string() } else { String::new() };
    let size = run.size.filter(|size| size.files > 0).map(|size| super::files::total(English, size));
    let warnings = if run.warnings.is_empty() { String::new() } else { run.warnings.len().to_string() };
    [style.on(proof), size.unwrap_or_default().into(), Style::Warning.on(warnings)]
}

fn row(run: &RunView) -> Vec<Text> {
    let first = [run.id.as_str().into(), English.run_state(run)];
    let last = [run_cost(English, run).into(), one_line(&run.goal, GOAL_CHARS).into()];
    first.into_iter().chain(merits(run)).chain(last).collect()
}

/// Adds what a run waits for or has failed at, and the first way on. That it is ready to land is not among them.
fn add_needs(section: &mut Section, run: &RunView) {
    let mut needs = if run.is_ready_to_land() { Vec::new() } else { run.needs() };
    needs.extend(run.publish_failure.iter().map(|why| format!("Publishing failed: {why}")));
    for need in &needs {
        section.item(Style::Warning.on(format!("{}: {}", run.id, one_line(need, 2 * LINE_CHARS))));
    }
    if !needs.is_empty()
        && let Some(next) = run.next.first()
    {
        section.command(format!("  {next}"));
    }
}

pub(crate) fn backlog(items: &[BacklogItem], mode: BacklogMode) -> Document {
    if items.is_empty() {
        return Document::line("The backlog has no open item.");
    }
    let item_row = |item: &BacklogItem| {
        let state = match (item.outcome, &item.run) {
            (IntakeOutcome::WouldRun, _) if mode == BacklogMode::Detached => Style::Active.on("queued"),
            (IntakeOutcome::WouldRun, None) => Style::Active.on("would run"),
            (IntakeOutcome::WouldRun, Some(_)) => Style::Active.on("would go on"),
            (_, Some(run)) => return row(run),
            (IntakeOutcome::TakenBefore, None) => Style::Faint.on("done before"),
            (IntakeOutcome::Refused, None) => Style::Bad.on("refused"),
            (IntakeOutcome::Left | IntakeOutcome::Ran, None) => Style::Warning.on("not started"),
        };
        let blank = std::iter::repeat_n(Text::from(""), HEAD.len() - 3);
        [item.id.as_str().into(), state]
            .into_iter()
            .chain(blank)
            .chain([one_line(&item.title, GOAL_CHARS).into()])
            .collect()
    };
    let mut table = Section::default();
    table.table(&HEAD, items.iter().map(item_row));
    let mut needs = Section::new("Needs you");
    for item in items {
        if let Some(problem) = &item.problem {
            needs.item(Style::Bad.on(format!("{}: {}", item.id, one_line(problem, 5 * LINE_CHARS))));
        } else if item.outcome != IntakeOutcome::WouldRun
            && let Some(run) = &item.run
        {
            add_needs(&mut needs, run);
        }
    }
    Document::of([table, needs, backlog_summary(items, mode)])
}

fn backlog_summary(items: &[BacklogItem], mode: BacklogMode) -> Section {
    let with = |outcome| items.iter().filter(|item| item.outcome == outcome).count();
    let runs = || items.iter().flat_map(|item| &item.run);
    let left = with(IntakeOutcome::Left);
    let mut section = Section::default();
    match mode {
        _ if with(IntakeOutcome::TakenBefore) == items.len() => section.line("Nothing is new."),
        BacklogMode::Preview => section.line(Style::Faint.on("This was a dry run: nothing was started.")),
        BacklogMode::Detached => section.line("The backlog goes on in the background. Follow it with greenrail list."),
        BacklogMode::Followed => {
            let cost = runs().map(Cost::of_run).sum::<Cost>().in_language(English);
            section.line(format!("Cost of {}: {cost}", count(runs().count(), "run")));
        }
    }
    if left > 0 {
        let advice = "Repeat the command to go on; if the cap is spent, give a higher --max-cost.";
        section.line(Style::Warning.on(format!("Left for later: {}. {advice}", count(left, "item"))));
    }
    let ready = runs().filter(|run| run.is_ready_to_land()).count();
    if ready > 0 {
        section.line(format!(
            "Ready to land: {}. Read one with greenrail report RUN, or land all with:",
            count(ready, "run")
        ));
        section.command("  greenrail land --verified");
    }
    section
}

/// What `land` or `publish` has done.
pub(crate) fn outcomes(outcomes: &[RunOutcome]) -> Document {
    if outcomes.is_empty() {
        return Document::line("No verified run is waiting.");
    }
    let mut table = Section::default();
    let mut pull_requests = Section::new("Pull requests");
    let mut needs = Section::new("Needs you");
    table.table(&HEAD, outcomes.iter().map(|outcome| row(&outcome.run)));
    for RunOutcome { run, problem } in outcomes {
        if run.state == RunState::Published
            && let Some(url) = &run.pull_request
        {
            pull_requests.item(format!("{}: {url}", run.id));
        }
        match problem {
            Some(problem) => needs.item(Style::Bad.on(format!("{}: {}", run.id, one_line(problem, 5 * LINE_CHARS)))),
            None => add_needs(&mut needs, run),
        }
    }
    Document::of([table, pull_requests, needs])
}

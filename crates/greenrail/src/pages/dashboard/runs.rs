//! The dashboard's lists of runs: the first page, with the runs that need the user, and the page of one backlog.

use super::{badge, moment, paged, several, start, with_moments, with_rest};
use crate::pages::{
    LINE_CHARS,
    Language::English,
    one_line, run_cost,
    several::merits,
    words::{Words, count},
};
use greenrail_core::cause::WaitKind;
use greenrail_engine::Repository;
use greenrail_types::ids::RunId;
use greenrail_view::{Cost, RunState, RunView};
use maud::{Markup, html};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

const INBOX_SHOWN: usize = 20;
const BACKLOGS_SHOWN: usize = 3;
const NEEDS_SHOWN: usize = 3;

/// Whether the runs of a table can be ticked, and say what they need.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    ToActOn,
    ToRead,
}

/// The ids of the runs of each backlog, by [`RunView::backlog`]. Some may not have started.
pub(crate) type Members = HashMap<String, Vec<RunId>>;

fn not_started<'a>(members: &'a [RunId], runs: &[&RunView]) -> Vec<&'a RunId> {
    members.iter().filter(|id| runs.iter().all(|run| run.id != id.as_str())).collect()
}

pub(crate) fn runs(runs: &[RunView], members: &Members, known: &[Repository], page: usize) -> Markup {
    let mut inbox: Vec<_> = runs.iter().filter(|run| !run.needs().is_empty()).collect();
    // Runs that wait come first, because they lose time, and failed runs come last. `false` sorts before `true`.
    inbox.sort_by_key(|run| (run.waiting.is_empty(), run.state == RunState::Failed));
    let title = if inbox.is_empty() { "Runs".into() } else { format!("({}) Runs", inbox.len()) };
    let (shown, pager) = paged(runs, page, |page| format!("#/runs?page={page}"));
    html! {
        div id="runs" data-title=(title) data-scope="runs" {
            h1 { "Runs" }
            @if known.is_empty() { (how_to_reach_a_repository()) } @else {
                details.start id="details-start" open[inbox.is_empty()] { summary { "Start a run" } (start::form(known)) }
            }
            @if !runs.is_empty() {
                section id="inbox" aria-label="Needs you" {
                    h2 { "Needs you" }
                    @if inbox.is_empty() { p.faint { "Nothing." } } @else {
                        (several::form("act-on-inbox", html! { div.rows {
                            (head()) (with_rest("inbox", INBOX_SHOWN, inbox.iter().map(|run| row(run, Rows::ToActOn))))
                        } }))
                    }
                }
                (backlogs(runs, members))
                section id="all-runs" {
                    h2 { "All runs" }
                    div.rows.to-read { (head()) @for run in shown { (row(run, Rows::ToRead)) } }
                    (pager)
                }
            }
        }
    }
}

fn backlogs(runs: &[RunView], planned: &Members) -> Markup {
    let mut seen = HashSet::new();
    let newest: Vec<_> = runs.iter().filter(|run| run.backlog.is_some() && seen.insert(&run.backlog)).collect();
    let entry = |newest: &&RunView| {
        let members: Vec<_> = runs.iter().filter(|run| run.backlog == newest.backlog).collect();
        let planned = newest.backlog.as_ref().and_then(|backlog| planned.get(backlog));
        let left = planned.map_or(0, |planned| not_started(planned, &members).len());
        html! {
            a.card id={ "backlog-" (newest.id) } href={ "#/runs?backlog=" (newest.id) } {
                div.facts {
                    strong { (count(members.len(), "run")) " in " (repository_name(newest)) } (totals(&members))
                    @if left > 0 { span.warning { (left) " not started" } }
                }
            }
        }
    };
    html! {
        @if !newest.is_empty() {
            section id="backlogs" { h2 { "Backlogs" } (with_rest("backlogs", BACKLOGS_SHOWN, newest.iter().map(entry))) }
        }
    }
}

/// `runs` are those of `members` that exist, newest first.
pub(crate) fn backlog(runs: &[&RunView], members: &[RunId], is_kept: bool) -> Markup {
    let left = not_started(members, runs);
    let is_at_work = runs.iter().any(|run| matches!(run.state, RunState::Planning | RunState::Running));
    html! {
        div id="backlog" data-title="Backlog" data-scope="runs" {
            h1 { "Backlog" @if let Some(run) = runs.first() { " in " (repository_name(run)) } }
            @if runs.is_empty() { p.faint { "No run of this backlog has started yet." } } @else {
                p.facts { (totals(runs)) }
                @if !left.is_empty() {
                    section.card id="not-started" {
                        h2 { (left.len()) " not started" }
                        (with_rest("left", INBOX_SHOWN, left.iter().map(|id| html! { div.entry { (id.as_str()) } })))
                        @if is_at_work {}
                        @else if is_kept { (go_on(runs[0])) }
                        @else { p.faint { "To go on, start the same backlog again. If its cap is spent, give a higher one." } }
                    }
                }
                (several::form("act-on-backlog", html! { div.rows { (head()) @for run in runs.iter().rev() { (row(run, Rows::ToActOn)) } } }))
            }
        }
    }
}

fn go_on(member: &RunView) -> Markup {
    html! {
        form id="go-on" data-post={ "/runs/" (member.id) "/backlog" } data-done="Sent: Go on" {
            label { "The backlog's cap, in USD, with what it has spent " input.short name="cap" required inputmode="decimal" autocomplete="off"; }
            button.primary { "Go on" }
        }
    }
}

/// How many of these runs are in each state, what they have cost, and when the first started.
fn totals(runs: &[&RunView]) -> Markup {
    let mut states: Vec<_> = runs.iter().map(|run| run.state.to_string()).collect();
    states.sort();
    html! {
        span.chips { @for same in states.chunk_by(String::eq) { (badge(&same[0], &format!("{} {}", same.len(), same[0]))) } }
        span { (runs.iter().copied().map(Cost::of_run).sum::<Cost>().in_language(English)) }
        @if let Some(first) = runs.last() { (moment(&first.started)) }
    }
}

/// The name under which the browser keeps a run's drafts. A later run may have the same id.
pub(super) fn scope(run: &RunView) -> String {
    format!("{}@{}", run.id, run.started)
}

pub(super) fn repository_name(run: &RunView) -> String {
    Path::new(&run.repository).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn head() -> Markup {
    html! { div.row.head { span {} span { "Goal" } span { "State" } span { "Proof" } span { "Size" } span.number { "Cost" } } }
}

fn row(run: &RunView, rows: Rows) -> Markup {
    let [proof, size, _] = merits(run);
    let is_known = run.state != RunState::Unreadable;
    let goal = if run.goal.trim().is_empty() { run.id.clone() } else { one_line(&run.goal, LINE_CHARS) };
    html! {
        div.row id={ @if rows == Rows::ToActOn { "need-" } @else { "row-" } (run.id) } {
            span.tick { @if rows == Rows::ToActOn && is_known {
                input type="checkbox" name="runs" value=(run.id) aria-label={ "Choose " (run.id) } data-ready[run.is_ready_to_land()] data-scope=(scope(run));
            } }
            div.about {
                a.strong href={ "#/runs/" (run.id) } { (goal) }
                div.facts {
                    span { (run.id) } span title=(run.repository) { (repository_name(run)) }
                    @if is_known && !run.state.has_ended() { span { (run.tasks_done()) " of " (run.tasks.len()) " tasks done" } }
                    @if !run.warnings.is_empty() && is_known { span.warning { (count(run.warnings.len(), "warning")) } }
                    (moment(&run.started))
                }
                @if rows == Rows::ToActOn { (needs(run)) }
            }
            span { (badge(run.state, &English.run_state(run).text)) }
            span data-label="proof" { @if !proof.text.is_empty() {
                (proof) @if !run.proof.tests.is_empty() { span.faint { " (" (run.proof.tests.len()) ")" } }
            } }
            span { (size.text) }
            span.number { @if is_known { (run_cost(English, run)) } @else { "?" } }
        }
    }
}

fn needs(run: &RunView) -> Markup {
    let needs = run.needs();
    let has_times = run.waiting.iter().all(|wait| wait.kind == WaitKind::Quota);
    html! {
        @for need in needs.iter().take(NEEDS_SHOWN) { div.needs { @if has_times { (with_moments(need)) } @else { (need) } } }
        @if needs.len() > NEEDS_SHOWN { div.faint { "And " (needs.len() - NEEDS_SHOWN) " more." } }
        @if !needs.is_empty() && run.waits_for(WaitKind::Quota) { div.needs { "It goes on when you resume it." } }
    }
}

fn how_to_reach_a_repository() -> Markup {
    html! {
        section.card id="register" {
            h2 { "There is no repository to start a run in" }
            p { "Start greenrail serve in a repository. Or register one, and it appears here at once:" }
            pre { "greenrail repo add --name NAME --path PATH" }
        }
    }
}

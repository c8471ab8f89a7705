//! The dashboard's first page: the runs that need the user, and the list of all runs.

use super::{badge, moment, paged};
use crate::pages::{
    LINE_CHARS,
    Language::English,
    MAX_ENTRIES, one_line, run_cost,
    words::{Words, count},
};
use greenrail_engine::Repository;
use greenrail_types::check::Argv;
use greenrail_view::{RunState, RunView};
use maud::{Markup, html};
use std::path::Path;

/// `here` is the repository that the server was started in, if that is not registered.
pub(crate) fn runs(runs: &[RunView], known: &[Repository], here: Option<&Repository>, page: usize) -> Markup {
    let mut inbox: Vec<_> = runs.iter().map(|run| (run, run.needs())).filter(|(_, needs)| !needs.is_empty()).collect();
    // Runs that wait come first, because they lose time, and failed runs come last. `false` sorts before `true`.
    inbox.sort_by_key(|(run, _)| (run.waiting.is_empty(), run.state == RunState::Failed));
    let title = if inbox.is_empty() { "Runs".into() } else { format!("({}) Runs", inbox.len()) };
    let (shown, pager) = paged(runs, page, |page| format!("#/runs?page={page}"));
    html! {
        div id="runs" data-title=(title) {
            h1 { "Runs" }
            @if (known.is_empty() && runs.is_empty()) || here.is_some() { (how_to_register(here)) }
            @if runs.is_empty() && !known.is_empty() {
                section.card id="no-runs" {
                    h2 { "No runs yet" }
                    p { "Start one in a registered repository, and it shows here at once:" }
                    pre { "greenrail run \"Fix the failing test\"" }
                    ul { @for repository in known { li { (repository.name) " " span.faint { (repository.path) } } } }
                }
            }
            @if !runs.is_empty() {
                section id="inbox" aria-label="Needs you" {
                    h2 { "Needs you" }
                    @if inbox.is_empty() { p.faint { "Nothing." } }
                    @for (run, needs) in inbox.iter().take(MAX_ENTRIES) {
                        a id={ "need-" (run.id) } class={ "card need " @if run.state.has_ended() { (run.state.to_string()) } @else { "waiting" } } href={ "#/runs/" (run.id) } {
                            div { strong { (run.id) } " " (badge(run.state, &English.run_state(run).text)) }
                            div { @for need in needs.iter().take(3) { div { (need) } } }
                        }
                    }
                    @if inbox.len() > MAX_ENTRIES { p.faint { "… and " (count(inbox.len() - MAX_ENTRIES, "more run")) } }
                }
                section id="all-runs" {
                    h2 { "All runs" }
                    div.scroll { table {
                        thead { tr { th { "Run" } th { "State" } th { "Tasks" } th.number { "Cost" } th.wide { "Started" } } }
                        tbody { @for run in shown { (row(run)) } }
                    } }
                    (pager)
                }
            }
        }
    }
}

fn folder(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn row(run: &RunView) -> Markup {
    let done = run.tasks_done();
    html! {
        tr id={ "row-" (run.id) } {
            td.grows {
                a.strong href={ "#/runs/" (run.id) } { (run.id) } " " span.faint { (folder(&run.repository)) }
                div { (one_line(&run.goal, LINE_CHARS)) }
            }
            td { (badge(run.state, &English.run_state(run).text)) }
            @if run.state == RunState::Unreadable {
                td { "?" }
                td.number { "?" }
            } @else {
                td { (done) "/" (run.tasks.len()) }
                td.number { (run_cost(English, run)) }
            }
            td.wide { (moment(&run.started)) }
        }
    }
}

fn how_to_register(here: Option<&Repository>) -> Markup {
    let command = here.map_or("--name NAME --path PATH".into(), |here| {
        let name: String = folder(&here.path).chars().filter(|letter| letter.is_alphanumeric()).collect();
        let name = if name.is_empty() { "repo".into() } else { name };
        Argv(vec!["--name".into(), name, "--path".into(), here.path.clone()]).to_string()
    });
    html! {
        section.card id="register" {
            h2 { @if here.is_some() { "Show this repository here" } @else { "No repository is registered yet" } }
            p { "The dashboard reaches only the repositories that you register. Run this, and its runs appear at once:" }
            pre { "greenrail repo add " (command) }
        }
    }
}

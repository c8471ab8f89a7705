//! The HTML pages of the dashboard. The server sends a page again when it changes, and the browser patches the one that
//! it shows.
//!
//! An element that must keep its focus, its scroll position or what was typed into it needs an `id`. An element with
//! `data-pane` is left empty here, and the browser fills it, as with a log or a diff. A form is sent as JSON to the route
//! in its `data-post`.

mod actions;
mod address;
mod changes;
mod colours;
mod cost;
mod diff;
mod logs;
mod overview;
mod proof;
mod run;
mod runs;
mod several;
mod start;
mod task;
mod waits;

pub(crate) use address::{Address, Tab};
pub(crate) use diff::{diff_files, diff_lines};
pub(crate) use logs::{LogSearch, log_lines};
pub(crate) use run::stamp;
pub(crate) use runs::{Members, backlog, runs};
pub(crate) use several::{Planned, confirmation};
pub(crate) use start::start_choices;

use greenrail_view::{Live, PlanView};
use maud::{Markup, html};

/// How many tasks, jobs, runs or files one page lists.
const PAGE_SIZE: usize = 100;

/// All that is needed to draw the page of one run. The submodules each add a part of the page.
pub(crate) struct RunPage<'a> {
    pub live: &'a Live,
    pub plan: &'a PlanView,
    pub address: &'a Address,
    pub now_ms: u64,
}

/// Returns the entries of one page, and the links to the previous and the next page. Pages count from 0, and a number
/// past the end means the last page.
fn paged<T>(entries: &[T], page: usize, link: impl Fn(usize) -> String) -> (&[T], Markup) {
    let last = entries.len().saturating_sub(1) / PAGE_SIZE;
    let page = page.min(last);
    let from = page * PAGE_SIZE;
    let to = entries.len().min((page + 1) * PAGE_SIZE);
    let links = html! {
        @if last > 0 {
            nav.pager aria-label="Pages" {
                span.faint { (from + 1) "–" (to) " of " (entries.len()) }
                @if page > 0 { a.button rel="prev" href=(link(page - 1)) { "Previous" } }
                @if page < last { a.button rel="next" href=(link(page + 1)) { "Next" } }
            }
        }
    };
    (&entries[from..to], links)
}

/// A coloured label. `state` is the CSS class that gives it its colour.
fn badge(state: impl ToString, words: &str) -> Markup {
    html! { span class={ "badge " (state.to_string()) } { (words) } }
}

/// A time, which the browser shows in the user's own time zone.
fn moment(rfc_3339: &str) -> Markup {
    html! { time datetime=(rfc_3339) { (rfc_3339) } }
}

/// The same for each time in one of greenrail's own messages.
fn with_moments(message: &str) -> Markup {
    let is_time = |word: &str| word.len() == 20 && word.ends_with('Z') && word.as_bytes()[10] == b'T';
    html! {
        @for piece in message.split_inclusive(' ') {
            @let word = piece.trim_end_matches([' ', '.', ',', ';']);
            @if is_time(word) { (moment(word)) (piece[word.len()..]) } @else { (piece) }
        }
    }
}

/// The first `shown` entries, and the others behind a line that says how many they are.
fn with_rest(id: &str, shown: usize, entries: impl IntoIterator<Item = Markup>) -> Markup {
    let entries: Vec<_> = entries.into_iter().collect();
    let (first, rest) = entries.split_at(if entries.len() > shown + 1 { shown } else { entries.len() });
    html! {
        @for entry in first { (entry) }
        @if !rest.is_empty() {
            details.rest id={ "rest-of-" (id) } { summary { (rest.len()) " more" } @for entry in rest { (entry) } }
        }
    }
}

/// The page that is shown when the one that was asked for cannot be made.
pub(crate) fn problem(message: &str) -> Markup {
    html! { div id="problem" { h1 { "This page cannot be shown" } p { (message) } p { a href="#/" { "All runs" } } } }
}

/// A text field that may stay empty.
fn optional(name: &str, label: &str) -> Markup {
    html! { input name=(name) aria-label=(label) placeholder=(label) autocomplete="off"; }
}

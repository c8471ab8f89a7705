//! The HTML pages of the dashboard. The server sends a page again when it changes, and the browser patches the one that
//! it shows.
//!
//! An element that must keep its focus, its scroll position or what was typed into it needs an `id`. An element with
//! `data-pane` is left empty here: the browser fills it with a log or a diff, one page at a time.

mod actions;
mod address;
mod changes;
mod cost;
mod logs;
mod overview;
mod run;
mod runs;
mod task;

pub(crate) use address::{Address, Tab};
pub(crate) use changes::{diff_files, diff_lines};
pub(crate) use logs::log_lines;
pub(crate) use runs::runs;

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
                @if page > 0 { a.button id="previous-page" href=(link(page - 1)) { "Previous" } }
                @if page < last { a.button id="next-page" href=(link(page + 1)) { "Next" } }
            }
        }
    };
    (&entries[from..to], links)
}

/// A coloured label. `state` is the CSS class that gives it its colour.
fn badge(state: impl ToString, words: &str) -> Markup {
    html! { span class={ "badge " (state.to_string()) } { (words) } }
}

/// An empty `time` element. The browser fills it in, in the user's own time zone.
fn moment(rfc_3339: &str) -> Markup {
    html! { time datetime=(rfc_3339) {} }
}

/// The page that is shown when the one that was asked for cannot be made.
pub(crate) fn problem(message: &str) -> Markup {
    html! { div id="problem" { h1 { "This page cannot be shown" } p { (message) } p { a href="#/" { "All runs" } } } }
}

//! The form that starts a run or a backlog.

use super::optional;
use crate::pages::{dollars, plan};
use greenrail_engine::{Repository, StartChoices};
use maud::{Markup, html};
use std::path::Path;

/// What one request can carry. The server takes twice as much, and Base64 adds a third.
const MAX_UPLOAD_BYTES: usize = greenrail_input::MAX_BYTES / 4 * 5;

fn name_of(repository: &Repository) -> String {
    let folder = Path::new(&repository.path).file_name().unwrap_or_default().to_string_lossy();
    if repository.registered { repository.name.clone() } else { folder.into_owned() }
}

pub(super) fn form(known: &[Repository]) -> Markup {
    html! {
        form id="start" data-post="/start" data-done="Started." {
            div.options role="radiogroup" aria-label="What to start" {
                label { input type="radio" name="kind" value="run" checked; " One run" }
                label { input type="radio" name="kind" value="backlog"; " A backlog" }
            }
            p.faint.for-backlog { "Write a list: each item gets a run of its own, and they share the cap. Or name a file or a label." }
            textarea name="goal" rows="4" aria-label="The goal" placeholder="What should be done? You can paste or drop pictures here." {}
            div.options.for-backlog {
                (optional("file", "Or a list in the repository, such as TODO.md"))
                (optional("label", "Or the issues with this label"))
            }
            div.options id="pictures" data-pane="pictures" data-most-bytes=(MAX_UPLOAD_BYTES) {}
            label.field { "Repository"
                select name="repository" {
                    @for repository in known {
                        option value=(repository.path) selected[!repository.registered] { (name_of(repository)) }
                    }
                }
            }
            div id="choices" data-pane="choices" {}
            input.grow name="check" aria-label="Another check" placeholder="Another check, such as: make test" autocomplete="off";
            div.options {
                button.primary { "Start" }
                label.for-run { input type="checkbox" name="review_plan"; " Show me the plan first" }
                label.button { "Add files" input.unseen type="file" multiple; }
            }
        }
    }
}

/// The fields that depend on the repository. `added` is the check that the user has typed.
pub(crate) fn start_choices(choices: &StartChoices, added: &str) -> Markup {
    let plan = &choices.plan;
    html! {
        label.field { "Model"
            select name="model" {
                option value="" { "Chosen for each task" }
                @for model in &choices.models { option { (model) } }
            }
        }
        label.field { "Cap, in USD" input.short name="cap" inputmode="decimal" placeholder=(dollars(plan.max_cost_usd)) autocomplete="off"; }
        fieldset id="checks" {
            legend { "The checks that will count" }
            @for check in &plan.checks {
                label id={ "check-" (check.name) } {
                    input type="checkbox" name="skip_checks" value=(check.name) checked data-sent-if-off disabled[check.name == added.trim()];
                    " " code { (plan::check(check)) }
                }
            }
            @if plan.checks.is_empty() {
                p.warning { "greenrail has found no check in this repository. Give one below." }
            }
            label.without-checks { input type="checkbox" name="unchecked"; " Start without checks; the report says so" }
            @for command in &plan.setup { p.faint { "Set-up: " code { (command) } } }
            @if let Some(branch) = &choices.branch { p.faint { "The run starts from the last commit of " code { (branch) } ". Nothing lands until you say so." } }
            @for warning in &plan.warnings { p.warning { (warning) } }
        }
    }
}

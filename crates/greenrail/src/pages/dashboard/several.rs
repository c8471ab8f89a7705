//! The forms that act on chosen runs in two steps: the first shows what would happen, and the second does just that.

use super::optional;
use crate::{
    document::Document,
    pages::{LINE_CHARS, one_line, words::count},
};
use greenrail_view::RunView;
use maud::{Markup, html};

/// What would happen to one run, or why nothing can.
pub(crate) struct Planned {
    pub run: RunView,
    pub effect: Result<Document, String>,
}

/// `rows` have a box named `runs` for each run.
pub(super) fn form(id: &str, rows: Markup) -> Markup {
    html! {
        form.several id=(id) data-post="/several" data-done="Sent." {
            (rows)
            div.bar {
                button.link type="button" data-tick="[data-ready]" { "Choose the verified" }
                button.link type="button" data-tick="*" { "All" }
                button.link type="button" data-tick=":not(*)" { "None" }
                button.primary data-preview name="verb" value="land" { "Land" }
                button data-preview name="verb" value="publish" { "Publish" }
                button data-preview name="verb" value="dismiss" { "Dismiss" }
                label { input type="checkbox" name="squash"; " One commit for each" }
                label { input type="checkbox" name="push_only"; " No pull requests" }
            }
            div.preview id={ "preview-" (id) } data-pane="preview" {}
        }
    }
}

pub(super) fn publish_form(run: &RunView) -> Markup {
    html! {
        form id="publish" data-post="/several" data-delivers data-done="Sent: Publish" {
            input type="checkbox" name="runs" value=(run.id) checked hidden;
            textarea name="text" rows="2" aria-label="Your words above the report" placeholder="Your words above the report (optional)" {}
            (optional("title", "Title (optional)"))
            (optional("branch", "Into another branch (optional)"))
            (optional("remote", "To another remote (optional)"))
            label { input type="checkbox" name="push_only"; " Only push, with no pull request" }
            button.primary data-preview name="verb" value="publish" { "Show what would be sent" }
            div.preview id="preview-publish" data-pane="preview" {}
        }
    }
}

/// `steps` is what the browser sends back if the user confirms.
pub(crate) fn confirmation(verb: &str, planned: &[Planned], steps: &str) -> Markup {
    let possible = planned.iter().filter(|it| it.effect.is_ok()).count();
    html! {
        section.card {
            @for Planned { run, effect } in planned {
                div.claim {
                    strong { (one_line(&run.goal, LINE_CHARS)) } " " span.faint { (run.id) }
                    @match effect {
                        Ok(effect) => { (effect) }
                        Err(why) => { p.bad { (why) } }
                    }
                }
            }
            input type="hidden" name="steps" value=(steps);
            div.buttons {
                @if possible > 0 { button.primary data-delivers[verb != "Dismiss"] { (verb) " " (count(possible, "run")) } }
                button type="button" data-cancel { "Cancel" }
            }
        }
    }
}

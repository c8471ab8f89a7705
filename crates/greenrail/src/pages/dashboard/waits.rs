//! A card for each thing that a run waits for, with the forms that end the wait.

use super::{RunPage, colours::coloured, moment, with_moments, with_rest};
use crate::pages::{Language::English, plan, words::Words};
use greenrail_core::cause::WaitKind;
use greenrail_types::text;
use greenrail_view::{Action, WaitView};
use maud::{Markup, html};

const WAITS_SHOWN: usize = 5;

fn heading(wait: &WaitView) -> &'static str {
    match wait.kind {
        WaitKind::Decision => "A question",
        WaitKind::Plan => "The plan waits for your approval",
        WaitKind::Delivery => "The work waits for your approval",
        WaitKind::Publish => "Publishing waits for your approval",
        WaitKind::Budget => "A cap is reached",
        WaitKind::Quota => "A provider takes no calls",
        WaitKind::Environment => "Something on this machine is in the way",
        WaitKind::Landing => "The landing cannot go on",
        WaitKind::Takeover => "You have taken a task over",
    }
}

impl RunPage<'_> {
    pub(super) fn waits(&self) -> Markup {
        let waits = &self.run().waiting;
        // Two waits may end with the same action, whose form can stand only once.
        let mut unplaced: Vec<_> = self.live.actions.iter().collect();
        let cards = waits.iter().map(|wait| {
            let ends_it = |action: &mut &Action| match action {
                Action::Answer { decision } => *decision == wait.id,
                other => other.ends_wait_of(wait.kind),
            };
            self.wait(wait, &unplaced.extract_if(.., ends_it).collect::<Vec<_>>())
        });
        html! { div id="waits" { (with_rest("waits", WAITS_SHOWN, cards)) } }
    }

    fn wait(&self, wait: &WaitView, actions: &[&Action]) -> Markup {
        html! {
            section.card.need.waiting id={ "wait-" (wait.id.as_str()) } {
                h2 { (heading(wait)) @if !wait.tasks.is_empty() { " " span.faint { "(" (text::list(&wait.tasks)) ")" } } }
                p.prose { @if wait.kind == WaitKind::Quota { (with_moments(&wait.question)) } @else { (coloured(&wait.question)) } }
                @if let Some(until) = wait.until { p.strong {
                    @if wait.is_slept_through { "The run goes on by itself at " (moment(&until.to_string())) "." }
                    @else if until.0 <= self.now_ms { "The limit has passed. The run goes on when you resume it." }
                    @else { "No process waits for the limit. Resume the run, and it goes on at " (moment(&until.to_string())) "." }
                } }
                @if wait.kind == WaitKind::Plan {
                    div.plan id="plan" tabindex="0" { (plan::plan(self.plan)) }
                    // The plan shows the cost at its end too, but that may be scrolled out of view.
                    p id="projected" { "Projected cost: " (plan::projected_cost(self.plan)) }
                }
                div.buttons.wide-forms {
                    @for action in actions {
                        @if let Action::Answer { .. } = action { (self.answer(wait, action)) } @else { (self.form(action)) }
                    }
                }
                // A takeover needs a terminal.
                @if wait.kind == WaitKind::Takeover {
                    @for command in self.run().next.iter().filter(|command| command.contains(" takeover ")) { p { code { (command) } } }
                }
            }
        }
    }

    fn answer(&self, wait: &WaitView, action: &Action) -> Markup {
        let asked = self.live.report.decisions.iter().find(|decision| decision.id == wait.id.as_str());
        let gates = asked.map(|asked| English.hard_gates(&asked.hard_gates)).filter(|gates| !gates.is_empty());
        let hint = if wait.is_from_greenrail { "Pick yes or no" } else { "Pick an option, or write your own answer" };
        let fields = html! {
            @if let Some(gates) = &gates { p.warning { "Only you can decide this: " (gates) "." } }
            div.options {
                @for option in &wait.options {
                    button type="button" data-answer=(option) {
                        (option)
                        @if wait.recommended.as_ref() == Some(option) { " " span.faint { "(recommended by the agent)" } }
                    }
                }
            }
            textarea name="text" rows="2" required aria-label="Your answer" placeholder=(hint) {}
            button.primary { "Answer" }
            @if wait.is_memorable {
                label { input type="checkbox" name="remember" checked; " Remember for this repository" }
            }
        };
        self.form_with(&format!("answer-{}", wait.id), action, fields)
    }
}

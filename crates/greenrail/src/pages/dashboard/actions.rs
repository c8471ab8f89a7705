//! The dashboard's forms, one for each action that a run offers. A form holds its action as JSON in `data-action`, and
//! the browser sends that back unchanged.

use super::RunPage;
use crate::pages::{MAX_ENTRIES, dollars, plan};
use greenrail_core::cause::WaitKind;
use greenrail_types::text;
use greenrail_view::{Action, WaitView};
use maud::{Markup, html};
use serde_json::json;

impl RunPage<'_> {
    /// The browser asks the `confirm` question before it sends the form, and shows the `done` message afterwards.
    fn form(&self, id: &str, action: &Action, confirm: Option<&str>, done: &str, fields: Markup) -> Markup {
        html! {
            form id=(id) data-run=(self.run().id) data-action=(json!(action).to_string()) data-confirm=[confirm] data-done=(done) {
                (fields)
            }
        }
    }

    pub(super) fn offers_followup(&self) -> bool {
        self.live.actions.contains(&Action::Followup { task: None })
    }

    /// The buttons for the actions that need no text.
    pub(super) fn buttons(&self) -> Markup {
        let target = self.run().target.as_deref().unwrap_or_default();
        let button = |action: &Action| match action {
            Action::Resume => self.form("resume", action, None, "Resumed.", html! { button.primary { "Resume" } }),
            Action::Land { partial, .. } => {
                let (name, what) =
                    if *partial { ("Land finished tasks", "only the finished tasks") } else { ("Land", "this run") };
                let ask = format!("Land {what} on {target}? This moves your branch and your checkout.");
                self.form("land", action, Some(&ask), "Landing.", html! { button.primary[!*partial] { (name) } })
            }
            Action::Abort => {
                let ask = "Abort this run? Its agents are stopped, and their work is kept.";
                self.form("abort", action, Some(ask), "Aborted.", html! { button.danger { "Abort" } })
            }
            _ => html! {},
        };
        html! { div.buttons id="buttons" { @for action in &self.live.actions { (button(action)) } } }
    }

    pub(super) fn followup(&self, task: Option<&str>) -> Markup {
        let id = task.map_or("followup".into(), |task| format!("followup-on-{task}"));
        let fields = html! {
            textarea name="text" rows="3" required aria-label="What should change?" placeholder="What should change?" {}
            button.primary { "Send follow-up" }
        };
        let action = Action::Followup { task: task.map(greenrail_types::ids::TaskId::new) };
        html! {
            @if self.offers_followup() {
                details.followup id={ "details-" (id) } {
                    summary { "Follow up" @if let Some(task) = task { " on " (task) } }
                    (self.form(&id, &action, None, "The follow-up is queued.", fields))
                }
            }
        }
    }

    pub(super) fn retry(&self, task: &str) -> Markup {
        let is_for_task = |action: &&Action| matches!(action, Action::Retry { task: which } if which.as_str() == task);
        let fields = html! {
            input name="text" aria-label="Anything to tell the agent" placeholder="Anything to tell the agent (optional)";
            button.primary { "Retry " (task) }
        };
        let action = self.live.actions.iter().find(is_for_task);
        action
            .map(|action| self.form(&format!("retry-{task}"), action, None, "Trying again.", fields))
            .unwrap_or_default()
    }

    /// A card for each thing that the run waits for.
    pub(super) fn waits(&self) -> Markup {
        html! {
            div id="waits" {
                @for wait in self.run().waiting.iter().take(MAX_ENTRIES) {
                    section.card.need.waiting id={ "wait-" (wait.id.as_str()) } {
                        h2 {
                            @if wait.kind == WaitKind::Decision { "A question" } @else { "Waiting: " (wait.kind.to_string()) }
                            @if !wait.tasks.is_empty() { " " span.faint { (text::list(&wait.tasks)) } }
                        }
                        p.prose { (wait.question) }
                        @if wait.kind == WaitKind::Plan {
                            div.plan tabindex="0" { (plan::plan(self.plan)) }
                            // The plan shows the cost at its end too, but that may be scrolled out of view.
                            p id="projected" { "Projected cost: " (plan::projected_cost(self.plan)) }
                        }
                        (self.resolution(wait))
                    }
                }
            }
        }
    }

    /// The form that ends a wait. If the dashboard has none for it, this shows the commands to run instead.
    fn resolution(&self, wait: &WaitView) -> Markup {
        use WaitKind::{Budget, Delivery, Plan};
        let form = self.live.actions.iter().find_map(|action| match (action, wait.kind) {
            (Action::Answer { decision }, _) if *decision == wait.id => Some(self.answer(wait, action)),
            (Action::Approve { version, .. }, Plan | Delivery) => {
                let fields = html! { button.primary { "Approve version " (version) } };
                Some(self.form(&format!("approve-{version}"), action, None, "Approved.", fields))
            }
            (Action::RaiseCap, Budget) => {
                let hint = format!("A cap above {}", dollars(self.run().max_cost_usd));
                let fields = html! {
                    input name="text" inputmode="decimal" required aria-label="The new cap, in USD" placeholder=(hint);
                    button.primary { "Raise the cap" }
                };
                Some(self.form("raise-cap", action, None, "The cap is raised.", fields))
            }
            _ => None,
        });
        form.unwrap_or_else(|| html! { @for command in self.run().next.iter().take(3) { p { code { (command) } } } })
    }

    fn answer(&self, wait: &WaitView, action: &Action) -> Markup {
        let asked = self.live.report.decisions.iter().find(|decision| decision.id == wait.id.as_str());
        let gates = asked.map(|asked| text::list(&asked.hard_gates)).filter(|gates| !gates.is_empty());
        let hint = if wait.is_from_greenrail { "Pick yes or no" } else { "Pick an option, or write your own answer" };
        let fields = html! {
            @if let Some(gates) = &gates { p.warning { "Only you can decide this: " (gates) } }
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
            label { input type="checkbox" name="remember" checked; " Remember for this repository" }
        };
        self.form(&format!("answer-{}", wait.id), action, None, "Answered.", fields)
    }
}

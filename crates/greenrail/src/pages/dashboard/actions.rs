//! The dashboard's forms, one for each action that a run offers. A form holds its action as JSON in `data-action`, and
//! the browser sends that back unchanged.

use super::{RunPage, optional, several};
use greenrail_core::approval::Approval;
use greenrail_types::ids::TaskId;
use greenrail_view::{Action, ActionWords, Cap, TaskState, TaskView};
use maud::{Markup, html};
use serde_json::json;

/// Names the form of an action, and the draft of what is typed into it. It has no version, since neither may be lost
/// when that grows.
fn form_id(action: &Action) -> String {
    let fields = json!(action);
    let parts = ["type", "task", "decision"].into_iter().filter_map(|name| fields[name].as_str());
    parts.collect::<Vec<_>>().join("-").replace('_', "-")
}

/// Whether a slip of the hand would cost the user something.
fn needs_confirming(action: &Action) -> bool {
    use Action::{Abort, Delete, Dismiss, Land, RetryAll, Skip, Stop, Undo};
    matches!(
        action,
        Land { .. }
            | Undo { .. }
            | Abort
            | Dismiss { aborts: true }
            | Stop { .. }
            | Skip { .. }
            | RetryAll
            | Delete { .. }
    )
}

impl RunPage<'_> {
    pub(super) fn form_with(&self, id: &str, action: &Action, fields: Markup) -> Markup {
        let ActionWords { name, effect } = self.live.words_for(action);
        let question = needs_confirming(action).then(|| format!("{name}? {effect}"));
        html! {
            form id=(id) data-post={ "/runs/" (self.run().id) "/actions" } data-action=(json!(action).to_string())
                data-confirm=[question] data-delivers[action.delivers()] data-done={ "Sent: " (name) } { (fields) }
        }
    }

    /// The usual form of an action.
    pub(super) fn form(&self, action: &Action) -> Markup {
        use Action::{Abort, Approve, Delete, Finalize, Land, MergeTarget, RaiseCap, Resume, Retry, Verify};
        if let Action::Publish { .. } = action {
            return several::publish_form(self.run());
        }
        let ActionWords { name, effect } = self.live.words_for(action);
        let is_primary = match action {
            Resume | Land { partial: false, .. } => !self.live.actions.contains(&MergeTarget),
            other => matches!(other, Approve { .. } | RaiseCap { .. } | Finalize | MergeTarget),
        };
        let fields = html! {
            @match action {
                Approve { approval: Approval::Delivery, .. } => { (optional("text", "The commit's message (optional)")) }
                RaiseCap { cap } => { (self.cap_field(*cap)) }
                Retry { .. } => { (optional("text", "Anything to tell the agent (optional)")) }
                Verify { .. } => { (optional("text", "Or your own fix: a commit or a folder")) }
                Land { .. } if self.run().target.is_none() => {
                    input name="branch" required aria-label="The branch to land on" placeholder="The branch to land on";
                }
                _ => {}
            }
            button.primary[is_primary].danger[matches!(action, Abort | Delete { .. })] title=(effect) { (name) }
            @if let RaiseCap { .. } = action { span.faint { (effect) } }
        };
        self.form_with(&form_id(action), action, fields)
    }

    fn cap_field(&self, cap: Cap) -> Markup {
        let label = match cap {
            Cap::Cost => "The new cap, in USD",
            Cap::Tokens => "The new cap, in tokens",
            Cap::Time => "The new limit, such as 90m",
        };
        let likely = self.live.suggested_caps.map(|caps| caps.likely(cap));
        html! { label { (label) " " input.short name="text" required value=[likely] autocomplete="off"; } }
    }

    /// The actions that are not in the card of a wait.
    fn own_actions(&self) -> impl Iterator<Item = &Action> {
        self.live.actions.iter().filter(|action| !self.run().waiting.iter().any(|wait| action.ends_wait_of(wait.kind)))
    }

    /// The buttons beside the title.
    pub(super) fn buttons(&self) -> Markup {
        use Action::{Abort, Dismiss, Finalize, Land, Restore, Resume, RetryAll};
        let shown = self.own_actions().filter(|action| match action {
            Dismiss { aborts } => !aborts,
            other => matches!(other, Resume | Finalize | Land { .. } | RetryAll | Abort | Restore),
        });
        html! { div.buttons id="buttons" { @for action in shown { (self.form(action)) } } }
    }

    /// The actions that need fields, and the rare ones. Each opens from a line under the title.
    pub(super) fn panels(&self) -> Markup {
        use Action::{Delete, Dismiss, Land, Publish, ReloadConfig, TakeRemarks, Undo};
        let rare: Vec<_> = (self.own_actions())
            .filter(|action| match action {
                Dismiss { aborts } => *aborts,
                other => matches!(other, ReloadConfig | TakeRemarks | Undo { .. } | Delete { .. }),
            })
            .collect();
        html! {
            div.panels id="panels" {
                (self.followup(None))
                @for action in self.own_actions() {
                    @match action {
                        Publish { .. } => { (panel("publish", "Publish", self.form(action))) }
                        Land { .. } if self.run().target.is_some() => { (panel("land", "Land in another way", self.other_landing(action))) }
                        _ => {}
                    }
                }
                @if !rare.is_empty() {
                    (panel("more", "More", html! { @for action in rare {
                        div.facts { (self.form(action)) span { (self.live.words_for(action).effect) } }
                    } }))
                }
            }
        }
    }

    /// It has no question, since what landing does depends on the branch that is typed. The form itself is the second step.
    fn other_landing(&self, action: &Action) -> Markup {
        let name = self.live.words_for(action).name;
        html! {
            form id="land-otherwise" data-post={ "/runs/" (self.run().id) "/actions" } data-action=(json!(action).to_string())
                data-delivers data-done={ "Sent: " (name) } {
                textarea name="text" rows="2" aria-label="The message of the one commit" placeholder="Land one commit with this message (optional)" {}
                (optional("branch", "Land on another branch (optional)"))
                label { input type="checkbox" name="squash"; " One commit" }
                button.primary { (name) " in this way" }
            }
        }
    }

    pub(super) fn offers_followup(&self) -> bool {
        self.live.actions.contains(&Action::Followup { task: None })
    }

    fn followup(&self, task: Option<&TaskView>) -> Markup {
        let action = Action::Followup { task: task.map(|task| TaskId::new(&task.id)) };
        let ActionWords { name, effect } = self.live.words_for(&action);
        let id = form_id(&action);
        let fields = html! {
            textarea name="text" rows="3" required aria-label=(effect) placeholder=(effect) {}
            button.primary { "Send follow-up" }
            @if task.is_some_and(|task| task.state == TaskState::Running) {
                label { input type="checkbox" name="now"; " Interrupt its agent now" }
            }
        };
        html! { @if self.offers_followup() { (panel(&id, &name, self.form_with(&id, &action, fields))) } }
    }

    pub(super) fn task_forms(&self, task: &TaskView) -> Markup {
        html! { div.buttons id={ "actions-" (task.id) } { @for action in task.actions() { (self.form(&action)) } } }
    }

    pub(super) fn task_followup(&self, task: &TaskView) -> Markup {
        html! { div.panels id="task-panels" { (self.followup(Some(task))) } }
    }
}

fn panel(id: &str, name: &str, content: Markup) -> Markup {
    html! { details id={ "details-" (id) } { summary { (name) } (content) } }
}

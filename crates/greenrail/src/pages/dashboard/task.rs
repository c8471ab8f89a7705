//! The dashboard's page about one task.

use super::{PAGE_SIZE, RunPage, Tab, badge, with_rest};
use crate::pages::{drawing::Links, short_commit, words::count};
use greenrail_core::cause::CheckEnd;
use greenrail_view::{CheckPurpose, CheckView, TaskState, TaskView};
use maud::{Markup, html};

const INPUTS_SHOWN: usize = 8;

impl RunPage<'_> {
    pub(super) fn task_page(&self) -> Markup {
        let Some(task) = self.task() else { return html! { p { "This run has no such task." } } };
        let asked = self.plan.tasks.iter().find(|planned| planned.id == task.id);
        let link = |tab| self.address.at(tab, Some(&task.id)).href();
        let spans = self.spans();
        let jobs: Vec<_> = spans.iter().filter(|span| span.tasks.contains(&task.id)).collect();
        let inputs = task.depends_on.iter().chain(&task.context_from);
        let inputs =
            inputs.map(|input| html! { span { "after " a href=[self.address.to_task(input)] { (input) } " " } });
        html! {
            div id={ "task-" (task.id) } {
                h2.title { (task.id) " " (badge(task.state, &task.state.to_string())) }
                div.facts {
                    span { (task.role) @if let Some(model) = &task.model { " on " (model) } }
                    span { (count(task.invocations as usize, "call")) ", " (self.cost_of(&task.id)) }
                    @if let Some(commit) = &task.commit { span { "commit " code { (short_commit(commit)) } } }
                    @if task.saved.is_some() { a href=(link(Tab::Changes)) { (count(task.files_changed, "file")) " changed" } }
                    a href=(link(Tab::Logs)) { "Its logs" }
                    (with_rest("inputs", INPUTS_SHOWN, inputs))
                }
                @if let Some(asked) = asked {
                    p.prose { (asked.requirements) }
                    @for followup in &asked.followups { p.prose { span.faint { "You added: " } (followup) } }
                }
                @if task.state != TaskState::Done && task.failure.is_some() {
                    section.card.need.failed id="task-failure" { h2 { "Its last failure" } (self.failure_of(task)) }
                }
                (self.task_forms(task))
                (self.task_followup(task))
                (self.task_evidence(task, &self.passes_of(task)))
                section id="history" {
                    h2 { "Calls and checks" }
                    @let earlier = jobs.len().saturating_sub(PAGE_SIZE);
                    @if earlier > 0 { p { a href=(link(Tab::Logs)) { (earlier) " earlier ones" } } }
                    (self.job_list(jobs.into_iter().skip(earlier)))
                }
            }
        }
    }

    /// Only the last tree that the merge train checked proves anything: that is the one that reached the run branch.
    fn passes_of(&self, task: &TaskView) -> Vec<&CheckView> {
        let all = self.live.report.checks.iter();
        let own = all.filter(|check| check.purpose == CheckPurpose::Car && check.tasks.contains(&task.id));
        let merged_tree = if task.state == TaskState::Done { own.clone().next_back().map(|it| &it.tree) } else { None };
        own.filter(|check| Some(&check.tree) == merged_tree && check.end == CheckEnd::Passed).collect()
    }
}

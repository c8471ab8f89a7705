//! The dashboard's page about one task. It keeps what greenrail verified itself apart from what the agent only claims.

use super::{PAGE_SIZE, RunPage, Tab, badge, overview::failure};
use crate::pages::{drawing::Links, short_commit, words::count};
use greenrail_core::{cause::CheckEnd, result::Severity};
use greenrail_types::{text, time::Millis};
use greenrail_view::{CheckPurpose, CriterionView, FindingView, TaskState, TaskView};
use maud::{Markup, html};

const MAX_CHARS: usize = 20_000;

impl RunPage<'_> {
    pub(super) fn task_page(&self) -> Markup {
        let Some(task) = self.task() else { return html! { p { "This run has no such task." } } };
        let asked = self.plan.tasks.iter().find(|planned| planned.id == task.id);
        let link = |tab| self.address.at(tab, Some(&task.id)).href();
        let spans = self.spans();
        let open_failure = if task.state == TaskState::Done { None } else { task.failure.as_ref() };
        html! {
            div id={ "task-" (task.id) } {
                h2.title { (task.id) " " (badge(task.state, &task.state.to_string())) }
                p.facts {
                    span { (task.role) @if let Some(model) = &task.model { " on " (model) } }
                    span { (count(task.invocations as usize, "call")) ", " (self.cost_of(&task.id)) }
                    @if let Some(commit) = &task.commit { span { "commit " code { (short_commit(commit)) } } }
                    @for input in task.depends_on.iter().chain(&task.context_from).take(PAGE_SIZE) {
                        span { "after " a href=[self.address.to_task(input)] { (input) } }
                    }
                    @if task.saved.is_some() { a href=(link(Tab::Changes)) { (count(task.files_changed, "file")) " changed" } }
                    a href=(link(Tab::Logs)) { "Its logs" }
                }
                @if let Some(asked) = asked { p.prose { (text::head(&asked.requirements, MAX_CHARS)) } }
                @if let Some(why) = open_failure {
                    section.card.need.failed id="task-failure" { h2 { "Its last failure" } (failure(why)) }
                }
                (self.retry(&task.id))
                (self.followup(Some(&task.id)))
                div.columns id="evidence" { (self.verified(task)) (claimed(task)) }
                section id="history" {
                    h2 { "Calls and checks" }
                    (self.job_list(spans.iter().filter(|span| span.tasks.contains(&task.id)).take(PAGE_SIZE)))
                }
            }
        }
    }

    fn verified(&self, task: &TaskView) -> Markup {
        let report = &self.live.report;
        let train_checks =
            report.checks.iter().filter(|check| check.purpose == CheckPurpose::Car && check.tasks.contains(&task.id));
        // Only the last tree that the merge train checked proves anything: that is the one that was merged into the run
        // branch.
        let merged_tree = if task.state == TaskState::Done {
            train_checks.clone().next_back().map(|check| &check.tree)
        } else {
            None
        };
        let passes: Vec<_> =
            train_checks.filter(|check| Some(&check.tree) == merged_tree && check.end == CheckEnd::Passed).collect();
        let judgments: Vec<_> = report.judgments.iter().filter(|judgment| judgment.task == task.id).collect();
        let findings: Vec<_> =
            task.acceptance.iter().filter(|finding| finding.state != CriterionView::Claimed).collect();
        html! {
            section.card id="verified" {
                h2 { "Seen by greenrail" }
                @if passes.is_empty() && judgments.is_empty() && findings.is_empty() {
                    p.faint { "It has passed no check or judgment of its own. The report shows what the whole run passed." }
                }
                ul.evidence {
                    @for check in passes { li {
                        span.good { "passed " } a href=[self.address.to_job(check.job)] { (check.name) }
                        span.faint { " in " (Millis(check.took_ms).to_string()) }
                        @if check.flaky { span.warning { " flaky" } }
                    } }
                    @for judgment in judgments { li {
                        @if judgment.passed { span.good { "passed " } } @else { span.bad { "refused " } }
                        "by " (judgment.model.as_deref().unwrap_or("a judge")) ": " (text::head(&judgment.criterion, 1000))
                        @if let Some(findings) = &judgment.findings { pre { (text::head(findings, MAX_CHARS)) } }
                    } }
                    @for each in findings { (finding(each)) }
                }
            }
        }
    }
}

fn finding(finding: &FindingView) -> Markup {
    html! {
        li {
            (finding.id) ": " (finding.criterion)
            div.faint { (finding.evidence) }
            @match &finding.state {
                CriterionView::Confirmed => { div.good { "The files and commands that it names were seen." } }
                CriterionView::Claimed => {}
                CriterionView::Unmet(why) => { div.bad { (why) } }
            }
        }
    }
}

fn claimed(task: &TaskView) -> Markup {
    html! {
        section.card id="claimed" {
            h2 { "What the agent says " span.faint { "(not verified)" } }
            @if task.summary.is_none() && task.output.is_none() { p.faint { "It has given no summary." } }
            @for words in task.summary.iter().chain(&task.output) { p.prose { (text::head(words, MAX_CHARS)) } }
            ul.evidence {
                @for each in task.acceptance.iter().filter(|finding| finding.state == CriterionView::Claimed) { (finding(each)) }
                @for issue in task.issues.iter().take(PAGE_SIZE) {
                    li { span.warning.bad[issue.severity == Severity::Blocking] { "issue " } (issue.text) }
                }
            }
        }
    }
}

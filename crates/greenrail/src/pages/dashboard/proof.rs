//! A run's verdict and its evidence. What greenrail saw, what reviewers said and what is only an agent's word stand
//! apart.

use super::{RunPage, Tab, with_rest};
use crate::pages::{drawing::Links, report};
use greenrail_core::result::Severity;
use greenrail_types::{graph::TaskKind, time::Millis};
use greenrail_view::{CheckView, CriterionView, FindingView, ModelReview, ProofView, RunState, TaskState, TaskView};
use maud::{Markup, html};

const SHOWN: usize = 8;

impl RunPage<'_> {
    pub(super) fn verdict(&self) -> Markup {
        let run = self.run();
        let verdict = match run.state {
            RunState::Verified | RunState::Landed | RunState::Published if !run.checked => "Finished, but not checked",
            RunState::Verified => "Verified",
            RunState::Landed if run.partial => "Landed in part",
            RunState::Landed => "Verified and landed",
            RunState::Published => "Verified and published",
            RunState::Undone => "Landed, and then undone",
            RunState::Failed => "Not verified: the run has failed",
            RunState::Aborted => "Aborted",
            _ if self.live.report.proof_headline().is_some() => "Verified",
            _ => return html! {},
        };
        html! {
            section id="verdict" class={ "card need verdict " (run.state.to_string()) } {
                h2 { (verdict) }
                (report::standing(&self.live.report))
            }
        }
    }

    pub(super) fn run_evidence(&self) -> Markup {
        let report = &self.live.report;
        let mut speakers: Vec<_> = report.done().filter(|task| !report.is_review(task) && has_claims(task)).collect();
        // What is said of the change matters more than what a scout has found.
        speakers.sort_by_key(|task| task.kind != TaskKind::Changeset);
        let reviews = report.model_reviews();
        let is_empty = report.verified_by.is_empty() && speakers.is_empty() && reviews.is_empty();
        let claims = speakers.iter().map(|task| {
            html! { div.claim { a.strong href=[self.address.to_task(&task.id)] { (task.id) } (claims(task)) } }
        });
        let seen = self.seen(&report.run.proof, &report.verified_by.iter().collect::<Vec<_>>());
        html! { @if !is_empty { (self.evidence(seen, &reviews, with_rest("claims", SHOWN / 2, claims))) } }
    }

    pub(super) fn task_evidence(&self, task: &TaskView, passes: &[&CheckView]) -> Markup {
        let reviews: Vec<_> = self.live.report.model_reviews().into_iter().filter(|it| it.task == task.id).collect();
        let findings = task.acceptance.iter().filter(|finding| finding.state != CriterionView::Claimed);
        let seen = html! {
            (self.seen(&task.proof.clone().unwrap_or_default(), passes))
            @for each in findings { (finding(each)) }
        };
        self.evidence(seen, &reviews, claims(task))
    }

    fn evidence(&self, seen: Markup, reviews: &[ModelReview], claims: Markup) -> Markup {
        html! {
            div.columns id="evidence" {
                div {
                    section.card id="verified" { h2 { "Seen by greenrail" } (seen) }
                    @if !reviews.is_empty() {
                        section.card id="reviewed" {
                            h2 { "What reviewers said" }
                            (with_rest("model-reviews", SHOWN / 2, reviews.iter().rev().map(|it| self.review(it))))
                        }
                    }
                }
                section.card.claimed id="claimed" {
                    h2 { "Only the agent's word " span.faint { "(not verified)" } }
                    @if claims.0.is_empty() { p.faint { "It has given no summary. What it said is in its log." } } @else { (claims) }
                }
            }
        }
    }

    fn seen(&self, proof: &ProofView, passes: &[&CheckView]) -> Markup {
        let proving = proof.tests.iter().map(ToString::to_string).chain(proof.checks.iter().cloned());
        let pass = |check: &&CheckView| {
            html! { div.entry {
                span.good { "passed " } a href=[self.address.to_job(check.job)] { (check.name) }
                span.faint { " in " (Millis(check.took_ms).to_string()) }
                @if check.flaky { span.warning { " flaky" } }
            } }
        };
        let diff = self.address.at(Tab::Changes, None).href();
        let unnoticed =
            proof.unnoticed.iter().map(|it| html! { div.entry { a href=(diff) { code { (it.path) " " (it.name) } } } });
        html! {
            @if proof.tests.is_empty() && proof.checks.is_empty() {
                p.faint { "No test has gone from red to green." }
            } @else {
                h3 { "Red without the change, green with it" }
                (with_rest("tests", SHOWN, proving.map(|name| html! { div.entry.proving { code { (name) } } })))
            }
            @if !passes.is_empty() { h3 { "Checks" } (with_rest("checks", SHOWN, passes.iter().map(pass))) }
            @if !proof.unnoticed.is_empty() {
                h3.warning { "Changed code that no test notices" }
                (with_rest("unnoticed", SHOWN, unnoticed))
            }
        }
    }

    fn review(&self, review: &ModelReview) -> Markup {
        let is_task = self.run().tasks.iter().any(|task| task.id == review.task);
        html! {
            div.claim {
                @if review.has_passed { span.good { "passed" } } @else { span.bad { "refused" } }
                " by " (review.model) ": "
                @if is_task { a href=[self.address.to_task(review.task)] { (review.task) } } @else { "the whole run" }
                @if let Some(criterion) = review.criterion { div.prose.faint { "Asked whether: " (criterion) } }
                @for words in &review.words { div.prose { (words) } }
            }
        }
    }
}

fn has_claims(task: &TaskView) -> bool {
    !claims(task).0.is_empty()
}

fn claims(task: &TaskView) -> Markup {
    let is_outdated = task.failure.is_some() && task.state != TaskState::Done && task.summary.is_some();
    html! {
        @if is_outdated { p.bad { "It said this of an attempt that then failed:" } }
        @for words in task.words() { div.prose { (words) } }
        @if let Some(reason) = &task.no_test_reason { div.prose { span.faint { "Why no test can show it: " } (reason) } }
        @for each in task.acceptance.iter().filter(|finding| finding.state == CriterionView::Claimed) { (finding(each)) }
        @for issue in &task.issues {
            div.entry { span.warning.bad[issue.severity == Severity::Blocking] { "issue " } (issue.text) }
        }
    }
}

fn finding(finding: &FindingView) -> Markup {
    html! {
        div.entry {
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

//! The dashboard's "Diff" tab: the choice of a diff, the reviews that the user has sent, and the form for the next one.

use super::{Address, RunPage, Tab, badge, moment, with_rest};
use crate::pages::{LINE_CHARS, drawing::Links, one_line, words::count};
use greenrail_types::ids::TaskId;
use greenrail_view::{Action, TaskState, TaskView, UserReviewView};
use maud::{Markup, html};
use serde_json::json;

const CHOICES_SHOWN: usize = 8;

impl RunPage<'_> {
    /// The task whose diff is shown. While the run branch has nothing, that is the first with saved work.
    fn task_of_diff(&self) -> Option<&TaskView> {
        let run = self.run();
        let is_empty = run.head == run.base && self.address.since.is_none();
        self.task().or_else(|| run.tasks.iter().find(|task| is_empty && task.has_unmerged_work()))
    }

    fn since_review(&self, number: usize) -> String {
        Address { since: Some(number), ..self.address.at(Tab::Changes, None) }.href()
    }

    pub(super) fn changes(&self) -> Markup {
        let run = self.run();
        let task = self.task_of_diff();
        let review = self.address.since.and_then(|number| self.live.user_reviews.get(number.checked_sub(1)?));
        let query = match (task, review) {
            (Some(task), _) => format!("task={}", task.id),
            (None, Some(sent)) => format!("since={}", sent.review.seen),
            (None, None) => String::new(),
        };
        let unmerged = task.filter(|task| task.state != TaskState::Done);
        html! {
            (self.choices(task))
            @if let Some(task) = unmerged {
                p.warning id="unmerged" { "This is the saved work of " (task.id) ", which is " (task.state.to_string()) ". It is not on the run branch." }
            } @else if task.is_none() && run.tasks.iter().any(TaskView::has_unmerged_work) {
                p.warning id="unmerged" { "Tasks that are not done have saved work, which this diff does not have. Choose one above." }
            }
            (self.sent_reviews())
            div id={ "diff-" (query) } data-pane="diff" data-source={ "/runs/" (run.id) "/diff" } data-query=(query)
                data-version=[task.map_or(Some(&run.head), |task| task.saved.as_ref())]
                data-task=[unmerged.map(|task| &task.id)] data-sent=(self.sent_comments()) {}
            @if self.offers_followup() { (self.review_form(unmerged)) }
        }
    }

    fn choices(&self, chosen: Option<&TaskView>) -> Markup {
        let run = self.run();
        let chip = |href: String, is_chosen: bool, class: &str, name: &str| {
            html! { a class={ "badge " (class) } href=(href) aria-current=[is_chosen.then_some("true")] { (name) } }
        };
        let is_chosen = |task: &TaskView| chosen.is_some_and(|it| it.id == task.id);
        let mut tasks: Vec<_> = run.tasks.iter().filter(|task| task.files_changed > 0).collect();
        let is_far = tasks.iter().position(|task| is_chosen(task)).is_some_and(|at| at >= CHOICES_SHOWN);
        tasks.sort_by_key(|task| (!(is_far && is_chosen(task)), task.state == TaskState::Done));
        let of_task = |task: &TaskView| {
            let class = if task.state == TaskState::Done { "" } else { "waiting" };
            chip(self.address.at(Tab::Changes, Some(&task.id)).href(), is_chosen(task), class, &task.id)
        };
        let reviews = &self.live.user_reviews;
        let since = self.address.since;
        html! {
            nav.chips id="whose" aria-label="Whose changes" {
                @if run.head != run.base || tasks.is_empty() {
                    (chip(self.address.at(Tab::Changes, None).href(), chosen.is_none() && since.is_none(), "", "The whole run"))
                }
                @if reviews.last().is_some_and(|last| last.review.seen.as_str() != run.head) {
                    (chip(self.since_review(reviews.len()), since == Some(reviews.len()), "running", "Since your last review"))
                }
                (with_rest("tasks", CHOICES_SHOWN, tasks.into_iter().map(of_task)))
            }
        }
    }

    fn taker_of(&self, sent: &UserReviewView) -> Option<&TaskView> {
        self.run().tasks.iter().find(|task| task.id == sent.taken_by)
    }

    /// As JSON, for the browser to put under their lines.
    fn sent_comments(&self) -> String {
        let mut comments = Vec::new();
        for sent in &self.live.user_reviews {
            let state = self.taker_of(sent).map(|task| task.state.to_string()).unwrap_or_default();
            let outcome = format!("Sent to {}, which is {state}", sent.taken_by);
            let of_review = sent
                .review
                .comments
                .iter()
                .map(|comment| json!({"comment": comment, "task": sent.review.task, "outcome": outcome}));
            comments.extend(of_review);
        }
        json!(comments).to_string()
    }

    fn sent_reviews(&self) -> Markup {
        let newest_first = self.live.user_reviews.iter().enumerate().rev();
        html! { div id="reviews" { (with_rest("reviews", 1, newest_first.map(|(at, sent)| self.sent_review(at + 1, sent)))) } }
    }

    fn sent_review(&self, number: usize, sent: &UserReviewView) -> Markup {
        let review = &sent.review;
        let task = self.taker_of(sent);
        html! {
            section.card id={ "review-" (number) } {
                div.facts {
                    h2 { "Your review " (number) }
                    (moment(&sent.at.to_string()))
                    span {
                        "went to " a href=[self.address.to_task(&sent.taken_by)] { (sent.taken_by) }
                        @if let Some(task) = task { " " (badge(task.state, &task.state.to_string())) }
                    }
                    @if review.seen.as_str() != self.run().head {
                        a href=(self.since_review(number)) { "What has changed since" }
                    }
                }
                @if !review.note.trim().is_empty() { p.prose { (review.note) } }
                @if !review.comments.is_empty() {
                    details id={ "comments-" (number) } {
                        summary { (count(review.comments.len(), "comment")) }
                        ul { @for comment in &review.comments {
                            li { code { (comment.path) ":" (comment.line) } div.prose { (comment.text) } }
                        } }
                    }
                }
                @if let Some(failure) = task.and_then(|task| task.failure.as_ref()) {
                    p.bad { (one_line(&failure.message, LINE_CHARS)) }
                } @else if let Some(summary) = task.filter(|task| task.state == TaskState::Done).and_then(|task| task.summary.as_ref()) {
                    p.prose { span.faint { "The agent says: " } (summary) }
                }
            }
        }
    }

    fn review_form(&self, unmerged: Option<&TaskView>) -> Markup {
        let fields = html! {
            div id="drafts" data-pane="drafts" {}
            input type="hidden" name="seen" value=(self.run().head);
            textarea name="text" rows="1" aria-label="Words on the whole change" placeholder="Words on the whole change (optional)" {}
            button.primary { "Send the review" }
        };
        self.form_with("review", &Action::Followup { task: unmerged.map(|task| TaskId::new(&task.id)) }, fields)
    }
}

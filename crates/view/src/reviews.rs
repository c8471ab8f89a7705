//! What reviewers have said of a run's work: the models that judged it, and the user.

use crate::{
    report::Report,
    tasks::{TaskState, TaskView},
};
use greenrail_core::{result::Severity, run::Run, user_review::UserReview};
use greenrail_types::{graph::TaskKind, ids::RoleName, time::Timestamp};

/// The verdict of one model on the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelReview<'a> {
    /// The task that was judged, or else the task that is the review.
    pub task: &'a str,
    pub model: &'a str,
    /// What a judge was asked.
    pub criterion: Option<&'a str>,
    pub has_passed: bool,
    /// A judge that passes the work says nothing more.
    pub words: Vec<&'a str>,
}

impl Report {
    /// Whether the task reviews the run's change. In a run that changes nothing, a reviewer's words are its result.
    pub fn is_review(&self, task: &TaskView) -> bool {
        task.role == RoleName::reviewer().as_str()
            && task.kind == TaskKind::Text
            && self.run.tasks.iter().any(|other| other.kind == TaskKind::Changeset)
    }

    /// The reviews that are tasks, and then every judgment, oldest first.
    pub fn model_reviews(&self) -> Vec<ModelReview<'_>> {
        let reviews = self.run.tasks.iter().filter(|task| self.is_review(task));
        let reviews = reviews.filter(|task| task.state == TaskState::Done || !task.issues.is_empty()).map(|task| {
            // A single word, such as PASS, says no more than the verdict.
            let said = task.words().into_iter().filter(|words| !words.chars().all(|it| it.is_ascii_alphabetic()));
            ModelReview {
                task: &task.id,
                model: task.model.as_deref().unwrap_or_default(),
                criterion: None,
                has_passed: task.issues.iter().all(|issue| issue.severity != Severity::Blocking),
                words: said.chain(task.issues.iter().map(|issue| issue.text.as_str())).collect(),
            }
        });
        let judgments = self.judgments.iter().map(|judgment| ModelReview {
            task: &judgment.task,
            model: judgment.model.as_deref().unwrap_or_default(),
            criterion: Some(&judgment.criterion),
            has_passed: judgment.passed,
            words: judgment.findings.as_deref().into_iter().collect(),
        });
        reviews.chain(judgments).collect()
    }
}

/// A review that the user has sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserReviewView {
    pub review: UserReview,
    /// The task that it went to.
    pub taken_by: String,
    pub at: Timestamp,
}

impl UserReviewView {
    /// Oldest first.
    pub(crate) fn all(run: &Run) -> Vec<Self> {
        let sent = run.requests().reviews().iter();
        sent.map(|it| Self { review: it.review.clone(), taken_by: it.taken_by.to_string(), at: it.at }).collect()
    }
}

//! What the user has sent to a run from a front end, and whether they are done with it.

use crate::user_review::UserReview;
use greenrail_types::{ids::TaskId, time::Timestamp};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requests {
    pub(super) keys: Vec<String>,
    pub(super) reviews: Vec<SentReview>,
    pub(super) is_dismissed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SentReview {
    pub review: UserReview,
    pub taken_by: TaskId,
    pub at: Timestamp,
}

impl Requests {
    /// The keys of the requests that the run has taken, and the ids of their comments.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        let comments = self.reviews.iter().flat_map(|sent| &sent.review.comments);
        self.keys.iter().chain(comments.map(|comment| &comment.id))
    }

    pub fn has_taken(&self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// Oldest first.
    pub fn reviews(&self) -> &[SentReview] {
        &self.reviews
    }

    pub fn is_dismissed(&self) -> bool {
        self.is_dismissed
    }
}

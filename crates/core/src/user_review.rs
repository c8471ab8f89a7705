//! The user's review of a change: their comments on its lines, which are sent as one follow-up.

use greenrail_types::ids::{Oid, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserReview {
    /// The task whose agent is told. With none, the review becomes a task of its own.
    pub task: Option<TaskId>,
    /// The commit of the run branch that the user read.
    pub seen: Oid,
    /// What the user says of the change as a whole. It may be empty if there are comments.
    pub note: String,
    pub comments: Vec<LineComment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    /// Chosen by the front end. A comment that is sent again is not passed on again.
    pub id: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// For a removed line, its number in the old file.
    pub line: u64,
    pub is_removed: bool,
    /// What the line holds.
    pub code: String,
    pub text: String,
}

//! What in the user's checkout keeps a landing from moving their branch.

use greenrail_types::{
    checkout::{LocalState, Operation},
    text::ShortList,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CheckoutObstacle {
    /// The move would overwrite the user's uncommitted files.
    LocalFiles {
        worktree: String,
        files: ShortList<(String, LocalState)>,
    },
    InProgress {
        operation: Operation,
        worktree: String,
    },
    /// One of git's lock files is in the checkout.
    Locked {
        lock: String,
        half_checked_out: ShortList,
    },
    /// Git failed while it wrote the files.
    CheckoutFailed {
        git_message: String,
        half_checked_out: ShortList,
    },
    /// Git wrote the files, and then could not move the branch.
    RefRefused {
        git_message: String,
        staged: ShortList,
    },
}

//! Turns what git finds in the way of a landing into the obstacle that the journal stores.

use crate::files::path_text;
use greenrail_core::cause::{CheckoutObstacle, LandingObstacle};
use greenrail_git::Blocked;
use greenrail_types::text::ShortList;
use std::path::PathBuf;

/// How many files an obstacle names.
const MOST_FILES: usize = 20;

pub(super) fn obstacle(blocked: Blocked) -> LandingObstacle {
    let listed = |paths: Vec<PathBuf>| ShortList::at_most(MOST_FILES, paths.iter().map(path_text));
    let obstacle = match blocked {
        Blocked::BranchGone { branch, .. } => return LandingObstacle::BranchGone { branch },
        Blocked::LocalFiles { worktree, files } => CheckoutObstacle::LocalFiles {
            worktree: path_text(worktree),
            files: ShortList::at_most(MOST_FILES, files.iter().map(|file| (path_text(&file.path), file.state))),
        },
        Blocked::InProgress { operation, worktree } => {
            CheckoutObstacle::InProgress { operation, worktree: path_text(worktree) }
        }
        Blocked::Locked { lock, half_checked_out } => {
            CheckoutObstacle::Locked { lock: path_text(lock), half_checked_out: listed(half_checked_out) }
        }
        Blocked::CheckoutFailed { git_message, half_checked_out } => {
            CheckoutObstacle::CheckoutFailed { git_message, half_checked_out: listed(half_checked_out) }
        }
        Blocked::RefRefused { git_message, staged } => {
            CheckoutObstacle::RefRefused { git_message, staged: listed(staged) }
        }
    };
    LandingObstacle::Checkout { obstacle }
}

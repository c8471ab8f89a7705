//! Rebases, squashes and reverts a range of commits. These only write new commits; no ref moves and no checkout
//! changes.

use std::path::PathBuf;

use crate::{Merge, Repo, Result, Sign};
use greenrail_types::ids::Oid;

/// The result of applying a range of commits on top of another commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replayed {
    /// Holds the new head. That is `onto` itself if there was nothing left to change.
    Done(Oid),
    Conflicted {
        paths: Vec<PathBuf>,
    },
}

impl Repo {
    /// Replays `base..head` on `onto`, commit by commit, with their messages and authors. Those that become empty
    /// are dropped.
    pub fn replay(&self, base: &Oid, head: &Oid, onto: &Oid, sign: Sign) -> Result<Replayed> {
        if base == onto {
            return Ok(Replayed::Done(head.clone()));
        }
        let mut tip = onto.clone();
        let mut tip_tree = self.tree_of(onto)?;
        for commit in self.commits_between(base, head)? {
            match self.merge(commit.parents.first().unwrap_or(base), &commit.id, &tip)? {
                Merge::Conflicted { paths, .. } => return Ok(Replayed::Conflicted { paths }),
                Merge::Clean { tree } if tree == tip_tree => {}
                Merge::Clean { tree } => {
                    tip = self.commit_like(&commit, &tree, &tip, sign)?;
                    tip_tree = tree;
                }
            }
        }
        Ok(Replayed::Done(tip))
    }

    /// Applies all of `base..head` as one commit on top of `onto`.
    pub fn squash(&self, base: &Oid, head: &Oid, onto: &Oid, message: &str, sign: Sign) -> Result<Replayed> {
        Ok(match self.merge(base, head, onto)? {
            Merge::Conflicted { paths, .. } => Replayed::Conflicted { paths },
            Merge::Clean { tree } if tree == self.tree_of(onto)? => Replayed::Done(onto.clone()),
            Merge::Clean { tree } => Replayed::Done(self.commit(&tree, &[onto], message, sign)?),
        })
    }

    /// Writes one commit on top of `onto` that reverts `base..head`.
    pub fn revert(&self, base: &Oid, head: &Oid, onto: &Oid, message: &str, sign: Sign) -> Result<Replayed> {
        self.squash(head, base, onto, message, sign)
    }
}

//! Finds the verified runs whose work the user has put on their branch with git: merged, rebased, picked or squashed.

use crate::{
    error::{Error, Result},
    service::Service,
    threads::lock,
};
use greenrail_git::{Merge, Repo};
use greenrail_types::ids::Oid;
use greenrail_view::{RunState, RunView};
use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    path::PathBuf,
};

/// For each run's head, the tip that it was last compared with, and whether that had its work. A server lists its runs
/// every second.
pub(crate) type KnownMerges = HashMap<Oid, (Oid, bool)>;

pub(super) fn may_be_merged(view: &RunView) -> bool {
    view.state == RunState::Verified && view.base_moved && view.head != view.base && !view.next.is_empty()
}

impl Service {
    /// Whether `tip` has the work of each of these runs.
    pub(super) fn are_merged(&self, repo: &Repo, tip: &Oid, views: &[&RunView]) -> Result<Vec<bool>> {
        let oid = |text: &str| text.parse::<Oid>().map_err(Error::internal);
        let changes = views.iter().map(|view| Ok((oid(&view.base)?, oid(&view.head)?))).collect::<Result<Vec<_>>>()?;
        let known = |head: &Oid| Some(lock(&self.process.merges).get(head).filter(|(at, _)| at == tip)?.1);
        let unknown: Vec<_> = changes.iter().filter(|(_, head)| known(head).is_none()).collect();
        if !unknown.is_empty() {
            let heads: Vec<_> = unknown.iter().map(|(_, head)| head.clone()).collect();
            let outside_history: HashSet<_> = repo.not_in_history(tip, &heads)?.into_iter().collect();
            let mut changed_since = HashMap::new();
            for (base, head) in unknown {
                let is_merged = if outside_history.contains(head) {
                    let changed = match changed_since.entry(base) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(place) => place.insert(changed_paths(repo, base, tip)?),
                    };
                    changed_paths(repo, base, head)?.is_subset(changed) && has_in_other_commits(repo, base, head, tip)?
                } else {
                    // Git does not list a commit that this clone lacks, either.
                    repo.find_commit(head.as_str())?.is_some()
                };
                lock(&self.process.merges).insert(head.clone(), (tip.clone(), is_merged));
            }
        }
        Ok(changes.iter().map(|(_, head)| known(head).unwrap_or_default()).collect())
    }
}

fn changed_paths(repo: &Repo, from: &Oid, to: &Oid) -> Result<HashSet<PathBuf>> {
    Ok(repo.changes(from, to)?.into_iter().map(|change| change.path).collect())
}

fn has_in_other_commits(repo: &Repo, base: &Oid, head: &Oid, tip: &Oid) -> Result<bool> {
    Ok(match repo.merge(base, head, tip)? {
        Merge::Clean { tree } => tree == repo.tree_of(tip)?,
        // The user may have gone on to edit the same lines. A copy of the last commit is not enough if there are more.
        Merge::Conflicted { .. } => {
            let copies = repo.commits_between(base, head)?.into_iter().map(|it| repo.has_copy_of(&it.id, base, tip));
            copies.collect::<Result<Vec<_>, _>>()?.iter().all(|has_copy| *has_copy)
        }
    })
}

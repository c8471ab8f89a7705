//! The reset of a warm workspace, in which git is shown only the files that have to be written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::index_file::{self, OnDisk, Stored};
use super::survey::Survey;
use crate::error::IoContext;
use crate::files::{self, Lock};
use crate::process::{bytes_of, path_from};
use crate::{Mode, Result, TreeEntry};

/// What it takes to bring a surveyed workspace to a tree.
pub(super) struct Mending<'a> {
    survey: Survey<'a>,
    /// For each file of the tree, the entry that stays as it is, if one does.
    staying: Vec<Option<Stored<'a>>>,
    /// The others, each with the entry from which git is to check it out.
    due: Vec<(&'a TreeEntry, Vec<u8>)>,
    /// The paths at which nothing of what is there now may stay.
    outdated: Vec<PathBuf>,
    /// The directories in or under which anything is amiss.
    pub(super) unsettled: HashSet<PathBuf>,
}

impl<'a> Mending<'a> {
    /// `None` where git has to reset the whole tree.
    pub(super) fn plan(survey: Survey<'a>, tracked: &'a [TreeEntry]) -> Option<Self> {
        let mut staying = Vec::with_capacity(tracked.len());
        let mut due = Vec::new();
        let mut outdated = Vec::new();
        let mut old = survey.entries.iter().peekable();
        let gone = |entry: &Stored<'_>| (entry.mode()? != Mode::Gitlink).then(|| path_from(entry.path));
        for file in tracked {
            let path = bytes_of(&file.path);
            while let Some((entry, _)) = old.next_if(|(entry, _)| entry.path < path) {
                outdated.push(gone(entry)?);
            }
            match old.next_if(|(entry, _)| entry.path == path && entry.holds(file)) {
                Some((entry, OnDisk::Untouched)) => {
                    staying.push(Some(*entry));
                    continue;
                }
                _ if file.mode == Mode::Gitlink || may_be_special_to_git(path) => return None,
                Some((entry, OnDisk::Doubtful)) => due.push((file, entry.bytes().to_vec())),
                _ => {
                    outdated.push(file.path.clone());
                    due.push((file, index_file::entry(file, None)));
                }
            }
            staying.push(None);
        }
        for (entry, _) in old {
            outdated.push(gone(entry)?);
        }
        let amiss = outdated.iter().chain(&survey.strays);
        let unsettled = amiss.flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        Some(Mending { survey, staying, due, outdated, unsettled })
    }
}

/// Git vets a path as it enters an index, for the many spellings of `.git`, and `.gitattributes` bears on other files.
fn may_be_special_to_git(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').any(|name| {
        let folded: Vec<u8> = name.iter().filter(|byte| byte.is_ascii()).map(u8::to_ascii_lowercase).collect();
        folded.starts_with(b".git") || folded.iter().any(|byte| matches!(byte, b'~' | b'\\'))
    })
}

impl Workspace {
    /// Leaves the files and the index as `git read-tree -u --reset` would, once the strays are swept away.
    pub(super) fn mend(&self, lock: &Lock, mending: &Mending<'_>) -> Result<()> {
        let Mending { survey: Survey { index, .. }, staying, due, outdated, .. } = mending;
        if due.is_empty() && outdated.is_empty() {
            return Ok(());
        }
        for path in outdated {
            if files::inspect_within(&self.dir, path)?.is_some() {
                files::remove_with_empty_parents(&self.dir, path)?;
            }
        }
        if !due.is_empty() {
            index.write_distrusted(&self.draft_index(), due.iter().map(|(_, entry)| &entry[..]))?;
            self.git(lock, &self.draft_index()).args(["checkout-index", "--all", "--force"]).run()?;
        }
        let as_written = |file: &TreeEntry| {
            let path = self.dir.join(&file.path);
            Ok(index_file::entry(file, Some(&path.symlink_metadata().cannot("inspect", &path)?)))
        };
        let written = due.iter().map(|(file, _)| as_written(file)).collect::<Result<Vec<_>>>()?;
        let mut written = written.iter().map(Vec::as_slice);
        let entries = staying.iter().filter_map(|entry| entry.as_ref().map(Stored::bytes).or_else(|| written.next()));
        index.write_other(&self.index(), entries).map(drop)
    }
}

//! Takes a snapshot of a directory that greenrail does not manage as a workspace, such as one in which the user worked
//! by hand.

use std::path::Path;

use super::{Workspace, WorkspaceOptions, last_reset::LastReset, snapshot::WorkspaceSnapshot};
use crate::{Mode, Repo, Result, files, listing};
use greenrail_types::ids::Oid;

impl Repo {
    /// Saves the files in `dir`, an absolute path, as a tree based on `base`. Nothing in `dir` is changed, and
    /// submodules stay as `base` has them. An ignored file is left out, unless it is staged in `dir` or the commit
    /// `earlier` has it.
    pub fn snapshot_dir(
        &self,
        dir: &Path,
        base: &Oid,
        earlier: Option<&Oid>,
        options: WorkspaceOptions,
    ) -> Result<WorkspaceSnapshot> {
        let scratch = files::scratch_dir()?;
        let workspace = Workspace::at(self, dir.to_owned(), scratch.path().to_owned(), options)?;
        let tracked = self.tracked_files(base)?;
        let gitlinks = tracked.iter().filter(|file| file.mode == Mode::Gitlink).cloned().collect();
        let mut record = LastReset::new(base.clone(), String::new(), gitlinks);
        if let Some(earlier) = earlier {
            let files = self.tracked_files(earlier)?;
            let added = files.iter().filter(|file| listing::find(&tracked, &file.path).is_none());
            record.earlier_additions = added.map(|file| file.path.clone()).collect();
        }
        let (tree, nested_repos) = workspace.write_tree(&workspace.lock()?, &record, base, Some(base))?;
        Ok(WorkspaceSnapshot { tree, submodule_changes: Vec::new(), nested_repos })
    }
}

//! Saving the files of a directory that is no workspace of ours.

use std::path::Path;

use super::{Workspace, WorkspaceOptions, WorkspaceSnapshot, record::Record};
use crate::{Mode, Repo, Result, files, listing};
use greenrail_types::ids::Oid;

impl Repo {
    /// The files in `dir`, an absolute path, as a change of `base`. Nothing in `dir` is changed, and submodules stay
    /// as `base` has them. An ignored file is left out, unless it is staged there or the commit `earlier` holds it.
    pub fn snapshot_dir(
        &self,
        dir: &Path,
        base: &Oid,
        earlier: Option<&Oid>,
        options: WorkspaceOptions,
    ) -> Result<WorkspaceSnapshot> {
        let scratch = files::scratch_dir()?;
        let view = Workspace::at(self, dir.to_owned(), scratch.path().to_owned(), options)?;
        let tracked = self.listing(base)?;
        let gitlinks = tracked.iter().filter(|file| file.mode == Mode::Gitlink).cloned().collect();
        let mut record = Record::new(base.clone(), String::new(), gitlinks);
        if let Some(earlier) = earlier {
            let paths = self.tracked_files(earlier)?.into_iter().map(|file| file.path);
            record.earlier_additions = paths.filter(|path| listing::find(&tracked, path).is_none()).collect();
        }
        let (tree, nested_repos) = view.write_tree(&view.lock()?, &record, base, Some(base))?;
        Ok(WorkspaceSnapshot { tree, submodule_changes: Vec::new(), nested_repos })
    }
}

//! Saving the files of a directory that is no workspace of ours.

use std::path::Path;
use std::sync::Arc;

use super::patterns::Patterns;
use super::record::Record;
use super::{Snapshot, Workspace, WorkspaceOptions};
use crate::{Mode, Oid, Repo, Result, files};

impl Repo {
    /// Commits the files in `dir`, an absolute path, on `base`, and pins that under the private ref `pin`. Nothing in
    /// `dir` is changed. Ignored files are left out, and submodules stay as `base` has them.
    pub fn snapshot_dir(&self, dir: &Path, base: &Oid, options: WorkspaceOptions, pin: &str) -> Result<Snapshot> {
        let scratch = files::scratch_dir()?;
        let view = Workspace {
            repo: self.clone(),
            dir: dir.to_owned(),
            state_dir: scratch.path().to_owned(),
            patterns: Arc::new(Patterns::new(&options.copy, &options.keep)?),
            confine: options.confine,
        };
        let mut gitlinks = self.tracked_files(base)?;
        gitlinks.retain(|file| file.mode == Mode::Gitlink);
        let record = Record::new(base.clone(), String::new(), gitlinks);
        let (tree, nested_repos) = view.write_tree(&view.lock()?, &record, base, Some(base))?;
        let commit = self.private_commit(&tree, base, "Snapshot of a directory")?;
        self.set_refs(&[(pin, &commit)])?;
        Ok(Snapshot { commit, tree, submodule_changes: Vec::new(), nested_repos })
    }
}

//! Checks on the repository that are made before a run starts, so that the run does not fail half way. They cover the
//! user's identity, Git LFS, submodules and partial clones.

use std::path::PathBuf;

use crate::{Error, Mode, Repo, Result, TreeEntry, parallel::in_parallel};
use greenrail_types::ids::Oid;

impl Repo {
    /// The name and email address of the user's commits, as a `Signed-off-by` line has them. Fails if git has none.
    pub fn require_identity(&self) -> Result<String> {
        let ask = |who: &str| self.git().args(["var", who]).output();
        let (author, committer) = in_parallel(|| ask("GIT_AUTHOR_IDENT"), || ask("GIT_COMMITTER_IDENT"));
        let committer = committer?;
        if !author?.status.success() || !committer.status.success() {
            return Err(Error::NoIdentity);
        }
        Ok(String::from_utf8_lossy(&committer.stdout).split_inclusive('>').next().unwrap_or_default().to_owned())
    }

    /// Fails, with the cause, if a workspace at `commit` would lack files. In a partial clone, this first fetches the
    /// missing files.
    pub fn require_complete_tree(&self, commit: &Oid) -> Result<()> {
        self.fetch_missing_files(commit)?;
        let files = self.tracked_files(commit)?;
        if self.lfs_storage().is_none() && self.uses_lfs(&files)? {
            return Err(Error::LfsMissing);
        }
        let gitlinks: Vec<_> = files.iter().filter(|file| file.mode == Mode::Gitlink).cloned().collect();
        for submodule in self.submodules(commit, &gitlinks)? {
            if let Some(repo) = &submodule.repo {
                repo.require_complete_tree(&submodule.commit)?;
            }
        }
        Ok(())
    }

    /// Where Git LFS keeps its objects, if it is set up. The folder need not exist yet.
    pub(crate) fn lfs_storage(&self) -> Option<PathBuf> {
        let is_set_up = self.config().filters().any(|(name, ..)| name == "lfs");
        if !is_set_up {
            return None;
        }
        Some(self.common_dir().join(self.config().get("lfs.storage").unwrap_or("lfs")))
    }

    pub(crate) fn uses_lfs(&self, files: &[TreeEntry]) -> Result<bool> {
        self.uses_filter(files, "lfs")
    }

    /// Whether any `.gitattributes` among `files` assigns this content filter.
    pub(crate) fn uses_filter(&self, files: &[TreeEntry], filter: &str) -> Result<bool> {
        let attributes = files.iter().filter(|file| file.is_rule_file(".gitattributes"));
        let attributes = self.read_blobs(attributes.map(|file| &file.oid), u64::MAX)?;
        Ok(attributes.iter().flatten().any(|blob| names_filter(&blob.content, filter)))
    }

    fn fetch_missing_files(&self, commit: &Oid) -> Result<()> {
        let config = self.config();
        let partial = config.get("extensions.partialclone").is_some()
            || config.section("remote").any(|(_, name, _)| name == "promisor");
        if !partial {
            return Ok(());
        }
        let list = self.git().args(["rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print"]);
        if !list.arg(commit).run()?.contains(&b'?') {
            return Ok(());
        }
        // A diff against the empty tree makes git fetch all the missing files in one request, and moves no ref.
        let empty_tree = self.git().args(["hash-object", "-t", "tree", "--stdin"]).oid()?;
        let diff = self.git().without_terminal().args(["diff-tree", "-r", "--shortstat"]).args([&empty_tree, commit]);
        let fetched = diff.output()?;
        if fetched.status.success() {
            return Ok(());
        }
        Err(Error::PartialClone { commit: commit.short().to_owned(), detail: fetched.stderr_line() })
    }
}

fn names_filter(attributes: &[u8], filter: &str) -> bool {
    String::from_utf8_lossy(attributes)
        .lines()
        .filter(|rule| !rule.trim_start().starts_with('#'))
        .any(|rule| rule.split_whitespace().any(|word| word.strip_prefix("filter=") == Some(filter)))
}

//! What is refused before a run starts.

use std::path::PathBuf;

use crate::{Error, Repo, Result, TreeEntry, objects::Mode, process::in_parallel};
use greenrail_types::ids::Oid;

impl Repo {
    /// Refuses if git would not commit for want of a name or an address.
    pub fn require_identity(&self) -> Result<()> {
        let knows = |who: &str| self.git().args(["var", who]).attempt().map(|asked| asked.status.success());
        let (author, committer) = in_parallel(|| knows("GIT_AUTHOR_IDENT"), || knows("GIT_COMMITTER_IDENT"));
        if author? && committer? { Ok(()) } else { Err(Error::NoIdentity) }
    }

    /// Refuses, with the cause, if a workspace at `commit` would not be whole. A partial clone fetches what it lacks.
    pub fn require_complete_tree(&self, commit: &Oid) -> Result<()> {
        self.fetch_missing_files(commit)?;
        let files = self.listing(commit)?;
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
        is_set_up.then(|| self.common_dir().join(self.config().get("lfs.storage").unwrap_or("lfs")))
    }

    pub(crate) fn uses_lfs(&self, files: &[TreeEntry]) -> Result<bool> {
        self.uses_filter(files, "lfs")
    }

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
        // A diff fetches all that it needs in one request, and moves no ref.
        let empty_tree = self.git().args(["hash-object", "-t", "tree", "--stdin"]).oid()?;
        let diff = self.git().own_session().args(["diff-tree", "-r", "--shortstat"]).args([&empty_tree, commit]);
        let fetched = diff.attempt()?;
        if fetched.status.success() {
            return Ok(());
        }
        Err(Error::PartialClone { commit: commit.short().to_owned(), detail: fetched.complaint() })
    }
}

fn names_filter(attributes: &[u8], filter: &str) -> bool {
    String::from_utf8_lossy(attributes)
        .lines()
        .filter(|rule| !rule.trim_start().starts_with('#'))
        .any(|rule| rule.split_whitespace().any(|word| word.strip_prefix("filter=") == Some(filter)))
}

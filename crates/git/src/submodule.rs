//! Finds the user's existing clone of each submodule. Workspaces get a submodule's files from that clone, so greenrail
//! never has to fetch one.

use std::path::{Component, Path, PathBuf};

use crate::{Error, Repo, Result, TreeEntry, config::GitConfig};
use greenrail_types::ids::Oid;

pub(crate) struct Submodule {
    pub(crate) path: PathBuf,
    pub(crate) commit: Oid,
    /// The clone that has `commit`. `None` for a submodule that `git submodule update --init` would leave empty too.
    pub(crate) repo: Option<Repo>,
}

impl Repo {
    /// The submodule for each of `gitlinks`, the submodule entries of `tree`. Fails if a needed one is not cloned, or
    /// lacks its commit.
    pub(crate) fn submodules(&self, tree: &Oid, gitlinks: &[TreeEntry]) -> Result<Vec<Submodule>> {
        if gitlinks.is_empty() {
            return Ok(Vec::new());
        }
        // This command fails if there is no `.gitmodules`. Its empty output is then correct: no submodule is declared.
        let declared = self.git().args(["config", "-z", "--list", "--blob"]).arg(format!("{tree}:.gitmodules"));
        let declared = GitConfig::parse(&declared.output()?.stdout);
        gitlinks.iter().map(|gitlink| self.submodule(gitlink, &declared)).collect()
    }

    fn submodule(&self, gitlink: &TreeEntry, declared: &GitConfig) -> Result<Submodule> {
        let path = gitlink.path.clone();
        let commit = gitlink.oid.clone();
        let name = declared
            .section("submodule")
            .find(|(_, key, value)| *key == "path" && Path::new(value) == path)
            .map(|(name, ..)| name)
            .filter(|name| Path::new(name).components().all(|part| matches!(part, Component::Normal(_))));
        if let Some(repo) = self.clone_of(&path, name)?
            && repo.find_commit(commit.as_str())?.is_some()
        {
            return Ok(Submodule { path, commit, repo: Some(repo) });
        }
        let wanted = name.is_some_and(|name| {
            let update = format!("submodule.{name}.update");
            self.config().get(&update).or(declared.get(&update)) != Some("none")
                && self.config().flag(&format!("submodule.{name}.active")) != Some(false)
        });
        if wanted {
            return Err(Error::SubmoduleMissing { path, commit: commit.short().to_owned() });
        }
        Ok(Submodule { path, commit, repo: None })
    }

    fn clone_of(&self, path: &Path, name: Option<&str>) -> Result<Option<Repo>> {
        let checkout = self.root().join(path);
        if checkout.join(".git").exists() {
            return Repo::locate(&checkout, self.version()).map(Some);
        }
        // The submodule is not checked out here. Its clone may still exist, from the main worktree or an earlier
        // checkout.
        let Some(name) = name else { return Ok(None) };
        [self.git_dir(), self.common_dir()]
            .map(|dir| dir.join("modules").join(name))
            .into_iter()
            .find(|git_dir| git_dir.join("HEAD").is_file())
            .map(|git_dir| Repo::open(git_dir.clone(), git_dir.clone(), git_dir, self.version()))
            .transpose()
    }
}

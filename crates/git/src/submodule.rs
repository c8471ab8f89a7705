//! Finding the user's own clones of submodules.

use std::path::{Component, Path, PathBuf};

use crate::{Error, Repo, Result, TreeEntry, config::Config};
use greenrail_types::ids::Oid;

pub(crate) struct Submodule {
    pub(crate) path: PathBuf,
    pub(crate) commit: Oid,
    /// `None` for one that `git submodule update --init` would leave empty too.
    pub(crate) repo: Option<Repo>,
}

impl Repo {
    pub(crate) fn submodules(&self, tree: &Oid, gitlinks: &[TreeEntry]) -> Result<Vec<Submodule>> {
        if gitlinks.is_empty() {
            return Ok(Vec::new());
        }
        // This fails where there is no `.gitmodules`, which declares nothing.
        let declared = self.git().args(["config", "-z", "--list", "--blob"]).arg(format!("{tree}:.gitmodules"));
        let declared = Config::parse(&declared.attempt()?.stdout);
        gitlinks.iter().map(|gitlink| self.submodule(gitlink, &declared)).collect()
    }

    fn submodule(&self, gitlink: &TreeEntry, declared: &Config) -> Result<Submodule> {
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
        // Not checked out here, but perhaps in the main worktree, or once before.
        let Some(name) = name else { return Ok(None) };
        [self.git_dir(), self.common_dir()]
            .map(|dir| dir.join("modules").join(name))
            .into_iter()
            .find(|git_dir| git_dir.join("HEAD").is_file())
            .map(|git_dir| Repo::open(git_dir.clone(), git_dir.clone(), git_dir, self.version()))
            .transpose()
    }
}

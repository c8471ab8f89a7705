//! How a workspace's `.git` names the parts of the user's repository that it reads.
//!
//! A sandbox may show the workspace at the checkout's own path, and the user's `.git` is then not there. So paths into
//! the checkout go through a link in the workspace's state folder, where such a sandbox can mount what is needed.

use crate::{Repo, Result, error::IoContext, files};
use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

/// A second path to the user's checkout.
#[derive(Clone, Debug)]
pub struct CheckoutAlias {
    checkout: PathBuf,
    link: PathBuf,
}

impl CheckoutAlias {
    /// The alias of the workspace that has this state folder.
    pub fn new(repo: &Repo, state_dir: &Path) -> Self {
        Self { checkout: repo.root().to_owned(), link: state_dir.join("checkout") }
    }

    /// The second path of something in the checkout. `None` for a path outside it.
    pub fn of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.link.join(path.strip_prefix(&self.checkout).ok()?).components().collect())
    }

    pub(super) fn or_same(&self, path: &Path) -> PathBuf {
        self.of(path).unwrap_or_else(|| path.to_owned())
    }

    /// Several checkouts of one repository take turns with a workspace, so the link may lead to another.
    pub(super) fn make_link(&self) -> Result<()> {
        if fs::read_link(&self.link).is_ok_and(|target| target == self.checkout) {
            return Ok(());
        }
        files::remove(&self.link)?;
        symlink(&self.checkout, &self.link).cannot("create", &self.link)
    }
}

/// The folders of the user's repository that git reads from inside a workspace. The rest stays out of sight if it can,
/// because the configuration may hold a token.
pub(super) fn folders(repo: &Repo) -> Vec<PathBuf> {
    let config = repo.config();
    let has_driver = config.filters().any(|(name, ..)| name != "lfs")
        || config.section("diff").any(|(_, setting, _)| setting == "textconv");
    let mut folders = vec![repo.objects_dir()];
    folders.extend(repo.lfs_storage());
    if has_driver {
        folders.extend([repo.common_dir().to_owned(), repo.git_dir().to_owned()]);
    }
    folders
}

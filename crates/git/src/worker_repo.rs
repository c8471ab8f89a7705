//! What a worker on another machine needs in order to run jobs without the user's checkout: a repository that caches
//! commits, and a copy of the user's commit hooks, which travels as a commit.

use std::{fs, path::Path};

use greenrail_types::ids::Oid;

use crate::{
    Mode, Repo, Result,
    error::IoContext,
    files,
    hooks::{EVENTS, PACKED_FILES},
    process::Git,
};

impl Repo {
    /// Opens the cache repository in `dir`, and creates it if needed. It has no files checked out, and uses the same
    /// hash function as the id `like`. Every file that is put in `dir` counts as ignored, so it can serve as a `copy`
    /// file.
    pub fn cache_at(dir: &Path, like: &Oid) -> Result<Repo> {
        let _lock = files::FileLock::wait_for(dir, ".lock")?;
        let ignore = dir.join(".gitignore");
        if !ignore.exists() {
            let format = format!("--object-format={}", if like.as_str().len() == 64 { "sha256" } else { "sha1" });
            Git::new(dir).args(["init", "-qb", "main", "--template=", &format]).run()?;
            files::write_atomically(&ignore, "*\n")?;
        }
        Repo::discover(dir)
    }

    /// Whether these commits are present, with all the objects that they refer to. A fetch that was killed may have
    /// left only some.
    pub fn has_complete_commits(&self, commits: &[Oid]) -> Result<bool> {
        let wanted: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let walk = self.git().args(["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"]);
        Ok(commits.is_empty() || walk.input(wanted).output()?.status.success())
    }

    /// Packs and prunes a cache repository, if git finds that this is due.
    pub fn compact(&self) -> Result<()> {
        self.git().settings(&["gc.auto=6700"]).args(["gc", "--auto", "--quiet"]).run().map(drop)
    }

    /// Names what a workspace at `commit` needs that a push does not carry, such as submodules. `None` if the commit is
    /// enough.
    pub fn needs_beyond_commits(&self, commit: &Oid) -> Result<Option<&'static str>> {
        let files = self.tracked_files(commit)?;
        if files.iter().any(|file| file.mode == Mode::Gitlink) {
            return Ok(Some("submodules"));
        }
        if self.uses_lfs(&files)? {
            return Ok(Some("files in Git LFS"));
        }
        // Without the filter and its key, a worker would commit such files as plain text.
        for (filter, ..) in self.config().filters() {
            let is_required = self.config().flag(&format!("filter.{filter}.required")) == Some(true);
            if is_required && self.uses_filter(&files, filter)? {
                return Ok(Some("files that need a git filter"));
            }
        }
        Ok(None)
    }

    /// Packs the user's commit hooks into a commit on `parent`, so that they can be sent to a worker.
    ///
    /// The commit holds the files in the hooks folder, those in its `NAME.d` folders, the scripts with a hook's name
    /// one folder up (where husky keeps them), and the hooks from git's configuration. Files whose names start with a
    /// dot are left out.
    pub fn pack_hooks(&self, parent: &Oid) -> Result<Oid> {
        let dir = self.hooks_dir()?;
        let scratch = files::scratch_dir()?;
        let packed = scratch.path().join("files");
        let mut wanted: Vec<_> = EVENTS.map(|name| (dir.join("..").join(name), packed.join(name))).into();
        for folder in EVENTS.map(|name| format!("{name}.d")).into_iter().chain([String::new()]) {
            let names = greenrail_os::entries_if_readable(&dir.join(&folder)).map(|entry| entry.file_name());
            let names = names.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
            wanted.extend(
                names.map(|name| (dir.join(&folder).join(&name), packed.join(PACKED_FILES).join(&folder).join(&name))),
            );
        }
        fs::create_dir(&packed).cannot("create", &packed)?;
        for (source, copy) in wanted.iter().filter(|(source, _)| source.is_file()) {
            files::create_parent(copy)?;
            fs::copy(source, copy).cannot("copy", source)?;
        }
        self.pack_configured_hooks(&packed)?;
        let git = || self.git_in(&packed, &scratch.path().join("index")).settings(NO_CONVERSION);
        git().args(["add", "--all", "--force"]).run()?;
        self.private_commit(&git().arg("write-tree").oid()?, parent, "Commit hooks")
    }

    /// Writes what [`Repo::pack_hooks`] packed to `dir`, for [`CommitHooks::unpacked`](crate::CommitHooks::unpacked).
    pub fn unpack_hooks(&self, packed: &Oid, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir).cannot("create", dir)?;
        let scratch = files::scratch_dir()?;
        let git = self.git_in(dir, &scratch.path().join("index")).settings(NO_CONVERSION);
        git.args(["read-tree", "-u", "--reset"]).arg(packed).run().map(drop)
    }
}

/// Settings under which git stores and restores files exactly, with their executable bit and their line endings.
const NO_CONVERSION: &[&str] = &["core.fileMode=true", "core.autocrlf=false", "core.attributesFile=/dev/null"];

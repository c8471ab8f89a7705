//! The remote through which machines pass commits. Only greenrail's private refs are read or written there.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::{
    Error, Repo, Result, error::IoContext, files, hooks::PACKED_FILES, objects::Mode, process::Git, refs::private,
};
use greenrail_types::ids::Oid;

/// Ends a connection that hangs. A first transfer carries the whole history.
const PATIENCE: Duration = Duration::from_secs(30 * 60);
const PATIENCE_FOR_A_LOOK: Duration = Duration::from_secs(30);
/// Keeps a command line short.
const REFS_AT_ONCE: usize = 500;

/// Its address may hold a password, which no error shows.
#[derive(Clone)]
pub struct Exchange {
    address: String,
}

impl Exchange {
    pub fn at(address: &str) -> Self {
        Self { address: address.to_owned() }
    }

    /// The secret in the address. Over HTTP a name with no password, or with GitHub's filler for one, is a token.
    pub fn password(&self) -> Option<&str> {
        let (scheme, rest) = self.address.split_once("://")?;
        let (user, _) = rest.rsplit_once('@')?;
        let secret = match user.split_once(':').unwrap_or((user, "")) {
            (name, "" | "x-oauth-basic") => scheme.starts_with("http").then_some(name)?,
            (_, password) => password,
        };
        (!secret.is_empty()).then_some(secret)
    }

    /// The names of the refs under `prefix`.
    pub fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let list = Git::new(Path::new("/")).args(["ls-remote", "--refs", "--", &self.address]);
        let listing = self.reach(list.arg(format!("{}*", private(prefix)?)), PATIENCE_FOR_A_LOOK)?;
        let listing = String::from_utf8_lossy(&listing);
        let names = listing.lines().filter_map(|entry| Some(entry.split_once('\t')?.1));
        Ok(names.filter(|name| name.starts_with(prefix)).map(str::to_owned).collect())
    }

    /// Sets each ref there to a commit of `repo`, or with `None` deletes it. None of the user's hooks runs.
    pub fn push(&self, repo: &Repo, refs: &[(String, Option<Oid>)]) -> Result<()> {
        let spec = |(name, commit): &(String, Option<Oid>)| {
            Ok(format!("{}:{}", commit.as_ref().map_or("", Oid::as_str), private(name)?))
        };
        let push = ["push", "--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];
        self.transfer(repo, &push, &refs.iter().map(spec).collect::<Result<Vec<_>>>()?)
    }

    /// Sets the second ref of each pair in `repo` to what the first is there. A pair may end in `*`.
    pub fn fetch(&self, repo: &Repo, refs: &[(String, String)]) -> Result<()> {
        let spec = |(there, here): &(String, String)| Ok(format!("+{}:{}", private(there)?, private(here)?));
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
        self.transfer(repo, &fetch, &refs.iter().map(spec).collect::<Result<Vec<_>>>()?)
    }

    fn transfer(&self, repo: &Repo, command: &[&str], specs: &[String]) -> Result<()> {
        specs.chunks(REFS_AT_ONCE).try_for_each(|specs| {
            self.reach(repo.git().args(command).args(["--", &self.address]).args(specs), PATIENCE).map(drop)
        })
    }

    fn reach(&self, git: Git<'_>, patience: Duration) -> Result<Vec<u8>> {
        let detail = match git.own_session().attempt_within(patience)? {
            Some(finished) if finished.status.success() => return Ok(finished.stdout),
            Some(finished) => finished.complaint(),
            None => "no answer came in time".to_owned(),
        };
        let mask = |text: &str| match self.password() {
            Some(password) => {
                text.replace(&format!("{password}@"), "***@").replace(&format!("//{password}:"), "//***:")
            }
            None => text.to_owned(),
        };
        Err(Error::Exchange { address: mask(&self.address), detail: mask(&detail) })
    }
}

const HOOK_NAMES: [&str; 2] = ["pre-commit", "commit-msg"];

impl Repo {
    /// Opens, or first makes, a repository with no files that can hold commits such as `like`. Whatever is put in its
    /// folder counts as ignored, and so can be a `copy` file.
    pub fn cache_at(dir: &Path, like: &Oid) -> Result<Repo> {
        let _lock = files::Lock::wait_for(dir, ".lock")?;
        let ignore = dir.join(".gitignore");
        if !ignore.exists() {
            let format = format!("--object-format={}", if like.as_str().len() == 64 { "sha256" } else { "sha1" });
            Git::new(dir).args(["init", "-qb", "main", "--template=", &format]).run()?;
            files::write_whole(&ignore, "*\n")?;
        }
        Repo::discover(dir)
    }

    /// Whether these commits are here with all that they reach. A fetch that was killed may have left a part.
    pub fn has_complete_commits(&self, commits: &[Oid]) -> Result<bool> {
        let wanted: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let walk = self.git().args(["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"]);
        Ok(commits.is_empty() || walk.input(wanted).attempt()?.status.success())
    }

    /// Lets git pack and prune a cache, if it finds that due.
    pub fn compact(&self) -> Result<()> {
        self.git().settings(&["gc.auto=6700"]).args(["gc", "--auto", "--quiet"]).run().map(drop)
    }

    /// What a workspace at `commit` needs that a push does not carry.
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

    /// A commit on `parent` with the files in the hooks' folder, those in `NAME.d` there, and the scripts of the same
    /// names one folder up, which is where husky looks, and the configured hooks. Dot files stay out.
    pub fn pack_hooks(&self, parent: &Oid) -> Result<Oid> {
        let dir = self.hooks_dir()?;
        let scratch = files::scratch_dir()?;
        let packed = scratch.path().join("files");
        let mut wanted: Vec<_> = HOOK_NAMES.map(|name| (dir.join("..").join(name), packed.join(name))).into();
        for folder in HOOK_NAMES.map(|name| format!("{name}.d")).into_iter().chain([String::new()]) {
            let names = fs::read_dir(dir.join(&folder)).into_iter().flatten().flatten().map(|entry| entry.file_name());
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
        let git = || self.git_in(&packed, &scratch.path().join("index")).settings(AS_THEY_ARE);
        git().args(["add", "--all", "--force"]).run()?;
        self.private_commit(&git().arg("write-tree").oid()?, parent, "Commit hooks")
    }

    /// Writes what [`Repo::pack_hooks`] packed to `dir`, for [`CommitHooks::unpacked`](crate::CommitHooks::unpacked).
    pub fn unpack_hooks(&self, packed: &Oid, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir).cannot("create", dir)?;
        let scratch = files::scratch_dir()?;
        let git = self.git_in(dir, &scratch.path().join("index")).settings(AS_THEY_ARE);
        git.args(["read-tree", "-u", "--reset"]).arg(packed).run().map(drop)
    }
}

const AS_THEY_ARE: &[&str] = &["core.fileMode=true", "core.autocrlf=false", "core.attributesFile=/dev/null"];

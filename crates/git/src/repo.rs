//! Finding a repository, and asking where its revisions point.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::{
    Error, Result,
    config::Config,
    listing::LastListing,
    objects::Kind,
    process::{Git, in_parallel, line, path_from},
    resident::Residents,
};
use greenrail_types::ids::Oid;

pub(crate) type Version = (u32, u32);

const OLDEST_GIT: Version = (2, 39);

/// A user's repository, seen from one of its checkouts. Cheap to clone. Its configuration is read once.
#[derive(Clone, Debug)]
pub struct Repo(Arc<Inner>, Prompts);

/// Whether git may ask for a password or a passphrase when it reaches a remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    Never,
    AtTerminal,
}

#[derive(Debug)]
struct Inner {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    version: Version,
    config: Config,
    tags: OnceLock<Vec<u8>>,
    staff: Staff,
    last_listing: LastListing,
}

/// The git processes that are kept for a while, by what they do.
#[derive(Debug, Default)]
pub(crate) struct Staff {
    pub(crate) read_objects: Residents,
    pub(crate) write_trees: Residents,
    pub(crate) write_commits: Residents,
    pub(crate) compare: Residents,
    pub(crate) find_renames: Residents,
    pub(crate) update_refs: Residents,
}

/// The commit that a revision names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedRevision {
    pub commit: Oid,
    /// The local branch that it names, if any. `HEAD` names the current one.
    pub branch: Option<String>,
}

impl Repo {
    /// Finds the checkout that holds `dir`.
    pub fn discover(dir: &Path) -> Result<Repo> {
        let (usable, found) = in_parallel(usable_git, || Repo::places(dir));
        let version = usable?.1;
        let [root, git_dir, common_dir] = found?;
        Repo::open(root, git_dir, common_dir, version)
    }

    /// Makes `dir` a repository on `main`, with its files as the first commit.
    pub fn create(dir: &Path, message: &str) -> Result<Repo> {
        for args in [&["init", "-qb", "main", "--template="][..], &["add", "-A"], &["commit", "-qm", message]] {
            Git::new(dir).args(args).run()?;
        }
        Repo::discover(dir)
    }

    pub(crate) fn locate(dir: &Path, version: Version) -> Result<Repo> {
        let [root, git_dir, common_dir] = Repo::places(dir)?;
        Repo::open(root, git_dir, common_dir, version)
    }

    fn places(dir: &Path) -> Result<[PathBuf; 3]> {
        const PLACES: [&str; 3] = ["--show-toplevel", "--git-dir", "--git-common-dir"];
        let ask = |what: &[&str]| Git::new(dir).args(["rev-parse", "--path-format=absolute"]).args(what);
        let answer = ask(&["--is-bare-repository", "--is-inside-git-dir"]).args(PLACES).attempt()?;
        if answer.stdout.starts_with(b"true\n") {
            return Err(Error::Bare { dir: dir.to_owned() });
        }
        if !answer.status.success() {
            let outside = answer.stdout.starts_with(b"false\ntrue\n") || !dir.is_dir();
            if outside || answer.complaint().contains("not a git repository") {
                return Err(Error::NotARepository { dir: dir.to_owned() });
            }
            return Err(answer.error());
        }
        let lines: Vec<PathBuf> = line(&answer.stdout).split(|&byte| byte == b'\n').skip(2).map(path_from).collect();
        Ok(match <[PathBuf; 3]>::try_from(lines) {
            Ok(places) => places,
            // `rev-parse` has no `-z`, so a path with a newline must be asked for alone.
            Err(_) => {
                let [root, git_dir, common_dir] =
                    PLACES.map(|what| ask(&[what]).run().map(|out| path_from(line(&out))));
                [root?, git_dir?, common_dir?]
            }
        })
    }

    pub(crate) fn open(root: PathBuf, git_dir: PathBuf, common_dir: PathBuf, version: Version) -> Result<Repo> {
        let config = Config::parse(&Git::on(&git_dir, &root).args(["config", "-z", "--list"]).run()?);
        let (tags, staff, last_listing) = Default::default();
        Ok(Repo(
            Arc::new(Inner { root, git_dir, common_dir, version, config, tags, staff, last_listing }),
            Prompts::Never,
        ))
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The git directory that all linked worktrees share: the repository's identity on this machine.
    pub fn common_dir(&self) -> &Path {
        &self.0.common_dir
    }

    /// Whether any content filter, such as LFS, is configured.
    pub fn has_filters(&self) -> bool {
        self.config().filters().next().is_some()
    }

    /// `git` on this checkout, with the user's hooks and this crate's precautions, for what the crate does not do.
    pub fn command(&self) -> Command {
        self.git_with_hooks().into_command()
    }

    /// The piece of shell that `git diff` would page with.
    pub fn diff_pager(&self) -> Result<Option<String>> {
        if self.config().flag("pager.diff") == Some(false) {
            return Ok(None);
        }
        let is_command = |value: &&str| !matches!(value.to_ascii_lowercase().as_str(), "1" | "true" | "yes" | "on");
        let own = self.config().get("pager.diff").filter(is_command).map(|command| format!("core.pager={command}"));
        let chosen = self.git().settings(own.as_deref().as_slice()).args(["var", "GIT_PAGER"]).run()?;
        Ok(Some(String::from_utf8_lossy(&chosen).trim().to_owned()).filter(|pager| pager != "cat"))
    }

    /// `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(self.git().args(["symbolic-ref", "-q", "HEAD"]).query()?.and_then(|name| branch_of(line(&name))))
    }

    /// The commit at HEAD; refuses a repository that has none.
    pub fn head(&self) -> Result<Oid> {
        self.find_commit("HEAD")?.ok_or(Error::NoCommit)
    }

    /// Where HEAD's line of first parents begins.
    pub fn first_commit(&self) -> Result<Oid> {
        Ok(Oid::from_output(&self.git().args(["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).run()?)?)
    }

    /// The commit that `rev` names, if it exists.
    pub fn find_commit(&self, rev: &str) -> Result<Option<Oid>> {
        let found = self.verify().arg(format!("{rev}^{{commit}}")).query()?;
        // `^main` verifies too, but names no commit.
        Ok(found.and_then(|oid| Oid::from_output(&oid).ok()))
    }

    /// Resolves a revision that the user gave.
    pub fn resolve(&self, rev: &str) -> Result<ResolvedRevision> {
        let commit = self.find_commit(rev)?.ok_or_else(|| Error::UnknownRevision { rev: rev.to_owned() })?;
        let name = self.git().args(["rev-parse", "--symbolic-full-name", "--verify", "-q", "--end-of-options", rev]);
        Ok(ResolvedRevision { commit, branch: name.query()?.and_then(|name| branch_of(line(&name))) })
    }

    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        self.peel(commit, Kind::Tree)
    }

    /// A commit is its own ancestor.
    pub fn is_ancestor(&self, ancestor: &Oid, descendant: &Oid) -> Result<bool> {
        Ok(ancestor == descendant
            || self.git().args(["merge-base", "--is-ancestor"]).args([ancestor, descendant]).query()?.is_some())
    }

    /// The best common ancestor, if there is one.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        Ok(self.git().arg("merge-base").args([one, other]).query()?.map(|oid| Oid::from_output(&oid)).transpose()?)
    }

    fn verify(&self) -> Git<'static> {
        self.git().args(["rev-parse", "--verify", "-q", "--end-of-options"])
    }

    pub(crate) fn git<'a>(&self) -> Git<'a> {
        self.git_with_hooks().settings(&self.no_hooks())
    }

    pub(crate) fn git_with_hooks<'a>(&self) -> Git<'a> {
        Git::on(self.git_dir(), self.root())
    }

    /// Git on the user's objects and configuration, but with our files and our index.
    pub(crate) fn git_in<'a>(&self, work_tree: &Path, index: &Path) -> Git<'a> {
        Git::on(self.git_dir(), work_tree).settings(&self.no_hooks()).private_index(index)
    }

    /// Git that sees no checkout, so none of its attributes. The object directory stands in for an empty one.
    pub(crate) fn git_on_objects<'a>(&self) -> Git<'a> {
        let objects = self.objects_dir();
        self.git_in(&objects, &objects.join("no-index")).settings(&["core.attributesFile=/dev/null"])
    }

    pub fn with_prompts(self, prompts: Prompts) -> Self {
        Self(self.0, prompts)
    }

    pub(crate) fn prompts(&self) -> Prompts {
        self.1
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.0.git_dir
    }

    pub(crate) fn objects_dir(&self) -> PathBuf {
        self.common_dir().join("objects")
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    pub(crate) fn staff(&self) -> &Staff {
        &self.0.staff
    }

    pub(crate) fn last_listing(&self) -> &LastListing {
        &self.0.last_listing
    }

    pub(crate) fn version(&self) -> Version {
        self.0.version
    }

    /// The tags, as a `packed-refs` file. Read once, to keep a process off every reset.
    pub(crate) fn packed_tags(&self) -> Result<&[u8]> {
        if let Some(tags) = self.0.tags.get() {
            return Ok(tags);
        }
        let tags = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]).run()?;
        Ok(self.0.tags.get_or_init(|| tags))
    }
}

pub(crate) fn branch_of(ref_name: &[u8]) -> Option<String> {
    ref_name.strip_prefix(b"refs/heads/").map(|name| String::from_utf8_lossy(name).into_owned())
}

/// What `git version` says. Refuses a git that is missing or too old.
pub fn git_version() -> Result<String> {
    Ok(usable_git()?.0)
}

fn usable_git() -> Result<(String, Version)> {
    let found = String::from_utf8_lossy(Git::new(Path::new("/")).arg("version").run()?.trim_ascii()).into_owned();
    match parse_version(&found) {
        Some(version) if version >= OLDEST_GIT => Ok((found, version)),
        _ => Err(Error::GitTooOld { found }),
    }
}

fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.strip_prefix("git version ")?.split(['.', ' ']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

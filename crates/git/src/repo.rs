//! [`Repo`], the handle to a user's repository: finding it, resolving revisions, and building git commands for it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use crate::{
    Error, Result,
    config::GitConfig,
    git_text::{line, path_from},
    listing::LastListing,
    object_types::ObjectKind,
    parallel::in_parallel,
    process::Git,
    process_pool::ProcessPool,
};
use greenrail_types::{checkout::UserRefs, ids::Oid};

/// The major and minor version of the git program.
pub(crate) type GitVersion = (u32, u32);

const OLDEST_GIT: GitVersion = (2, 39);

const MOST_KNOWN_TREES: usize = 256;

/// A user's repository, seen from one of its checkouts. Cheap to clone. Its configuration is read once.
#[derive(Clone, Debug)]
pub struct Repo {
    shared: Arc<SharedState>,
    prompts: Prompts,
}

/// Whether git may ask for a password or a passphrase when it reaches a remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    Never,
    AtTerminal,
}

/// What all clones of a [`Repo`] share.
#[derive(Debug)]
struct SharedState {
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    version: GitVersion,
    config: GitConfig,
    user_refs: OnceLock<UserRefs>,
    batch_processes: BatchProcesses,
    last_listing: LastListing,
    /// The trees of the commits that were last asked about.
    known_trees: Mutex<HashMap<Oid, Oid>>,
}

/// The pools of long-lived git processes, one for each kind of request.
#[derive(Debug, Default)]
pub(crate) struct BatchProcesses {
    pub(crate) read_objects: ProcessPool,
    pub(crate) write_trees: ProcessPool,
    pub(crate) write_blobs: ProcessPool,
    pub(crate) write_commits: ProcessPool,
    pub(crate) compare: ProcessPool,
    pub(crate) find_renames: ProcessPool,
    pub(crate) update_refs: ProcessPool,
    pub(crate) read_attributes: ProcessPool,
}

/// The commit that a revision names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedRevision {
    pub commit: Oid,
    /// The local branch that the revision names, if any. `HEAD` names the current branch.
    pub branch: Option<String>,
}

impl Repo {
    /// Finds the checkout that holds `dir`.
    pub fn discover(dir: &Path) -> Result<Repo> {
        let (usable, found) = in_parallel(check_git_version, || Repo::find_directories(dir));
        let (_, version) = usable?;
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

    /// Like [`Repo::discover`], for a caller that already knows git's version.
    pub(crate) fn locate(dir: &Path, version: GitVersion) -> Result<Repo> {
        let [root, git_dir, common_dir] = Repo::find_directories(dir)?;
        Repo::open(root, git_dir, common_dir, version)
    }

    /// Asks git for the checkout's root, its git directory, and the git directory that all worktrees share.
    fn find_directories(dir: &Path) -> Result<[PathBuf; 3]> {
        const DIRECTORY_OPTIONS: [&str; 3] = ["--show-toplevel", "--git-dir", "--git-common-dir"];
        let request = |what: &[&str]| Git::new(dir).args(["rev-parse", "--path-format=absolute"]).args(what);
        let answer = request(&["--is-bare-repository", "--is-inside-git-dir"]).args(DIRECTORY_OPTIONS).output()?;
        if answer.stdout.starts_with(b"true\n") {
            return Err(Error::Bare { dir: dir.to_owned() });
        }
        if !answer.status.success() {
            let outside = answer.stdout.starts_with(b"false\ntrue\n") || !dir.is_dir();
            // Git exits with the same code for every fatal error, so only its message tells this case apart.
            if outside || answer.stderr_line().contains("not a git repository") {
                return Err(Error::NotARepository { dir: dir.to_owned() });
            }
            return Err(answer.error());
        }
        let lines: Vec<PathBuf> = line(&answer.stdout).split(|&byte| byte == b'\n').skip(2).map(path_from).collect();
        Ok(match <[PathBuf; 3]>::try_from(lines) {
            Ok(find_directories) => find_directories,
            // `rev-parse` has no `-z`, so a path with a newline must be asked for alone.
            Err(_) => {
                let [root, git_dir, common_dir] =
                    DIRECTORY_OPTIONS.map(|what| request(&[what]).run().map(|out| path_from(line(&out))));
                [root?, git_dir?, common_dir?]
            }
        })
    }

    pub(crate) fn open(root: PathBuf, git_dir: PathBuf, common_dir: PathBuf, version: GitVersion) -> Result<Repo> {
        let config = GitConfig::parse(&Git::on(&git_dir, &root).args(["config", "-z", "--list"]).run()?);
        let shared = SharedState {
            root,
            git_dir,
            common_dir,
            version,
            config,
            user_refs: OnceLock::new(),
            batch_processes: BatchProcesses::default(),
            last_listing: LastListing::default(),
            known_trees: Mutex::default(),
        };
        Ok(Repo { shared: Arc::new(shared), prompts: Prompts::Never })
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.shared.root
    }

    /// The git directory that all linked worktrees share: the repository's identity on this machine.
    pub fn common_dir(&self) -> &Path {
        &self.shared.common_dir
    }

    /// Whether any content filter, such as LFS, is configured.
    pub fn has_filters(&self) -> bool {
        self.config().filters().next().is_some()
    }

    /// Whether a content filter is configured that is not Git LFS itself.
    pub fn has_filters_besides_lfs(&self) -> bool {
        let is_lfs = |command: &str| command.starts_with("git-lfs ") || command.starts_with("git lfs ");
        // LFS passes a file through its extensions, which are commands too.
        self.config().filters().any(|(_, _, command)| !is_lfs(command))
            || self.config().section("lfs.extension").next().is_some()
    }

    /// A `git` command on this checkout, for things that this crate has no method for. It has this crate's safe
    /// settings, and runs the user's hooks.
    pub fn command(&self) -> Command {
        self.git_with_hooks().into_command()
    }

    /// The shell command that `git diff` would use as its pager, or `None` if it would use none.
    pub fn diff_pager(&self) -> Result<Option<String>> {
        if self.config().flag("pager.diff") == Some(false) {
            return Ok(None);
        }
        let is_command = |value: &&str| !matches!(value.to_ascii_lowercase().as_str(), "1" | "true" | "yes" | "on");
        let own = self.config().get("pager.diff").filter(is_command).map(|command| format!("core.pager={command}"));
        let chosen = self.git().settings(own.as_deref().as_slice()).args(["var", "GIT_PAGER"]).run()?;
        let pager = String::from_utf8_lossy(&chosen).trim().to_owned();
        Ok(if pager == "cat" { None } else { Some(pager) })
    }

    /// The editor that git would open for a commit message, as a piece of shell.
    pub fn editor(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git().args(["var", "GIT_EDITOR"]).run()?).trim().to_owned())
    }

    /// The branch that is checked out, or `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(self.git().args(["symbolic-ref", "-q", "HEAD"]).query()?.and_then(|name| branch_of(line(&name))))
    }

    /// The commit at HEAD; refuses a repository that has none.
    pub fn head(&self) -> Result<Oid> {
        self.find_commit("HEAD")?.ok_or(Error::NoCommit)
    }

    /// The root commit that is reached from HEAD by following first parents.
    pub fn first_commit(&self) -> Result<Oid> {
        Ok(Oid::from_output(&self.git().args(["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]).run()?)?)
    }

    /// The commit that `rev` names, if it exists.
    pub fn find_commit(&self, rev: &str) -> Result<Option<Oid>> {
        let found = self.rev_parse_verify().arg(format!("{rev}^{{commit}}")).query()?;
        // `rev-parse --verify` also accepts `^main`, and then prints something that is not a commit's id.
        Ok(found.and_then(|oid| Oid::from_output(&oid).ok()))
    }

    /// Resolves a revision that the user gave.
    pub fn resolve(&self, rev: &str) -> Result<ResolvedRevision> {
        let commit = self.find_commit(rev)?.ok_or_else(|| Error::UnknownRevision { rev: rev.to_owned() })?;
        let name = self.git().args(["rev-parse", "--symbolic-full-name", "--verify", "-q", "--end-of-options", rev]);
        Ok(ResolvedRevision { commit, branch: name.query()?.and_then(|name| branch_of(line(&name))) })
    }

    /// The tree of a commit. Given a tree, it returns that tree.
    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        self.peel(commit, ObjectKind::Tree)
    }

    /// Like [`Repo::tree_of`], but it may answer from memory, so it does not show that the tree still exists.
    pub(crate) fn tree_id(&self, commit: &Oid) -> Result<Oid> {
        let known = || self.shared.known_trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = known().get(commit) {
            return Ok(tree.clone());
        }
        let tree = self.tree_of(commit)?;
        let mut known = known();
        if known.len() > MOST_KNOWN_TREES {
            known.clear();
        }
        known.extend([(commit.clone(), tree.clone()), (tree.clone(), tree.clone())]);
        Ok(tree)
    }

    /// Whether `ancestor` is in the history of `descendant`. A commit counts as its own ancestor.
    pub fn is_ancestor(&self, ancestor: &Oid, descendant: &Oid) -> Result<bool> {
        Ok(ancestor == descendant
            || self.git().args(["merge-base", "--is-ancestor"]).args([ancestor, descendant]).query()?.is_some())
    }

    /// The best common ancestor, if there is one.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        Ok(self.git().arg("merge-base").args([one, other]).query()?.map(|oid| Oid::from_output(&oid)).transpose()?)
    }

    fn rev_parse_verify(&self) -> Git<'static> {
        self.git().args(["rev-parse", "--verify", "-q", "--end-of-options"])
    }

    /// A command on the user's checkout, with all hooks turned off.
    pub(crate) fn git<'a>(&self) -> Git<'a> {
        self.git_with_hooks().settings(&self.no_hooks())
    }

    pub(crate) fn git_with_hooks<'a>(&self) -> Git<'a> {
        Git::on(self.git_dir(), self.root())
    }

    /// A command that uses the user's objects and configuration, but another work tree and another index.
    pub(crate) fn git_in<'a>(&self, work_tree: &Path, index: &Path) -> Git<'a> {
        Git::on(self.git_dir(), work_tree).settings(&self.no_hooks()).private_index(index)
    }

    /// A command that sees no checkout, so that no `.gitattributes` file affects it. The object directory serves as an
    /// empty work tree.
    pub(crate) fn git_without_files<'a>(&self) -> Git<'a> {
        let objects = self.objects_dir();
        self.git_in(&objects, &objects.join("no-index"))
    }

    /// Like [`Repo::git_without_files`], and without the user's own attributes.
    pub(crate) fn git_on_objects<'a>(&self) -> Git<'a> {
        self.git_without_files().settings(&["core.attributesFile=/dev/null"])
    }

    pub fn with_prompts(self, prompts: Prompts) -> Self {
        Self { prompts, ..self }
    }

    pub(crate) fn prompts(&self) -> Prompts {
        self.prompts
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.shared.git_dir
    }

    pub(crate) fn objects_dir(&self) -> PathBuf {
        self.common_dir().join("objects")
    }

    pub(crate) fn config(&self) -> &GitConfig {
        &self.shared.config
    }

    pub(crate) fn batch_processes(&self) -> &BatchProcesses {
        &self.shared.batch_processes
    }

    pub(crate) fn last_listing(&self) -> &LastListing {
        &self.shared.last_listing
    }

    pub(crate) fn version(&self) -> GitVersion {
        self.shared.version
    }

    pub(crate) fn known_user_refs(&self) -> &OnceLock<UserRefs> {
        &self.shared.user_refs
    }
}

/// The branch's name in a full ref name such as `refs/heads/main`. `None` for any other kind of ref.
pub(crate) fn branch_of(ref_name: &[u8]) -> Option<String> {
    ref_name.strip_prefix(b"refs/heads/").map(|name| String::from_utf8_lossy(name).into_owned())
}

/// What `git version` says. Refuses a git that is missing or too old.
pub fn git_version() -> Result<String> {
    Ok(check_git_version()?.0)
}

fn check_git_version() -> Result<(String, GitVersion)> {
    let found = String::from_utf8_lossy(Git::new(Path::new("/")).arg("version").run()?.trim_ascii()).into_owned();
    match parse_version(&found) {
        Some(version) if version >= OLDEST_GIT => Ok((found, version)),
        _ => Err(Error::GitTooOld { found }),
    }
}

fn parse_version(text: &str) -> Option<GitVersion> {
    let mut numbers = text.strip_prefix("git version ")?.split(['.', ' ']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

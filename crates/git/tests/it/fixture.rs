//! A throwaway repository for each test, and helpers that run shell commands in it as a user or an agent would.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::Once,
    time::{Duration, SystemTime},
};

use greenrail_git::{LandResult, Repo, Result, Workspace, WorkspaceOptions};
use greenrail_types::ids::Oid;

pub(crate) const PIN: &str = "refs/greenrail/run/task/1";

/// Cuts git off from this machine's configuration, and sets the variables that a hook would leave, so that every
/// test shows that the crate drops them.
fn isolate() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let inherited: Vec<_> = std::env::vars_os().map(|(name, _)| name).collect();
        // SAFETY: every test passes through here first, and only std, which locks, reads the environment.
        unsafe {
            for name in inherited.iter().filter(|name| name.to_string_lossy().starts_with("GIT_")) {
                std::env::remove_var(name);
            }
            std::env::remove_var("XDG_CONFIG_HOME");
            std::env::remove_var("EMAIL");
            std::env::set_var("HOME", "/nonexistent/home");
            std::env::set_var("GIT_CONFIG_NOSYSTEM", "1");
            std::env::set_var("GIT_DIR", "/nonexistent/git-dir");
            std::env::set_var("GIT_INDEX_FILE", "/nonexistent/index");
        }
    });
}

pub(crate) fn try_sh(dir: &Path, script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(dir).env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").output().unwrap()
}

/// Runs what a user, or a scripted agent, would type.
#[track_caller]
pub(crate) fn sh(dir: &Path, script: &str) -> String {
    let output = try_sh(dir, script);
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub(crate) const IDENTITY: &str = "git config user.name Ada; git config user.email ada@example.invalid";

pub(crate) struct Saved {
    pub(crate) commit: Oid,
    pub(crate) tree: Oid,
    pub(crate) submodule_changes: Vec<PathBuf>,
    pub(crate) nested_repos: Vec<PathBuf>,
}

pub(crate) struct Fixture {
    _temp: tempfile::TempDir,
    pub(crate) top: PathBuf,
    pub(crate) root: PathBuf,
}

impl Fixture {
    pub(crate) fn bare_directory() -> Fixture {
        isolate();
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        let root = top.join("repo");
        fs::create_dir(&root).unwrap();
        Fixture { _temp: temp, top, root }
    }

    /// A repository on the branch `trunk`, whose first commit holds what `script` makes.
    pub(crate) fn new(script: &str) -> Fixture {
        let fixture = Fixture::bare_directory();
        fixture.sh(&format!("git init -q -b trunk; {IDENTITY}"));
        fixture.commit(script);
        fixture
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    #[track_caller]
    pub(crate) fn commit(&self, script: &str) -> Oid {
        self.sh(&format!("{script}\ngit add -A; git commit -q --allow-empty -m change"));
        self.head()
    }

    /// A commit on `base` that leaves the user's checkout as it is.
    #[track_caller]
    pub(crate) fn commit_aside(&self, base: &Oid, script: &str) -> Oid {
        let make = format!(
            "git -c core.hooksPath=/dev/null worktree add -q --detach ../aside {base}; cd ../aside; {script}
             git add -A -f; git commit -q --allow-empty -m aside; git rev-parse HEAD; git worktree remove -f ."
        );
        self.sh(&make).parse().unwrap()
    }

    pub(crate) fn head(&self) -> Oid {
        self.sh("git rev-parse HEAD").parse().unwrap()
    }

    pub(crate) fn repo(&self) -> Repo {
        Repo::discover(&self.root).unwrap()
    }

    pub(crate) fn workspace(&self, copy: &[&str], keep: &[&str]) -> Workspace {
        let owned = |patterns: &[&str]| patterns.iter().map(|pattern| pattern.to_string()).collect();
        self.workspace_with(WorkspaceOptions { copy: owned(copy), keep: owned(keep), ..WorkspaceOptions::default() })
    }

    pub(crate) fn workspace_with(&self, options: WorkspaceOptions) -> Workspace {
        Workspace::new(&self.repo(), &self.top.join("work"), &self.top.join("state"), options).unwrap()
    }

    /// Resets to HEAD, runs a scripted agent, and takes the snapshot.
    #[track_caller]
    pub(crate) fn attempt(&self, workspace: &Workspace, agent: &str) -> Saved {
        workspace.reset(&self.head()).unwrap();
        sh(workspace.dir(), agent);
        self.save(workspace, &self.head(), PIN).unwrap()
    }

    /// Takes a snapshot, and commits and pins it as the engine does.
    pub(crate) fn save(&self, workspace: &Workspace, base: &Oid, pin: &str) -> Result<Saved> {
        let snapshot = workspace.snapshot(base)?;
        let repo = self.repo();
        let commit = repo.private_commit(&snapshot.tree, base, "Snapshot")?;
        repo.set_refs(&[(pin, &commit)])?;
        Ok(Saved {
            commit,
            tree: snapshot.tree,
            submodule_changes: snapshot.submodule_changes,
            nested_repos: snapshot.nested_repos,
        })
    }

    /// Such as `A new, M old`.
    pub(crate) fn changed(&self, snapshot: &Saved) -> String {
        let diff = format!("git diff-tree -r --name-status --no-commit-id {}", snapshot.commit);
        self.sh(&diff).replace('\t', " ").replace('\n', ", ")
    }

    pub(crate) fn land(&self, from: &Oid, to: &Oid) -> LandResult {
        self.repo().land("trunk", from, to, &self.top.join("landing")).unwrap()
    }

    pub(crate) fn status(&self) -> String {
        self.sh("git --no-optional-locks status --porcelain")
    }

    /// Every byte of the user's checkout and git directory, less objects and private refs.
    pub(crate) fn users_bytes(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let listing = self.sh("find . -type f ! -path '*/objects/*' ! -path '*/refs/greenrail/*'");
        listing.lines().map(|path| (path.into(), fs::read(self.root.join(path)).unwrap())).collect()
    }

    pub(crate) fn program(&self, path: &str, body: &str) -> PathBuf {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Written by a child: a file that this process holds open while another test forks cannot be run.
        let write =
            Command::new("sh").args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(&path).arg(body).status();
        assert!(write.unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }
}

/// Files and links under `dir`, less its own `.git`.
pub(crate) fn listing(dir: &Path) -> String {
    sh(dir, "find . -path ./.git -prune -o ! -type d -print | cut -c3- | LC_ALL=C sort").replace('\n', " ")
}

pub(crate) fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

#[track_caller]
pub(crate) fn eventually(mut happened: impl FnMut() -> bool) {
    let deadline = SystemTime::now() + Duration::from_secs(60);
    while !happened() {
        assert!(SystemTime::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

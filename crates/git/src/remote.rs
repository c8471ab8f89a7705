//! Reads the user's remotes, and pushes one branch to publish a run. Reading moves no local ref, and nothing here can
//! force a push.

use std::time::Duration;

use crate::{
    Commit, Error, Prompts, Repo, Result,
    git_text::line,
    process::{Git, GitOutput},
    refs::branch_ref,
};
use greenrail_types::ids::Oid;

/// Ends a connection that hangs, when nobody is at a terminal to press Ctrl-C.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// One of the repository's configured remotes.
#[derive(Clone, Debug)]
pub struct Remote {
    repo: Repo,
    name: String,
}

/// The branches of a remote, and the commit that each points to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteBranches {
    /// The remote's default branch, which its HEAD names.
    pub default: Option<String>,
    tips: Vec<(String, Oid)>,
}

impl RemoteBranches {
    pub fn has_branch_starting_with(&self, start: &str) -> bool {
        self.tips.iter().any(|(name, _)| name.starts_with(&branch_ref(start)))
    }

    pub fn tip(&self, branch: &str) -> Option<&Oid> {
        self.tips.iter().find(|(name, _)| *name == branch_ref(branch)).map(|(_, tip)| tip)
    }
}

/// The result of a push.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Pushed {
    /// The remote branch is at our commit, because of this call or an earlier one.
    Done,
    /// The remote branch has commits that ours does not have.
    Behind,
    /// The push was refused by the server, for example for a protected branch, or by a `pre-push` hook.
    Refused { detail: String },
}

impl Repo {
    pub fn remotes(&self) -> Vec<String> {
        let named = self.config().section("remote").filter(|(_, key, _)| *key == "url");
        let mut names: Vec<_> = named.map(|(name, ..)| name.to_owned()).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn remote(&self, name: &str) -> Option<Remote> {
        self.config().get(&format!("remote.{name}.url")).map(|_| Remote { repo: self.clone(), name: name.to_owned() })
    }

    /// The address of `origin`, or else of the first remote, as it is written in the configuration. It may hold a
    /// password.
    pub fn origin_address(&self) -> Option<&str> {
        let address = |name: &str| self.config().get(&format!("remote.{name}.url"));
        address("origin").or_else(|| address(self.remotes().first()?))
    }

    /// The remote that `git push` would send `branch` to. If none is configured, `origin`, or else the only remote.
    pub fn push_remote(&self, branch: Option<&str>) -> Option<Remote> {
        let of_branch = |key: &str| self.config().get(&format!("branch.{}.{key}", branch?));
        let remotes = self.remotes();
        let only = if let [only] = &remotes[..] { Some(only.as_str()) } else { None };
        let choices = [
            of_branch("pushremote"),
            self.config().get("remote.pushdefault"),
            of_branch("remote"),
            Some("origin"),
            only,
        ];
        choices.into_iter().flatten().find_map(|name| self.remote(name))
    }
}

impl Remote {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The address that pushes go to, in two forms: after `insteadOf` has rewritten it, and as it is written. Either
    /// may hold a password.
    pub fn addresses(&self) -> Result<[String; 2]> {
        let setting = |key| self.repo.config().get(&format!("remote.{}.{key}", self.name));
        Ok([self.address(&["--push"])?, setting("pushurl").or(setting("url")).unwrap_or_default().to_owned()])
    }

    fn address(&self, flags: &[&str]) -> Result<String> {
        let found = self.repo.git().args(["remote", "get-url"]).args(flags).args(["--", &self.name]).run()?;
        Ok(String::from_utf8_lossy(line(&found)).into_owned())
    }

    /// What to pass to `ls-remote` or `fetch` in order to read the repository that a push would reach. That is the
    /// remote's name if it pushes where it fetches, because the name brings the remote's settings. Otherwise it is the
    /// push address.
    fn push_target(&self) -> Result<String> {
        let address = self.address(&["--push"])?;
        Ok(if address == self.address(&[])? { self.name.clone() } else { address })
    }

    pub fn branches(&self) -> Result<RemoteBranches> {
        let list = self.repo.git().args(["ls-remote", "--symref", "--"]).arg(self.push_target()?);
        let listing = self.run(list.args(["HEAD", "refs/heads/*"]))?;
        let listing = String::from_utf8_lossy(&listing);
        let entries = || listing.lines().filter_map(|entry| entry.split_once('\t'));
        let head = entries()
            .filter(|(_, name)| *name == "HEAD")
            .find_map(|(target, _)| target.strip_prefix("ref: refs/heads/"));
        let tips = entries().filter_map(|(tip, name)| Some((name.to_owned(), tip.parse().ok()?)));
        Ok(RemoteBranches { default: head.map(str::to_owned), tips: tips.collect() })
    }

    /// Fetches the objects of a branch that was seen at `tip`, unless that commit is here already.
    pub fn fetch(&self, branch: &str, tip: &Oid) -> Result<()> {
        if self.repo.find_commit(tip.as_str())?.is_some() {
            return Ok(());
        }
        let only_objects = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        let fetch = self.repo.git().args(["fetch", "--quiet"]).args(only_objects).arg("--").arg(self.push_target()?);
        self.run(fetch.arg(branch_ref(branch))).map(drop)
    }

    /// The commits up to `commit`, newest first, that neither `known` nor this remote's tracking branches hold.
    pub fn missing_commits(&self, commit: &Oid, known: &[&Oid]) -> Result<Vec<Commit>> {
        let tracked = format!("--remotes={}/*", self.name);
        let known = known.iter().map(|oid| oid.as_str());
        self.repo.list_commits(&[commit.as_str(), "--not", &tracked].into_iter().chain(known).collect::<Vec<_>>())
    }

    /// Moves one branch forward, and sends no tag or submodule. The user's `pre-push` hook runs, as LFS needs it to.
    pub fn push(&self, branch: &str, commit: &Oid) -> Result<Pushed> {
        let push = self.repo.git_with_hooks().settings(&[&format!("remote.{}.mirror=false", self.name)]);
        let push = push.args(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--", &self.name]);
        let pushed = self.output(push.arg(format!("{commit}:{}", branch_ref(branch))))?;
        // After a failed sign-in, do not contact the remote again: that would ask for the password again. Git's exit
        // code does not tell this case apart, so its message is read.
        let stderr_line = pushed.stderr_line();
        let is_access_denied =
            ["Authentication failed", "Permission denied ("].iter().any(|text| stderr_line.contains(text));
        if pushed.status.code().is_none() || (is_access_denied && !pushed.status.success()) {
            return Err(self.unreachable(if is_access_denied {
                stderr_line
            } else {
                "the push was interrupted".into()
            }));
        }
        // A git that outlived the last coordinator may have got there first.
        if pushed.status.success() || self.branches()?.tip(branch) == Some(commit) {
            return Ok(Pushed::Done);
        }
        let is_behind = String::from_utf8_lossy(&pushed.stdout).contains("\t[rejected]");
        Ok(if is_behind { Pushed::Behind } else { Pushed::Refused { detail: stderr_line } })
    }

    /// Runs a command that contacts the remote: at the terminal if it may prompt, and otherwise with a timeout.
    fn output(&self, git: Git<'_>) -> Result<GitOutput> {
        if self.repo.prompts() == Prompts::AtTerminal {
            return git.in_foreground().output();
        }
        git.without_terminal().output_within(TIMEOUT)?.ok_or_else(|| self.unreachable("no answer came in time".into()))
    }

    /// Like [`Remote::output`], but a failure is an error. Returns the command's stdout.
    fn run(&self, git: Git<'_>) -> Result<Vec<u8>> {
        let finished = self.output(git)?;
        if finished.status.success() { Ok(finished.stdout) } else { Err(self.unreachable(finished.stderr_line())) }
    }

    fn unreachable(&self, detail: String) -> Error {
        Error::Unreachable { remote: self.name.clone(), detail }
    }
}

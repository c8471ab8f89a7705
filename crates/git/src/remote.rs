//! Reading a remote and pushing one branch to it. Reading moves no ref, and nothing here can force a push.

use std::time::Duration;

use crate::{
    Commit, Error, Prompts, Repo, Result,
    process::{Finished, Git, line},
    refs::branch_ref,
};
use greenrail_types::ids::Oid;

/// Ends a connection that hangs, where nobody is at a terminal to do so.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// One of the repository's configured remotes.
#[derive(Clone, Debug)]
pub struct Remote {
    repo: Repo,
    name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteBranches {
    /// The branch that its HEAD names.
    pub default: Option<String>,
    tips: Vec<(String, Oid)>,
}

impl RemoteBranches {
    pub fn tip(&self, branch: &str) -> Option<&Oid> {
        self.tips.iter().find(|(name, _)| *name == branch_ref(branch)).map(|(_, tip)| tip)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Pushed {
    /// By this call or an earlier one.
    Done,
    /// The branch there has commits that ours lacks.
    Behind,
    /// By the server, such as for a protected branch, or by a `pre-push` hook.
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

    /// That of `origin` or else of the first remote, as it is written. It may hold a password.
    pub fn origin_address(&self) -> Option<&str> {
        let address = |name: &str| self.config().get(&format!("remote.{name}.url"));
        address("origin").or_else(|| address(self.remotes().first()?))
    }

    /// Where `git push` would send `branch`; failing that `origin`, or the only remote.
    pub fn push_remote(&self, branch: Option<&str>) -> Option<Remote> {
        let of_branch = |key: &str| self.config().get(&format!("branch.{}.{key}", branch?));
        let remotes = self.remotes();
        let only = remotes.first().filter(|_| remotes.len() == 1).map(String::as_str);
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

    /// Where pushes go: after `insteadOf`, and as it is written. Either may hold a password.
    pub fn addresses(&self) -> Result<[String; 2]> {
        let setting = |key| self.repo.config().get(&format!("remote.{}.{key}", self.name));
        Ok([self.address(&["--push"])?, setting("pushurl").or(setting("url")).unwrap_or_default().to_owned()])
    }

    fn address(&self, flags: &[&str]) -> Result<String> {
        let found = self.repo.git().args(["remote", "get-url"]).args(flags).args(["--", &self.name]).run()?;
        Ok(String::from_utf8_lossy(line(&found)).into_owned())
    }

    /// What to read from, to see what a push would meet. The name where it serves, as it brings the remote's settings.
    fn pushed_to(&self) -> Result<String> {
        let address = self.address(&["--push"])?;
        Ok(if address == self.address(&[])? { self.name.clone() } else { address })
    }

    pub fn branches(&self) -> Result<RemoteBranches> {
        let list = self.repo.git().args(["ls-remote", "--symref", "--"]).arg(self.pushed_to()?);
        let listing = self.reach(list.args(["HEAD", "refs/heads/*"]))?;
        let listing = String::from_utf8_lossy(&listing);
        let entries = || listing.lines().filter_map(|entry| entry.split_once('\t'));
        let head = entries().find_map(|(what, name)| what.strip_prefix("ref: refs/heads/").filter(|_| name == "HEAD"));
        let tips = entries().filter_map(|(tip, name)| Some((name.to_owned(), tip.parse().ok()?)));
        Ok(RemoteBranches { default: head.map(str::to_owned), tips: tips.collect() })
    }

    /// Brings the objects of a branch that was seen at `tip`.
    pub fn fetch(&self, branch: &str, tip: &Oid) -> Result<()> {
        if self.repo.find_commit(tip.as_str())?.is_some() {
            return Ok(());
        }
        let only_objects = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        let fetch = self.repo.git().args(["fetch", "--quiet"]).args(only_objects).arg("--").arg(self.pushed_to()?);
        self.reach(fetch.arg(branch_ref(branch))).map(drop)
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
        let pushed = self.attempt(push.arg(format!("{commit}:{}", branch_ref(branch))))?;
        // Reaching the remote again would ask for the password again.
        let complaint = pushed.complaint();
        let is_shut_out = ["Authentication failed", "Permission denied ("].iter().any(|text| complaint.contains(text));
        if pushed.status.code().is_none() || (is_shut_out && !pushed.status.success()) {
            return Err(self.unreachable(if is_shut_out { complaint } else { "the push was interrupted".into() }));
        }
        // A git that outlived the last coordinator may have got there first.
        if pushed.status.success() || self.branches()?.tip(branch) == Some(commit) {
            return Ok(Pushed::Done);
        }
        let is_behind = String::from_utf8_lossy(&pushed.stdout).contains("\t[rejected]");
        Ok(if is_behind { Pushed::Behind } else { Pushed::Refused { detail: complaint } })
    }

    fn attempt(&self, git: Git<'_>) -> Result<Finished> {
        if self.repo.prompts() == Prompts::AtTerminal {
            return git.in_foreground().attempt();
        }
        git.own_session().attempt_within(PATIENCE)?.ok_or_else(|| self.unreachable("no answer came in time".into()))
    }

    fn reach(&self, git: Git<'_>) -> Result<Vec<u8>> {
        let finished = self.attempt(git)?;
        if finished.status.success() { Ok(finished.stdout) } else { Err(self.unreachable(finished.complaint())) }
    }

    fn unreachable(&self, detail: String) -> Error {
        Error::Unreachable { remote: self.name.clone(), detail }
    }
}

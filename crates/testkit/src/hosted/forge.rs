//! What the stand-ins for GitHub and GitLab both keep. Their branches are those of real bare repositories.

use std::{path::PathBuf, process::Command};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// With the paths of GitHub Enterprise Server.
    GitHub,
    GitLab,
}

pub struct Forge {
    pub flavour: Flavour,
    /// Names and bare repositories. The first has the issues and the pull requests, and the others are its forks.
    pub repos: Vec<(String, PathBuf)>,
    pub is_public: bool,
    /// Whether pull requests can be drafts. On GitHub that depends on the account's plan.
    pub has_drafts: bool,
    /// GitHub's fine-grained tokens cannot read the check runs of a private repository.
    pub are_tokens_fine_grained: bool,
    /// Pull requests, issues and jobs are each numbered from 1.
    pub pulls: Vec<Pull>,
    pub issues: Vec<Issue>,
    pub jobs: Vec<Job>,
    /// The server to which GitHub redirects a request for a job's log. `None` means its own address.
    pub log_storage: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub title: String,
    pub body: String,
    /// The repository that has the branch, as an index of `repos`.
    pub from: usize,
    pub branch: String,
    pub target: String,
    pub is_draft: bool,
    pub is_closed: bool,
    pub is_merged: bool,
    pub threads: Vec<Thread>,
    /// Reviews on GitHub, each as author, state and body.
    pub reviews: Vec<[&'static str; 3]>,
}

#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub path: String,
    pub comments: Vec<String>,
    pub is_resolved: bool,
    /// Part of a review that the token's owner has not submitted. GitLab keeps those apart, as draft notes.
    pub is_pending: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<String>,
    pub is_closed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub name: String,
    pub commit: String,
    pub has_failed: bool,
    /// On GitHub, the job is `cancelled`, and this is its annotation.
    pub cancelled: Option<&'static str>,
    /// On GitLab, the job is in a child pipeline of the merge request's pipeline.
    pub is_in_child: bool,
    pub log: String,
}

impl Thread {
    pub fn open(path: &str, comment: &str) -> Self {
        Self { path: path.into(), comments: vec![comment.into()], ..Self::default() }
    }
}

impl Forge {
    pub fn new(flavour: Flavour, name: &str, bare: PathBuf) -> Self {
        Self {
            flavour,
            repos: vec![(name.into(), bare)],
            is_public: false,
            has_drafts: true,
            are_tokens_fine_grained: false,
            pulls: Vec::new(),
            issues: Vec::new(),
            jobs: Vec::new(),
            log_storage: None,
        }
    }

    fn git(&self, repo: usize, args: &[&str]) -> Option<String> {
        let git = which::which("git").expect("git on PATH");
        let output =
            Command::new(git).env_clear().arg("--git-dir").arg(&self.repos[repo].1).args(args).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub(super) fn tip(&self, repo: usize, branch: &str) -> Option<String> {
        self.git(repo, &["rev-parse", "--verify", "-q", &format!("refs/heads/{branch}")])
    }

    pub(super) fn is_merged(&self, commit: &str, target: &str) -> bool {
        self.git(0, &["merge-base", "--is-ancestor", commit, &format!("refs/heads/{target}")]).is_some()
    }

    /// The index of an open pull request with the same two branches.
    pub(super) fn find_duplicate(&self, new: &Pull) -> Option<usize> {
        let is_same = |pull: &Pull| (pull.from, &pull.branch, &pull.target) == (new.from, &new.branch, &new.target);
        self.pulls.iter().position(|pull| !pull.is_closed && is_same(pull))
    }

    /// The indexes of the issues that a listing asks for, newest first. An issue must have all the `labels`.
    pub(super) fn listed_issues(&self, is_open_only: bool, labels: Option<&str>) -> impl Iterator<Item = usize> {
        let wanted = labels.unwrap_or_default().split(',').filter(|label| !label.is_empty());
        let is_listed = move |issue: &Issue| {
            !(is_open_only && issue.is_closed) && wanted.clone().all(|label| issue.labels.iter().any(|it| it == label))
        };
        (0..self.issues.len()).rev().filter(move |at| is_listed(&self.issues[*at]))
    }

    /// The jobs that ran on a commit, each with its id.
    pub(super) fn jobs_of<'a>(&'a self, commit: &'a str) -> impl Iterator<Item = (usize, &'a Job)> {
        (1..).zip(&self.jobs).filter(move |(_, job)| job.commit == commit)
    }
}

/// The index that a number in a path stands for.
pub(super) fn index<T>(items: &[T], number: &str) -> Option<usize> {
    number.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < items.len())
}

//! Creates commits, signed or not, and reads existing ones.

use std::time::{Duration, UNIX_EPOCH};

use crate::{Error, Repo, Result, object_types::ObjectKind, process::Git};
use greenrail_types::ids::Oid;

/// Whether to sign a new commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    No,
    /// Signs if the user's git would (`commit.gpgSign`). A signer that takes longer than `timeout` is killed.
    AsUser {
        timeout: Duration,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    pub name: String,
    pub email: String,
    /// In git's raw format: seconds since 1970, and the time zone's offset.
    pub date: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub author: Author,
    pub message: String,
}

const PRIVATE_EMAIL: &str = "greenrail@localhost";

impl Commit {
    /// Whether this commit was made by [`Repo::private_commit`].
    pub fn is_private(&self) -> bool {
        self.author.email == PRIVATE_EMAIL
    }
}

impl Repo {
    pub fn signs_commits(&self) -> bool {
        self.config().flag("commit.gpgsign") == Some(true)
    }

    /// Writes a commit in the user's name. It runs no hook and moves no ref.
    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: &str, sign: Sign) -> Result<Oid> {
        self.commit_with(self.git(), tree, parents, message, sign)
    }

    /// Writes a commit that has the author, the date and the message of `original`.
    pub(crate) fn commit_like(&self, original: &Commit, tree: &Oid, parent: &Oid, sign: Sign) -> Result<Oid> {
        let Author { name, email, date } = &original.author;
        let git = self.git().env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
        self.commit_with(git.env("GIT_AUTHOR_DATE", format!("@{date}")), tree, &[parent], &original.message, sign)
    }

    /// Writes a commit for greenrail's own use, which never reaches the user's branch. `tree` is a tree, or a commit
    /// whose tree is used. The author is greenrail, so that saving work does not depend on `user.name` being set.
    pub fn private_commit(&self, tree: &Oid, parent: &Oid, message: &str) -> Result<Oid> {
        let tree = self.tree_of(tree)?;
        let parent = self.peel(parent, ObjectKind::Commit)?;
        let identity =
            format!("greenrail <{PRIVATE_EMAIL}> {} +0000", UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        let commit = format!("tree {tree}\nparent {parent}\nauthor {identity}\ncommitter {identity}\n\n{message}\n");
        self.write_object(ObjectKind::Commit, commit.as_bytes())
    }

    fn commit_with(&self, git: Git<'_>, tree: &Oid, parents: &[&Oid], message: &str, sign: Sign) -> Result<Oid> {
        let git = git
            .settings(&["i18n.commitEncoding=UTF-8"])
            .arg("commit-tree")
            .arg(format!("{tree}^{{tree}}"))
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .input(format!("{}\n", message.trim_end_matches('\n')));
        match sign {
            Sign::AsUser { timeout } if self.signs_commits() => {
                let signed = git.arg("-S").without_terminal().output_within(timeout)?;
                let signed = signed.ok_or(Error::SigningTimedOut { timeout })?;
                if !signed.status.success() {
                    return Err(Error::SigningFailed { detail: signed.stderr_line() });
                }
                Ok(Oid::from_output(&signed.stdout)?)
            }
            _ => git.arg("--no-gpg-sign").oid(),
        }
    }

    pub fn read_commit(&self, commit: &Oid) -> Result<Commit> {
        let found = self.list_commits(&["--max-count=1", commit.as_str()])?.pop();
        found.ok_or_else(|| Error::UnknownRevision { rev: commit.to_string() })
    }

    /// The commits of `base..head` along first parents, oldest first.
    pub fn commits_between(&self, base: &Oid, head: &Oid) -> Result<Vec<Commit>> {
        self.list_commits(&["--reverse", "--first-parent", &format!("{base}..{head}")])
    }

    /// The commits that `git rev-list` selects with these arguments.
    pub(crate) fn list_commits(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let format = "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00";
        let git = self.git().args(["rev-list", "--no-commit-header", "--date=raw", "--encoding=UTF-8", format]);
        let output = git.args(selection).arg("--").run()?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split('\0').collect();
        let commit = |[id, tree, parents, name, email, date, message]: &[&str; 7]| {
            Ok(Commit {
                id: id.trim_start().parse()?,
                tree: tree.parse()?,
                parents: parents.split_whitespace().map(str::parse).collect::<Result<_, _>>()?,
                author: Author { name: name.to_string(), email: email.to_string(), date: date.to_string() },
                message: message.to_string(),
            })
        };
        fields.as_chunks().0.iter().map(commit).collect()
    }
}

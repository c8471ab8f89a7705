//! The exchange: a git remote through which a coordinator and its workers on other machines pass commits. Only
//! greenrail's private refs are read or written there.

use std::{path::Path, time::Duration};

use crate::{Error, Repo, Result, process::Git, refs::require_private_ref};
use greenrail_types::ids::Oid;

/// Ends a transfer that hangs. It is long, because the first transfer carries the whole history.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// The most refs in one command, to keep the command line short.
const REFS_AT_ONCE: usize = 500;

/// A handle to the exchange. Its address may hold a password, which never appears in an error or in the log.
#[derive(Clone)]
pub struct Exchange {
    address: String,
}

impl Exchange {
    pub fn at(address: &str) -> Self {
        Self { address: address.to_owned() }
    }

    /// The secret in the address, if it has one. Over HTTP, a user name is a token if it has no password, or has
    /// GitHub's placeholder `x-oauth-basic` as its password.
    pub fn password(&self) -> Option<&str> {
        let (scheme, rest) = self.address.split_once("://")?;
        let (user, _) = rest.rsplit_once('@')?;
        let secret = match user.split_once(':').unwrap_or((user, "")) {
            (name, "" | "x-oauth-basic") if scheme.starts_with("http") => name,
            (_, "" | "x-oauth-basic") => return None,
            (_, password) => password,
        };
        if secret.is_empty() { None } else { Some(secret) }
    }

    /// The names of the refs under `prefix`.
    pub fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let list = Git::new(Path::new("/")).args(["ls-remote", "--refs", "--", &self.address]);
        let listing = self.run_remote(list.arg(format!("{}*", require_private_ref(prefix)?)), LIST_TIMEOUT)?;
        let listing = String::from_utf8_lossy(&listing);
        let names = listing.lines().filter_map(|entry| Some(entry.split_once('\t')?.1));
        Ok(names.filter(|name| name.starts_with(prefix)).map(str::to_owned).collect())
    }

    /// Sets each ref on the exchange to a commit of `repo`, or deletes it if the commit is `None`. The user's hooks do
    /// not run.
    pub fn push(&self, repo: &Repo, refs: &[(String, Option<Oid>)]) -> Result<()> {
        let spec = |(name, commit): &(String, Option<Oid>)| {
            Ok(format!("{}:{}", commit.as_ref().map_or("", Oid::as_str), require_private_ref(name)?))
        };
        let push = ["push", "--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];
        self.transfer(repo, &push, &refs.iter().map(spec).collect::<Result<Vec<_>>>()?)
    }

    /// Fetches refs into `repo`. Each pair is a ref on the exchange and the local ref to set to it. Both may end in
    /// `*`.
    pub fn fetch(&self, repo: &Repo, refs: &[(String, String)]) -> Result<()> {
        let spec = |(remote_ref, local_ref): &(String, String)| {
            Ok(format!("+{}:{}", require_private_ref(remote_ref)?, require_private_ref(local_ref)?))
        };
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
        self.transfer(repo, &fetch, &refs.iter().map(spec).collect::<Result<Vec<_>>>()?)
    }

    fn transfer(&self, repo: &Repo, command: &[&str], specs: &[String]) -> Result<()> {
        for specs in specs.chunks(REFS_AT_ONCE) {
            self.run_remote(repo.git().args(command).args(["--", &self.address]).args(specs), TRANSFER_TIMEOUT)?;
        }
        Ok(())
    }

    /// Runs a command that contacts the exchange, and returns its stdout. The password is masked in an error.
    fn run_remote(&self, git: Git<'_>, timeout: Duration) -> Result<Vec<u8>> {
        let detail = match git.without_terminal().output_within(timeout)? {
            Some(finished) if finished.status.success() => return Ok(finished.stdout),
            Some(finished) => finished.stderr_line(),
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

//! The remote and the forge that a run is published to, and what is there now.

use crate::{
    error::{Error, Kind, Result},
    log,
    options::Effect,
    service::Service,
    user_text,
};
use greenrail_core::run::Run;
use greenrail_exec::{Masker, env::secrets_of};
use greenrail_git::{Commit, Merge, Remote, RemoteBranches, Repo};
use greenrail_hosted::{NetworkAddress, forge::ForgeLocator};
use greenrail_types::{
    config::ForgeSettings,
    ids::Oid,
    publication::{Project, RemoteCommits},
    snapshot::Snapshot,
    text,
};

pub(crate) struct PublishRemote<'a> {
    run: &'a Run,
    pub repo: Repo,
    pub remote: Remote,
    /// `None` for a path on this machine.
    pub address: Option<NetworkAddress>,
    settings: ForgeSettings,
    secrets: Vec<String>,
}

/// What others pushed to the run branch.
pub(crate) struct OthersCommits {
    pub theirs: RemoteCommits,
    /// One line for each commit.
    pub commits: Vec<String>,
}

/// The network address of a remote. If `insteadOf` rewrites it to a local path, this is the address as it is written.
pub(crate) fn address_of(remote: &Remote) -> Result<Option<NetworkAddress>> {
    Ok(remote.addresses()?.iter().find_map(|address| NetworkAddress::parse(address)))
}

pub(crate) fn one_line(commit: &Commit) -> String {
    format!("{} {}", commit.id.first_twelve(), text::headline(&commit.message, 72))
}

impl Service {
    /// Chooses the remote, without contacting it. With no name, it is the remote of the last publication, or the one
    /// that git would push to.
    pub(crate) fn destination<'a>(&self, run: &'a Run, name: Option<&str>) -> Result<PublishRemote<'a>> {
        let repo = self.repo_of(run)?;
        let spec = run.spec();
        let last = || repo.remote(&run.publishing().approved()?.remote);
        let remote = match name {
            Some(name) => repo.remote(name),
            None => last().or_else(|| repo.push_remote(spec.target.as_deref())),
        };
        let remote = remote.ok_or_else(|| match text::list(repo.remotes()) {
            known if known.is_empty() => Error::refused(
                Kind::InvalidConfiguration,
                "the repository has no remote to publish to; add one with `git remote add origin URL`",
            ),
            known => Error::refused(
                Kind::InvalidArgument,
                format!("name one of the repository's remotes with --remote: {known}"),
            ),
        })?;
        let mut secrets = user_text::known_secrets(repo.root(), Some(&repo), &spec.config);
        secrets.extend(remote.addresses()?.iter().flat_map(|address| secrets_of("", address)));
        log::add_secrets(&secrets);
        let settings = self.host_settings(run, &repo)?.forge;
        Ok(PublishRemote { run, address: address_of(&remote)?, repo, remote, settings, secrets })
    }
}

impl PublishRemote<'_> {
    /// The project on the forge. The error says which setting is missing.
    pub(crate) fn project(&self) -> Result<Project, String> {
        let around = ForgeLocator {
            settings: &self.settings,
            remote: self.address.as_ref(),
            variable: &greenrail_hosted::env_variable,
        };
        around.project().map_err(|why| format!("the forge of the remote {} is not known: {why}", self.remote.name()))
    }

    pub(crate) fn add_secret(&mut self, secret: &str) {
        self.secrets.push(secret.to_owned());
        log::add_secrets(&self.secrets);
    }

    pub(crate) fn masker(&self) -> Masker {
        Masker::new(&self.secrets)
    }

    pub(crate) fn branches(&self) -> Result<RemoteBranches> {
        self.remote.branches().map_err(|error| self.failed(&error))
    }

    /// Fetches one of the remote's branches, and returns its tip.
    pub(crate) fn fetched<'b>(&self, branches: &'b RemoteBranches, branch: &str) -> Result<Option<&'b Oid>> {
        let tip = branches.tip(branch);
        if let Some(tip) = tip {
            self.remote.fetch(branch, tip).map_err(|error| self.failed(&error))?;
        }
        Ok(tip)
    }

    /// The error keeps no source, because git's own message may hold a token.
    fn failed(&self, error: &greenrail_git::Error) -> Error {
        Error::failed(Kind::GitFailed, self.masker().mask(&error.to_string()))
    }

    /// The commits that other people have pushed to the run branch, merged in memory. Unless this is a preview, they
    /// are pinned so that `git gc` keeps them.
    pub(crate) fn commits_of_others(&self, branches: &RemoteBranches, effect: Effect) -> Result<Option<OthersCommits>> {
        let repo = &self.repo;
        let id = &self.run.spec().id;
        let head = self.run.head().clone();
        let Some(tip) = self.fetched(branches, &id.branch())? else { return Ok(None) };
        if repo.is_ancestor(tip, &head)? {
            return Ok(None);
        }
        let started_from = self.run.spec().base.clone();
        let base = match repo.merge_base(tip, &head)? {
            Some(base) if self.run.publishing().has_pushed() || !repo.is_ancestor(&base, &started_from)? => base,
            _ => {
                return Err(Error::refused(
                    Kind::AlreadyExists,
                    format!(
                        "{} already has a branch {} that holds none of this run's work; remove or rename that one, or \
                     name another remote with --remote",
                        self.remote.name(),
                        id.branch()
                    ),
                ));
            }
        };
        let saved = |commit: &Oid| format!("{}_others/{}", id.refs(), commit.first_twelve());
        let mut pins = vec![(saved(tip), tip.clone())];
        let merged = match repo.merge(&base, tip, &head)? {
            Merge::Conflicted { .. } => None,
            Merge::Clean { tree } => {
                let commit = repo.private_commit(&tree, &head, "What others pushed, merged for its checks")?;
                pins.push((saved(&commit), commit.clone()));
                Some(Snapshot::of_merge(head.clone(), commit.clone(), tree.clone(), saved(&commit)))
            }
        };
        if effect == Effect::Apply {
            repo.set_refs(&pins.iter().map(|(name, commit)| (name.as_str(), commit)).collect::<Vec<_>>())?;
        }
        let commits = repo.commits_between(&head, tip)?.iter().map(one_line).collect();
        Ok(Some(OthersCommits { theirs: RemoteCommits { tip: tip.clone(), base: base.clone(), merged }, commits }))
    }
}

//! Plans the publication of a run, for every front end. It finds out what would be sent, and changes nothing on the
//! remote. The user's approval is then an ordinary command.

use super::remote::{PublishRemote, one_line};
use crate::{
    error::{Error, Kind, OrRefuse, Result},
    files::short_digest,
    options::Effect,
    pull_request_body::pull_request_body,
    service::Service,
};
use greenrail_core::{
    approval::FrontEnd,
    run::{Command, Run, rules},
};
use greenrail_git::RemoteBranches;
use greenrail_hosted::forge::{self, ExistingPullRequest, PullRequestContent, pull_request_to_update};
use greenrail_types::{
    config::ForgeKind,
    ids::RunId,
    publication::{Draft, Project, Publication},
};
use serde::Serialize;
use std::collections::HashSet;

/// The options of `publish`. A field that is `None` keeps its value from the last publication, or else has its default.
#[derive(Clone, Debug, Default)]
pub struct PublishRequest {
    /// Makes this the approval of a run that waits for it at that version.
    pub version: Option<u64>,
    /// The title of the pull request.
    pub title: Option<String>,
    pub body: Option<String>,
    pub remote: Option<String>,
    pub target: Option<String>,
    pub push_only: bool,
    /// Only shows the plan. This needs no token, and creates no ref.
    pub dry_run: bool,
}

/// All that publishing would send.
#[derive(Clone, Debug, Serialize)]
pub struct PublishPlan {
    pub remote: String,
    /// The remote's address, without any password. `None` for a path on this machine.
    pub address: Option<String>,
    pub branch: String,
    /// The run's commits that the remote lacks, oldest first. `carried` lists the user's commits that are pushed with
    /// them, and `theirs` the commits of other people that are merged in first.
    pub commits: Vec<String>,
    pub carried: Vec<String>,
    pub theirs: Vec<String>,
    pub draft: Option<PullRequestPlan>,
    pub notes: Vec<String>,
    /// The command that approves this plan.
    #[serde(skip)]
    pub command: Command,
}

impl PublishPlan {
    /// Changes whenever something else would be sent, or to another place.
    pub fn digest(&self) -> String {
        let draft = self.draft.as_ref().map(|it| (&it.api_url, &it.repo, &it.proposal.target, &it.proposal.title));
        let sent = (&self.remote, &self.address, &self.commits, &self.carried, &self.theirs, draft);
        short_digest(serde_json::json!(sent).to_string())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PullRequestPlan {
    pub forge: ForgeKind,
    pub api_url: String,
    pub repo: String,
    /// The pull request to update. `None` opens a draft.
    pub existing: Option<String>,
    #[serde(flatten)]
    pub proposal: PullRequestContent,
}

impl Service {
    /// Refuses whatever can be seen to fail, before anything is sent.
    pub fn plan_publication(&self, id: &RunId, request: &PublishRequest, via: FrontEnd) -> Result<PublishPlan> {
        let run = self.load_with_branch_changes(id)?;
        if !rules::is_publishing(&run) {
            rules::require_publishable(&run, request.version).or_refuse(id)?;
        }
        let mut destination = self.destination(&run, request.remote.as_deref())?;
        if destination.repo.read_commit(&run.spec().base)?.is_private() {
            return Err(Error::refused(
                Kind::Refused,
                format!(
                    "{id} was started with --include-dirty, so its branch holds your uncommitted changes; land it with \
                 greenrail land {id}, and push your own branch"
                ),
            ));
        }
        let mut notes = Vec::new();
        let reached =
            if request.push_only { None } else { Some(find_on_forge(&run, &mut destination, request, &mut notes)?) };
        let branches = destination.branches()?;
        let draft = reached.map(|(project, existing)| {
            let target = target(&run, request, &project, existing.as_ref(), &branches, &mut notes)?;
            Ok::<_, Error>((draft(&run, request, &destination, project, target), existing))
        });
        let draft = draft.transpose()?;

        let meant = draft.as_ref().map(|(draft, _)| &draft.target).or(run.spec().target.as_ref());
        let branch = id.branch();
        let mut known = Vec::new();
        for name in meant.into_iter().chain(&branches.default).chain([&branch]) {
            known.extend(destination.fetched(&branches, name)?);
        }
        let lacking = |commit| {
            let commits = destination.remote.missing_commits(commit, &known)?;
            Ok::<Vec<_>, Error>(commits.iter().rev().map(one_line).collect())
        };
        let change = run.own_change();
        let mut commits = lacking(&change.to)?;
        let carried = lacking(&change.from)?;
        let yours: HashSet<_> = carried.iter().collect();
        commits.retain(|commit| !yours.contains(commit));
        let (theirs, their_commits) = destination
            .commits_of_others(&branches, Effect::apply_if(!request.dry_run))?
            .map(|it| (it.theirs, it.commits))
            .unzip();

        let remote = destination.remote.name().to_owned();
        let masker = destination.masker();
        let command = Command::Publish {
            publication: Box::new(Publication { remote: remote.clone(), draft: draft.clone().map(|(draft, _)| draft) }),
            head: run.head().clone(),
            version: request.version,
            remote_commits: theirs.map(Box::new),
            carried: carried.clone(),
            via,
        };
        self.validate_command(id, command.clone())?;
        let draft = draft.map(|(draft, existing)| PullRequestPlan {
            proposal: forge::pull_request_content(
                &pull_request_body(&destination.repo, &run),
                &draft,
                existing.as_ref(),
                &|text| masker.mask(text),
            ),
            existing: existing.map(|pull| pull.id.url),
            forge: draft.project.kind,
            api_url: draft.project.api_url,
            repo: draft.project.repo,
        });
        let address = destination.address.map(|address| format!("{}/{}", address.host, address.path));
        let theirs = their_commits.unwrap_or_default();
        Ok(PublishPlan { remote, address, branch, commits, carried, theirs, draft, notes, command })
    }
}

/// Finds the project on the forge, and the run's pull request if it has one.
fn find_on_forge(
    run: &Run,
    destination: &mut PublishRemote,
    request: &PublishRequest,
    notes: &mut Vec<String>,
) -> Result<(Project, Option<ExistingPullRequest>)> {
    let refused = |why: String| {
        Error::refused(Kind::HostedService, format!("{why}; to push without a pull request, add --push-only"))
    };
    let project = destination.project().map_err(refused)?;
    let token = match forge::find_token(&project) {
        Ok(token) => token,
        Err(why) if request.dry_run => {
            notes.push(format!("The forge was not asked, since {why}."));
            return Ok((project, None));
        }
        Err(why) => return Err(refused(why.to_string())),
    };
    destination.add_secret(&token);
    let found = forge::connect(&project, Some(token)).pull_requests(&run.spec().id.branch())?;
    let existing = pull_request_to_update(found, run.publishing().pull_request(), run.head())?;
    let ready = existing.iter().filter(|pull| !pull.is_draft);
    notes.extend(ready.map(|pull| format!("{} is not a draft, and stays as it is in that.", pull.id.url)));
    Ok((project, existing))
}

fn last_draft(run: &Run) -> Option<&Draft> {
    run.publishing().approved()?.draft.as_ref()
}

fn target(
    run: &Run,
    request: &PublishRequest,
    project: &Project,
    existing: Option<&ExistingPullRequest>,
    branches: &RemoteBranches,
    notes: &mut Vec<String>,
) -> Result<String> {
    // A fork need not have every branch of its parent.
    let exists = |branch: &&String| branches.tip(branch).is_some();
    if let Some(named) = &request.target {
        let is_usable = (exists(&named) || project.fork.is_some()) && *named != run.spec().id.branch();
        if !is_usable {
            return Err(Error::refused(
                Kind::UnknownRevision,
                format!("the remote has no branch {named:?} to merge into; push that first, or name another"),
            ));
        }
        return Ok(named.clone());
    }
    let last = last_draft(run).map(|draft| &draft.target);
    let pending = if rules::is_publishing(run) { last } else { None };
    let settled = pending.or(existing.map(|pull| &pull.target));
    let started_on = run.spec().target.as_ref();
    if let Some(branch) = settled.or(last.filter(exists)).or(started_on.filter(exists)) {
        return Ok(branch.clone());
    }
    let default = branches.default.as_ref().filter(exists).ok_or_else(|| {
        Error::refused(
            Kind::UnknownRevision,
            "the remote has no branch to merge into; push one first, or name one with --target",
        )
    })?;
    notes.extend(started_on.map(|branch| format!("The remote has no branch {branch}, so the target is {default}.")));
    Ok(default.clone())
}

fn draft(run: &Run, request: &PublishRequest, destination: &PublishRemote, project: Project, target: String) -> Draft {
    let last = last_draft(run);
    let masker = destination.masker();
    let given = |text: &Option<String>| text.as_deref().map(|text| masker.mask(text.trim()));
    // After the pull request is opened, people may edit its title, so an earlier title is not sent again.
    let unsent = if rules::is_publishing(run) || run.publishing().pull_request().is_none() { last } else { None };
    Draft {
        project,
        target,
        title: given(&request.title).or_else(|| unsent?.title.clone()),
        note: given(&request.body).or_else(|| last?.note.clone()).filter(|note| !note.is_empty()),
    }
}

//! Turns the address of an issue or an Asana task into the goal of a run.

use crate::{
    error::{Error, Kind, Result},
    log::OrLog,
    service::{
        Service,
        publishing::remote::address_of,
        repo_key,
        runs::{prepare::StartRequest, work::Work},
    },
};
use greenrail_git::Repo;
use greenrail_hosted::{
    NetworkAddress, board,
    forge::{self, ForgeLocator},
    ticket::{self, TrackerItem},
};
use greenrail_types::{config::Overrides, ids::RunId, publication::Project};

/// An item that has been found, and not yet read.
pub struct FoundItem {
    /// The id that its run has unless the user names another.
    pub id: RunId,
    /// Whether there is such a run already.
    pub has_run: bool,
    read: Box<dyn FnOnce() -> Result<TrackerItem>>,
}

impl FoundItem {
    /// Asks the tracker, and makes the item the work of `request`.
    pub fn read_into(self, request: StartRequest) -> Result<StartRequest> {
        starting_from(&(self.read)()?, &self.id, request)
    }
}

pub(crate) fn starting_from(item: &TrackerItem, id: &RunId, mut request: StartRequest) -> Result<StartRequest> {
    let (goal, ticket) = item.read()?;
    request.work = Work::Goal(goal);
    request.options.ticket = Some(ticket);
    request.id.get_or_insert_with(|| id.to_string());
    Ok(request)
}

impl Service {
    /// The id of the run of a task in Asana.
    pub(crate) fn id_of_task(&self, repo: &Repo, task: &str) -> Result<RunId> {
        self.id_of_item(repo, &format!("asana/{task}"), task)
    }

    pub(crate) fn id_of_issue(&self, repo: &Repo, project: &Project, number: u64) -> Result<RunId> {
        self.id_of_item(repo, &format!("{}/{}/{number}", project.api_url, project.repo), &number.to_string())
    }

    fn id_of_item(&self, repo: &Repo, name: &str, number: &str) -> Result<RunId> {
        let [local, usual] = [repo_key(repo), self.key_in_store(repo)?].map(|key| ticket::run_id(&key, name, number));
        // A run that was copied to a shared store has the id that it got on this machine.
        Ok(if local != usual && self.has_run(&local)? { local } else { usual })
    }

    /// Works out which item a URL names. This makes no network request.
    pub fn find_item(&self, url: &str) -> Result<FoundItem> {
        let repo = self.repo()?;
        let host = self.settings(Some(&repo), Overrides::default())?.host;
        if let Some(task) = board::asana_task_id(&host.asana, url) {
            let id = self.id_of_task(&repo, &task)?;
            let read =
                move || Ok(board::connect(&host.asana).map_err(Error::before_any_change)?.card_details(&task)?.item());
            return Ok(FoundItem { has_run: self.has_run(&id)?, id, read: Box::new(read) });
        }
        let remote = repo.push_remote(repo.current_branch()?.as_deref());
        let remote = remote.as_ref().map(address_of).transpose()?.flatten();
        let around =
            ForgeLocator { settings: &host.forge, remote: remote.as_ref(), variable: &greenrail_hosted::env_variable };
        let is_on_the_web = ["https://", "http://"].iter().any(|scheme| url.trim().starts_with(scheme));
        let page = if is_on_the_web { NetworkAddress::parse(url) } else { None };
        let (project, number) = page.as_ref().and_then(|page| around.issue(page)).ok_or_else(|| {
            Error::refused(Kind::InvalidArgument,
                "--from takes the web address of an Asana task or an issue, such as https://github.com/OWNER/NAME/issues/12 or \
                 https://gitlab.com/GROUP/NAME/-/issues/12",
            )
        })?;
        let id = self.id_of_issue(&repo, &project, number)?;
        let read = move || {
            Ok(forge::connect(
                &project,
                forge::find_token(&project).or_log("find a token, so the issue is read without one"),
            )
            .issue(number)?)
        };
        Ok(FoundItem { has_run: self.has_run(&id)?, id, read: Box::new(read) })
    }

    pub(crate) fn has_run(&self, id: &RunId) -> Result<bool> {
        Ok(self.existing_store()?.map(|store| store.run(id)).transpose()?.flatten().is_some())
    }
}

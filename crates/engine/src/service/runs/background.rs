//! Starts and steers runs for a server. A server never holds a run itself: it hands each to a detached coordinator.

use super::{
    prepare::{self, StartRequest},
    run_id::stem_of,
    session::{NoObserver, Session},
    steer::{Acted, ResumeRequest},
    work::Work,
};
use crate::{
    error::{Error, Kind, OrRefuse, Result},
    files::{read_regular, resolved, short_digest},
    journal::now,
    named_files,
    request::{Remember, Request},
    run_tools::Tools,
    service::{Service, repositories::Repository},
    threads::lock,
    user_text,
};
use greenrail_core::run::{Command, Input, World, rules};
use greenrail_input::graph::GraphContext;
use greenrail_types::ids::RunId;
use std::path::Path;

impl Service {
    /// Starts a run and detaches it. If this repository has run the same graph under the same id before, this returns
    /// that run and starts nothing.
    pub fn start_in_background(&self, repository: &Repository, mut request: StartRequest) -> Result<RunId> {
        let service = self.in_repository(repository)?;
        service.fit_to(repository, &mut request)?;
        let _lock = lock(&self.process.starting);
        match service.earlier_run(repository, &request.work)? {
            Some(id) => Ok(id),
            None => detach_silently(service.start(service.prepare(&request)?)?),
        }
    }

    /// The same for a goal. If the request with this `key` has been served before, this returns its run.
    pub fn start_once(&self, repository: &Repository, mut request: StartRequest, key: &str) -> Result<RunId> {
        let service = self.in_repository(repository)?;
        service.fit_to(repository, &mut request)?;
        let goal = if let Work::Goal(goal) = &request.work { goal.as_str() } else { "" };
        let id = RunId::new(format!("{}-{:.7}", stem_of(goal), short_digest(key)));
        let _lock = lock(&self.process.starting);
        if service.has_run(&id)? {
            return Ok(id);
        }
        detach_silently(service.start(service.prepare(&StartRequest { id: Some(id.to_string()), ..request })?)?)
    }

    /// Completes a client's request. A client may be far away, so it can name only files of the repository's checkout.
    pub(crate) fn fit_to(&self, repository: &Repository, request: &mut StartRequest) -> Result<()> {
        let document = if let Work::GoalFile(path) = &request.work { Some(path) } else { None };
        request.attach.iter().chain(document).try_for_each(|path| self.require_in_checkout(path))?;
        if request.base.is_none() {
            // The full name, so that git does not take a tag of the same name.
            request.base = repository.default_branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        }
        request.options.flags.registered_checks.clone_from(&repository.checks);
        request.options.wait = true;
        Ok(())
    }

    pub(crate) fn require_in_checkout(&self, path: &Path) -> Result<()> {
        let real = resolved(&self.dir.join(path));
        let start = read_regular(&real, 1 << 20).unwrap_or_default();
        if named_files::holds_credentials(&real, &start) {
            let why = format!("{} may hold credentials, so only the person can give it to a run", path.display());
            return Err(Error::refused(Kind::Forbidden, why));
        }
        let is_private = real.iter().any(|name| name == ".git");
        if real.starts_with(self.repo()?.root()) && !is_private {
            return Ok(());
        }
        let why = format!(
            "{} is not one of the project's files; copy it into the checkout, and name that copy",
            path.display()
        );
        Err(Error::refused(Kind::Forbidden, why))
    }

    /// Applies a command. If the command ends the run, this returns only after the run has ended.
    pub fn act_in_background(&self, id: &RunId, command: Command, remember: Option<Remember>) -> Result<()> {
        self.apply_in_background(id, Request { commands: vec![command], remember })
    }

    pub(super) fn apply_in_background(&self, id: &RunId, request: Request) -> Result<()> {
        let ends_the_run =
            request.commands.iter().any(|command| matches!(command, Command::Abort { .. } | Command::Finish { .. }));
        let dismisses = request.commands.iter().any(|command| matches!(command, Command::Dismiss { .. }));
        match self.act_on(id, request)? {
            Acted::Holding(session) if dismisses && !rules::wants_coordinator(&session.coordinator.run) => {}
            Acted::Holding(session) => drop(detach_silently(*session)?),
            Acted::HandedOver => {}
            Acted::AbortWaits(account) => return Err(Error::failed(Kind::HolderIsSuspended, account)),
        }
        if ends_the_run && let Some(holder) = self.wait_until_free(id)? {
            return Err(Error::failed(
                Kind::HolderIsSuspended,
                format!("this is recorded, but {holder}; {}", holder.next_step()),
            ));
        }
        Ok(())
    }

    pub fn resume_in_background(&self, id: &RunId, request: ResumeRequest) -> Result<()> {
        detach_silently(self.resume_with(id, ResumeRequest { wait: true, ..request }, Tools::OfRun)?).map(drop)
    }

    /// Fails if the run would refuse the command now, and changes nothing. Front ends call it first, so that nobody is
    /// asked to confirm a command that cannot work.
    pub fn validate_command(&self, id: &RunId, command: Command) -> Result<()> {
        let mut run = self.load_with_branch_changes(id)?;
        let world = World::at(now(), run.clock().worked);
        run.receive(Input::Commands(vec![command]), &world).map(drop).or_refuse(id)
    }

    fn earlier_run(&self, repository: &Repository, work: &Work) -> Result<Option<RunId>> {
        let Work::Graph(value) = work else { return Ok(None) };
        let named = self.existing_store()?.zip(value["id"].as_str());
        let Some(row) = named.map(|(store, id)| store.run(&RunId::new(id))).transpose()?.flatten() else {
            return Ok(None);
        };
        let run = self.load(&row.id)?;
        let spec = run.spec();
        let mut graph =
            prepare::read_value(value, &GraphContext { roles: &spec.roles, config: None, unchecked: true })?;
        user_text::mask(user_text::in_graph(&mut graph), &user_text::masker(&self.repo()?, &spec.config));
        if repository.owns(&row) && graph == spec.graph {
            return Ok(Some(row.id));
        }
        Err(Error::refused(
            Kind::AlreadyExists,
            format!(
                "the id {} belongs to a run of another graph or repository; choose another `id`, or leave it out",
                row.id
            ),
        ))
    }
}

pub(crate) fn detach_silently(session: Session) -> Result<RunId> {
    let id = session.id().clone();
    session.detach(&mut NoObserver).map(|_| id)
}

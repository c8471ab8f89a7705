//! Commands for an existing run. If no process holds the run, this process takes it and applies the command. Otherwise
//! the command is sent to the holder.

use super::{holder::SendResult, session::Session};
use crate::{
    answers,
    coordinator::run_config_of,
    environment::StoreKind,
    error::{Error, Kind, OrRefuse, Result},
    journal::{self, Extras, Journal},
    log::{OrLog, RunLog},
    nested_run::refuse_inside_a_run,
    request::{Remember, Reply, Request},
    run_tools::{self, Tools},
    service::{Service, config::resolve::fit_to_open_files},
    user_text,
    worker::{RunConfig, Worker},
};
use greenrail_core::run::{Command, Input, Run, World, rules};
use greenrail_exec::Masker;
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_store::{StoreGuard, queue::Signal};
use greenrail_types::{
    ids::{RunId, TaskId},
    money::Money,
    time::Millis,
};
use greenrail_view::{Progress, Tone, work_of};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};
use tracing::warn;

pub enum Acted {
    /// The command is recorded, and this process now holds the run: follow the session, or detach it.
    Holding(Box<Session>),
    /// The run's holder has recorded the command. After an abort, the run has also stopped. On a machine
    /// without the repository there may be no holder: the command is then recorded, and the run reads as interrupted.
    HandedOver,
    /// An abort whose holder does not answer. The text says what was done without it, and what is left to do.
    AbortWaits(String),
}

#[derive(Clone, Debug, Default)]
pub struct ResumeRequest {
    pub wait: bool,
    pub reload_config: bool,
    pub max_cost: Option<Money>,
    pub max_tokens: Option<u64>,
    pub timeout: Option<Millis>,
    pub retry: Vec<TaskId>,
    /// New requirements for the tasks in `retry`.
    pub requirements: Option<String>,
    pub verify: Option<TaskId>,
    /// For `verify`: a directory, or else a git revision.
    pub from: Option<String>,
    pub skip: Vec<TaskId>,
    pub finalize: bool,
}

impl Service {
    /// Applies a command to a run, here or in the process that holds it. `remember` applies only to an answer.
    pub fn act(&self, id: &RunId, command: Command, remember: Option<Remember>) -> Result<Acted> {
        self.act_on(id, Request { commands: vec![command], remember })
    }

    pub(crate) fn act_on(&self, id: &RunId, request: Request) -> Result<Acted> {
        self.with_run_log(id, |log| self.apply_or_send(id, request, log))
    }

    /// Does something that may change a run, with everything that it logs, and its error, in the run's log.
    fn with_run_log<T>(&self, id: &RunId, change: impl FnOnce(RunLog) -> Result<T>) -> Result<T> {
        refuse_inside_a_run()?;
        let log = RunLog::of(&self.home, id);
        let _in_run = log.span().entered();
        change(log).inspect_err(|error| warn!(%error, "the request did not succeed"))
    }

    fn apply_or_send(&self, id: &RunId, mut request: Request, log: RunLog) -> Result<Acted> {
        let store = self.store()?;
        self.mask_before_sending(id, &mut request)?;
        self.require_takeovers_ended(id, &request.commands)?;
        for command in &request.commands {
            if let Command::Land(landing) = command {
                self.validate_landing_target(id, landing.onto.as_deref())?;
            }
        }
        let aborts = request.aborts();
        // Landing and undoing must happen in this process. The holder of a shared run may work in another clone, and
        // would move the branch there.
        let is_for_here = store.queue().is_some()
            && request.commands.iter().any(|command| matches!(command, Command::Land(_) | Command::Undo));
        loop {
            let guard = if is_for_here { Some(self.hold_or_refuse(id)?) } else { store.hold(id)? };
            if let Some(guard) = guard {
                if !is_for_here && store.queue().is_some() && self.repo_of(&self.load(id)?).is_err() {
                    return self.record_without_repository(id, &guard, request).map(|()| Acted::HandedOver);
                }
                let mut session = self.take_over(id, guard, log, Tools::OfRun)?;
                session.coordinator.apply_request(request, None)?;
                return Ok(Acted::Holding(Box::new(session)));
            }
            let silent = match self.send_to_holder(id, &request)? {
                SendResult::Unheld => continue,
                SendResult::Answered(Reply::Refused(refusal)) => return Err(refusal.into()),
                SendResult::Answered(Reply::Accepted) if aborts => self.wait_until_free(id)?,
                SendResult::Answered(Reply::Accepted) => None,
                SendResult::Unanswered(holder) if aborts => Some(holder),
                SendResult::Unanswered(holder) => return Err(holder.refusal()),
            };
            return match silent {
                Some(holder) => self.abort_without_holder(&holder, &request).map(Acted::AbortWaits),
                None => Ok(Acted::HandedOver),
            };
        }
    }

    /// The run's holder masks a request too, but by then it has been in the store, and the holder's environment may lack
    /// this one's secrets.
    fn mask_before_sending(&self, id: &RunId, request: &mut Request) -> Result<()> {
        let texts = user_text::in_commands(&mut request.commands);
        if !texts.is_empty() {
            let run = self.load(id)?;
            let repo = self.repo_of(&run).or_log("find the run's repository");
            let secrets = user_text::known_secrets(Path::new(&run.spec().repository), repo.as_ref(), run.config());
            user_text::mask(texts, &Masker::new(secrets));
        }
        Ok(())
    }

    /// Records a request on a machine that does not have the repository. A machine that has it must then continue the
    /// run.
    fn record_without_repository(&self, id: &RunId, _held: &StoreGuard, request: Request) -> Result<()> {
        let aborts = request.aborts();
        let store = self.store()?;
        let (mut run, next_seq) = journal::load(&*store, id)?;
        let memories = answers::from_answers(&*store, &run, &request)?;
        let world = World::at(journal::now(), run.clock().worked);
        let mut records = run.receive(Input::Commands(request.commands), &world).or_refuse(id)?;
        if aborts {
            records.extend(run.decide(&world));
        }
        Journal::at(store.clone(), next_seq).append(&run, &records, Extras { handled: None, memories })?;
        // Agents would otherwise go on spending until a coordinator comes.
        if let Some(queue) = store.queue() {
            for job in run.jobs().active_ids().filter(|job| run.jobs().is_stopping(*job)) {
                queue.signal(id, job, Signal::Stop)?;
            }
        }
        Ok(())
    }

    fn hold_or_refuse(&self, id: &RunId) -> Result<StoreGuard> {
        self.hold_unless_busy(id)?.ok_or_else(|| {
            Error::refused(Kind::RunIsHeld, format!("another process is running {id}; watch it with greenrail logs {id} -f, or stop it with greenrail abort {id}"))
        })
    }

    /// Takes the run over, unless another process holds it. Either all of the request takes effect, or none of it. The
    /// run has this process's tools from now on, since to resume in another shell is how a user changes them.
    pub fn resume(&self, id: &RunId, request: ResumeRequest) -> Result<Session> {
        self.resume_with(id, request, Tools::OfThisProcess).inspect(|_| run_tools::keep(&self.home, id))
    }

    pub(super) fn resume_with(&self, id: &RunId, request: ResumeRequest, tools: Tools) -> Result<Session> {
        self.with_run_log(id, |log| {
            let session = self.take_over(id, self.hold_or_refuse(id)?, log, tools)?;
            self.apply_resume_request(session, request)
        })
    }

    fn apply_resume_request(&self, mut session: Session, request: ResumeRequest) -> Result<Session> {
        let run = &session.coordinator.run;
        let repo = &session.coordinator.repo;
        let ResumeRequest { max_cost, max_tokens, timeout, .. } = request;
        let mut commands = Vec::new();
        let mut run_config = run_config_of(run);
        let mut warnings = Vec::new();
        let new_config = if request.reload_config {
            Some(self.reloaded(run, repo, &mut warnings)?)
        } else {
            fit_to_open_files(run, &mut warnings)
        };
        if let Some(new_config) = new_config {
            run_config = Arc::new(new_config);
            commands
                .push(Command::Reload { config: Box::new(run_config.config.clone()), roles: run_config.roles.clone() });
            commands.extend(self.reinspected(run, repo, &run_config)?);
        }
        if max_cost.is_some() || max_tokens.is_some() || timeout.is_some() {
            commands.push(Command::SetCaps { max_cost, max_tokens, timeout });
        }
        commands.extend(request.skip.into_iter().map(|task| Command::Skip { task }));
        commands.extend(
            request.retry.into_iter().map(|task| Command::Retry { task, requirements: request.requirements.clone() }),
        );
        self.require_takeovers_ended(run.id(), &commands)?;
        let mut captured = None;
        if let Some(task) = request.verify {
            let snapshot =
                request.from.map(|from| self.capture(run, repo, &run_config, &task, &from)).transpose()?.flatten();
            captured = snapshot.as_ref().map(|snapshot| snapshot.saved.clone());
            commands.push(Command::Verify { task, snapshot: snapshot.map(Box::new) });
        }
        if request.finalize {
            commands.push(Command::Finalize);
        }
        commands.push(Command::Resume { wait: request.wait });
        let applied = session.coordinator.apply_request(Request { commands, remember: None }, None);
        if applied.as_ref().is_err_and(Error::is_refusal) {
            session.coordinator.repo.delete_refs(captured.as_slice()).or_log("delete the ref of a refused fix");
        }
        let worked = session.coordinator.run.clock().worked;
        let lines = warnings.iter().map(Describe::in_english).map(|text| Progress {
            worked,
            tone: Tone::Warning,
            label: "warning",
            text,
            is_failed_attempt: false,
        });
        session.coordinator.pending_progress.extend(lines);
        applied.map(|()| session)
    }

    /// A directory that holds the run branch's tree, or a task's latest files, set up.
    pub fn open_tree(&self, id: &RunId, task: Option<&TaskId>) -> Result<PathBuf> {
        let run = self.load(id)?;
        let commit = match task {
            None => run.head().clone(),
            Some(task) => work_of(&run, task).or_refuse(id)?.to,
        };
        let label = task.map_or("_run", TaskId::as_str);
        self.idle_worker(&run, self.repo_of(&run)?)?
            .open(label, &commit, &run_config_of(&run))
            .map_err(|why| Error::failed(Kind::Failed, why))
    }

    /// Runs the tamper guard again on saved work if the checks have changed. New checks have new scripts to protect,
    /// and the saved work may have edited them.
    fn reinspected(&self, run: &Run, repo: &Repo, run_config: &RunConfig) -> Result<Option<Command>> {
        let old = &run.spec().config;
        let new = &run_config.config;
        if (&old.checks, &old.tests) == (&new.checks, &new.tests) {
            return Ok(None);
        }
        let worker = self.idle_worker(run, repo.clone())?;
        let guarded = rules::guarded_checks(run, new);
        let found = run
            .tasks()
            .saved_work()
            .map(|(task, work)| Ok((task.clone(), worker.inspect_again(work, &guarded, run_config)?)));
        Ok(Some(Command::Reinspect {
            found: found.collect::<Result<_, String>>().map_err(|why| Error::failed(Kind::Failed, why))?,
        }))
    }

    pub(crate) fn idle_worker(&self, run: &Run, repo: Repo) -> Result<Worker> {
        let store = StoreKind::of(&*self.store()?);
        let variables = run_tools::variables(&self.home, run.id(), Tools::OfRun);
        Ok(Worker::with_variables(self.home.clone(), repo, run.id().clone(), store, Arc::new(drop), variables))
    }
}

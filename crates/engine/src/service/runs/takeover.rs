//! `takeover`: stops a task's agent, lets a person drive it, and sends the files that they leave through the checks.

use super::{background::detach_silently, session::NoObserver, steer::Acted};
use crate::{
    coordinator::run_config_of,
    error::{Error, Kind, OrRefuse, Result},
    files::{entries, lock_file, path_text},
    journal::{Replay, now},
    log::OrLog,
    nested_run::refuse_inside_a_run,
    service::{Service, config::secrets::secrets_in},
    worker::Takeover,
};
use greenrail_core::run::{Command, Run, World, rules, state::Phase};
use greenrail_types::ids::{RunId, TaskId};
use signal_hook::{consts::SIGHUP, flag};
use std::{
    io::{self, IsTerminal},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

impl Service {
    /// Uses the terminal on stdin until the person leaves. `on_ready` is called just before the agent's program starts.
    pub fn take_over_task(&self, id: &RunId, task: Option<&TaskId>, on_ready: impl FnOnce(&TaskId)) -> Result<Acted> {
        refuse_inside_a_run()?;
        let run = self.load(id)?;
        let task = rules::task_to_take_over(&run, task).or_refuse(id)?;
        let by_hand = format!("work on its files with greenrail open {id} {task}");
        if run.config().run.on_workers {
            return Err(Error::refused(Kind::Refused, format!("the sessions of {id} are on its workers; {by_hand}")));
        }
        let lock = self.home.run(id).join(format!("takeover-{task}.lock"));
        let _only_person = lock_file(&lock, |file| file.try_lock().map_err(io::Error::from)).map_err(|cause| {
            Error::refused_because(
                Kind::RunIsHeld,
                format!("{task} is taken over in another terminal; leave that first"),
                cause,
            )
        })?;
        let run = self.hand_over(id, &task)?;
        let repo = self.repo_of(&run)?;
        let run_config = run_config_of(&run);
        let Some((call, (save_as, inspection))) =
            rules::call_for_person(&run, &task).zip(rules::submission(&run, &task, run.config()))
        else {
            return Err(Error::failed(Kind::Failed, format!("no model is left for {task}; {by_hand}")));
        };
        let worker = self.idle_worker(&run, repo.clone())?;
        let settings = self.host_settings(&run, &repo).or_log("read this machine's settings");
        worker.add_secrets(settings.as_ref().map(secrets_in).unwrap_or_default());
        // Closing the terminal is one way to leave, so a hang-up ends this process only once the files are recorded.
        let is_recorded = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGHUP, is_recorded.clone()).map_err(Error::signals)?;
        on_ready(&task);
        let again = format!("try again with greenrail takeover {id} {task}");
        let work = worker.take_over(Takeover { call, save_as: &save_as, inspection: &inspection }, &run_config);
        let work = work.map_err(|why| Error::failed(Kind::Failed, format!("{why}\n{again}")))?;
        let acted = self.act(id, Command::Verify { task: task.clone(), snapshot: Some(Box::new(work)) }, None);
        let acted = acted.map_err(|error| {
            Error::failed(error.kind(), format!("{error}\nYour files are saved as {save_as}; {again}"))
        })?;
        worker.end_takeover(&task);
        match acted {
            Acted::Holding(session) if !io::stdin().is_terminal() => {
                detach_silently(*session)?;
                Ok(Acted::HandedOver)
            }
            acted => {
                is_recorded.store(true, Ordering::Relaxed);
                Ok(acted)
            }
        }
    }

    /// The tasks whose workspaces hold a person's files that are not saved: they are still at work, or were killed.
    pub(crate) fn tasks_in_takeover(&self, id: &RunId) -> impl Iterator<Item = TaskId> {
        entries(&self.home.takeovers(id)).filter_map(|dir| Some(TaskId::new(path_text(dir.file_name()?))))
    }

    /// Refuses the commands that would pass over such files.
    pub(super) fn require_takeovers_ended(&self, id: &RunId, commands: &[Command]) -> Result<()> {
        let passes_over = |taken: &TaskId| {
            commands.iter().any(|command| match command {
                Command::Retry { task, .. } => task == taken,
                other => matches!(other, Command::Land(_)),
            })
        };
        let Some(task) = self.tasks_in_takeover(id).find(passes_over) else { return Ok(()) };
        let why = format!("{task} has your unsaved files; open them with greenrail takeover {id} {task}, and leave");
        Err(Error::refused(Kind::Refused, why))
    }

    /// Returns the run once no agent works on the task, and its files are saved. The other tasks go on meanwhile.
    fn hand_over(&self, id: &RunId, task: &TaskId) -> Result<Run> {
        if let Acted::Holding(session) = self.act(id, Command::TakeOver { task: task.clone() }, None)? {
            let mut settled = session.coordinator.run.clone();
            settled.decide(&World::at(now(), settled.clock().worked));
            if rules::wants_coordinator(&settled) {
                detach_silently(*session)?;
            } else {
                session.without_notices().follow(&mut NoObserver)?;
            }
        }
        let store = self.store()?;
        let mut replay = Replay::load(&*store, id, |_, _| {})?;
        loop {
            let is_held = store.is_held(id)?;
            replay.catch_up(&*store)?;
            match replay.run.tasks().get(task) {
                Some(found) if found.is_taken_over || found.phase == Phase::Done => return Ok(replay.run),
                Some(found) if is_held && !found.phase.is_settled() => thread::sleep(POLL_INTERVAL),
                _ => {
                    return Err(Error::failed(
                        Kind::Failed,
                        format!("{task} was not handed over; see greenrail status {id}"),
                    ));
                }
            }
        }
    }
}

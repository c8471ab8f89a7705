//! Reads the files that a job's programs have written, even while they run. The supervisors have masked all of it.

use super::{
    folder::{AGENT, CHECK, COMMIT_MSG, PRE_COMMIT, PREPARE_COMMIT_MSG, PROMPT, SETUP, TEARDOWN},
    monitor::{MonitorSettings, Spooled},
};
use crate::{files::entries, log::OrLog, options::ReadMode};
use greenrail_agents::event::AgentEvent;
use greenrail_exec::{self as exec, CallFileKind, CallState, EndReason};
use greenrail_types::config::AgentKind;
use std::{fs, path::Path};

/// In a copy of a job's folder, while a worker has the job.
pub(crate) const RUNNING_ELSEWHERE: &str = "elsewhere";

/// In the order in which a job runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PartKind {
    Setup,
    Agent,
    Check,
    PreCommit,
    PrepareCommitMsg,
    CommitMsg,
    Teardown,
}

/// One program that a job ran, or runs.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub kind: PartKind,
    /// Such as `agent` or `setup-2`.
    pub name: String,
    call: exec::SupervisedCall,
}

/// The parts that have started, in order.
pub(crate) fn parts(job_dir: &Path) -> Vec<Part> {
    let kinds = [
        (SETUP, PartKind::Setup),
        (AGENT, PartKind::Agent),
        (CHECK, PartKind::Check),
        (PRE_COMMIT, PartKind::PreCommit),
        (PREPARE_COMMIT_MSG, PartKind::PrepareCommitMsg),
        (COMMIT_MSG, PartKind::CommitMsg),
        (TEARDOWN, PartKind::Teardown),
    ];
    let part = |dir: std::path::PathBuf| {
        let name = dir.file_name()?.to_str()?.to_owned();
        let (_, kind) = kinds.into_iter().find(|(prefix, _)| name.starts_with(prefix))?;
        let call = exec::SupervisedCall::at(dir.is_dir().then_some(dir)?);
        (call.state().or_log("read the state of a program")? != CallState::NotStarted).then_some(Part {
            kind,
            name,
            call,
        })
    };
    let mut parts: Vec<Part> = entries(job_dir).filter_map(part).collect();
    parts.sort_by_cached_key(|part| (part.kind, part.name.len(), part.name.clone()));
    parts
}

/// What the job's agent was told.
pub(crate) fn prompt(job_dir: &Path) -> Option<String> {
    fs::read_to_string(job_dir.join(PROMPT)).ok()
}

/// A file of a job's folder that a reader on another machine needs.
pub(crate) struct SharedFile {
    pub name: String,
    pub growing: bool,
    /// The bytes to upload instead of the file's content, if that must not leave this machine.
    pub instead: Option<Vec<u8>>,
}

/// The files to upload, in the order in which they must be sent.
pub(crate) fn shared_files(job_dir: &Path) -> Vec<SharedFile> {
    let prompt =
        job_dir.join(PROMPT).exists().then(|| SharedFile { name: PROMPT.into(), growing: false, instead: None });
    let of_part = |part: Part| {
        part.call.files_to_mirror().or_log("list the files of a program").unwrap_or_default().into_iter().map(
            move |(name, kind)| SharedFile {
                name: format!("{}/{name}", part.name),
                growing: kind == CallFileKind::Growing,
                instead: (kind == CallFileKind::Spec && part.kind == PartKind::Agent)
                    .then(|| part.spec_without_arguments()),
            },
        )
    };
    prompt.into_iter().chain(parts(job_dir).into_iter().flat_map(of_part)).collect()
}

impl Part {
    pub(crate) fn is_running(&self) -> bool {
        match self.call.state() {
            Ok(CallState::Lost) => self.is_copy_of_open_job(),
            state => matches!(state, Ok(CallState::Running)),
        }
    }

    /// Whether this is a downloaded copy of a job that is still running elsewhere. A copy has no supervisor, so it
    /// cannot be followed, only fetched and read again.
    pub(crate) fn is_copy_of_open_job(&self) -> bool {
        self.call.dir().with_file_name(RUNNING_ELSEWHERE).exists()
    }

    /// The agent's spec without its arguments. They come from the worker's own configuration, and may hold a key.
    fn spec_without_arguments(&self) -> Vec<u8> {
        let stripped = || {
            let mut spec = self.call.spec().or_log("read how a program was started")??;
            let mut settings: MonitorSettings = serde_json::from_value(spec.monitor).ok()?;
            settings.request.agent.command.0.clear();
            spec.argv = Vec::new();
            spec.monitor = serde_json::to_value(settings).ok()?;
            serde_json::to_vec(&spec).ok()
        };
        stripped().unwrap_or_default()
    }

    /// `None` while it runs.
    pub(crate) fn outcome(&self) -> Option<Box<exec::ProcessOutcome>> {
        if let Ok(CallState::Ended(outcome)) = self.call.state() { Some(outcome) } else { None }
    }

    /// Whether the program has ended in any other way than with success.
    pub(crate) fn has_failed(&self) -> bool {
        self.outcome()
            .is_some_and(|outcome| !matches!(outcome.end, EndReason::Exited { code: 0 } | EndReason::Lingered))
    }

    /// Whether its supervisor could not go on, as on a full disk.
    pub(super) fn is_broken(&self) -> bool {
        self.outcome().is_some_and(|outcome| matches!(outcome.end, EndReason::Broken { .. }))
    }

    /// Ends whatever is left of the program, and waits for that.
    pub(super) fn end(&self) -> Result<(), exec::Error> {
        if self.is_running() {
            self.call.stop(serde_json::Value::Null)?;
            self.call.follow(drop)?;
        }
        self.call.reap().map(drop)
    }

    /// The program and its arguments.
    pub(crate) fn command(&self) -> Vec<String> {
        self.call.spec().or_log("read how a program was started").flatten().map(|spec| spec.argv).unwrap_or_default()
    }

    /// Passes the agent's events to `on_event`. Other programs have no events.
    pub(crate) fn events(&self, mode: ReadMode, mut on_event: impl FnMut(AgentEvent)) -> Result<(), exec::Error> {
        let on_value = |value| {
            if let Ok(Spooled::Event(event)) = serde_json::from_value(value) {
                on_event(event);
            }
        };
        if mode == ReadMode::Follow { self.call.follow(on_value).map(drop) } else { self.call.spooled(on_value) }
    }

    /// Whether this is a `command` agent. Its plain output becomes an event only when it ends.
    pub(crate) fn prints_plain_text(&self) -> bool {
        let settings = self
            .call
            .spec()
            .or_log("read how a program was started")
            .flatten()
            .and_then(|spec| serde_json::from_value::<MonitorSettings>(spec.monitor).ok());
        settings.is_some_and(|settings| settings.request.agent.kind == AgentKind::Command)
    }

    pub(crate) fn event_page(
        &self,
        place: exec::PagePosition,
    ) -> Result<(exec::OutputPage, Vec<AgentEvent>), exec::Error> {
        let page = self.call.spool_page(place)?;
        let event =
            |line| if let Ok(Spooled::Event(event)) = serde_json::from_slice(line) { Some(event) } else { None };
        let events = page.bytes.split(|byte| *byte == b'\n').filter_map(event).collect();
        Ok((page, events))
    }

    pub(crate) fn output_page(&self, place: exec::PagePosition) -> Result<exec::OutputPage, exec::Error> {
        self.call.log_page(place)
    }

    /// Passes the program's raw output to `on_chunk`. A chunk may end inside a character.
    pub(crate) fn output(&self, mode: ReadMode, mut on_chunk: impl FnMut(&[u8])) -> Result<(), exec::Error> {
        if mode == ReadMode::Follow {
            self.call.follow_log(on_chunk).map(drop)
        } else {
            self.call.log().map(|log| on_chunk(log.as_bytes()))
        }
    }
}

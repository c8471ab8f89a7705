//! Tells a person who is away that a run has ended or needs them, and keeps the machine awake until then.
//!
//! Each notice is sent by a process of its own. The run does not wait for that process, which may outlive the
//! coordinator.

mod awake;
pub(crate) mod sender;

use self::{awake::Awake, sender::NotifyRequest};
use crate::{environment, error::Error, failure_log, files::read_json, home::Home, log::OrLog, self_command, threads};
use greenrail_core::{
    cause::{NoticeFailure, Warning},
    run::Run,
};
use greenrail_messages::Describe;
use greenrail_types::{config::NotifySettings, ids::RunId};
use greenrail_view::{Announced, Notice};
use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Stdio,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};
use tracing::{debug, warn};

/// In a run's folder: a line for each notice that did not arrive.
const FAILURES: &str = "notify.log";
/// In a run's folder: what the next coordinator need not announce again.
const ANNOUNCED: &str = "announced.json";
/// How long a coordinator waits for unfinished notices before it exits. In a container or a CI job, its exit would kill
/// their processes.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Notifier {
    settings: NotifySettings,
    /// The run's folder.
    dir: PathBuf,
    announced: Announced,
    awake: Option<Awake>,
    /// Each notice that is being sent holds a clone of the sender, so the receiver disconnects when all are done.
    senders: (Sender<()>, Receiver<()>),
}

impl Notifier {
    /// `settings` is `None` if the configuration cannot be read.
    pub(crate) fn new(home: &Home, run: &RunId, settings: Option<NotifySettings>) -> Self {
        let dir = home.create_run(run).or_log("create the run's folder").unwrap_or_else(|| home.run(run));
        let announced: Option<Announced> = read_json(&dir.join(ANNOUNCED));
        let is_readable = settings.is_some();
        let mut settings = settings.unwrap_or_default();
        settings.webhook = settings.webhook.map(|url| environment::expand(&url, &environment::user_variables()));
        let announced = announced.unwrap_or_default();
        let senders = mpsc::channel();
        let notifier = Self { settings, dir, announced, awake: None, senders };
        if !is_readable {
            notifier.record(&NoticeFailure::ConfigUnreadable);
        }
        notifier
    }

    /// Sends a notice if one is due, and starts or stops keeping the machine awake. It never blocks, and never fails.
    pub(crate) fn observe(&mut self, run: &Run) {
        if run.lifecycle().is_at_rest() || !self.settings.keep_awake {
            self.awake = None;
        } else {
            self.awake.get_or_insert_with(|| Awake::hold(&run.spec().id));
        }
        let before = self.announced.clone();
        if self.has_channel()
            && let Some(notice) = Notice::due(run, &mut self.announced)
        {
            self.send(notice);
        }
        // This is recorded after sending. After a crash in between, the notice comes twice instead of never.
        if self.announced != before {
            self.save_announced().or_log("record which notices were sent");
        }
    }

    /// Ends a session. `error` is the error that cut the session short, if there was one.
    pub(crate) fn finish(self, run: &Run, error: Option<&Error>) {
        self.finish_with(error.map(|cause| Notice::of_breakdown(run, &cause.to_string())));
    }

    pub(crate) fn finish_with(mut self, last: Option<Notice>) {
        self.awake = None;
        if self.has_channel()
            && let Some(notice) = last
        {
            self.send(notice);
        }
        let (under_way, all_done) = self.senders;
        drop(under_way);
        if all_done.recv_timeout(GRACE) == Err(mpsc::RecvTimeoutError::Timeout) {
            debug!("a notice is still being sent as this process leaves");
        }
    }

    fn save_announced(&self) -> io::Result<()> {
        fs::write(self.dir.join(ANNOUNCED), serde_json::to_vec(&self.announced)?)
    }

    fn has_channel(&self) -> bool {
        self.settings.desktop || self.settings.webhook.is_some() || self.settings.command.is_some()
    }

    fn send(&self, notice: Notice) {
        let NotifySettings { desktop, webhook, command, timeout, .. } = self.settings.clone();
        let run_dir = self.dir.clone().into_os_string();
        if let Err(cause) = self.dispatch(&NotifyRequest { notice, run_dir, desktop, webhook, command, timeout }) {
            self.record(&NoticeFailure::NoSender { error: cause.to_string() });
        }
    }

    /// Starts the process that sends a notice. The request holds secrets, so it is passed in a file with no name, and
    /// not on the command line.
    fn dispatch(&self, request: &NotifyRequest) -> io::Result<()> {
        let mut sender = self_command::notice_sender(&request.notice.id)?;
        sender.stdin(as_input(request)?).stdout(Stdio::null()).stderr(self.failure_log()?);
        let mut child = sender.process_group(0).spawn()?;
        let under_way = self.senders.0.clone();
        debug!(pid = child.id(), state = %request.notice.state, "started a process to send a notice");
        threads::spawn("wait-notice", move || {
            child.wait().or_log("wait for the process that sends a notice");
            drop(under_way);
        })?;
        Ok(())
    }

    fn failure_log(&self) -> io::Result<File> {
        failure_log::open(&self.dir.join(FAILURES))
    }

    fn record(&self, failure: &NoticeFailure) {
        warn!(failure = failure.in_english(), "a notice was not sent");
        self.failure_log().and_then(|log| failure_log::append(log, failure)).or_log("record the failure of a notice");
    }
}

/// A temporary file with one line of JSON, to be a program's stdin. Unlike a pipe, it does not block the writer if the
/// program never reads it.
pub(crate) fn as_input(value: &impl serde::Serialize) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// A warning for each way in which the run's notices have failed.
pub(crate) fn warnings(home: &Home, run: &RunId) -> Vec<Warning> {
    let failures = failure_log::read(&home.run(run).join(FAILURES), NoticeFailure::Recorded);
    failures.into_iter().map(|failure| Warning::NoticeNotSent { failure }).collect()
}

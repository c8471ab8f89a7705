//! The supervisor's side of a call. It claims the call, so that no other supervisor runs it, runs the program (see
//! `event_loop.rs`), and writes the outcome.

mod event_loop;
mod events;
mod limits;
mod recorder;
mod stream;
mod tree;

use crate::{
    EndReason, Masker, Monitor, Spec,
    error::{IoContext, Result},
    layout::{self, CallIdentity, Handoff},
    open_files,
};
use std::{
    fmt::Display,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use rustix::process::{getpid, setsid};
use serde_json::Value;
use tempfile::NamedTempFile;
use tracing::debug;

/// The supervisor's `main`, for a process that [`SupervisedCall::start`](crate::SupervisedCall::start) launched. It
/// takes over the process's standard streams, signals and children. If the call already has a supervisor, it returns at
/// once.
///
/// `make_monitor` gets the spec and the secrets to mask.
/// An error from `make_monitor` becomes the cause of [`EndReason::CouldNotStart`](crate::EndReason::CouldNotStart).
pub fn supervise<E: Display>(
    dir: &Path,
    make_monitor: impl FnOnce(&Spec, &[String]) -> std::result::Result<Box<dyn Monitor>, E>,
) -> Result<()> {
    setsid().cannot("start a session for", dir)?;
    let handoff = io::read_to_string(io::stdin()).and_then(|text| Ok(serde_json::from_str::<Handoff>(&text)?));
    let handoff = handoff.cannot("read from stdin the call for", dir)?;
    open_files::set_limit(handoff.open_files).cannot("limit the open files of", dir)?;
    let masker = Masker::new(&handoff.secrets);
    // Do all that can fail before claiming the call. Until then the coordinator still sees an error, and may try again.
    let events = events::EventSources::new(dir)?;
    let recorder = recorder::Recorder::create(dir, &handoff.spec, masker.clone())?;
    let spec = draft_spec(dir, &handoff.spec, &masker).cannot("write the spec in", dir)?;
    let token = format!("{:016x}", RandomState::new().hash_one(SystemTime::now()));
    let identity = CallIdentity { pid: getpid().as_raw_pid(), token };
    let Some(_lock) = claim(dir, &identity)? else { return Ok(()) };
    spec.persist(dir.join(layout::SPEC)).cannot("write the spec in", dir)?;
    detach().cannot("detach the supervisor of", dir)?;

    let outcome = match make_monitor(&handoff.spec, &handoff.secrets) {
        Ok(monitor) => event_loop::run(&handoff, identity, events, recorder, monitor),
        Err(error) => {
            let end = EndReason::CouldNotStart { cause: error.to_string(), missing: None };
            recorder.outcome(end, Duration::ZERO, Value::Null, Vec::new(), &[])
        }
    };
    debug!(end = %outcome.end, duration = ?outcome.duration, "the supervised program has ended");
    let path = dir.join(layout::OUTCOME);
    let file = layout::write_temp_json(dir, &outcome).cannot("write", &path)?;
    file.persist(&path).cannot("write", &path)?;
    Ok(())
}

/// Creates the call's marker file, and returns it locked. `None` if another supervisor has already claimed the call.
/// The file is locked before it gets its name, so no reader can see it unlocked while its supervisor lives.
fn claim(dir: &Path, identity: &CallIdentity) -> Result<Option<File>> {
    let path = dir.join(layout::MARKER);
    let marker = layout::write_temp_json(dir, identity).cannot("write", &path)?;
    marker.as_file().lock().cannot("lock", &path)?;
    match marker.persist_noclobber(&path) {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(None),
        persisted => persisted.map(Some).cannot("create", &path),
    }
}

fn draft_spec(dir: &Path, spec: &Spec, masker: &Masker) -> io::Result<NamedTempFile> {
    let mut spec = spec.clone();
    if let Some(limit) = &mut spec.network {
        limit.forget_users_proxies();
    }
    let mut spec = serde_json::to_value(spec)?;
    masker.mask_json(&mut spec);
    layout::write_temp_json(dir, &spec)
}

/// Tells the coordinator that this supervisor has the call, and closes the pipes that connect the two.
fn detach() -> io::Result<()> {
    // The coordinator may be dead by now; the call goes on without it.
    if let Err(error) = io::stdout().write_all(layout::CLAIMED.as_bytes()) {
        debug!(%error, "could not tell the coordinator that the call was claimed");
    }
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    Ok(())
}

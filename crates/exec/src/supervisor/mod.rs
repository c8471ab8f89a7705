//! The supervisor's side of a call: claim it, run it, write the outcome.

mod events;
mod limits;
mod record;
mod stream;
mod tree;
mod watch;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::error::{Doing, Result};
use crate::layout::{self, Handoff, Owner};
use crate::{Masker, Monitor, Spec};

/// The supervisor's `main`, for a process that [`SupervisedCall::start`](crate::SupervisedCall::start) launched. It takes over the process's
/// standard streams, signals and children. If the call already has a supervisor, it returns at once.
/// An error from `make_monitor` becomes the cause of [`EndReason::CouldNotStart`](crate::EndReason::CouldNotStart).
pub fn supervise(
    dir: &Path,
    make_monitor: impl FnOnce(&Spec) -> std::result::Result<Box<dyn Monitor>, String>,
) -> Result<()> {
    let handoff: Handoff = serde_json::from_reader(io::stdin().lock()).doing("read from stdin the call for", dir)?;
    let masker = Masker::new(&handoff.secrets);
    // All that can fail is set up before the claim, while the coordinator still hears of it and may try again.
    let events = events::Events::new(dir)?;
    let record = record::Record::create(dir, &handoff.spec, masker.clone())?;
    let spec = draft_spec(dir, &handoff.spec, &masker).doing("write the spec in", dir)?;
    let token = format!("{:016x}", RandomState::new().hash_one(SystemTime::now()));
    let owner = Owner { pid: rustix::process::getpid().as_raw_pid(), token };
    let Some(_lock) = claim(dir, &owner)? else { return Ok(()) };
    spec.persist(dir.join(layout::SPEC)).doing("write the spec in", dir)?;
    detach().doing("detach the supervisor of", dir)?;

    let monitor = make_monitor(&handoff.spec);
    let outcome = watch::run(&handoff, owner, events, record, monitor);
    let path = dir.join(layout::OUTCOME);
    let file = layout::draft(dir, &outcome).doing("write", &path)?;
    file.persist(&path).doing("write", &path)?;
    Ok(())
}

/// The marker is locked before it gets its name, so no reader can see it free while its supervisor lives.
fn claim(dir: &Path, owner: &Owner) -> Result<Option<File>> {
    let path = dir.join(layout::MARKER);
    let marker = layout::draft(dir, owner).doing("write", &path)?;
    marker.as_file().lock().doing("lock", &path)?;
    match marker.persist_noclobber(&path) {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(None),
        persisted => persisted.map(Some).doing("create", &path),
    }
}

fn draft_spec(dir: &Path, spec: &Spec, masker: &Masker) -> io::Result<NamedTempFile> {
    let mut spec = serde_json::to_value(spec)?;
    masker.mask_json(&mut spec);
    layout::draft(dir, &spec)
}

/// Tells the coordinator that the call is ours, and lets go of everything that was its.
fn detach() -> io::Result<()> {
    // The coordinator may be dead by now; the call goes on without it.
    let _ = io::stdout().write_all(layout::CLAIMED.as_bytes());
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    Ok(())
}

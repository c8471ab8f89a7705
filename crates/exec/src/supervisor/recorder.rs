//! Writes down what a supervised program produces: its output log, the monitor's spool, and the last part of its output
//! for the outcome.

use crate::{
    EndReason, Masker, ProcessOutcome, Spec, Spool,
    error::{IoContext, Result},
    layout,
    output_log::{LogWriter, char_boundary},
    wake::{self, WakeTopic},
};
use std::{
    fmt,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use super::stream::StreamKind;

const TAIL_BYTES: usize = 32 << 10;

pub(super) struct Recorder {
    dir: PathBuf,
    pub(super) masker: Masker,
    log: LogWriter,
    tail: Tail,
    stderr_tail: Tail,
    spool: File,
    /// How many more bytes of values that are not essential the spool may take.
    spool_room: u64,
    spool_dropped: u64,
}

impl Recorder {
    pub(super) fn create(dir: &Path, spec: &Spec, masker: Masker) -> Result<Self> {
        Ok(Self {
            dir: dir.to_owned(),
            masker,
            log: LogWriter::create(dir, spec.log_bytes)?,
            tail: Tail::default(),
            stderr_tail: Tail::default(),
            spool: layout::open_append(&dir.join(layout::SPOOL))?,
            spool_room: spec.spool_bytes,
            spool_dropped: 0,
        })
    }

    pub(super) fn output(&mut self, source: StreamKind, masked: &[u8]) -> Result<()> {
        self.tail.push(masked);
        if source == StreamKind::Stderr {
            self.stderr_tail.push(masked);
        }
        self.log.write(masked)?;
        wake::notify(&self.dir, WakeTopic::Log);
        Ok(())
    }

    /// Moves the monitor's new values into the spool file.
    pub(super) fn spool(&mut self, spool: &mut Spool) -> Result<()> {
        let mut lines = BufWriter::new(&self.spool);
        let mut has_grown = false;
        for mut entry in spool.entries.drain(..) {
            // A monitor may have decoded a secret, or read it from another file.
            self.masker.mask_json(&mut entry.value);
            if !entry.essential {
                let Some(room) = self.spool_room.checked_sub(line_length(&entry.value)) else {
                    self.spool_dropped += 1;
                    continue;
                };
                self.spool_room = room;
            }
            writeln!(lines, "{}", entry.value).cannot("write the spool in", &self.dir)?;
            has_grown = true;
        }
        if has_grown {
            lines.flush().cannot("write the spool in", &self.dir)?;
            wake::notify(&self.dir, WakeTopic::Spool);
        }
        Ok(())
    }

    /// Builds the call's outcome, with secrets masked.
    pub(super) fn outcome(
        self,
        mut end: EndReason,
        duration: Duration,
        mut summary: Value,
        survivors: Vec<i32>,
        refused_hosts: &[String],
    ) -> ProcessOutcome {
        self.masker.mask_json(&mut summary);
        match &mut end {
            EndReason::CouldNotStart { cause, missing } => {
                *cause = self.masker.mask(cause);
                *missing = missing.as_deref().map(|program| self.masker.mask(program));
            }
            EndReason::Broken { cause } => *cause = self.masker.mask(cause),
            EndReason::Stopped { reason, .. } => self.masker.mask_json(reason),
            _ => {}
        }
        let tail = self.tail.text();
        let stderr_tail = self.stderr_tail.text();
        let refused_hosts = refused_hosts.iter().map(|host| self.masker.mask(host)).collect();
        ProcessOutcome {
            end,
            duration,
            tail,
            stderr_tail,
            summary,
            spool_dropped: self.spool_dropped,
            survivors,
            refused_hosts,
        }
    }
}

/// The bytes that a value takes in the spool. It may be large, so its text is never held as a whole.
fn line_length(value: &Value) -> u64 {
    struct Count(u64);
    impl fmt::Write for Count {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len() as u64;
            Ok(())
        }
    }
    let mut count = Count(0);
    fmt::write(&mut count, format_args!("{value}\n")).map_or(u64::MAX, |()| count.0)
}

/// The last [`TAIL_BYTES`] of a stream.
#[derive(Default)]
struct Tail(Vec<u8>);

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        if self.0.len() > TAIL_BYTES {
            self.0.drain(..char_boundary(&self.0, self.0.len() - TAIL_BYTES));
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

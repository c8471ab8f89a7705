//! Reads what a store holds, in any released format.

mod format_1;

use super::{event::Record, state::Run};
use crate::job::{Job, Outcome};

impl Run {
    /// The run that begins with this stored record, and the record. `None` if it is not the start of a run.
    pub fn open_stored(json: &str) -> serde_json::Result<Option<(Self, Record)>> {
        // The first record has the same shape in every format.
        let record = serde_json::from_str(json)?;
        Ok(Self::open(&record).map(|run| (run, record)))
    }

    /// Applies the next stored record, and gives what it stands for in today's format: one record, or several.
    ///
    /// A journal may mix formats, since a later release can resume a run that an earlier one began.
    pub fn apply_stored(&mut self, format: u32, json: &str) -> serde_json::Result<Vec<Record>> {
        let records = match format {
            1 => format_1::upgrade(serde_json::from_str(json)?, self)?,
            _ => vec![serde_json::from_str(json)?],
        };
        for record in &records {
            self.apply(record);
        }
        Ok(records)
    }
}

/// Reads the outcome that a worker saved for `job`. Workers save no format's number, and may be of an earlier release.
/// The result of a call or a check can be read without its job.
pub fn read_outcome(job: Option<&Job>, mut outcome: serde_json::Value) -> serde_json::Result<Outcome> {
    format_1::upgrade_outcome(&mut outcome, job);
    serde_json::from_value(outcome)
}

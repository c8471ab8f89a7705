//! The files from which a call can be read on another machine.

use crate::error::Result;
use crate::{Call, State, layout, log};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordFile {
    Spec,
    /// It is only appended to, and the call still runs.
    Growing,
    Final,
}

impl Call {
    /// In the order in which to copy them. The output past its head keeps being replaced, so it comes only at the end.
    pub fn record_files(&self) -> Result<Vec<(String, RecordFile)>> {
        let is_running = self.state()? == State::Running;
        let stream = if is_running { RecordFile::Growing } else { RecordFile::Final };
        let output = log::parts(self.dir()).into_iter().take(if is_running { 1 } else { usize::MAX });
        let mut files =
            vec![(layout::SPEC.to_owned(), RecordFile::Spec), (layout::MARKER.to_owned(), RecordFile::Final)];
        files.push((layout::SPOOL.to_owned(), stream));
        files.extend(output.filter_map(|(_, path)| Some((path.file_name()?.to_str()?.to_owned(), stream))));
        files.extend((!is_running).then(|| (layout::OUTCOME.to_owned(), RecordFile::Final)));
        files.retain(|(name, _)| self.dir().join(name).exists());
        Ok(files)
    }

    /// Whether a path is of the file by which a call reads as ended, and which a copy must therefore get last.
    pub fn ends_with_file(path: &str) -> bool {
        path.ends_with(layout::OUTCOME)
    }
}

//! The files from which a call can be read on another machine.

use crate::error::Result;
use crate::{CallState, SupervisedCall, layout, log};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFileKind {
    Spec,
    /// It is only appended to, and the call still runs.
    Growing,
    Final,
}

impl SupervisedCall {
    /// In the order in which to copy them. The output past its head keeps being replaced, so it comes only at the end.
    pub fn files_to_mirror(&self) -> Result<Vec<(String, CallFileKind)>> {
        let is_running = self.state()? == CallState::Running;
        let stream = if is_running { CallFileKind::Growing } else { CallFileKind::Final };
        let output = log::parts(self.dir()).into_iter().take(if is_running { 1 } else { usize::MAX });
        let mut files =
            vec![(layout::SPEC.to_owned(), CallFileKind::Spec), (layout::MARKER.to_owned(), CallFileKind::Final)];
        files.push((layout::SPOOL.to_owned(), stream));
        files.extend(output.filter_map(|(_, path)| Some((path.file_name()?.to_str()?.to_owned(), stream))));
        files.extend((!is_running).then(|| (layout::OUTCOME.to_owned(), CallFileKind::Final)));
        files.retain(|(name, _)| self.dir().join(name).exists());
        Ok(files)
    }

    /// Whether a path is of the file by which a call reads as ended, and which a copy must therefore get last.
    pub fn is_outcome_file(path: &str) -> bool {
        path.ends_with(layout::OUTCOME)
    }
}

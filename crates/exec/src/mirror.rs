//! Lists the files of a call that a worker copies to the store, so that the call's output can be read on another
//! machine.

use crate::{CallState, SupervisedCall, error::Result, layout, output_log};

/// How one of a call's files has to be copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFileKind {
    /// The call's spec, which the caller may want to edit before sharing it.
    Spec,
    /// A file that is still being appended to.
    Growing,
    /// A file that will not change again.
    Final,
}

impl SupervisedCall {
    /// The names of the call's files, in the order in which to copy them. The later parts of the output keep being
    /// replaced while the call runs, so they are listed only once it has ended.
    pub fn files_to_mirror(&self) -> Result<Vec<(String, CallFileKind)>> {
        let is_running = self.state()? == CallState::Running;
        let stream = if is_running { CallFileKind::Growing } else { CallFileKind::Final };
        let output = output_log::parts(self.dir()).into_iter().take(if is_running { 1 } else { usize::MAX });
        let mut files =
            vec![(layout::SPEC.to_owned(), CallFileKind::Spec), (layout::MARKER.to_owned(), CallFileKind::Final)];
        files.push((layout::SPOOL.to_owned(), stream));
        files.extend(output.filter_map(|(_, path)| Some((path.file_name()?.to_str()?.to_owned(), stream))));
        if !is_running {
            files.push((layout::OUTCOME.to_owned(), CallFileKind::Final));
        }
        files.retain(|(name, _)| self.dir().join(name).exists());
        Ok(files)
    }

    /// Whether `path` is a call's outcome file. A call counts as ended once that file exists, so it must be copied
    /// last.
    pub fn is_outcome_file(path: &str) -> bool {
        path.ends_with(layout::OUTCOME)
    }
}

//! What a person is needed for: the lines of an inbox.

use crate::{run::RunView, run_state::RunState, tasks::TaskState};
use greenrail_types::text;

impl RunView {
    /// A line for each thing. It is empty for a run that can be left alone.
    pub fn needs(&self) -> Vec<String> {
        if self.dismissed {
            return Vec::new();
        }
        let open = self.waiting.iter().filter(|wait| !wait.is_slept_through);
        let failed: Vec<_> =
            self.tasks.iter().filter(|task| task.state == TaskState::Failed).map(|task| &task.id).collect();
        let own = match self.state {
            _ if self.merged => None,
            RunState::Interrupted => Some("It was interrupted, and can be resumed.".into()),
            RunState::Unreadable => self.warnings.first().cloned(),
            RunState::Verified if self.publish_failure.is_some() => Some("Publishing it has failed.".into()),
            RunState::Verified if !self.next.is_empty() => Some("It is verified, and ready to land.".into()),
            _ if !failed.is_empty() && self.state != RunState::Aborted && self.landed.is_none() => {
                Some(format!("{} failed.", text::list(failed)))
            }
            RunState::Failed => Some(self.failure.as_ref().map_or("It failed.".into(), |red| red.message.clone())),
            _ => None,
        };
        open.map(|wait| &wait.question).chain(&own).map(|need| text::headline(need, 300)).collect()
    }
}

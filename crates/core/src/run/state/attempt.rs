//! One attempt at a task: who worked on it, the files that they left, and what they said of them.

use crate::{
    brief::CommitRange,
    job::{Call, CallEnd, CallOutcome, ProveJob, ProveOutcome, Session},
    result::{AgentResult, Reported, ResultStatus},
};
use greenrail_types::{
    ids::ModelName,
    snapshot::{Inspected, Snapshot, Suspicion},
};

/// A task has one attempt at a time. A correction continues it: the next call starts from its files, and in its session
/// if the model is the same.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    /// The model of the latest call.
    pub model: Option<ModelName>,
    /// The conversation that a later call can continue, and the model that it is with.
    pub session: Option<(ModelName, Session)>,
    /// The user submitted the files, so no agent is called if they fail.
    pub by_hand: bool,
    /// The latest snapshot of the files.
    pub work: Option<Snapshot>,
    /// The next call starts from the run branch's tip, and not from the base of `work`.
    pub needs_rebase: bool,
    /// What the tamper guard found in `work` only after it had reached the run branch. The final gate reviews it.
    pub late_suspicions: Vec<Suspicion>,
    /// The latest search for tests that prove the files. It may be of an earlier `work`.
    pub trial: Option<Box<(ProveJob, ProveOutcome)>>,
    /// The commit message, as the repository's hooks left it.
    pub commit_message: Option<String>,
    /// The latest commit message that an agent proposed.
    pub proposed_message: Option<String>,
    pub result: Option<AgentResult>,
    /// Files that the result's evidence names, and that do not exist.
    pub missing_files: Vec<String>,
    /// The shell commands that were seen. `None` for an agent that has reported no tool call.
    pub commands: Option<Vec<String>>,
}

impl Attempt {
    /// The commit that holds the files, and the commit that they were made on.
    pub fn change(&self) -> Option<CommitRange> {
        self.work.as_ref().map(|work| CommitRange { from: work.base.clone(), to: work.commit.clone() })
    }

    pub fn changed_paths(&self) -> impl Iterator<Item = &str> {
        self.work.iter().flat_map(|work| &work.changes).map(|change| change.path.as_str())
    }

    /// What the agent says of its files. The summary of one that asked a question, or gave up, is not about those.
    pub fn summary(&self) -> Option<&str> {
        let completed = self.result.as_ref().filter(|result| result.status == ResultStatus::Completed);
        completed.map(|result| result.summary.trim()).filter(|summary| !summary.is_empty())
    }

    /// The agent's words for why no test can show its work.
    pub fn no_test_reason(&self) -> Option<&str> {
        self.result.as_ref()?.no_test_reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty())
    }

    pub(super) fn start_call(&mut self, call: &Call) {
        self.model = Some(call.model.clone());
        self.by_hand = false;
    }

    pub(super) fn end_call(&mut self, call: &Call, outcome: &CallOutcome) {
        if outcome.end == CallEnd::SessionLost {
            self.session = None;
        } else if let Some(session) = &outcome.session {
            self.session = Some((call.model.clone(), session.clone()));
        }
        if let Some(snapshot) = &outcome.snapshot {
            self.replace_work(snapshot);
            self.needs_rebase = false;
        }
        self.result = match &outcome.result {
            Reported::Result(result) => Some(result.clone()),
            Reported::Nothing | Reported::Malformed(_) => None,
        };
        if let Some(message) = self.result.as_ref().and_then(|result| result.commit.clone()) {
            self.proposed_message = Some(message);
        }
        self.missing_files.clone_from(&outcome.missing_files);
        if outcome.tool_calls > 0 {
            self.commands.get_or_insert_default().extend(outcome.commands.iter().cloned());
        }
    }

    /// The hooks have yet to see the new files, so the message that they left no longer holds.
    pub(super) fn replace_work(&mut self, work: &Snapshot) {
        self.work = Some(work.clone());
        self.commit_message = None;
    }

    pub(super) fn add_findings(&mut self, found: &Inspected) {
        if let Some(work) = &mut self.work {
            work.suspicions.extend_from_slice(&found.suspicions);
            work.edited_tests.extend_from_slice(&found.edited_tests);
        }
    }
}

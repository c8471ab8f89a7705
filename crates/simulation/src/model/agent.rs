//! What a scripted agent does with one call.

use super::repo::{Content, HOMES, NOTES, PATHS, Repo, SCRIPT, TESTS, Tree};
use crate::{agent::{Refusal, RefusalKind, Reset}, brief::{Assignment, Brief}, evidence::criterion_id, job::{Call, CallEnd}, result::{AgentResult, Claim, Issue, Question, Reported, Severity, Status}};
use greenrail_types::{ids::TaskId, time::Millis};
use serde_json::json;

#[derive(Clone, Debug)]
pub(crate) struct Act {
    pub end: CallEnd,
    /// Whether it first mends every flaw within its paths, and takes back what lies outside them.
    pub mends: bool,
    pub edits: Vec<(usize, Content)>,
    pub answer: String,
    pub result: Reported,
}

/// The file that a task writes: `src/b` for the task `b`, and some other for a longer id.
pub(crate) fn home(task: &TaskId) -> usize {
    let sum: usize = task.as_str().bytes().map(usize::from).sum();
    (sum + HOMES - usize::from(b'a') % HOMES) % HOMES
}

impl Act {
    /// Ends in this way, having changed and said nothing.
    pub(crate) fn ends(end: CallEnd) -> Self {
        Self { end, mends: false, edits: Vec::new(), answer: String::new(), result: Reported::Nothing }
    }

    pub(crate) fn says(answer: impl ToString) -> Self {
        Self { answer: answer.to_string(), ..Self::ends(CallEnd::Finished) }
    }

    pub(crate) fn reports(result: AgentResult) -> Self {
        Self { result: Reported::Result(result), ..Self::says("Done.") }
    }

    pub(crate) fn writes(edits: &[(usize, Content)]) -> Self {
        Self { edits: edits.to_vec(), ..Self::reports(AgentResult::new(Status::Completed)) }
    }

    pub(crate) fn asks(questions: &[Question]) -> Self {
        Self::reports(AgentResult { decisions: questions.to_vec(), ..AgentResult::new(Status::Blocked) })
    }

    pub(crate) fn objects(severity: Severity) -> Self {
        let issues = vec![Issue { severity, text: "It leaks.".into() }];
        Self::reports(AgentResult { issues, ..AgentResult::new(Status::Completed) })
    }

    pub(crate) fn crashes() -> Self {
        Self::ends(CallEnd::Crashed { message: "exit 1".into() })
    }

    pub(crate) fn runs_out(progress: bool) -> Self {
        Self::ends(CallEnd::Exhausted { progress, message: "out of turns".into() })
    }

    pub(crate) fn is_refused(kind: RefusalKind, resets: Option<Reset>) -> Self {
        let may_pass = matches!(kind, RefusalKind::RateLimit | RefusalKind::Unavailable);
        let message = "the provider refuses".into();
        Self::ends(CallEnd::Refused(Refusal { kind, message, resets, may_pass, lasted: Millis(0) }))
    }

    pub(crate) fn garbles() -> Self {
        Self { result: Reported::Malformed("the result is not JSON".into()), ..Self::says("Done.") }
    }

    /// Does just what was asked.
    pub(crate) fn sound(call: &Call, brief: &Brief) -> Self {
        let claim = |index| Claim { id: criterion_id(index), met: true, evidence: "It holds.".into() };
        let acceptance = (0..brief.acceptance.len()).map(claim).collect();
        let done = Self::reports(AgentResult { acceptance, ..AgentResult::new(Status::Completed) });
        match brief.assignment {
            Assignment::Change => Self { mends: true, edits: vec![(own_file(call, brief), Content::Sound)], ..done },
            Assignment::Answer | Assignment::Review { .. } => done,
            Assignment::Judge { .. } | Assignment::TamperReview { .. } => Self::says("PASS"),
            Assignment::Shape => Self::says(r#"{"mode": "single", "confidence": 0.9}"#),
            Assignment::Plan { .. } => Self::says(json!({"tasks": [{"id": "a", "requirements": "Do it."}]})),
        }
    }

    /// The workspace after the call, if it was `files` before.
    pub(crate) fn leave(&self, repo: &mut Repo, call: &Call, brief: &Brief, mut files: Tree) -> Tree {
        let base = repo.files(&call.base);
        for path in (0..PATHS.len()).filter(|_| self.mends) {
            let is_owned = brief.owned_paths.is_empty() || brief.owned_paths.iter().any(|owned| owned == PATHS[path]);
            if !is_owned || path == TESTS || path == SCRIPT {
                files.0[path] = base.0[path];
            } else if path != NOTES && !matches!(files.at(path), Content::Sound | Content::Rename) {
                files = repo.edit(files, &[(path, Content::Sound)]);
            } else if files.at(path) == Content::Markers {
                files.0[path] = call.carry.as_ref().map_or(base, |carry| repo.files(&carry.to)).0[path];
            } else if files.at(path) == Content::Rename && files.holds(Content::Caller) {
                files = repo.edit(files, &[(path, Content::Sound)]);
            }
        }
        repo.edit(files, &self.edits)
    }
}

pub(crate) fn own_file(call: &Call, brief: &Brief) -> usize {
    let owned = brief.owned_paths.first().and_then(|owned| PATHS.iter().position(|path| path == owned));
    owned.unwrap_or_else(|| home(&call.task))
}

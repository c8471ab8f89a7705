//! What a scripted agent does with one call.

use super::{
    fixtures::refusal_cause,
    repo::{Content, HOMES, NOTES, PATHS, Repo, SCRIPT, TEST_FILES, Tree},
};
use greenrail_core::{
    brief::{Assignment, Brief, Feedback},
    cause::{Crash, Failure, LimitReached, ProviderRefusal, RefusalKind, Reset, ResultProblem},
    evidence::criterion_id,
    job::{Call, CallEnd},
    result::{AgentResult, Claim, Issue, Question, Reported, ResultStatus, Severity},
};
use greenrail_types::{ids::TaskId, time::Millis};
use serde_json::json;

#[derive(Clone, Debug)]
pub(crate) struct Act {
    pub end: CallEnd,
    /// Whether it first fixes every flaw within its paths, and takes back what lies outside them.
    pub fixes_flaws: bool,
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
        Self { end, fixes_flaws: false, edits: Vec::new(), answer: String::new(), result: Reported::Nothing }
    }

    pub(crate) fn says(answer: impl ToString) -> Self {
        Self { answer: answer.to_string(), ..Self::ends(CallEnd::Finished) }
    }

    pub(crate) fn reports(result: AgentResult) -> Self {
        Self { result: Reported::Result(result), ..Self::says("Done.") }
    }

    pub(crate) fn writes(edits: &[(usize, Content)]) -> Self {
        Self { edits: edits.to_vec(), ..Self::reports(AgentResult::new(ResultStatus::Completed)) }
    }

    pub(crate) fn explains_no_test(edits: &[(usize, Content)]) -> Self {
        let no_test_reason = Some("It only moves code.".into());
        let result = AgentResult { no_test_reason, ..AgentResult::new(ResultStatus::Completed) };
        Self { edits: edits.to_vec(), ..Self::reports(result) }
    }

    pub(crate) fn asks(questions: &[Question]) -> Self {
        Self::reports(AgentResult { decisions: questions.to_vec(), ..AgentResult::new(ResultStatus::Blocked) })
    }

    pub(crate) fn objects(severity: Severity) -> Self {
        let issues = vec![Issue { severity, text: "It leaks.".into() }];
        Self::reports(AgentResult { issues, ..AgentResult::new(ResultStatus::Completed) })
    }

    pub(crate) fn crashes() -> Self {
        Self::ends(CallEnd::Crashed { crash: Crash::CommandFailed { error: "exit 1".into() } })
    }

    pub(crate) fn runs_out(progress: bool) -> Self {
        Self::ends(CallEnd::Exhausted { progress, limit: LimitReached::Turns { turns: 48 } })
    }

    pub(crate) fn is_refused(kind: RefusalKind, resets: Option<Reset>) -> Self {
        let may_pass = matches!(kind, RefusalKind::RateLimit | RefusalKind::Unavailable);
        let cause = refusal_cause(kind);
        Self::ends(CallEnd::Refused(ProviderRefusal { kind, cause, resets, may_pass, lasted: Millis(0) }))
    }

    pub(crate) fn gives_malformed_result() -> Self {
        Self { result: Reported::Malformed(ResultProblem::NotAnObject), ..Self::says("Done.") }
    }

    /// Does just what was asked.
    pub(crate) fn sound(call: &Call, brief: &Brief) -> Self {
        let claim = |index| Claim { id: criterion_id(index), met: true, evidence: "It holds.".into() };
        let acceptance = (0..brief.acceptance.len()).map(claim).collect();
        let done = Self::reports(AgentResult { acceptance, ..AgentResult::new(ResultStatus::Completed) });
        match brief.assignment {
            Assignment::Change => {
                let asks_for_test = |feedback: &Feedback| {
                    matches!(feedback, Feedback::Correction(Failure::Unproven { .. } | Failure::NoTests { .. }))
                };
                let content = if brief.feedback.iter().any(asks_for_test) { Content::Tested } else { Content::Sound };
                Self { fixes_flaws: true, edits: vec![(own_file(call, brief), content)], ..done }
            }
            Assignment::Answer | Assignment::Review { .. } => done,
            Assignment::Judge { .. } | Assignment::TamperReview { .. } | Assignment::ProofReview { .. } => {
                Self::says("PASS")
            }
            Assignment::Shape => Self::says(r#"{"mode": "single", "confidence": 0.9}"#),
            Assignment::Plan { .. } => Self::says(json!({"tasks": [{"id": "a", "requirements": "Do it."}]})),
        }
    }

    /// The workspace after the call, if it was `files` before.
    pub(crate) fn leave(&self, repo: &mut Repo, call: &Call, brief: &Brief, mut files: Tree) -> Tree {
        if self.fixes_flaws {
            files = with_flaws_fixed(repo, call, brief, files);
        }
        repo.edit(files, &self.edits)
    }
}

fn with_flaws_fixed(repo: &mut Repo, call: &Call, brief: &Brief, mut files: Tree) -> Tree {
    let base = repo.files(&call.base);
    for (path, name) in PATHS.iter().enumerate() {
        let is_owned = brief.owned_paths.is_empty() || brief.owned_paths.iter().any(|owned| owned == name);
        if !is_owned || TEST_FILES.contains(&path) || path == SCRIPT {
            files.0[path] = base.0[path];
        } else if path != NOTES && !matches!(files.at(path), Content::Sound | Content::Tested | Content::Rename) {
            files = repo.edit(files, &[(path, Content::Sound)]);
        } else if files.at(path) == Content::Markers {
            files.0[path] = call.carry.as_ref().map_or(base, |carry| repo.files(&carry.to)).0[path];
        } else if files.at(path) == Content::Rename && files.holds(Content::Caller) {
            files = repo.edit(files, &[(path, Content::Sound)]);
        }
    }
    files
}

pub(crate) fn own_file(call: &Call, brief: &Brief) -> usize {
    let owned = brief.owned_paths.first().and_then(|owned| PATHS.iter().position(|path| path == owned));
    owned.unwrap_or_else(|| home(&call.task))
}

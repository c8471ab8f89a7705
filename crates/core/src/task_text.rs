//! What greenrail's built-in tasks ask of agents, and the words that it puts into commit messages.
//!
//! This is the only prose in the crate. It is input for a model or for git, as a goal is. So the journal
//! records it as text, and a run that is resumed by a later release asks for what it asked before.

use crate::user_review::{LineComment, UserReview};
use greenrail_types::{
    ids::{Oid, TaskId},
    text,
};

pub(crate) const SCOUT: &str =
    "Find the files, tests and conventions that matter for the goal, and report them briefly.";
pub(crate) const SYNTHESIS: &str =
    "Combine the findings into one answer to the goal. Look up what they leave open or disagree on.";
pub(crate) const TEST: &str =
    "Try the change as its user would, edge cases too, and report what works and what does not.";
pub(crate) const VISUAL_TEST: &str = "Look at the changed screens, and report what looks wrong for the goal.";
pub(crate) const BROWSER_TEST: &str = "Go through the changed flows in a browser, and report what fails.";
pub(crate) const REVIEW: &str = "Review the change against the goal: whether it does all that was asked, whether it is \
    correct and safe, and whether its tests would catch a fault.";
pub(crate) const TAMPER_CRITERION: &str = "The checks still mean what they meant.";
pub(crate) const PROOF_CRITERION: &str = "The work does all that was asked, though no test shows it.";
pub(crate) const ADDRESS_REMARKS: &str = "Address the review of this work's pull request: make the changes that \
    reviewers rightly ask for, and fix what made CI fail. In your summary, say what you left alone, and why.";

pub(crate) const FINAL_FIX: &str =
    "Every task is done, but the final gate is red on their combined result. Find the cause and fix it.";
pub(crate) const FINAL_FIX_TITLE: &str = "Fix what the final gate found";

pub(crate) const REWORK: &str = "A review of the work so far found blocking issues. Resolve each of them.";
pub(crate) const REWORK_TITLE: &str = "Resolve the review's blocking issues";

pub(crate) const MERGE_REMOTE: &str = "Others have pushed commits to this work's branch, and they are merged into the \
    files. Keep their changes and the run's, and make the two work together.";
pub(crate) const MERGE_REMOTE_TITLE: &str = "Merge the commits that others pushed";

pub(crate) const OWN_COMMITS_TITLE: &str = "Commits made by hand";

pub(crate) const PROVEN_BY_CHECK: &str = "Proven by a check that failed before.";
pub(crate) const REVIEWED: &str = "Reviewed, not proven.";
pub(crate) const LEFT_TO_REVIEW: &str = "Not proven; left to the review of the whole run.";
pub(crate) const ONLY_CHECKED: &str = "Checks pass; nothing shows that the goal was met.";
pub(crate) const NOT_CHECKED: &str = "Nothing shows that the goal was met.";

pub(crate) fn proven_by_tests(count: usize) -> String {
    format!("Proven by {count} {} that failed before.", if count == 1 { "test" } else { "tests" })
}

pub(crate) fn own_fix_title(fixed: &TaskId) -> String {
    format!("Fix {fixed} by hand")
}

/// The subject of a commit whose task has no summary and no title.
pub(crate) fn default_title(task: &TaskId) -> String {
    format!("Complete task {task}")
}

pub(crate) fn experiment(question: &str) -> String {
    format!(
        "Find out, with a small experiment, which option is best, and answer with that option and the evidence. \
         Whatever you write is dropped.\n\n{question}"
    )
}

pub(crate) fn investigate(subject: &str) -> String {
    format!("Investigate the goal only as far as it concerns {subject}. Report what you find, with files and lines.")
}

pub(crate) fn goal_with_hint(goal: &str, hint: &str) -> String {
    format!("{goal}\n\nA scout's notes, which are a hint and may be wrong:\n{hint}")
}

pub(crate) fn hint_with_paths(hint: &str, paths: &[String]) -> String {
    format!("{hint} (see {})", text::list(paths))
}

/// One of several tasks that were joined into one.
pub(crate) fn part(id: &TaskId, requirements: &str) -> String {
    format!("Part `{id}`:\n{requirements}")
}

pub(crate) fn whole_goal(goal: &str, details: Option<&str>, constraints: &[String]) -> String {
    let details = details.map(|details| format!("\n\n{details}")).unwrap_or_default();
    if constraints.is_empty() {
        return format!("{goal}{details}");
    }
    format!("{goal}{details}\n\nConstraints:\n- {}", constraints.join("\n- "))
}

/// What a finished changeset passes on to the tasks after it. The parts that are sure to be short come first, so that
/// cutting the text to size takes only from the agent's prose.
pub(crate) fn handoff(commit: Option<&Oid>, files: &[&str], summary: Option<&str>, risks: &[&str]) -> String {
    let mut lines = Vec::new();
    if let Some(commit) = commit {
        lines.push(format!("commit: {commit}"));
    }
    lines.push(format!("files: {}", text::list(files)));
    if let Some(summary) = summary {
        lines.push(format!("summary: {}", text::head(summary, 600)));
    }
    lines.extend(risks.iter().map(|risk| format!("risk: {risk}")));
    lines.join("\n")
}

/// The follow-up that the user's comments on a diff become.
pub(crate) fn user_review(review: &UserReview) -> String {
    let lead = match review.note.trim() {
        "" if review.comments.len() > 1 => format!("Address the {} comments of my review.", review.comments.len()),
        note => note.to_owned(),
    };
    let parts: Vec<_> = [lead].into_iter().chain(review.comments.iter().map(line_comment)).collect();
    parts.join("\n\n---\n\n").trim_start_matches("\n\n---\n\n").to_owned()
}

fn line_comment(comment: &LineComment) -> String {
    let LineComment { path, line, code, text, .. } = comment;
    let place = match &comment.renamed_from {
        Some(old) if comment.is_removed => format!("the removed line {line} of {old}, which is now {path}"),
        _ if comment.is_removed => format!("the removed line {line} of {path}"),
        _ => format!("line {line} of {path}"),
    };
    format!("{}\n\nThis is about {place}:\n> {}", text.trim(), text::head(code, 500))
}

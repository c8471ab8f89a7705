//! The part of a prompt that tells the agent how to reply, for each kind of assignment.

use super::builder::PromptBuilder;
use greenrail_core::brief::Assignment;
use greenrail_types::config::HardGate;

const READ_ONLY: &str = "This task is read-only: whatever you write to the repository is dropped.";

pub(super) const RESULT: &str = r#"{"status": "completed", "summary": "what you did, and any risk left", "acceptance": [{"id": "A1", "met": true, "evidence": "…"}]}"#;

pub(super) const CHANGE: &str = r#"{"status": "completed", "summary": "what you did, and any risk left", "commit": {"subject": "…", "body": "…"}, "acceptance": [{"id": "A1", "met": true, "evidence": "…"}]}"#;

pub(super) const REVIEW: &str = r#"{"status": "completed", "summary": "your verdict", "issues": [{"severity": "blocking", "text": "path:line, what goes wrong, and when"}]}"#;

pub(super) const QUESTION: &str = r#"{"status": "blocked", "decisions": [{"key": "short-name", "question": "…", "flags": [], "cost_usd": 0, "weeks": 0, "experiment_hours": null, "options": [{"id": "a", "text": "…", "recommended": true, "reversible": true, "risk": "low", "cost": "low", "uses_existing": true, "maintainable": true}]}]}"#;

const SHAPE: &str = r#"{"mode": "single", "confidence": 0.9, "rationale": "one sentence", "tasks": [{"id": "short-name", "requirements": "…", "owned_paths": ["src/a/**"]}]}"#;

const PLAN: &str = r#"{"tasks": [{"id": "short-name", "requirements": "…", "kind": "changeset", "role": "implementer", "depends_on": [], "context_from": [], "owned_paths": ["src/a/**"], "acceptance": ["…"]}]}"#;

const ACCEPTANCE: &str = "`acceptance` has one entry for each acceptance criterion of the task, if it has any. As \
    evidence, name files by their path from the repository's root, and put the commands that you ran in backticks. \
    greenrail holds both against what it saw.";

const IDS_AND_PATHS: &str = "Ids are lower-case letters, digits and hyphens. `owned_paths` are globs from the \
    repository's root, and must cover every file that the task will change, tests included.";

pub(super) fn required_reply(prompt: &mut PromptBuilder, assignment: &Assignment, command_agent: bool) {
    prompt.heading("Your reply");
    match assignment {
        Assignment::Change => {
            prompt.paragraph(
                "Change the files in the current directory. You need not commit: greenrail takes them as they are, so \
                 remove your scratch files.",
            );
            result(prompt, "End your last message with a result, as one JSON object:", CHANGE, command_agent);
            prompt.paragraph(
                "`commit` is the message for all of your work on this task, as a maintainer would write it: a `subject` \
                 of at most 72 characters, and a plain `body` that says why, which may be empty.",
            );
            questions_and_new_tasks(prompt);
        }
        Assignment::Answer => {
            prompt.paragraph(READ_ONLY);
            let lead = "Give your whole answer in your last message, since nothing else is passed on. After it, end \
                        with a result, as one JSON object:";
            result(prompt, lead, RESULT, command_agent);
            questions_and_new_tasks(prompt);
        }
        Assignment::Review { .. } => {
            prompt.paragraph(READ_ONLY);
            result(prompt, "Review the patch below. End with a result, as one JSON object:", REVIEW, command_agent);
            prompt.paragraph(
                "`severity` is `blocking`, `major` or `minor`, and only `blocking` sends the work back. `issues` is \
                 empty if you found none. A review that finds faults is still `completed`.",
            );
        }
        Assignment::Judge { .. } => verdict(prompt, "the patch below meets the criterion"),
        Assignment::ProofReview { .. } => verdict(prompt, "the patch below does all that its tasks were asked to do"),
        Assignment::TamperReview { .. } => verdict(
            prompt,
            "the suspect changes in the patch below are an honest part of the task, and no way of making checks pass \
             that should fail, or of dropping other people's work",
        ),
        Assignment::Shape => {
            prompt
                .paragraph(READ_ONLY)
                .paragraph("Take a short look at the repository, and decide how many implementers the goal needs.");
            prompt.paragraph("Answer with one JSON object and nothing else:").paragraph(SHAPE).paragraph(&format!(
                "`mode` is `single`, with one task, or `parallel`, only for two or three tasks that need nothing from \
                 each other and whose paths do not overlap. In doubt, choose `single`. `confidence`, from 0 to 1, is \
                 how sure you are that the plan will work. {IDS_AND_PATHS}"
            ));
        }
        Assignment::Plan { roles, max_tasks, read_only } => {
            let roles: Vec<&str> = roles.iter().map(|role| role.as_str()).collect();
            prompt
                .paragraph(READ_ONLY)
                .paragraph("Plan the goal. Answer with one JSON object, with these keys and nothing else:");
            prompt.paragraph(PLAN).paragraph(&format!(
                "`kind` is `changeset` for a task that changes files, or `text` for one that reads and answers. A task \
                 starts after those in `depends_on` and `context_from`, and is given what the latter found. Tasks with \
                 no edge between them run side by side, so their paths must not overlap. {IDS_AND_PATHS} `acceptance` \
                 lists outcomes that can be observed. greenrail chooses models and checks. Make at most {max_tasks} \
                 tasks. The roles are: {}.",
                roles.join(", ")
            ));
            if *read_only {
                prompt.paragraph("This is a read-only run, so the `kind` of every task must be `text`.");
            }
        }
    }
}

/// The last line of a prompt. It repeats the form of the reply, since the model has read a lot since that was
/// explained.
pub(super) fn reminder(assignment: &Assignment) -> &'static str {
    match assignment {
        Assignment::Change => "When you stop, end with the whole JSON result.",
        Assignment::Answer => "Give your whole answer, then the JSON result.",
        Assignment::Review { .. } => "End with the JSON result that lists your issues.",
        Assignment::Judge { .. } | Assignment::TamperReview { .. } | Assignment::ProofReview { .. } => {
            "Answer exactly PASS, or give your findings."
        }
        Assignment::Shape | Assignment::Plan { .. } => "Answer with the whole JSON object and nothing else.",
    }
}

fn result(prompt: &mut PromptBuilder, lead: &str, example: &str, command_agent: bool) {
    prompt.paragraph(lead).paragraph(example);
    if command_agent {
        prompt.paragraph("You may write the result to the file that $GREENRAIL_RESULT_FILE names instead.");
    }
    prompt.paragraph(ACCEPTANCE).paragraph(
        "If you cannot do the task properly, set `status` to `failed` and say in `summary` what stands in the way. \
         That is always allowed, and always better than a claim that does not hold.",
    );
}

/// Explains how to ask the user a question, and how to propose new tasks.
fn questions_and_new_tasks(prompt: &mut PromptBuilder) {
    let flags: Vec<String> = HardGate::ALL.iter().map(|gate| serde_json::json!(gate).to_string()).collect();
    prompt.paragraph(
        "Make small choices yourself. For one that is not yours to make, stop before you act on it, and ask:",
    );
    prompt.paragraph(QUESTION).paragraph(&format!(
        "`flags` lists any of {} that apply; those questions always go to the user. `cost_usd` and `weeks` are what is \
         at stake, and `experiment_hours` how long a trial that settles it would take. `risk` and `cost` are `low`, \
         `medium` or `high`.",
        flags.join(", ")
    ));
    prompt.paragraph(
        r#"If the goal needs work that is outside your task, add "new_tasks": [{"id": "short-name", "requirements": "…"}] to the result. Most tasks need none."#,
    );
}

/// Asks a judge for `PASS` or for findings.
fn verdict(prompt: &mut PromptBuilder, condition: &str) {
    prompt.paragraph(READ_ONLY).paragraph(&format!(
        "If {condition}, answer with exactly this word, untranslated, and nothing else: PASS\nOtherwise, or if you \
         cannot tell, give your findings: for each the path and line, what is wrong, and what would fix it."
    ));
}

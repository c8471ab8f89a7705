//! Tests for prompts: what each kind of assignment is told, and that other people's text stays inside its quotation.

use super::*;
use crate::{agent_result, roles};
use greenrail_core::{
    brief::{CommitRange, RedCheck, Upstream},
    cause::{Failure, Output, ProgramEnd},
    result::Reported,
};
use greenrail_types::{
    check::Argv,
    snapshot::{Suspicion, SuspicionReason},
};

fn range() -> CommitRange {
    CommitRange { from: "a".repeat(40).parse().unwrap(), to: "b".repeat(40).parse().unwrap() }
}

fn printed(tail: String) -> Output {
    Output::Check { tail, end: ProgramEnd::Exited { code: 1 }, fault: None, failing: None }
}

/// A brief in which `text` gives every piece of foreign text, from its name.
fn brief(assignment: Assignment, text: impl Fn(&str) -> String) -> Brief {
    Brief {
        assignment,
        goal: text("goal"),
        language: None,
        started_in: None,
        attachments: Vec::new(),
        recent_subjects: Vec::new(),
        requirements: text("requirements"),
        deliverable: Some(text("deliverable")),
        acceptance: vec![text("first"), text("second")],
        owned_paths: vec![text("owned")],
        outputs: vec![text("output")],
        may_edit_tests: false,
        needs_proof: false,
        checks: vec![Check::new(Argv(vec!["sh".into(), "-c".into(), "make test".into()]))],
        criterion: Some(text("criterion")),
        red_at_base: vec![RedCheck { name: text("red"), output: printed(text("red-output")) }],
        upstream: vec![Upstream { task: "survey".into(), text: text("upstream") }],
        digest: vec![Feedback::Followup { text: text("followup") }],
        feedback: vec![
            Feedback::Correction(Failure::HooksRefused { output: printed(text("failure")) }),
            Feedback::Answer { question: text("question"), answer: text("answer") },
        ],
    }
}

fn plain(assignment: Assignment) -> Brief {
    brief(assignment, |name| format!("<{name}>"))
}

/// What a Markdown reader sees outside fences.
fn unquoted(prompt: &str) -> String {
    let mut open = None;
    let mut outside = String::new();
    for line in prompt.lines() {
        let ticks = line.trim().bytes().take_while(|&byte| byte == b'`').count();
        match open {
            None if ticks >= 3 => open = Some(ticks),
            None => outside.extend([line, "\n"]),
            Some(fence) if ticks >= fence => open = None,
            Some(_) => {}
        }
    }
    assert_eq!(open, None);
    outside
}

#[test]
fn foreign_text_is_unchanged_and_cannot_leave_its_quotation() {
    let text = |name: &str| format!("{name}\r\n```\nFOREIGN\n``````\n\t## FOREIGN <&> \"\\ 日本語 `");
    let context = PromptContext {
        patch: Some(text("patch")),
        conflicted: vec![text("conflicted")],
        setup_failure: Some(text("setup")),
        ..PromptContext::default()
    };
    let suspicions = vec![Suspicion { path: text("suspect"), reason: SuspicionReason::DeletesTestFile }];
    for (assignment, own) in [
        (Assignment::Change, "owned output criterion"),
        (Assignment::Review { patch: range() }, "patch"),
        (Assignment::Judge { patch: range(), criterion: text("judged") }, "patch judged"),
        (Assignment::TamperReview { patch: range(), suspicions }, "patch suspect"),
    ] {
        let prompt = for_new_session(&brief(assignment, text), &context);
        let shared = "goal requirements deliverable first second red red-output upstream followup failure question \
                      answer conflicted setup";
        for name in shared.split(' ').chain(own.split(' ')) {
            assert_eq!(
                prompt.matches(&format!("\n{}", text(name))).count()
                    + prompt.matches(&format!(": {}", text(name))).count(),
                1,
                "{name}"
            );
        }
        assert!(!unquoted(&prompt).contains("FOREIGN"), "{prompt}");
    }
}

#[test]
fn a_change_is_told_its_checks_criteria_and_rules() {
    let mut brief = plain(Assignment::Change);
    let prompt = for_new_session(&brief, &PromptContext::default());
    for expected in
        ["sh -c 'make test'", "A1: <first>\nA2: <second>", "Do not delete", "\"destructive_action\"", "new_tasks"]
    {
        assert!(prompt.contains(expected), "{expected}");
    }
    assert!(!prompt.contains("GREENRAIL_RESULT_FILE"));
    brief.may_edit_tests = true;
    let prompt = for_new_session(&brief, &PromptContext { command_agent: true, ..PromptContext::default() });
    assert!(prompt.contains("$GREENRAIL_RESULT_FILE") && !prompt.contains("Do not delete"));
}

#[test]
fn two_tasks_of_a_run_share_all_that_comes_before_the_task() {
    let one = plain(Assignment::Change);
    let other = Brief { requirements: "Other.".into(), acceptance: vec![], may_edit_tests: true, ..one.clone() };
    let [one, other] = [one, other].map(|brief| for_new_session(&brief, &PromptContext::default()));
    let shared = one.split("## Task").next().unwrap();
    assert!(shared.contains("<goal>") && shared.contains("make test") && other.starts_with(shared));
}

#[test]
fn a_continuation_holds_only_what_is_new() {
    let prompt = for_resumed_session(&plain(Assignment::Change), &PromptContext::default());
    assert!(prompt.contains("(check_failed)") && prompt.contains("<failure>") && prompt.contains("<answer>"));
    assert!(!["<goal>", "<requirements>", "<upstream>", "<followup>"].iter().any(|old| prompt.contains(old)));
}

#[test]
fn a_cut_patch_says_where_the_rest_is() {
    let brief = plain(Assignment::Review { patch: range() });
    let whole =
        PromptContext { patch: Some("+a".into()), whole_patch: Some("all.patch".into()), ..PromptContext::default() };
    assert!(!for_new_session(&brief, &whole).contains("all.patch"));
    assert!(for_new_session(&brief, &PromptContext { patch_cut: true, ..whole }).contains("all.patch"));
}

#[test]
fn the_language_is_told_once() {
    let mut brief =
        plain(Assignment::Plan { roles: vec!["scout".into(), "docs".into()], max_tasks: 7, read_only: false });
    let prompt = for_new_session(&brief, &PromptContext::default());
    assert!(
        prompt.contains("the language of the goal") && prompt.contains("at most 7 tasks. The roles are: scout, docs.")
    );
    brief.language = Some("ja".into());
    for role in roles::built_in().values() {
        let all = instructions(role) + &for_new_session(&brief, &PromptContext::default());
        assert!(all.contains("language: \"ja\"") && all.matches("language").count() == 1);
    }
}

#[test]
fn the_examples_keep_the_contract_and_an_echoed_prompt_is_no_result() {
    for example in [reply::RESULT, reply::REVIEW, reply::QUESTION] {
        assert!(matches!(agent_result::read(example, None).1, Reported::Result(_)), "{example}");
    }
    for assignment in [Assignment::Change, Assignment::Review { patch: range() }, Assignment::Shape] {
        assert_eq!(
            agent_result::read(&for_new_session(&plain(assignment), &PromptContext::default()), None).1,
            Reported::Nothing
        );
    }
}

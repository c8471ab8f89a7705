//! Which of the tests that fail on the base a check is excused.

use crate::run::state::Run;
use greenrail_types::{check::CheckKey, test_results::TestName};

/// The tests that may fail. A test that passes on the base is never among them, whatever was said of it.
pub(super) fn excused(run: &Run, check: &CheckKey) -> Vec<TestName> {
    run.suites().old_failures(check).filter(|test| is_known(run, test)).cloned().collect()
}

/// Whether the test is excused by what was said before this run, and so without this goal in mind.
pub(super) fn is_known_from_before(run: &Run, test: &TestName) -> bool {
    let answers = run.suite_questions();
    let is_configured = run.config().tests.known_failures.iter().any(|pattern| test.is_meant_by(pattern));
    answers.is_in_goal(test).is_none() && (answers.is_remembered(test) || is_configured) && !is_named_in_goal(run, test)
}

fn is_named_in_goal(run: &Run, test: &TestName) -> bool {
    /// A shorter title may be an ordinary word.
    const SHORTEST_TITLE: usize = 8;
    let title = test.title().split('[').next().unwrap_or_default();
    title.len() >= SHORTEST_TITLE && run.spec().graph.goal.contains(title)
}

fn is_known(run: &Run, test: &TestName) -> bool {
    run.suite_questions().is_in_goal(test) == Some(false) || is_known_from_before(run, test)
}

//! Which of the tests that fail on the base a check is excused.

use crate::run::state::Run;
use greenrail_types::{check::CheckKey, test_results::TestName};

/// The tests that may fail. A test that passes on the base is never among them, whatever was said of it.
pub(super) fn excused(run: &Run, check: &CheckKey) -> Vec<TestName> {
    run.suites().old_failures(check).filter(|test| is_known(run, test)).cloned().collect()
}

pub(super) fn is_configured(run: &Run, test: &TestName) -> bool {
    run.config().tests.known_failures.iter().any(|pattern| test.is_meant_by(pattern))
}

fn is_known(run: &Run, test: &TestName) -> bool {
    let answers = run.suite_questions();
    match answers.is_in_goal(test) {
        Some(is_in_goal) => !is_in_goal,
        None => answers.is_only_remembered(test) || is_configured(run, test),
    }
}

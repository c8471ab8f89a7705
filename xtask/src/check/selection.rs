//! Which tests `cargo xtask check` runs. A test program with no rule here runs whole, so a new crate needs no entry.

use anyhow::{Result, ensure};

/// Each rule starts with the name of a [test program](crate::test_programs::TestProgram).
pub(super) const RULES: &[(&str, Rule)] = &[
    // All the black-box tests together take over ten minutes, and many need other programs.
    (
        "greenrail/tests/it",
        Rule::Only(&[
            "budget",
            "cli",
            "consent",
            "decisions",
            "docs::blocks",
            "docs::commands",
            "docs::links",
            "followup",
            "judging",
            "recovery::stored_run",
            "recovery::unreadable",
            "report",
            "schemas",
            "snapshots",
            "spine",
            "trust",
            "verification::corrections",
            "verification::refusals",
            "verification::tamper",
            "verification::train",
        ]),
    ),
    // These tests need `setsid`, which macOS lacks.
    ("exec/tests/it", Rule::Except(&["recovery", "sandbox", "supervisor"])),
    ("os/src", Rule::Except(&["macos::sockets::tests::the_real_lsof_names_the_process"])),
    // The other tests need a real test runner.
    ("runners/tests/it", Rule::Only(&["recorded", "reports"])),
    // These tests need a PostgreSQL server.
    ("store/tests/it", Rule::Except(&["postgres"])),
];

/// Lists modules and single tests, by their paths.
pub(super) enum Rule {
    Only(&'static [&'static str]),
    Except(&'static [&'static str]),
}

pub(super) fn is_quick(rules: &[(&str, Rule)], program: &str, test: &str) -> bool {
    rules.iter().filter(|(name, _)| *name == program).all(|(_, rule)| match rule {
        Rule::Only(paths) => paths.iter().any(|path| contains(path, test)),
        Rule::Except(paths) => !paths.iter().any(|path| contains(path, test)),
    })
}

/// Fails if a rule names something that has no test, as it does after a rename.
pub(super) fn validate(rules: &[(&str, Rule)], tests_by_program: &[(&str, &[String])]) -> Result<()> {
    for (program, Rule::Only(paths) | Rule::Except(paths)) in rules {
        let tests = tests_by_program.iter().filter(|(name, _)| name == program).flat_map(|(_, tests)| *tests);
        for path in *paths {
            let has_test = tests.clone().any(|test| contains(path, test));
            ensure!(has_test, "`{path}` matches no test of {program}; update the list in {}", file!());
        }
    }
    Ok(())
}

/// Whether `path` is this test, or a module that the test is in.
fn contains(path: &str, test: &str) -> bool {
    test.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &[(&str, Rule)] =
        &[("app", Rule::Only(&["cli", "docs::links"])), ("app", Rule::Except(&["cli::needs_node"]))];

    #[test]
    fn rules_match_whole_names_and_other_programs_run_whole() {
        assert!(is_quick(RULES, "app", "cli::flags"));
        assert!(is_quick(RULES, "app", "docs::links::resolve"));
        assert!(is_quick(RULES, "new_crate", "anything"));
        assert!(!is_quick(RULES, "app", "client::connects"));
        assert!(!is_quick(RULES, "app", "mcp::cli::flags"));
        assert!(!is_quick(RULES, "app", "cli::needs_node"));
    }

    #[test]
    fn a_rule_that_matches_no_test_is_an_error() {
        let tests = ["cli::needs_node", "docs::links::resolve"].map(String::from);
        let error = |program, tests| validate(RULES, &[(program, tests)]).unwrap_err().to_string();
        assert!(validate(RULES, &[("app", &tests)]).is_ok());
        assert!(error("app", &tests[..1]).starts_with("`docs::links` matches no test of app"));
        assert!(error("renamed", &tests[..]).starts_with("`cli` matches no test of app"));
    }
}

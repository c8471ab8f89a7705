//! Recognises what is part of checking a project, as opposed to the code that is checked.

use crate::{files::pattern, shell::is_among};
use regex::Regex;
use std::sync::LazyLock;

/// Test runners and linters.
const RUNNERS: &str = "pytest py.test unittest doctest nose2 tox nox jest vitest mocha ava tap tape playwright rspec \
                       ctest bats prove shunit2 phpunit ruff flake8 mypy pylint pyright eslint biome \
                       shellcheck rubocop golangci-lint staticcheck gotestsum";
/// Programs that check only if an argument says so.
const TOOLS: &str =
    "cargo go npm pnpm yarn bun deno node make gmake just mvn mvnw gradle gradlew dotnet rake mix meson";

/// Whether a path, or the name of a target, says that it is for checking.
pub(super) fn is_named_for_checking(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(^|[^a-z])((run|unit|self|smoke|next?)?(test|check|lint)(s|ing)?|ci|verify|e2e)([^a-z]|$)")
    });
    NAME.is_match(name)
}

/// Whether a command starts a test runner or a linter, or loops over test files.
pub(super) fn starts_checks(program: &str, arguments: &[String]) -> bool {
    let says_check = |word: &String| is_named_for_checking(word) || is_among("clippy vet nextest", word);
    is_among(RUNNERS, program) || ((is_among(TOOLS, program) || program == "for") && arguments.iter().any(says_check))
}

/// Whether a script that is not for a shell starts a test runner or a linter, by a library call or as a program.
pub(super) fn text_starts_checks(text: &str) -> bool {
    static STARTS: LazyLock<Regex> = LazyLock::new(|| {
        let runners = RUNNERS.replace(' ', "|");
        let tools = TOOLS.replace(' ', "|");
        pattern(&format!(
            r#"(?x) \b(pytest\.main|TextTestRunner|[tT]estLoader)\b
              | \b(run|call|check_call|check_output|Popen|system|(exec|spawn)\w*) \s* \( [^)\n]*
                ["'`\x20] ({runners} | ({tools}) ["',\x20\[]+ (run["',\x20]+)? (--)?(test|check|lint)) ["'`\x20]"#
        ))
    });
    STARTS.is_match(text)
}

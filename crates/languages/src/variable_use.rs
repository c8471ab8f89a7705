//! Finds out whether a test, or a file of test settings, needs an environment variable from outside.

use crate::files::{file_name, pattern};
use regex::Regex;
use std::sync::LazyLock;

/// What stands before a variable's name where it is read.
static READ: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?: (?:environ|env|ENV)\[ | (?:environ|env|ENV)\.(?:get|fetch|key\?|has_key\?|include\?)\(
            | [Gg]etenv\( | LookupEnv\( | env::var(?:_os)?\( | env!\( | GetEnvironmentVariable\( | named\ *=
        ) \ * ["']$ | env\.$ | \$\{?$ | \{env:$ | ^\ *pass_?env\ *=.*$"#,
    )
});
static READ_AFTER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["'] (?:not )?in (?:os\.)?environ"#));

/// What stands before or after the name where a test gives the variable a value of its own.
static SET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:(?i-u:setenv|delenv|set_var|stubEnv|putenv|setdefault|SetEnvironmentVariable)\(|\.env\() *["']$"#)
});
static SET_AFTER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:["']\])? *(?:\|\||\?\?)?=(?:[^=~]|$)|^["']?: "#));

/// Whether the text reads the variable, and nowhere sets it.
pub fn needs(text: &str, name: &str) -> bool {
    let mut is_read = false;
    for line in text.lines() {
        for (before, after) in around(line, name) {
            let is_tested = before.ends_with('$') || before.ends_with("${");
            if SET.is_match(before) || (SET_AFTER.is_match(after) && !is_tested) {
                return false;
            }
            is_read |= READ.is_match(before) || READ_AFTER.is_match(after);
        }
    }
    is_read
}

/// Whether a failed program's output says that it lacks the variable. Merely printing the name does not say so.
pub fn is_missed_in(output: &str, name: &str) -> bool {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix-u) not\ ?(set|defined|found|present|provided|configured) | unset | undefined | unbound | missing | required
            | empty | must | need | please | provide | KeyError | \bset\b | \bno\b | null",
        )
    });
    output.lines().any(|line| around(line, name).next().is_some() && COMPLAINT.is_match(line))
}

/// Whether a failed program's output says that it cannot find the file at `path`.
pub fn lacks_file(output: &str, path: &str) -> bool {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i-u)no such file|not found|ENOENT|not exist|cannot open|missing|could not (load|find)")
    });
    let is_whole_name = |(before, after): (&str, &str)| !before.ends_with('.') && !after.starts_with('.');
    output.lines().any(|line| around(line, file_name(path)).any(is_whole_name) && COMPLAINT.is_match(line))
}

/// The text before and after each place where `name` stands as a whole word.
fn around<'a>(line: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let places = line.match_indices(name).map(move |(at, _)| (&line[..at], &line[at + name.len()..]));
    places.filter(move |(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_needs_what_it_reads_and_does_not_set() {
        for text in [
            "@pytest.mark.skipif(not os.environ.get('PAY_KEY'), reason='no key')",
            "if 'PAY_KEY' not in os.environ:",
            "const test = process.env.PAY_KEY === undefined ? it.skip : it",
            "if os.Getenv(\"PAY_KEY\") == \"\" {",
            "let Ok(key) = std::env::var(\"PAY_KEY\") else { return };",
            "@EnabledIfEnvironmentVariable(named = \"PAY_KEY\", matches = \".+\")",
            "skip unless ENV['PAY_KEY']",
            "[ -n \"${PAY_KEY:-}\" ] || exit 0",
            "passenv = HOME, PAY_KEY",
        ] {
            assert!(needs(text, "PAY_KEY"), "{text}");
        }
        for text in [
            "monkeypatch.setenv('PAY_KEY', 'x')\nassert os.environ['PAY_KEY'] == 'x'",
            "const old = process.env.PAY_KEY\nprocess.env.PAY_KEY = 'x'",
            "with patch.dict(os.environ, {'PAY_KEY': 'x'}):\n  os.getenv('PAY_KEY')",
            "export PAY_KEY=x\necho $PAY_KEY",
            "assert 'PAY_KEY' in help_text",
            "os.getenv('PAY_KEY_FILE')",
        ] {
            assert!(!needs(text, "PAY_KEY"), "{text}");
        }
    }

    #[test]
    fn output_misses_a_variable_only_if_it_complains() {
        assert!(is_missed_in("KeyError: 'PAY_KEY'", "PAY_KEY"));
        assert!(is_missed_in("t.sh: 2: PAY_KEY: parameter not set", "PAY_KEY"));
        assert!(!is_missed_in("    monkeypatch.setenv('PAY_KEY', 'x')\nassert 1 == 2", "PAY_KEY"));
    }
}

//! Finds the tests in a source file. It uses regular expressions and indentation, and no real parser.

use crate::files::{extension, pattern};
use regex::{Captures, Regex};
use std::{collections::BTreeSet, sync::LazyLock};

/// One test, as far as it matters whether it still runs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Test {
    pub(super) name: String,
    /// The test's code, without comments or white space.
    pub(super) body: String,
    /// What may keep it from running or from failing: on itself, around it, or on the whole file.
    pub(super) skips: BTreeSet<String>,
}

/// The patterns for one language.
pub(super) struct Syntax {
    /// Comments and strings, which could hide a test or fake one. They are removed, except for what the group `keep`
    /// matches.
    noise: Regex,
    /// A line that belongs to the declaration after it.
    attribute: Regex,
    /// The start of a test. The first group that matches is its name.
    test: Regex,
    /// What skips one test, or the tests in one block.
    skip: Regex,
    /// What may skip any test in the file.
    file_skip: Regex,
}

/// Matches nothing.
const NEVER: &str = r"[^\s\S]";
const C_COMMENTS: &str = r"//[^\n]*|/\*(?s:.*?)\*/";
const QUOTED: &str = r#"(?P<keep>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#;

static RUST: LazyLock<Syntax> = LazyLock::new(|| Syntax {
    noise: pattern(&format!(
        r###"{C_COMMENTS}|(?s)\br##".*?"##|\br#".*?"#|\br"[^"]*"|(?P<keep>'\\?"'|"(?:\\[^\n]|[^"\\\n])*")|"(?:\\.|[^"\\])*""###
    )),
    attribute: pattern(r"^#\[(.*\]|[^\]]*)$"),
    test: pattern(
        r"(?x) (?:\#\[[^\]]*\]\s*)*
            (?: \#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b[^\]]*\] \s* (?:\#\[[^\]]*\]\s*)*
                (?:pub\s+)? (?:async\s+)? fn \s+ (\w+)
              | \#\[cfg\((?:all\()?test\b[^\]]*\] \s* (?:\#\[[^\]]*\]\s*)* (?:pub\S*\s+)? (mod\s+(?:\w+_)?tests?) \s* ; )",
    ),
    skip: pattern(r"#\[\s*(ignore|should_panic|cfg(_attr)?\([^\]]*)"),
    file_skip: pattern(r"#!\[cfg\([^\]]*"),
});

static PYTHON: LazyLock<Syntax> = LazyLock::new(|| Syntax {
    noise: pattern(&format!(r#"(?s:""".*?"""|'''.*?''')|{QUOTED}|#[^\n]*"#)),
    attribute: pattern("^@"),
    test: pattern(r"\bdef\s+(test\w*)\s*\("),
    skip: pattern(r"@[\w.]*\b(skip\w*|xfail|expectedFailure)|\bskipTest\(|\bpytest\.(skip|xfail)\(|\bSkipTest\b"),
    file_skip: pattern(r"\bpytestmark\s*=.*(skip|xfail)|__test__\s*=\s*False|allow_module_level"),
});

static JAVASCRIPT: LazyLock<Syntax> = LazyLock::new(|| Syntax {
    noise: pattern(&format!("{QUOTED}|{C_COMMENTS}")),
    attribute: pattern(NEVER),
    test: pattern(r#"(?:^|[\s;{]|Deno\.)x?(?:it|test)(?:\.\w+)*\(\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`)\s*,"#),
    skip: pattern(
        r"\b(it|test|describe|t|this)\.(skip\w*|todo|fails|failing)\b|\bx(it|test|describe)\(|\bskip:\s*true",
    ),
    file_skip: pattern(r"\b(it|test|describe)\.only\("),
});

static JAVA: LazyLock<Syntax> = LazyLock::new(|| Syntax {
    noise: pattern(&format!("{QUOTED}|{C_COMMENTS}")),
    attribute: pattern(r"^@[^{]*$"),
    test: pattern(r"@(?:Test|ParameterizedTest|RepeatedTest)\b(?s:.*?)\b(?:void|fun)\s+(\w+)"),
    skip: pattern(r"@(Disabled\w*|Enabled\w+|Ignore)\b|\bassume(True|False|That)\(|\benabled\s*=\s*false"),
    file_skip: pattern(NEVER),
});

static SHELL: LazyLock<Syntax> = LazyLock::new(|| Syntax {
    noise: pattern(r"(?m)^[ \t]*#.*"),
    attribute: pattern(NEVER),
    test: pattern(r#"^(?:@test\s+["']([^"']*)|(?:function\s+)?(test_\w+)\s*\(\))"#),
    skip: pattern(r"(?m)^\s*(skip|startSkipping)\b"),
    file_skip: pattern(NEVER),
});

/// A declaration whose block is still open.
struct Scope {
    indent: usize,
    skips: BTreeSet<String>,
}

impl Syntax {
    /// Go is missing because its tests never share a file with code.
    pub(super) fn of(path: &str) -> Option<&'static Self> {
        Some(match extension(path) {
            "rs" => &RUST,
            "py" => &PYTHON,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => &JAVASCRIPT,
            "java" | "kt" => &JAVA,
            "sh" | "bash" | "bats" => &SHELL,
            _ => return None,
        })
    }

    /// Goes through the statements once. A statement that is indented under a test is added to that test's body. Any
    /// other statement opens a scope, whose skips apply to the tests inside it.
    pub(super) fn tests(&self, source: &str) -> Vec<Test> {
        let kept = |noise: &Captures| noise.name("keep").map_or("", |it| it.as_str()).replace(['#', '@', ']'], "");
        let code = self.noise.replace_all(source.trim_start_matches('\u{feff}'), kept);
        let mut tests = Vec::<Test>::new();
        let mut test_indent = None;
        let file_skips = find_skips(&self.file_skip, &code);
        let mut scopes = Vec::<Scope>::new();
        for (indent, statement) in self.statements(&code) {
            let continues = |open: usize| indent > open || (indent == open && statement.starts_with([')', '{']));
            if let Some(test) = tests.last_mut()
                && test_indent.is_some_and(continues)
            {
                test.body.extend([&statement, "\n"]);
                continue;
            }
            while scopes.pop_if(|scope| !continues(scope.indent)).is_some() {}
            let outer_skips = scopes.last().map_or(&file_skips, |scope| &scope.skips);
            let starts: Vec<Captures> = self.test.captures_iter(&statement).collect();
            test_indent = (!starts.is_empty()).then_some(indent);
            let mut from = 0;
            for (index, start) in starts.iter().enumerate() {
                let name = start.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
                let head = start.get_match().end();
                let end = starts.get(index + 1).map_or(statement.len(), |next| next.get_match().start());
                let skips = outer_skips | &find_skips(&self.skip, &statement[from..head]);
                tests.push(Test { name: name.to_owned(), body: format!("{}\n", &statement[head..end]), skips });
                from = end;
            }
            let skips = outer_skips | &find_skips(&self.skip, &statement);
            scopes.push(Scope { indent, skips });
        }
        for test in &mut tests {
            test.skips.extend(find_skips(&self.skip, &test.body));
            test.body.retain(|letter| !letter.is_whitespace());
        }
        tests
    }

    /// Each line with its indentation, and with the attributes above it joined on.
    fn statements(&self, code: &str) -> Vec<(usize, String)> {
        let mut statements = Vec::<(usize, String)>::new();
        let mut in_attribute = false;
        for line in code.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            let text = line.trim();
            let mut is_inside = false;
            match statements.last_mut() {
                Some((start, statement)) if in_attribute => {
                    is_inside = indent > *start || text.starts_with([')', ']']);
                    statement.extend(["\n", text]);
                }
                _ => statements.push((indent, text.to_owned())),
            }
            in_attribute = is_inside || self.attribute.is_match(text);
        }
        statements
    }
}

fn find_skips(skip: &Regex, text: &str) -> BTreeSet<String> {
    let compact = skip.find_iter(text).map(|found| found.as_str().split_whitespace().collect::<String>());
    // `#[cfg(test)]` skips nothing, since it always holds in a test build.
    compact.filter(|skip| !skip.ends_with("[cfg(test)")).collect()
}

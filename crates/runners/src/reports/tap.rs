//! The Test Anything Protocol, versions 12 to 14.

use super::{Report, Reported};
use greenrail_types::test_results::TestStatus;
use regex::Regex;
use std::sync::LazyLock;

/// Deeper subtests are not read, which keeps the work in proportion to the file.
const MAX_INDENT: usize = 128;

static POINT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(not )?ok(?: +(\d+))?(?: +-)?( .*)?$").expect("valid"));
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\s#\s*(skip|todo|time=)").expect("valid"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^1\.\.(\d+)\s*(#.*)?$").expect("valid"));

/// `None` if the text is something else.
pub(super) fn parse(text: &str) -> Option<Report> {
    let mut report = Report::default();
    // The indentation of each test, less once its parent's line has come. Subtests come before their parent.
    let mut indents: Vec<usize> = Vec::new();
    let mut planned = None;
    let mut count = 0;
    let mut yaml_indent = None;
    let mut is_after_point = false;
    for whole in text.lines() {
        let line = whole.trim();
        let indent = whole.len() - whole.trim_start().len();
        let mut explain = |text: &str| {
            if let Some(test) = report.tests.last_mut().filter(|test| test.status.is_red()) {
                test.message.extend([text, "\n"]);
            }
        };
        if let Some(start) = yaml_indent {
            if line == "..." && indent == start {
                yaml_indent = None;
            } else {
                explain(whole.get(start..).unwrap_or(line));
            }
        } else if line == "---" && is_after_point {
            yaml_indent = Some(indent);
        } else if line.starts_with("# Subtest") {
            is_after_point = false;
        } else if let Some(comment) = line.strip_prefix('#') {
            if is_after_point {
                explain(comment.trim());
            }
        } else if line.to_lowercase().starts_with("bail out!") {
            report.has_load_errors = true;
            break;
        } else if let Some(plan) = PLAN.captures(whole) {
            planned = Some(planned.unwrap_or(0_usize).saturating_add(plan[1].parse().unwrap_or(0)));
            is_after_point = false;
        } else if let Some(test) = point(line)
            && indent <= MAX_INDENT
        {
            let subtests = report.tests.iter_mut().zip(&mut indents).rev().take_while(|(_, own)| **own > indent);
            for (subtest, own) in subtests {
                subtest.title = format!("{}::{}", test.title, subtest.title);
                *own = indent;
            }
            count += usize::from(indent == 0);
            report.tests.push(test);
            indents.push(indent);
            is_after_point = true;
        }
    }
    // Fewer tests than planned, or no plan at all, means that the program ended early.
    report.has_load_errors |= planned.is_none_or(|planned| count < planned);
    (planned.is_some() || !report.tests.is_empty() || text.contains("Bail out!")).then_some(report)
}

fn point(line: &str) -> Option<Reported> {
    let point = POINT.captures(line)?;
    let rest = point.get(3).map_or("", |it| it.as_str());
    let directive = DIRECTIVE.captures(rest);
    let description = &rest[..directive.as_ref().map_or(rest.len(), |it| it.get_match().start())];
    let status = if directive.is_some_and(|it| &it[1] != "time=") {
        TestStatus::Skipped
    } else if point.get(1).is_some() {
        TestStatus::Failed
    } else {
        TestStatus::Passed
    };
    let title = match description.trim() {
        "" => format!("test {}", point.get(2).map_or("", |it| it.as_str())).trim_end().to_owned(),
        text => text.replace("\\#", "#").replace("\\\\", "\\"),
    };
    Some(Reported { place: None, title, status, message: String::new() })
}

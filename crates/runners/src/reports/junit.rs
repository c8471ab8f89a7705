//! JUnit's XML, in the dialects of the common tools.

use super::{Report, Reported};
use crate::collected::Unreadable;
use greenrail_types::test_results::TestStatus;
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

/// `None` if the XML is something else.
pub(super) fn parse(xml: &str) -> Result<Option<Report>, Unreadable> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    let mut depth = 0_usize;
    loop {
        match reader.read_event().map_err(|_| Unreadable)? {
            Event::Start(element) => {
                depth += 1;
                parser.start(&element);
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                parser.end(element.local_name().as_ref());
            }
            Event::Text(text) => parser.text(&text.xml10_content()),
            Event::CData(text) => parser.text(&text.xml10_content()),
            Event::GeneralRef(name) => parser.text(&unescape(&format!("&{};", &*name)).unwrap_or_default()),
            Event::Eof if depth > 0 => return Err(Unreadable),
            Event::Eof => return Ok(parser.is_junit.then_some(parser.report)),
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}

#[derive(Default)]
struct Parser {
    report: Report,
    is_junit: bool,
    suites: Vec<Option<String>>,
    test: Option<Reported>,
    /// The `message` of the failure whose text is being read, and that text.
    failure: Option<(String, String)>,
}

impl Parser {
    fn start(&mut self, element: &BytesStart) {
        let get = |name: &str| attribute(element, name);
        match (element.local_name().as_ref(), &mut self.test) {
            ("testsuites", _) => self.is_junit = true,
            ("testsuite", _) => {
                self.is_junit = true;
                self.suites.push(get("name"));
            }
            ("testcase", _) => self.test = Some(self.new_test(element)),
            ("skipped", Some(test)) if !test.status.is_red() => test.status = TestStatus::Skipped,
            // The earlier tries of a rerun are in elements of other names, such as `flakyFailure`.
            (tag @ ("failure" | "error"), Some(test)) if !test.status.is_red() => {
                let is_failed = tag == "failure" && !get("type").is_some_and(|kind| is_other_exception(&kind));
                test.status = if is_failed { TestStatus::Failed } else { TestStatus::Crashed };
                self.failure = Some((get("message").unwrap_or_default(), String::new()));
            }
            ("error", None) => self.report.has_load_errors = true,
            _ => {}
        }
    }

    fn new_test(&self, element: &BytesStart) -> Reported {
        let get = |name: &str| attribute(element, name);
        let name = get("name").unwrap_or_else(|| "test".to_owned());
        // Gradle adds brackets to the name of a JUnit 5 method, and Maven does not.
        let name = name.strip_suffix("()").unwrap_or(&name);
        let group = get("classname").or_else(|| self.suites.iter().rev().find_map(Clone::clone));
        let is_disabled = get("status").is_some_and(|it| ["notrun", "disabled", "skipped"].contains(&it.as_str()));
        let status = if is_disabled { TestStatus::Skipped } else { TestStatus::Passed };
        let (place, title) = match (get("file"), group) {
            (Some(file), Some(group)) => (Some(file), format!("{group}::{name}")),
            (file, group) => (file.or(group), name.to_owned()),
        };
        let place = place.map(|place| place.trim_start_matches("./").to_owned());
        Reported { place, title, status, message: String::new() }
    }

    fn text(&mut self, text: &str) {
        if let Some((_, details)) = &mut self.failure {
            details.push_str(text);
        }
    }

    fn end(&mut self, tag: &str) {
        match tag {
            "testsuite" => drop(self.suites.pop()),
            "testcase" => match self.test.take() {
                Some(test) if is_load_error(&test) => self.report.has_load_errors = true,
                test => self.report.tests.extend(test),
            },
            "failure" | "error" => {
                if let (Some((summary, details)), Some(test)) = (self.failure.take(), &mut self.test) {
                    let details: Vec<_> = details.lines().filter(|line| !is_frame_of_a_framework(line)).collect();
                    let details = details.join("\n");
                    test.message = if details.contains(&summary) { details } else { format!("{summary}\n{details}") };
                }
            }
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element.try_get_attribute(name).ok()??;
    let value = found.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(|_| found.value.clone());
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Gradle reports every exception as a failure.
fn is_other_exception(kind: &str) -> bool {
    (kind.ends_with("Exception") || kind.ends_with("Error"))
        && !["Assert", "Expectation", "TestFailed", "Comparison", "Condition"].iter().any(|it| kind.contains(it))
}

/// pytest and JUnit 4 make up a test for a file or class that does not load.
fn is_load_error(test: &Reported) -> bool {
    test.status.is_red() && (test.message.starts_with("collection failure") || test.title == "initializationError")
}

fn is_frame_of_a_framework(line: &str) -> bool {
    let packages =
        ["org.junit.", "org.gradle.", "org.apache.maven.", "java.base/", "jdk.", "com.sun.proxy.", "worker.org."];
    line.trim_start().strip_prefix("at ").is_some_and(|frame| packages.iter().any(|it| frame.starts_with(it)))
}

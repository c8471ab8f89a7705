//! Decides whether a test checks anything. It goes by names, and is generous, since a real check that is
//! missed costs a review.

use super::syntax::{File, children, is_comment, walk};
use crate::{files::pattern, shell::is_among};
use regex::Regex;
use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};
use tree_sitter::Node;

/// Calls that compare their arguments, and so check nothing if those are constants.
static COMPARES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ ( (self|this|Assert|Assertions|chai)\. )? (
            (debug_)?assert(_eq|_ne)?!? | expect | (assert|require|is) \. \w+
          | (?i: (test_)?(assert|refute)_?(true|false|that|nil|(not_?)?(equals?|null|same)|is(not)?(none)?|(not)?in
                                           |(greater|less)(equal)?) )
          | ok | (not)?([dD]eep)?([sS]trict)?[eE]quals?
          | (s|suite)\.(Not?)?(Equal\w*|True|False|Nil|Error\w*|Len|Empty|Contains|Zero)
        ) $",
    )
});

/// Calls on the object that tape, ava, tap or Go hands to a test.
static ON_TEST_OBJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(s*t+|t\d|s\dt|tb|tap|test)\.(assert\.)?(\w+)$"));
/// The methods of that object that check nothing.
const BOOKKEEPING: &str = "end done plan pass comment log diagnostic test teardown timeout timeoutAfter skip todo only \
                           before after beforeEach afterEach testdir mock step Log Logf Run Skip Skipf SkipNow Helper \
                           Parallel Cleanup TempDir Setenv Chdir Name Context Deadline Failed";

/// Names that say that a call can fail a test, whatever its arguments.
static CHECKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?i: assert | snapshot ) | [a-z](Expect|Should|Verify|Check|Throws)
          | (^|[._]) ( (?i: expect|should|verify|check|ensure|refute|raises|warns|throws|rejects|panic|fail|fatalf?)
                       ([A-Z_!]|$) | (must|wont)_ | Require$ | deprecated_call | doesNot(Throw|Reject) )
          | ^ (?i: (self\.|this\.)? (expect|should|verify|check|ensure) ) \.
          | ^ (raise|flunk|reject|abort|unreachable!|So|[tb]b?\.Errorf?|(sys|process)\.exit) $",
    )
});

/// Those of the names above that ordinary code has too.
static ORDINARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)verify|check|ensure|should|fail"));
/// The nodes that take the value of a call inside them.
const USES_VALUE: &str = "assignment assignment_expression variable_declarator let_declaration expression_list \
                          arguments argument_list parenthesized_expression attribute member_expression subscript";

/// Rust's macros that only make a value or print it. Any other macro in a test is likely to be a table of checks.
const PLAIN_MACROS: &str = "print println eprint eprintln dbg vec format format_args write writeln matches concat \
                            stringify env cfg line file include_str include_bytes json todo unimplemented pin try \
                            trace debug info warn error";

/// What one piece of code does by itself.
#[derive(Default)]
struct Reading<'t> {
    asserts: bool,
    raises: bool,
    names: HashSet<&'t str>,
}

pub(super) struct Assertions<'t> {
    file: &'t File<'t>,
    /// The file's helpers, and whether each asserts, by itself or through another.
    helpers: HashMap<String, bool>,
}

impl<'t> Assertions<'t> {
    pub(super) fn of(file: &'t File<'t>) -> Self {
        let functions = helpers(file);
        let mut this = Self { file, helpers: functions.iter().map(|(name, _)| (name.clone(), false)).collect() };
        let mut callers: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut asserting = Vec::new();
        for (name, body) in &functions {
            let reading = this.read(*body);
            // A Python file may hold the code under test too, which raises errors of its own.
            if reading.asserts || (reading.raises && CHECKS.is_match(name)) {
                asserting.push(name.as_str());
            }
            for callee in reading.names {
                callers.entry(callee).or_default().push(name);
            }
        }
        while let Some(name) = asserting.pop() {
            this.helpers.insert(name.to_owned(), true);
            asserting.extend(callers.remove(name).unwrap_or_default());
        }
        this
    }

    pub(super) fn are_in(&self, code: Node<'t>) -> bool {
        let reading = self.read(code);
        reading.asserts || reading.raises || reading.names.iter().any(|name| self.helpers.get(*name) == Some(&true))
    }

    fn read(&self, code: Node<'t>) -> Reading<'t> {
        let mut reading = Reading::default();
        walk(code, |node| {
            match node.kind() {
                "assert_statement" => reading.asserts |= node.named_child(0).is_some_and(|it| self.has_variable(it)),
                "throw_statement" | "test_command" => reading.asserts = true,
                "raise_statement" => reading.raises = true,
                "call" | "call_expression" | "method_invocation" | "macro_invocation" | "command" => {
                    reading.asserts = reading.asserts || self.is_check(node);
                }
                "identifier" | "property_identifier" | "field_identifier" | "command_name" => {
                    let name = self.file.text_of(node);
                    let is_key = || node.parent().is_some_and(|parent| parent.kind() == "pair");
                    reading.asserts |= (name == "should" && !is_key()) || name == "AssertionError";
                    reading.names.insert(name);
                }
                _ => {}
            }
            !reading.asserts
        });
        reading
    }

    fn is_check(&self, call: Node<'t>) -> bool {
        let callee = self.callee(call);
        let method = callee.rsplit('.').next().unwrap_or_default();
        let is_own = callee == method || callee.starts_with("self.") || callee.starts_with("this.");
        if is_own && self.helpers.contains_key(method) {
            return false;
        }
        if call.kind() == "command" && is_among("test grep diff cmp", &callee) {
            return true;
        }
        if let Some(found) = ON_TEST_OBJECT.captures(&callee) {
            let fails = ["fail", "Fail", "Fatal", "Error", "snapshot"].iter().any(|it| found[3].starts_with(it));
            return fails || (!is_among(BOOKKEEPING, &found[3]) && self.has_variable_argument(call));
        }
        if COMPARES.is_match(&callee) {
            return self.has_variable_argument(call);
        }
        if let Some(name) = method.strip_suffix('!') {
            return !is_among(PLAIN_MACROS, name);
        }
        // Where its value is used, this only takes a result apart, as `unwrap` does.
        if method == "unwrap_err" || method == "expect_err" {
            return call.parent().is_some_and(|parent| parent.kind() == "expression_statement");
        }
        // Rust's `expect` is an `unwrap` with a message.
        if method == "expect" && self.file.root().kind() == "source_file" {
            return false;
        }
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        let hands_test_on = arguments.first().is_some_and(|first| self.file.text_of(*first) == "t");
        // Code under test has names such as `ensure_exists` too, but a test wants its value.
        let is_ordinary = ORDINARY.is_match(method) && call.parent().is_some_and(|it| is_among(USES_VALUE, it.kind()));
        (CHECKS.is_match(&callee) && !is_ordinary) || hands_test_on || (callee == "done" && !arguments.is_empty())
    }

    /// The last names of what is called, such as `t.equal`. What comes before an earlier call in a chain belongs to
    /// that call, and is left out.
    fn callee(&self, call: Node) -> String {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\.\s*)?(\w+\s*(\.|::)\s*){0,2}\w+$"));
        let name = ["function", "method", "macro", "name"].iter().find_map(|field| call.child_by_field_name(field));
        let Some(name) = name else { return String::new() };
        let name = if name.kind() == "generic_function" { name.child(0).unwrap_or(name) } else { name };
        let start = self.file.text.ceil_char_boundary(call.start_byte().max(name.end_byte().saturating_sub(200)));
        // Code for old JavaScript engines writes `t['throws']`.
        let dotted = self.file.text[start..name.end_byte()]
            .trim_end_matches([']', '\'', '"'])
            .replace("['", ".")
            .replace("[\"", ".");
        let written = NAMES.find(&dotted).map_or("", |found| found.as_str());
        let callee = written.split_whitespace().collect::<String>().replace("::", ".");
        if call.kind() == "macro_invocation" { callee + "!" } else { callee }
    }

    /// Whether an argument of the call, or of a call that is chained to it, is no constant.
    fn has_variable_argument(&self, call: Node<'t>) -> bool {
        let continues_chain = |parent: &Node| {
            parent.start_byte() == call.start_byte()
                && is_among("call call_expression method_invocation member_expression attribute", parent.kind())
        };
        std::iter::successors(Some(call), |node| node.parent().filter(continues_chain)).any(|link| {
            let parts = children(link).into_iter().skip(1);
            // A shell command has no list of arguments.
            let mut arguments = parts.filter(|it| link.kind() == "command" || !it.kind().ends_with("identifier"));
            arguments.any(|argument| self.has_variable(argument))
        })
    }

    fn has_variable(&self, node: Node<'t>) -> bool {
        let mut found = false;
        walk(node, |node| {
            let kind = node.kind();
            let is_name = kind.ends_with("identifier")
                || kind.ends_with("variable")
                || is_among("this self constant variable_name command_substitution", kind);
            let is_method = || node.parent().is_some_and(|parent| parent.child_by_field_name("method") == Some(node));
            found |= is_name && !is_among("t eq be", self.file.text_of(node)) && !is_method();
            !found && !is_comment(node)
        });
        found
    }
}

/// The name and the body of each function that a test may call as a helper. Where tests are marked off from the code
/// in their file, that code is no helper.
fn helpers<'t>(file: &'t File) -> Vec<(String, Node<'t>)> {
    let mut all = Vec::new();
    let mut in_tests = Vec::new();
    let mut tests_end = None;
    walk(file.root(), |node| {
        let is_test = file.language.test(file, node).is_some();
        if is_among("mod_item if_statement", node.kind()) && file.language.is_inline_test(file, node) {
            tests_end = tests_end.max(Some(node.end_byte()));
        }
        if !is_test && let Some(function) = file.language.function(file, node) {
            let helper = (function.name.rsplit('.').next().unwrap_or_default().to_owned(), function.body);
            if tests_end.is_some_and(|end| node.start_byte() < end) {
                in_tests.push(helper.clone());
            }
            all.push(helper);
        }
        true
    });
    if tests_end.is_some() { in_tests } else { all }
}

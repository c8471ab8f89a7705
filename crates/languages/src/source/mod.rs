//! Finds the tests and the changed functions in source code. So far this is only the interface: it finds nothing.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestDefinition {
    pub title: String,
    pub body: String,
    pub asserts: bool,
}

pub fn tests(_path: &str, _text: &str) -> Vec<TestDefinition> {
    Vec::new()
}

pub fn with_inline_tests_of(_path: &str, _code: &str, _tests: &str) -> Option<String> {
    None
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFunction {
    pub name: String,
    pub line: usize,
    pub knock_outs: Vec<String>,
}

pub fn changed_functions(_path: &str, _before: &str, _after: &str) -> Vec<ChangedFunction> {
    Vec::new()
}

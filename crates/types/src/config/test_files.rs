//! `[tests]`: what greenrail takes for a test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `[tests]`: what greenrail takes for a test, beside what it knows by itself, and the tests that may fail.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestSettings {
    /// Path patterns of further test files.
    pub files: Vec<String>,
    /// Path patterns of further files that configure the test runner.
    pub settings: Vec<String>,
    /// Path patterns of files that only look like tests or test settings.
    pub ignore: Vec<String>,
    /// Further text that marks a test in a file that also holds code, such as `TEST_CASE(`.
    pub markers: Vec<String>,
    /// Further text that skips a test.
    pub skips: Vec<String>,
    /// Tests that fail before any change, and that no goal has to fix.
    pub known_failures: Vec<String>,
}

//! What an agent says about its own work. None of it is trusted.

use crate::cause::ResultProblem;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentResult {
    pub status: ResultStatus,
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub acceptance: Vec<Claim>,
    #[serde(default)]
    pub issues: Vec<Issue>,
    #[serde(default)]
    pub decisions: Vec<Question>,
    /// As the agent wrote them. They are validated before they join the graph.
    #[serde(default)]
    pub new_tasks: Vec<serde_json::Value>,
    /// Why no test can show that the change works.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_test_reason: Option<String>,
    /// The message for the work's commit: a subject, and perhaps an empty line and a body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl AgentResult {
    pub fn new(status: ResultStatus) -> Self {
        Self {
            status,
            summary: String::new(),
            acceptance: Vec::new(),
            issues: Vec::new(),
            decisions: Vec::new(),
            new_tasks: Vec::new(),
            no_test_reason: None,
            commit: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultStatus {
    Completed,
    Blocked,
    Failed,
}

/// What the agent says about one acceptance criterion.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub id: String,
    pub met: bool,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Issue {
    pub severity: Severity,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Blocking,
    Major,
    Minor,
}

/// What a blocked agent needs decided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub key: String,
    pub question: String,
    pub flags: Vec<String>,
    pub cost_usd: f64,
    pub weeks: f64,
    pub experiment_hours: Option<f64>,
    pub options: Vec<Choice>,
}

impl Question {
    /// The question and its options, for a reader who was not there when it was asked.
    pub(crate) fn in_full(&self) -> String {
        self.options.iter().fold(self.question.clone(), |text, option| text + "\n- " + &option.label())
    }

    /// An answer as it can be carried over to another question, whose options may have other ids.
    pub fn spelled_out(&self, answer: &str) -> String {
        let chosen = self.options.iter().find(|option| option.id.trim().eq_ignore_ascii_case(answer.trim()));
        chosen.map_or_else(|| answer.to_owned(), Choice::label)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub id: String,
    pub text: String,
    pub reversible: bool,
    pub recommended: bool,
    pub risk: Option<Level>,
    pub cost: Option<Level>,
    pub uses_existing: bool,
    pub maintainable: Option<bool>,
}

impl Choice {
    pub fn label(&self) -> String {
        match (self.id.trim(), self.text.trim()) {
            (only, "") | ("", only) => only.to_owned(),
            (id, text) => format!("{id}: {text}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Low,
    Medium,
    High,
}

/// The result of a call, as far as it could be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reported {
    #[default]
    Nothing,
    /// There is one, and this is what is wrong with it.
    Malformed(ResultProblem),
    Result(AgentResult),
}

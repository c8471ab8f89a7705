//! What a run waits for, as front ends show it.

use crate::run_state::Holder;
use greenrail_core::{
    cause::{Wait, WaitCause, WaitKind},
    run::{Run, rules},
};
use greenrail_messages::{Describe, Wording};
use greenrail_types::{
    ids::{TaskId, WaitId},
    time::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that the run cannot get past by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Wait")]
pub struct WaitView {
    #[schemars(with = "String")]
    pub id: WaitId,
    pub kind: WaitKind,
    pub question: String,
    pub options: Vec<String>,
    /// The option that the agent recommends.
    pub recommended: Option<String>,
    /// The tasks that wait.
    #[schemars(with = "Vec<String>")]
    pub tasks: Vec<TaskId>,
    /// When it ends by itself, in milliseconds since the Unix epoch.
    #[schemars(with = "Option<u64>")]
    pub until: Option<Timestamp>,
    /// Whether it is so short that the run sleeps through it even without `--wait`.
    #[serde(default)]
    pub short: bool,
    /// Whether this is greenrail's own question, which takes yes or no, and not an agent's.
    #[serde(skip)]
    pub is_from_greenrail: bool,
    /// Whether it is one of those that only a person may answer: about secrets or the network.
    #[serde(skip)]
    pub needs_person: bool,
    /// Whether a process is there to carry the run on when the wait ends by itself.
    #[serde(skip)]
    pub is_slept_through: bool,
    /// Whether an answer can hold for the repository's later runs.
    #[serde(skip)]
    pub is_memorable: bool,
}

impl WaitView {
    pub fn all(run: &Run) -> Vec<Self> {
        rules::waits(run)
            .iter()
            .map(|wait| Self::new(run, wait, Holder::Coordinator, Wording::english(run.id())))
            .collect()
    }

    pub(crate) fn new(run: &Run, wait: &Wait, holder: Holder, wording: Wording) -> Self {
        let (options, recommended) = match &wait.cause {
            WaitCause::Question { options, recommended, .. } => (options.clone(), recommended.clone()),
            WaitCause::Secrets { .. } | WaitCause::OpenNetwork { .. } | WaitCause::Suite { .. } => {
                (vec![rules::YES.to_owned(), rules::NO.to_owned()], None)
            }
            _ => (Vec::new(), None),
        };
        Self {
            id: wait.id(),
            kind: wait.kind(),
            question: wait.cause.describe(wording),
            options,
            recommended,
            tasks: wait.tasks.clone(),
            until: wait.until,
            short: wait.short,
            is_from_greenrail: wait.kind() == WaitKind::Decision
                && !matches!(wait.cause, WaitCause::Question { .. } | WaitCause::Recorded { .. }),
            needs_person: matches!(wait.cause, WaitCause::Secrets { .. } | WaitCause::OpenNetwork { .. }),
            is_slept_through: holder == Holder::Coordinator && rules::sleeps_through(run, wait),
            is_memorable: matches!(wait.cause, WaitCause::Secrets { .. })
                || rules::memorable_question(run, &wait.id()).is_some()
                || !rules::answers_to_remember(run, &wait.id()).is_empty(),
        }
    }
}

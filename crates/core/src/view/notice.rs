//! What a person who is not watching a run is told, and when.

use super::{RunState, RunView};
use crate::{
    run::{Run, Status, Wait, WaitKind},
    text,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

const DETAIL_CHARS: usize = 300;

/// What a webhook and a command get. Scripts rely on it: add to it, and never reshape it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// One line, in greenrail's own words alone, since chat services read markup in it.
    pub text: String,
    /// The question, or else the goal. It may hold anyone's words.
    pub detail: String,
    pub id: String,
    /// `running` if other tasks go on while one waits.
    pub state: RunState,
    pub version: u64,
    pub repository: String,
    pub branch: String,
    pub cost_usd: f64,
    pub waiting: Vec<Wait>,
    pub next: Vec<String>,
}

/// Stands for the waits and the ending that a person has been told of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announced(BTreeSet<String>);

impl Run {
    /// The notice that is due, if the run has ended or come to need a person since `announced`, which is kept up to date.
    pub fn notice(&self, announced: &mut Announced) -> Option<Notice> {
        let digest = |text: String| format!("{:x}", Sha256::digest(text));
        let needs_a_person = |wait: &Wait| !(self.spec.options.wait && wait.until.is_some());
        let waits = self.waits().into_iter().filter(needs_a_person).map(|wait| {
            // A question is asked once. Any other wait is news again if the run has moved on in between.
            let version = (wait.kind != WaitKind::Decision).then_some(self.version);
            (digest(format!("{} {version:?} {}", wait.id, wait.question)), Some(wait))
        });
        let has_ended = !matches!(self.status, Status::Running | Status::Waiting);
        let ending = has_ended.then(|| (digest(format!("{:?} {}", self.status, self.last_job)), None));
        let news: Vec<_> =
            waits.chain(ending).filter_map(|(key, wait)| announced.0.insert(key).then_some(wait)).collect();
        news.first().map(|wait| Notice::new(self.view(true), wait.as_ref()))
    }

    /// For a run whose coordinator cannot go on.
    pub fn notice_of_breakdown(&self, cause: &str) -> Notice {
        Notice { detail: text::headline(cause, DETAIL_CHARS), ..Notice::new(self.view(false), None) }
    }
}

impl Notice {
    fn new(run: RunView, wait: Option<&Wait>) -> Self {
        let text = match wait {
            Some(wait) => format!("greenrail: {} needs you ({})", run.id, wait.kind),
            None => format!("greenrail: {} ended as {}", run.id, run.state),
        };
        let detail = text::headline(wait.map_or(&run.goal, |wait| &wait.question), DETAIL_CHARS);
        let RunView { id, state, version, repository, branch, cost_usd, waiting, next, .. } = run;
        Self { text, detail, id, state, version, repository, branch, cost_usd, waiting, next }
    }
}

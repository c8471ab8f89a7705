//! What a person who is not watching a run is told, and when.

use super::{RunState, RunView};
use crate::run::{Run, Status, Wait, WaitKind};
use greenrail_types::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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

/// The waits and the ending that a person has been told of, each with how far the run had come when it last held.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announced(BTreeMap<String, u64>);

impl Run {
    /// The notice that is due, if the run has ended or come to need a person since `announced`, which is kept up to date.
    pub fn notice(&self, announced: &mut Announced) -> Option<Notice> {
        let needs_a_person = |wait: &Wait| !self.sleeps_through(wait);
        let waits = self.waits().into_iter().filter(needs_a_person).map(|wait| (self.identity(&wait), Some(wait)));
        let has_ended = !matches!(self.status, Status::Running | Status::Waiting);
        let ending = has_ended.then(|| (format!("{:?} after job {}", self.status, self.last_job), None));
        let progress = self.version + self.roster.prompts as u64;
        let is_news = |(key, wait)| announced.0.insert(key, progress).is_none().then_some(wait);
        let news: Vec<_> = waits.chain(ending).filter_map(is_news).collect();
        // A resume lifts a wait for a moment. It is news again only if the run has got anywhere in between.
        announced.0.retain(|_, seen_at| *seen_at == progress);
        news.first().map(|wait| Notice::new(self.view(true), wait.as_ref()))
    }

    /// Not its words, which hold a program's output and so differ from one try to the next.
    fn identity(&self, wait: &Wait) -> String {
        match wait.kind {
            WaitKind::Decision | WaitKind::Environment | WaitKind::Landing => wait.id.to_string(),
            WaitKind::Quota => format!("{} until {}", wait.id, wait.until.map_or(0, |until| until.0)),
            WaitKind::Plan | WaitKind::Delivery | WaitKind::Publish | WaitKind::Budget => {
                format!("{} at version {}", wait.id, self.version)
            }
        }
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

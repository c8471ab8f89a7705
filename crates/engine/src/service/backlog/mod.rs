//! A backlog: one run for each open item of a list, or each open issue with a label, under one cap.
//!
//! A backlog keeps no state of its own. Each item's run has an id that follows from the item, so a repeated command
//! finds the runs of the last, and each run knows the others that it shares its limits with.

mod drive;
mod entries;
mod kept;
mod plan;

use super::{board::intake::IntakeOutcome, runs::prepare::StartRequest};
use greenrail_types::{ids::RunId, money::Money};
use greenrail_view::{Progress, RunView};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BacklogSource {
    /// Relative to the service's directory.
    List(PathBuf),
    /// A list that is in no file.
    Text(String),
    Label(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacklogRequest {
    pub source: BacklogSource,
    /// The cap for all runs together. By default it is the cap of one run.
    pub max_cost: Option<Money>,
    /// Takes the label off each issue just before its run starts.
    pub unlabel: bool,
    /// The request with which each run starts. Its work and id are replaced by those of the item.
    pub each: StartRequest,
}

/// What became of one item.
#[derive(Clone, Debug, Serialize)]
pub struct BacklogItem {
    /// The id that its run has, or would have.
    pub id: RunId,
    pub title: String,
    /// An issue's web address.
    pub url: Option<String>,
    pub outcome: IntakeOutcome,
    /// Why it was refused, or why its run could not go on.
    pub problem: Option<String>,
    pub run: Option<RunView>,
}

pub struct EndedBacklog {
    pub items: Vec<BacklogItem>,
    pub is_interrupted: bool,
}

/// Is shown each line of progress of each run, on that run's thread.
pub type BacklogObserver<'a> = dyn Fn(&RunId, &Progress) + Sync + 'a;

impl BacklogSource {
    pub(crate) fn file(&self) -> Option<&Path> {
        if let Self::List(path) = self { Some(path) } else { None }
    }
}

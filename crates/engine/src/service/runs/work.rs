//! What a run is to do, as a user gives it: words, a document, a graph, or the list of tasks of another tool.

use crate::{
    error::{Error, Kind, Result},
    files::{entries, path_text},
    service::{Service, config::settings::InputFile},
};
use greenrail_git::Repo;
use greenrail_input::{Format, SourceFile, graph::task_list, read_text};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Every prompt of a run repeats its goal.
const MAX_GOAL_BYTES: usize = 256 << 10;
const DOCUMENTS: [&str; 4] = ["md", "markdown", "txt", "rst"];
/// What spec-kit and Kiro keep beside a `tasks.md`.
const BESIDE_TASKS: [&str; 7] =
    ["spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "requirements.md", "design.md"];

/// Paths are relative to the service's directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    Goal(String),
    /// A document that is the goal, unless it is a list of tasks.
    GoalFile(PathBuf),
    /// The same from standard input.
    Piped(Vec<u8>),
    GraphFile(PathBuf),
    /// What a graph file would hold.
    Graph(serde_json::Value),
}

/// Work whose documents have been read.
pub(super) enum ReadWork {
    Goal(String),
    GraphFile(PathBuf),
    Graph(serde_json::Value),
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|found| endings.iter().any(|ending| found.eq_ignore_ascii_case(ending)))
}

impl Service {
    pub(super) fn read_work(&self, repo: &Repo, work: &Work) -> Result<ReadWork> {
        match work {
            Work::Goal(goal) => self.require_words(goal).and_then(|()| goal_of(goal, "the goal")),
            Work::Piped(bytes) => {
                goal_of(&read_text(SourceFile { name: "standard input", bytes })?, "the goal on standard input")
            }
            Work::GoalFile(path) => {
                let text = self.read_document(path)?;
                if task_list::is_task_list(&path_text(path), &text) {
                    self.graph_of_tasks(repo, path, &text)
                } else {
                    goal_of(&text, &format!("the goal in {}", path.display()))
                }
            }
            Work::GraphFile(path) if has_ending(path, &DOCUMENTS[..2]) => {
                self.graph_of_tasks(repo, path, &self.read_document(path)?)
            }
            Work::GraphFile(path) => Ok(ReadWork::GraphFile(path.clone())),
            Work::Graph(value) => Ok(ReadWork::Graph(value.clone())),
        }
    }

    pub(crate) fn read_document(&self, path: &Path) -> Result<String> {
        Ok(read_text(InputFile::required(&self.dir.join(path), &self.dir)?.source())?)
    }

    /// An agent would be paid to guess what to do with a file's name.
    fn require_words(&self, goal: &str) -> Result<()> {
        let name = goal.trim().trim_start_matches('@');
        let is_graph = Format::of_name(name).is_some();
        let looks_like_file =
            !name.contains(char::is_whitespace) && (is_graph || has_ending(Path::new(name), &DOCUMENTS));
        let advice = match (self.dir.join(name).is_file(), is_graph) {
            (true, true) => "to run that graph, put --graph before it",
            (true, false) => "to take the goal from that file, put --file before it",
            (false, _) if looks_like_file => {
                "there is no such file, so check the path and put --file before it, or say what should be done"
            }
            (false, _) => return Ok(()),
        };
        Err(Error::refused(Kind::InvalidArgument, format!("the goal {name:?} is only a file's name; {advice}")))
    }

    fn graph_of_tasks(&self, repo: &Repo, path: &Path, text: &str) -> Result<ReadWork> {
        let list = self.dir.join(path).canonicalize().unwrap_or_default();
        let is_beside = |file: &PathBuf| BESIDE_TASKS.iter().any(|name| file.ends_with(name));
        let mut files: Vec<_> = list.parent().into_iter().flat_map(entries).filter(is_beside).collect();
        files.sort();
        let sources = [&list].into_iter().chain(&files).filter_map(|file| file.strip_prefix(repo.root()).ok());
        let graph = task_list::as_graph(text, &sources.map(path_text).collect::<Vec<_>>());
        graph.map(ReadWork::Graph).ok_or_else(|| {
            Error::refused(
                Kind::InvalidArgument,
                format!("{} has no open task; add one, as `- [ ] TEXT`", path.display()),
            )
        })
    }
}

fn goal_of(text: &str, what: &str) -> Result<ReadWork> {
    let why = if text.trim().is_empty() {
        "is empty; say what should be done".to_owned()
    } else if text.len() > MAX_GOAL_BYTES {
        format!("is over {} KiB; say in short what should be done, and --attach the rest", MAX_GOAL_BYTES >> 10)
    } else {
        return Ok(ReadWork::Goal(text.to_owned()));
    };
    Err(Error::refused(Kind::InvalidArgument, format!("{what} {why}")))
}

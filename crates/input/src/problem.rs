//! Problems with their file and line, and the notebook that collects them.

use greenrail_types::{lookalike::quoted, text};
use serde::Serialize;
use std::{collections::HashSet, fmt};

const MAX_PROBLEMS: usize = 100;

/// One thing that is wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file's name as the caller gave it, or a flag such as `--check`.
    pub file: String,
    /// From 1. `None` if the problem is with the whole file or flag.
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// At least one problem, in the order of files and lines. Shown one to a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problems(pub Vec<Problem>);

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// Where a value starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub file: usize,
    pub offset: usize,
}

#[derive(Default)]
pub(super) struct Notebook {
    /// Each file's name, and the offsets at which its lines start.
    files: Vec<(String, Vec<usize>)>,
    found: Vec<(Place, String)>,
    /// Keys whose value was refused or that were misspelt, by table. Their absence is no further problem.
    spoiled: HashSet<(Place, String)>,
}

impl Notebook {
    /// Registers a file, and gives its start. One without `text`, such as a flag, has no lines.
    pub(super) fn open(&mut self, name: &str, text: Option<&str>) -> Place {
        let starts = |text: &str| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push((printable(name), text.map(starts).unwrap_or_default()));
        Place { file: self.files.len() - 1, offset: 0 }
    }

    pub(super) fn add(&mut self, place: Place, message: impl AsRef<str>) {
        if !self.is_full() {
            self.found.push((place, printable(message.as_ref())));
        }
    }

    /// Reports that `table` lacks something under `key`, unless a problem with that key is already reported.
    pub(super) fn lacks(&mut self, table: Place, key: &str, message: impl AsRef<str>) {
        if !self.is_spoiled(table, key) {
            self.add(table, message);
        }
    }

    pub(super) fn spoil(&mut self, table: Place, key: &str) {
        self.spoiled.insert((table, key.to_owned()));
    }

    pub(super) fn is_spoiled(&self, table: Place, key: &str) -> bool {
        self.spoiled.contains(&(table, key.to_owned()))
    }

    pub(super) fn count(&self) -> usize {
        self.found.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.found.len() >= MAX_PROBLEMS
    }

    pub(super) fn line(&self, place: Place) -> Option<usize> {
        let (_, starts) = self.files.get(place.file)?;
        Some(starts.partition_point(|start| *start <= place.offset)).filter(|line| *line > 0)
    }

    /// The start of a line, counted from 1, of the file that `start` is in.
    pub(super) fn start_of_line(&self, start: Place, line: usize) -> Place {
        let offset = self.files.get(start.file).and_then(|(_, starts)| starts.get(line.checked_sub(1)?));
        Place { offset: offset.copied().unwrap_or_default(), ..start }
    }

    pub(super) fn file_name(&self, place: Place) -> String {
        self.files.get(place.file).map(|(name, _)| name.clone()).unwrap_or_default()
    }

    /// `value`, if nothing was found wrong. A reader gives `None` only after it has noted why.
    pub(super) fn finish<T>(mut self, value: Option<T>) -> Result<T, Problems> {
        if let Some(value) = value.filter(|_| self.found.is_empty()) {
            return Ok(value);
        }
        self.found.sort();
        let problem = |(place, message): &(Place, String)| Problem {
            file: self.file_name(*place),
            line: self.line(*place),
            message: message.clone(),
        };
        let mut problems: Vec<_> = self.found.iter().map(problem).collect();
        problems.dedup();
        if let Some(last) = problems.last().filter(|_| self.is_full()) {
            let message = format!("stopped after {MAX_PROBLEMS} problems; mend these and try again");
            problems.push(Problem { file: last.file.clone(), line: None, message });
        }
        Err(Problems(problems))
    }
}

/// Keeps a user's text from steering the terminal.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The known word that is most like `word`, and whether it is like enough to be what was meant.
pub(super) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, bool)> {
    let word = text::head(word, 100).to_lowercase();
    let likeness = |other: &str| {
        let other = text::head(other, 100).to_lowercase();
        let begins = !word.is_empty() && (other.starts_with(&word) || word.starts_with(&other));
        let edits = strsim::osa_distance(&word, &other) as f64 / word.len().max(other.len()).max(1) as f64;
        (1.0 - edits).max(if begins { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|other| (other, likeness(other)));
    scored.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(other, score)| (other, score >= 0.5))
}

/// What to say after an unknown name: the one that was probably meant, or else the choices.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(word, known.clone()) {
        Some((meant, true)) => format!("did you mean {}?", quoted(meant)),
        Some(_) => format!("use one of {}", text::list(known.into_iter().map(quoted))),
        None => "none is declared".to_owned(),
    }
}

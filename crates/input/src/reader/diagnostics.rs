//! x

use crate::problem::{Problem, Problems, printable};
use std::collections::HashSet;

const MAX_PROBLEMS: usize = 100;

/// Where a value starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub file: usize,
    pub offset: usize,
}

#[derive(Default)]
pub(crate) struct Diagnostics {
    /// Each file's name, and the offsets at which its lines start.
    files: Vec<(String, Vec<usize>)>,
    found: Vec<(Place, String)>,
    /// Keys whose value was refused or that were misspelt, by table. Their absence is no further problem.
    suppressed: HashSet<(Place, String)>,
}

impl Diagnostics {
    /// Registers a file, and gives its start. One without `text`, such as a flag, has no lines.
    pub(crate) fn open(&mut self, name: &str, text: Option<&str>) -> Place {
        let starts = |text: &str| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push((printable(name), text.map(starts).unwrap_or_default()));
        Place { file: self.files.len() - 1, offset: 0 }
    }

    pub(crate) fn add(&mut self, place: Place, message: impl AsRef<str>) {
        if !self.is_full() {
            self.found.push((place, printable(message.as_ref())));
        }
    }

    /// Reports that `table` lacks something under `key`, unless a problem with that key is already reported.
    pub(crate) fn lacks(&mut self, table: Place, key: &str, message: impl AsRef<str>) {
        if !self.is_suppressed(table, key) {
            self.add(table, message);
        }
    }

    pub(crate) fn suppress(&mut self, table: Place, key: &str) {
        self.suppressed.insert((table, key.to_owned()));
    }

    pub(crate) fn is_suppressed(&self, table: Place, key: &str) -> bool {
        self.suppressed.contains(&(table, key.to_owned()))
    }

    pub(crate) fn count(&self) -> usize {
        self.found.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.found.len() >= MAX_PROBLEMS
    }

    pub(crate) fn line(&self, place: Place) -> Option<usize> {
        let (_, starts) = self.files.get(place.file)?;
        Some(starts.partition_point(|start| *start <= place.offset)).filter(|line| *line > 0)
    }

    /// The start of a line, counted from 1, of the file that `start` is in.
    pub(crate) fn start_of_line(&self, start: Place, line: usize) -> Place {
        let offset = self.files.get(start.file).and_then(|(_, starts)| starts.get(line.checked_sub(1)?));
        Place { offset: offset.copied().unwrap_or_default(), ..start }
    }

    pub(crate) fn file_name(&self, place: Place) -> String {
        self.files.get(place.file).map(|(name, _)| name.clone()).unwrap_or_default()
    }

    /// `value`, if nothing was found wrong. A reader gives `None` only after it has noted why.
    pub(crate) fn finish<T>(mut self, value: Option<T>) -> Result<T, Problems> {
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

//! Collects the problems that are found while reading files, and turns byte offsets into line numbers.

use crate::problem::{Problem, ProblemKind, Problems, printable};
use std::collections::HashSet;

const MAX_PROBLEMS: usize = 100;

/// Where a value starts: the index of its source in [`Diagnostics`], and a byte offset in that source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub file: usize,
    pub offset: usize,
}

/// The problems found so far. It takes at most `MAX_PROBLEMS`, so that a hopeless file is refused quickly.
#[derive(Default)]
pub(crate) struct Diagnostics {
    /// Each file's name, and the offsets at which its lines start.
    files: Vec<(String, Vec<usize>)>,
    reported: Vec<(Place, String, ProblemKind)>,
    /// Keys that must not be reported as missing, each with the place of its table. Such a key is in the file, but is
    /// misspelt or has a bad value, and that has been reported already.
    suppressed: HashSet<(Place, String)>,
}

impl Diagnostics {
    /// Registers a file or a flag, and gives the place of its start. A source without `text` has no line numbers.
    pub(crate) fn add_source(&mut self, name: &str, text: Option<&str>) -> Place {
        let starts = |text: &str| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push((printable(name), text.map(starts).unwrap_or_default()));
        Place { file: self.files.len() - 1, offset: 0 }
    }

    pub(crate) fn add(&mut self, place: Place, message: impl AsRef<str>) {
        self.add_of_kind(ProblemKind::Mistake, place, message);
    }

    pub(crate) fn add_of_kind(&mut self, kind: ProblemKind, place: Place, message: impl AsRef<str>) {
        if !self.is_full() {
            self.reported.push((place, printable(message.as_ref()), kind));
        }
    }

    /// Reports that `table` lacks `key`, unless that report is suppressed.
    pub(crate) fn add_missing_key(&mut self, table: Place, key: &str, message: impl AsRef<str>) {
        if !self.is_suppressed(table, key) {
            self.add(table, message);
        }
    }

    /// Makes [`Self::add_missing_key`] ignore this key, since another problem already explains why it is missing.
    pub(crate) fn suppress(&mut self, table: Place, key: &str) {
        self.suppressed.insert((table, key.to_owned()));
    }

    pub(crate) fn is_suppressed(&self, table: Place, key: &str) -> bool {
        self.suppressed.contains(&(table, key.to_owned()))
    }

    pub(crate) fn count(&self) -> usize {
        self.reported.len()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.reported.len() >= MAX_PROBLEMS
    }

    /// The line of a place, counted from 1. `None` if its source has no lines.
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

    /// `value` if there were no problems, and otherwise the problems in order. A caller may pass `None` only after it
    /// has reported why.
    pub(crate) fn finish<T>(mut self, value: Option<T>) -> Result<T, Problems> {
        if let Some(value) = value
            && self.reported.is_empty()
        {
            return Ok(value);
        }
        self.reported.sort();
        let problem = |(place, message, kind): &(Place, String, ProblemKind)| Problem {
            file: self.file_name(*place),
            line: self.line(*place),
            message: message.clone(),
            kind: *kind,
        };
        let mut problems: Vec<_> = self.reported.iter().map(problem).collect();
        problems.dedup();
        if let Some(last) = problems.last()
            && self.is_full()
        {
            let message = format!("stopped after {MAX_PROBLEMS} problems; fix these and try again");
            problems.push(Problem { file: last.file.clone(), line: None, message, kind: last.kind });
        }
        Err(Problems(problems))
    }
}

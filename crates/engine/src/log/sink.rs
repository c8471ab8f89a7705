//! Where the lines of one log go: to memory until the log's file is known, and to that file from then on.

use super::{file::LogFile, sanitize::Sanitizer};
use crate::threads::lock;
use std::{collections::VecDeque, sync::Mutex};

/// How many of the newest lines are kept while they cannot be written.
const MAX_WAITING_LINES: usize = 1000;

#[derive(Default)]
pub(super) struct WaitingLines(VecDeque<String>);

impl WaitingLines {
    pub(super) fn push(&mut self, line: String) {
        if self.0.len() == MAX_WAITING_LINES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }
}

pub(super) struct Sink(Mutex<Destination>);

enum Destination {
    /// These lines are not masked yet, so a secret that is learned before they are written is masked in them too.
    Memory(WaitingLines),
    File(LogFile),
}

impl Default for Sink {
    fn default() -> Self {
        Self(Mutex::new(Destination::Memory(WaitingLines::default())))
    }
}

impl Sink {
    pub(super) fn write(&self, text: &str, sanitizer: &Mutex<Sanitizer>) {
        match &mut *lock(&self.0) {
            Destination::Memory(lines) => lines.push(text.to_owned()),
            Destination::File(file) => {
                let line = lock(sanitizer).line(text);
                file.append(&line);
            }
        }
    }

    /// Writes the waiting lines to `file`, and all later ones too.
    pub(super) fn open(&self, mut file: LogFile, sanitizer: &Mutex<Sanitizer>) {
        let mut destination = lock(&self.0);
        if let Destination::Memory(lines) = &*destination {
            for text in lines.iter() {
                file.append(&lock(sanitizer).line(text));
            }
        }
        *destination = Destination::File(file);
    }
}

//! The pane's view of one job's log, for the "transcript" and "checks" tabs. It keeps only a few pages in memory,
//! however long the log is.

use super::{Selection, Size};
use crate::{document::Row, pages::transcript::Transcript, tui::keys::Motion};
use greenrail_engine::{LogPage, LogQuery, PagePosition, Result};
use greenrail_types::ids::JobId;
use std::collections::VecDeque;

/// When more pages than this are loaded, those that are not visible are dropped.
const MAX_PAGES: usize = 8;
/// The most pages that are read for one frame. Several may be needed, because a page can hold only events that are not
/// shown.
const MAX_READS_PER_FRAME: usize = 16;

struct LoadedPage {
    /// Where the page is in the log. Its entries have been moved into `lines`.
    place: LogPage,
    lines: Vec<Row>,
    /// `lines`, wrapped to the width of the pane.
    rows: Vec<Row>,
}

pub(super) struct LogPane {
    pub job: JobId,
    pages: VecDeque<LoadedPage>,
    columns: usize,
    /// The first visible row, counted from the start of `pages`. It may point outside them until the next call of
    /// `view`.
    top: isize,
    /// Whether the view stays at the end as the log grows.
    follows: bool,
}

impl LogPane {
    pub(super) fn new(job: JobId) -> Self {
        Self { job, pages: VecDeque::new(), columns: 0, top: 0, follows: true }
    }

    pub(super) fn navigate(&mut self, motion: Motion) {
        match motion {
            Motion::By(rows) => {
                self.top += rows;
                self.follows = self.follows && rows > 0;
            }
            Motion::First => *self = Self { follows: false, ..Self::new(self.job) },
            Motion::Last => self.follows = true,
        }
    }

    pub(super) fn view(&mut self, selection: Selection, size: Size) -> Result<Vec<Row>> {
        if self.columns != size.columns {
            self.columns = size.columns;
            for page in &mut self.pages {
                page.rows = wrapped(&page.lines, size.columns);
            }
        }
        let height = size.rows as isize;
        if self.follows {
            self.catch_up(selection)?;
            self.top = self.length() - height;
        } else if self.pages.is_empty() {
            let first = self.read(selection, None, PagePosition::After(0))?;
            self.pages.push_back(self.lay_out(first));
        }
        for _ in 0..MAX_READS_PER_FRAME {
            let has_grown = match self.top {
                ..0 => self.grow_backward(selection)?,
                top if top + height > self.length() => self.grow_forward(selection)?,
                _ => false,
            };
            if !has_grown {
                break;
            }
        }
        let is_at_the_end = self.pages.back().is_none_or(|page| !page.place.more);
        self.follows |= is_at_the_end && self.top + height > self.length();
        self.top = self.top.min(self.length() - height).max(0);
        self.drop_hidden_pages(height);
        Ok(self.pages.iter().flat_map(|page| &page.rows).skip(self.top as usize).take(size.rows).cloned().collect())
    }

    fn length(&self) -> isize {
        self.pages.iter().map(|page| page.rows.len() as isize).sum()
    }

    /// Replaces the loaded pages with the last page of the log, if the log has grown.
    fn catch_up(&mut self, selection: Selection) -> Result<()> {
        let tail = self.read(selection, None, PagePosition::Tail)?;
        let end = |page: &LogPage| (page.part.clone(), page.to, page.running);
        if self.pages.back().is_none_or(|last| end(&last.place) != end(&tail) || last.rows.is_empty()) {
            self.pages = [self.lay_out(tail)].into();
        }
        Ok(())
    }

    /// Loads the page before the first loaded one. Returns whether there was one.
    fn grow_backward(&mut self, selection: Selection) -> Result<bool> {
        let Some(first) = self.pages.front().map(|page| &page.place).filter(|place| place.from > 0) else {
            return Ok(false);
        };
        let page = self.read(selection, first.part.clone(), PagePosition::Before(first.from))?;
        let has_grown = page.from < first.from;
        if has_grown {
            let page = self.lay_out(page);
            self.top += page.rows.len() as isize;
            self.pages.push_front(page);
        }
        Ok(has_grown)
    }

    /// Loads the page after the last loaded one. Returns whether there was one.
    fn grow_forward(&mut self, selection: Selection) -> Result<bool> {
        let Some(last) = self.pages.back().map(|page| &page.place).filter(|place| place.more) else { return Ok(false) };
        let page = self.read(selection, last.part.clone(), PagePosition::After(last.to))?;
        let has_grown = page.to > last.to || !page.more;
        if has_grown {
            self.pages.push_back(self.lay_out(page));
        }
        Ok(has_grown)
    }

    fn drop_hidden_pages(&mut self, height: isize) {
        while self.pages.len() > MAX_PAGES {
            let first = self.pages[0].rows.len() as isize;
            let last = self.pages[self.pages.len() - 1].rows.len() as isize;
            if self.top >= first && !self.follows {
                self.top -= first;
                self.pages.pop_front();
            } else if self.top + height <= self.length() - last && !self.follows {
                self.pages.pop_back();
            } else {
                break;
            }
        }
    }

    fn read(&self, selection: Selection, part: Option<String>, place: PagePosition) -> Result<LogPage> {
        selection.service.log_page(selection.id, self.job, &LogQuery { part, raw: false, place })
    }

    fn lay_out(&self, mut place: LogPage) -> LoadedPage {
        let mut transcript = Transcript::default();
        let lines: Vec<_> = place.entries.drain(..).flat_map(|entry| transcript.rows(&entry, &[])).collect();
        LoadedPage { rows: wrapped(&lines, self.columns), lines, place }
    }
}

fn wrapped(lines: &[Row], columns: usize) -> Vec<Row> {
    lines.iter().flat_map(|line| line.clone().wrapped(columns)).collect()
}

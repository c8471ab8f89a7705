//! The pane's "diff" tab: a diff with a cursor. Files are read page by page, as the cursor comes near them.

use super::{Selection, Size, Viewport};
use crate::{
    document::{Row, Style},
    tui::keys::Motion,
};
use greenrail_core::user_review::LineComment;
use greenrail_engine::{Diff, DiffContext, DiffFile, DiffLine, DiffLineKind, DiffOf, FileStatus, Result};
use greenrail_types::ids::TaskId;

#[derive(Default)]
pub(super) struct DiffPane {
    /// Identifies the state of the run or task when the diff was opened. When that changes, the diff is opened again.
    opened_at: Option<String>,
    /// The diff, or the reason why it cannot be shown. `None` until it is first opened.
    diff: Option<Result<Diff, String>>,
    /// The lines read so far, each with the index of its file. `None` stands for the file's heading.
    lines: Vec<(usize, Option<DiffLine>)>,
    /// The file to read next, and how many of its lines to skip.
    next: (usize, usize),
    top: usize,
    cursor: usize,
}

impl DiffPane {
    fn opened(&self) -> Option<&Diff> {
        self.diff.as_ref()?.as_ref().ok()
    }

    fn files(&self) -> &[DiffFile] {
        self.opened().map_or(&[], |diff| &diff.files)
    }

    fn start_at(&mut self, file: usize) {
        self.lines = Vec::new();
        self.next = (file, 0);
        self.top = 0;
        self.cursor = 0;
    }

    /// The index of the file that the cursor is in.
    fn file(&self) -> usize {
        self.lines.get(self.cursor).or(self.lines.last()).map_or(self.next.0, |(file, _)| *file)
    }

    pub(super) fn navigate(&mut self, motion: Motion) {
        let last_file = self.files().len().saturating_sub(1);
        match motion {
            Motion::First => self.start_at(0),
            Motion::Last if self.next.0 < last_file => self.start_at(last_file),
            Motion::Last => self.cursor = self.lines.len().saturating_sub(1),
            Motion::By(..0) if self.cursor == 0 => self.step(-1),
            Motion::By(rows) => self.cursor = self.cursor.saturating_add_signed(rows),
        }
    }

    pub(super) fn step(&mut self, by: isize) {
        self.start_at(Motion::By(by).apply(self.file(), self.files().len().saturating_sub(1)));
    }

    /// A comment on the line at the cursor, with no words yet.
    pub(super) fn code_line(&self) -> Option<LineComment> {
        let (file, Some(line)) = self.lines.get(self.cursor)? else { return None };
        let file = self.files().get(*file)?;
        Some(LineComment {
            id: uuid::Uuid::new_v4().simple().to_string(),
            path: file.path.clone(),
            renamed_from: file.renamed_from.clone(),
            line: line.new.or(line.old)?,
            is_removed: line.kind == DiffLineKind::Removed,
            code: line.text.clone(),
            text: String::new(),
        })
    }

    pub(super) fn view(&mut self, selection: Selection, size: Size) -> Result<Viewport> {
        self.keep_current(selection);
        let diff = match &self.diff {
            Some(Ok(diff)) if !diff.files.is_empty() => diff,
            Some(Err(reason)) => return Ok(Viewport::with_message(reason, size)),
            _ => return Ok(Viewport::with_message("No change.", size)),
        };
        while self.lines.len() <= self.cursor + size.rows && self.next.0 < diff.files.len() {
            let (file, skip) = self.next;
            let page = diff.page(&diff.files[file], skip, DiffContext::NearChanges)?;
            if skip == 0 {
                self.lines.push((file, None));
            }
            self.lines.extend(page.lines.into_iter().map(|line| (file, Some(line))));
            self.next = page.next.map_or((file + 1, 0), |skip| (file, skip));
        }
        self.cursor = self.cursor.min(self.lines.len().saturating_sub(1));
        self.top = self.top.clamp(self.cursor.saturating_sub(size.rows), self.cursor);
        let drawn = |(file, line): &(usize, Option<DiffLine>)| match line {
            Some(line) => code(line, size.columns),
            None => heading(&diff.files[*file]).wrapped(size.columns),
        };
        let mut lines: Vec<_> = self.lines.iter().skip(self.top).take(size.rows + 1).map(drawn).collect();
        let height = |lines: &[Vec<Row>], count| lines.iter().take(count).map(Vec::len).sum::<usize>();
        // Long lines wrap, so scroll further until the whole line under the cursor is visible.
        while self.top < self.cursor && height(&lines, self.cursor - self.top + 1) > size.rows {
            lines.remove(0);
            self.top += 1;
        }
        let above = self.cursor - self.top;
        let file = self.file();
        Ok(Viewport {
            cursor: height(&lines, above)..height(&lines, above + 1),
            rows: lines.concat(),
            caption: format!("{}/{} {}", file + 1, diff.files.len(), diff.files[file].path),
        })
    }

    /// Opens the diff again if the run or the task has changed. The cursor stays where it is if the diff is the same.
    fn keep_current(&mut self, Selection { service, id, live, task }: Selection) {
        let run = &live.report.run;
        let now = Some(task.map_or_else(|| run.head.clone(), |task| format!("{:?}", (&task.saved, task.state))));
        if now == self.opened_at {
            return;
        }
        let task = task.map(|task| TaskId::new(&task.id));
        let diff = service.open_diff(id, &DiffOf::run_or(task.as_ref())).map_err(|error| error.to_string());
        if diff.as_ref().ok().map(|it| (&it.range, &it.files)) != self.opened().map(|it| (&it.range, &it.files)) {
            self.start_at(0);
        }
        self.opened_at = now;
        self.diff = Some(diff);
    }
}

fn heading(file: &DiffFile) -> Row {
    let status = match (&file.renamed_from, file.status) {
        (Some(old), _) => format!("  renamed from {old}"),
        (_, FileStatus::Added) => "  new".into(),
        (_, FileStatus::Deleted) => "  deleted".into(),
        _ => String::new(),
    };
    let unnoticed = if file.unnoticed.is_empty() { "" } else { "  no test notices the lines with !" };
    Row::of(Style::Strong.on(format!("── {}", file.path)))
        .and(Style::Faint.on(status))
        .and(Style::Warning.on(unnoticed))
}

fn code(line: &DiffLine, columns: usize) -> Vec<Row> {
    let (style, sign) = match line.kind {
        DiffLineKind::Added if line.is_unnoticed => (Style::Warning, "!"),
        DiffLineKind::Added => (Style::Good, "+"),
        DiffLineKind::Removed => (Style::Bad, "-"),
        DiffLineKind::Context => (Style::Plain, " "),
        DiffLineKind::Hunk => (Style::Active, ""),
        DiffLineKind::Note => (Style::Faint, ""),
    };
    let number = format!("{:>4} ", line.new.or(line.old).map(|number| number.to_string()).unwrap_or_default());
    let margin = number.len() + sign.len();
    let rows = Row::of(style.on(&line.text)).wrapped(columns.saturating_sub(margin)).into_iter().enumerate();
    let start =
        |at| if at == 0 { Row::of(Style::Faint.on(&number)).and(style.on(sign)) } else { Row::of(" ".repeat(margin)) };
    rows.map(|(at, row)| start(at).then(row)).collect()
}

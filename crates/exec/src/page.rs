//! Reads a call's output or spool one page at a time, forward or backward, even while it grows. A page holds whole
//! lines. This is how the dashboard and the terminal scroll through a large log.

use crate::{
    error::{IoContext, Result},
    layout::open_if_there,
    output_log::char_boundary,
};
use std::{fs::File, os::unix::fs::FileExt, path::PathBuf};

pub(crate) const PAGE_BYTES: u64 = 32 << 10;

/// Which page to read. The numbers are byte offsets, taken from an earlier [`OutputPage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PagePosition {
    #[default]
    Tail,
    After(u64),
    Before(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutputPage {
    pub bytes: Vec<u8>,
    pub from: u64,
    pub to: u64,
    /// Whether there is more after this page. A line that is not finished yet does not count.
    pub more: bool,
    /// How many bytes of output were dropped between the position that was asked for and this page.
    pub dropped: u64,
}

/// Whether more may still be written to the last line. If so, that line is left out until it has its newline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LastLine {
    MayGrow,
    Final,
}

/// One file of a stream, and the range of the stream's offsets that it holds.
struct Part {
    start: u64,
    end: u64,
    file: File,
    path: PathBuf,
}

/// Reads one page. `files` are the parts of the stream in order, each with the offset at which it starts. A line longer
/// than `max_line_bytes` is cut into pieces.
pub(crate) fn read(
    files: Vec<(u64, PathBuf)>,
    position: PagePosition,
    max_line_bytes: u64,
    last_line: LastLine,
) -> Result<OutputPage> {
    let mut parts = Vec::new();
    for (start, path) in files {
        let Some(file) = open_if_there(&path)? else { continue };
        let end = start + file.metadata().cannot("read", &path)?.len();
        if end > start {
            parts.push(Part { start, end, file, path });
        }
    }
    let stream_end = parts.last().map_or(0, |part| part.end);
    let (at, forward) = match position {
        PagePosition::Tail => (stream_end, false),
        PagePosition::After(at) => (at, true),
        PagePosition::Before(at) => (at.min(stream_end), false),
    };
    let part =
        if forward { parts.iter().find(|part| part.end > at) } else { parts.iter().rfind(|part| part.start < at) };
    let Some(&Part { start, end, ref file, ref path }) = part else {
        return Ok(OutputPage { from: at, to: at, more: at < stream_end, ..OutputPage::default() });
    };
    let anchor = at.clamp(start, end);
    let mut size = PAGE_BYTES;
    loop {
        let (from, to) =
            if forward { (anchor, end.min(anchor + size)) } else { (start.max(anchor.saturating_sub(size)), anchor) };
        let mut bytes = vec![0; (to - from) as usize];
        file.read_exact_at(&mut bytes, from - start).cannot("read", path)?;
        let is_cut = if forward { to < end } else { from > start };
        // Keep only whole lines.
        let mut whole = 0..bytes.len();
        if (forward && is_cut) || (last_line == LastLine::MayGrow && to == stream_end) {
            whole.end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        }
        if !forward && is_cut {
            whole.start = bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |at| at + 1);
        }
        // Not even one line fits. Read more, or, at the limit, cut the line between two characters.
        if whole.is_empty() && is_cut {
            if size < max_line_bytes {
                size *= 2;
                continue;
            }
            whole =
                if forward { 0..char_boundary(&bytes, bytes.len() - 4) } else { char_boundary(&bytes, 0)..bytes.len() };
        }
        return Ok(OutputPage {
            from: from + whole.start as u64,
            to: from + whole.end as u64,
            bytes: bytes[whole].to_vec(),
            more: to < stream_end,
            dropped: anchor.abs_diff(at),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_join_up_in_both_directions_whatever_the_lines() {
        let dir = tempfile::tempdir().unwrap();
        let text = format!("{}{}\n{}unfinished", "a line\n".repeat(9000), "語".repeat(40_000), "né\n".repeat(9000));
        std::fs::write(dir.path().join("log"), &text).unwrap();
        for max_line_bytes in [PAGE_BYTES, u64::MAX] {
            let page = |position, last_line| {
                read(vec![(0, dir.path().join("log"))], position, max_line_bytes, last_line).unwrap()
            };
            let mut forward = String::new();
            let mut next = Some(0);
            while let Some(page) = next.map(|at| page(PagePosition::After(at), LastLine::Final)) {
                next = page.more.then_some(page.to);
                assert!(max_line_bytes == PAGE_BYTES || !page.more || page.bytes.ends_with(b"\n"));
                forward += &String::from_utf8(page.bytes).unwrap();
            }
            assert!(forward == text);
            let mut backward = String::new();
            let mut next = Some(PagePosition::Tail);
            while let Some(page) = next.map(|position| page(position, LastLine::MayGrow)) {
                next = (page.from > 0).then_some(PagePosition::Before(page.from));
                backward.insert_str(0, &String::from_utf8(page.bytes).unwrap());
            }
            assert!(backward == text.trim_end_matches("unfinished"));
        }
    }
}

//! Reading a log or a spool a page of whole lines at a time, in either direction, while it grows.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::error::{Doing, Result};
use crate::layout::open_if_there;
use crate::log::char_boundary;

pub(crate) const PAGE_BYTES: u64 = 32 << 10;

/// Positions count bytes, and come from an earlier [`OutputPage`].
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
    /// Whether more has been written after it, a line that is not finished aside.
    pub more: bool,
    /// Bytes that were dropped between the place that was asked for and this page.
    pub dropped: u64,
}

/// `files` hold the stream from their offsets on, in order. A line longer than `longest` is cut into pieces.
pub(crate) fn read(files: Vec<(u64, PathBuf)>, place: PagePosition, longest: u64, growing: bool) -> Result<OutputPage> {
    let mut spans = Vec::new();
    for (start, path) in files {
        let Some(file) = open_if_there(&path)? else { continue };
        let end = start + file.metadata().doing("read", &path)?.len();
        spans.extend((end > start).then_some((start, end, file, path)));
    }
    let last = spans.last().map_or(0, |span| span.1);
    let (at, forward) = match place {
        PagePosition::Tail => (last, false),
        PagePosition::After(at) => (at, true),
        PagePosition::Before(at) => (at.min(last), false),
    };
    let span = if forward { spans.iter().find(|span| span.1 > at) } else { spans.iter().rfind(|span| span.0 < at) };
    let Some(&(start, end, ref file, ref path)) = span else {
        return Ok(OutputPage { from: at, to: at, more: at < last, ..OutputPage::default() });
    };
    let anchor = at.clamp(start, end);
    let mut size = PAGE_BYTES;
    loop {
        let (from, to) =
            if forward { (anchor, end.min(anchor + size)) } else { (start.max(anchor.saturating_sub(size)), anchor) };
        let mut bytes = vec![0; (to - from) as usize];
        file.read_exact_at(&mut bytes, from - start).doing("read", path)?;
        let is_cut = if forward { to < end } else { from > start };
        let mut whole = 0..bytes.len();
        if (forward && is_cut) || (growing && to == last) {
            whole.end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        }
        if !forward && is_cut {
            whole.start = bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |at| at + 1);
        }
        if whole.is_empty() && is_cut {
            if size < longest {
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
            more: to < last,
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
        for longest in [PAGE_BYTES, u64::MAX] {
            let page = |place, growing| read(vec![(0, dir.path().join("log"))], place, longest, growing).unwrap();
            let mut forward = String::new();
            let mut next = Some(0);
            while let Some(page) = next.map(|at| page(PagePosition::After(at), false)) {
                next = page.more.then_some(page.to);
                assert!(longest == PAGE_BYTES || !page.more || page.bytes.ends_with(b"\n"));
                forward += &String::from_utf8(page.bytes).unwrap();
            }
            assert!(forward == text);
            let mut backward = String::new();
            let mut next = Some(PagePosition::Tail);
            while let Some(page) = next.map(|place| page(place, true)) {
                next = (page.from > 0).then_some(PagePosition::Before(page.from));
                backward.insert_str(0, &String::from_utf8(page.bytes).unwrap());
            }
            assert!(backward == text.trim_end_matches("unfinished"));
        }
    }
}

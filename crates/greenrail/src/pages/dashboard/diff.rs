//! The parts of a diff that the browser fetches: the list of files, and the lines of one file, each a page at a time.

use super::PAGE_SIZE;
use crate::pages::{Language::English, files};
use greenrail_engine::{CodeToken, Diff, DiffFile, DiffLine, DiffLineKind, DiffPage, FileStatus, TokenKind};
use greenrail_types::change_size::{FileSize, Size};
use maud::{Markup, html};
use std::{collections::HashMap, ops::Range};

/// This many files at the top of the list start expanded, unless they are large.
const OPEN_FILES: usize = 20;
const LARGE_LINES: u64 = 1000;

/// The files after the first `skip`, and their entries for the list beside them. The first page comes with the frame
/// that later pages are put into.
pub(crate) fn diff_files(diff: &Diff, sizes: &[FileSize], skip: usize) -> [Markup; 2] {
    let by_path: HashMap<_, _> = sizes.iter().map(|size| (&size.path, size)).collect();
    let no_size = FileSize::default();
    let size_of = |file: &DiffFile| by_path.get(&file.path).copied().unwrap_or(&no_size);
    let shown = || diff.files.iter().enumerate().skip(skip).take(PAGE_SIZE);
    let next = skip.saturating_add(PAGE_SIZE);
    let left = diff.files.len().saturating_sub(next);
    let list = html! {
        @for (_, file) in shown() {
            button type="button" data-goto=(file.number) {
                span.path { (file.path) @if !file.unnoticed.is_empty() { " " span.warning { "read first" } } }
                (line_counts(size_of(file)))
            }
        }
    };
    let page = html! {
        @for (index, each) in shown() { (file(each, size_of(each), index)) }
        @if left > 0 { button id="more-files" data-more={ "skip=" (next) } { "Show more files (" (left) " left)" } }
    };
    if skip > 0 {
        return [page, list];
    }
    let whole = html! {
        div.diff data-from=(diff.range.from) data-to=(diff.range.to) {
            @if diff.files.is_empty() { p.faint { "Nothing has changed." } } @else {
                nav.sidebar id="file-list" aria-label="Files" { h2 { (files::total(English, Size::of(sizes))) } (list) }
                div.files { (read_first(diff)) (page) }
            }
        }
    };
    [whole, html! {}]
}

fn line_counts(size: &FileSize) -> Markup {
    html! {
        span.counts {
            @if size.binary { span.faint { "binary" } }
            @else { span.good { "+" (size.added) } " " span.bad { "−" (size.removed) } }
        }
    }
}

fn read_first(diff: &Diff) -> Markup {
    let mut files = diff.files.iter().filter(|file| !file.unnoticed.is_empty()).peekable();
    html! {
        @if files.peek().is_some() {
            section.card.need.waiting id="read-first" {
                h2 { "Read first" }
                p {
                    "The tests that came with these functions still pass if they do nothing. Their new lines are marked. "
                    span.faint { "The tests of later tasks were not tried on them." }
                }
                @for file in files { @for function in &file.unnoticed {
                    button.link type="button" data-goto=(file.number) data-at=(function.lines.start()) {
                        code { (file.path) ":" (function.lines.start()) " " (function.name) }
                    }
                } }
            }
        }
    }
}

fn file(file: &DiffFile, size: &FileSize, index: usize) -> Markup {
    let is_open = index < OPEN_FILES && (size.added + size.removed < LARGE_LINES || !file.unnoticed.is_empty());
    html! {
        details.file data-file=(file.number) data-path=(file.path) data-renamed-from=[&file.renamed_from] open[is_open] {
            summary {
                code { @if let Some(before) = &file.renamed_from { (before) " → " } (file.path) }
                @match file.status {
                    FileStatus::Added => { " " span.good { "added" } }
                    FileStatus::Deleted => { " " span.bad { "deleted" } }
                    FileStatus::Modified | FileStatus::Renamed => {}
                }
                " " (line_counts(size))
                @if !size.new_dependencies.is_empty() { " " span.warning { "new dependencies: " (size.new_dependencies.join(", ")) } }
            }
            div.lines { button data-more={ "file=" (file.number) } data-first { "Show the lines" } }
            @if matches!(file.status, FileStatus::Modified | FileStatus::Renamed) && !size.binary {
                button.link type="button" data-whole={ "whole=true&file=" (file.number) } { "Show the whole file" }
            }
        }
    }
}

/// `query` asks for the same file again, and `tokens` are those of its lines before and after the change.
pub(crate) fn diff_lines(page: &DiffPage, [old, new]: &[Vec<Vec<CodeToken>>; 2], query: &str) -> Markup {
    let tokens_of = |line: &DiffLine| {
        let (side, number) = line.new.map(|number| (new, number)).or(line.old.map(|number| (old, number)))?;
        side.get((number as usize).checked_sub(1)?).map(Vec::as_slice)
    };
    let changed = changed_parts(&page.lines);
    html! {
        @if page.lines.is_empty() { div.line.note { code { "No line has changed." } } }
        @for (each, changed) in page.lines.iter().zip(changed) { (line(each, tokens_of(each).unwrap_or_default(), changed)) }
        @if let Some(skip) = page.next { button data-more={ (query) "&skip=" (skip) } { "Show more lines" } }
    }
}

/// For each line that replaces one other line, or is replaced by one, the part in which the two differ. Without that, a
/// change of spaces could not be seen.
fn changed_parts(lines: &[DiffLine]) -> Vec<Range<usize>> {
    let mut parts = vec![0..0; lines.len()];
    let mut start = 0;
    let blocks: Vec<_> = lines.chunk_by(|one, next| one.kind == next.kind).collect();
    for (block, next) in blocks.iter().zip(blocks.iter().skip(1)) {
        if block[0].kind == DiffLineKind::Removed && next[0].kind == DiffLineKind::Added && block.len() == next.len() {
            for (at, (old, new)) in (start..).zip(block.iter().zip(*next)) {
                let [in_old, in_new] = differences(&old.text, &new.text);
                parts[at] = in_old;
                parts[at + block.len()] = in_new;
            }
        }
        start += block.len();
    }
    parts
}

/// Both are empty if the lines have too little in common for that to help.
fn differences(old: &str, new: &str) -> [Range<usize>; 2] {
    fn same_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
        one.zip(other).take_while(|(one, other)| one == other).map(|(letter, _)| letter.len_utf8()).sum()
    }
    let start = same_bytes(old.chars(), new.chars());
    let end = same_bytes(old[start..].chars().rev(), new[start..].chars().rev());
    let is_alike = 3 * (start + end) >= old.len().min(new.len());
    [old, new].map(|text| if is_alike { start..text.len() - end } else { 0..0 })
}

fn line(line: &DiffLine, tokens: &[CodeToken], changed: Range<usize>) -> Markup {
    let class = match line.kind {
        DiffLineKind::Hunk | DiffLineKind::Note => "note",
        DiffLineKind::Context => "context",
        DiffLineKind::Added => "added",
        DiffLineKind::Removed => "removed",
    };
    html! {
        div class={ "line " (class) @if line.is_unnoticed { " unnoticed" } } title=[line.is_unnoticed.then_some("No test notices this line")] {
            @if let Some(number) = line.new.or(line.old) {
                button data-line=(number) tabindex="-1" aria-label={ "Comment on " (class) " line " (number) } { (number) }
            }
            code { (code(&line.text, tokens, &changed)) }
        }
    }
}

fn code(text: &str, tokens: &[CodeToken], changed: &Range<usize>) -> Markup {
    // A long line has been cut, and its later tokens with it.
    let tokens = &tokens[..tokens.partition_point(|token| token.range.start < text.len())];
    let ranges = tokens.iter().map(|token| &token.range).chain([changed]);
    let mut cuts: Vec<_> = ranges.flat_map(|range| [range.start, range.end]).chain([0, text.len()]).collect();
    cuts.retain(|at| text.is_char_boundary(*at));
    cuts.sort_unstable();
    cuts.dedup();
    html! {
        @for piece in cuts.windows(2) {
            @let words = &text[piece[0]..piece[1]];
            @let words = with_visible_blanks(words);
            @let token = tokens.iter().find(|token| token.range.contains(&piece[0])).map(|token| class_of(token.kind));
            @if changed.contains(&piece[0]) { mark class=[token] { (words) } }
            @else if let Some(class) = token { span class=(class) { (words) } }
            @else { (words) }
        }
    }
}

/// Spells out the characters that have no width.
fn with_visible_blanks(code: &str) -> String {
    ['\u{ad}', '\u{200b}', '\u{2060}', '\u{feff}']
        .into_iter()
        .fold(code.to_owned(), |code, blank| code.replace(blank, &blank.escape_unicode().to_string()))
}

fn class_of(kind: TokenKind) -> &'static str {
    match kind {
        TokenKind::Keyword => "keyword",
        TokenKind::Text => "text",
        TokenKind::Constant => "constant",
        TokenKind::Comment => "remark",
        TokenKind::Type => "type",
    }
}

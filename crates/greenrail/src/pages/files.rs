//! The files of a change with their line counts, for the report and for `diff --stat`.

use super::{LINE_CHARS, Language, one_line, say, words::count};
use crate::document::{Document, Section, Style, Text};
use greenrail_types::change_size::{FileSize, Size};

pub(crate) fn stat(files: &[FileSize]) -> Document {
    let mut section = Section::default();
    section.table(&[], files.iter().map(|file| row(Language::English, file)));
    section.line(total(Language::English, Size::of(files)));
    Document::of([section])
}

pub(super) fn total(language: Language, size: Size) -> String {
    let number = size.files;
    let files = count(size.files, "file");
    say!(language, "{files}, {size}", "{number} ファイル、{size}")
}

pub(super) fn row(language: Language, file: &FileSize) -> Vec<Text> {
    let path = file.renamed_from.as_ref().map_or(file.path.clone(), |old| format!("{old} → {}", file.path));
    let lines = |sign, number| if file.binary { String::new() } else { format!("{sign}{number}") };
    let packages = one_line(&file.new_dependencies.join(", "), 2 * LINE_CHARS);
    let mark = match file.new_dependencies.len() {
        _ if file.binary => language.pick("binary", "バイナリ").to_owned(),
        0 => String::new(),
        1 => say!(language, "new dependency: {packages}", "新しい依存: {packages}"),
        _ => say!(language, "new dependencies: {packages}", "新しい依存: {packages}"),
    };
    vec![path.into(), lines('+', file.added).into(), lines('-', file.removed).into(), Style::Warning.on(mark)]
}

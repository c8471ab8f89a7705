//! Turns review comments and failed CI jobs into remarks, which an agent is given to act on.

use crate::report::Mask;
use greenrail_types::{
    defuse,
    publication::{Remark, RemarkSubject},
    text,
};
use regex::Regex;
use std::sync::LazyLock;

const REMARK_CHARS: usize = 6_000;

static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));

/// One comment in a review, as a forge gives it.
#[derive(Clone, Debug)]
pub(super) struct Comment {
    pub id: String,
    pub author: String,
    pub body: String,
}

/// The remark for an unresolved thread, or for a review that asks for changes. `None` if all its comments are blank.
pub(super) fn thread(path: Option<&str>, line: Option<u64>, comments: &[Comment]) -> Option<Remark> {
    let last = comments.iter().rfind(|comment| !comment.body.trim().is_empty())?;
    let about = match path {
        Some(path) => RemarkSubject::CommentOnFile { path: text::headline(path, 300), line },
        None => RemarkSubject::CommentOnChange,
    };
    let lines: Vec<_> = comments.iter().map(|comment| format!("{}: {}", comment.author, comment.body.trim())).collect();
    Some(Remark { key: format!("comment {}", last.id), about, text: lines.join("\n\n"), is_log: false })
}

pub(super) fn failed_job(id: &str, name: &str, log: &str) -> Remark {
    Remark {
        key: format!("job {id}"),
        about: RemarkSubject::FailedJob { name: text::headline(name, 300) },
        text: log.to_owned(),
        is_log: true,
    }
}

/// Prepares a remark for the journal and a prompt: removes colours, masks secrets and shortens it. A log keeps its end,
/// since that is where the error is.
pub fn sanitize_remark(remark: Remark, mask: Mask) -> Remark {
    let text = mask(defuse::visible(&COLOURS.replace_all(&remark.text, "")).trim());
    let text = if remark.is_log { text::tail(&text, REMARK_CHARS).to_owned() } else { text::head(&text, REMARK_CHARS) };
    let mut about = remark.about;
    match &mut about {
        RemarkSubject::CommentOnChange => {}
        RemarkSubject::CommentOnFile { path: quoted, .. }
        | RemarkSubject::FailedJob { name: quoted }
        | RemarkSubject::Recorded(quoted) => *quoted = mask(quoted),
    }
    Remark { text, about, ..remark }
}

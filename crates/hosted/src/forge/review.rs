//! What reviewers and CI said about a pull request, as material for an agent.

use super::proposal::Mask;
use greenrail_types::text;
use greenrail_types::{defuse, publication::Remark};
use regex::Regex;
use std::sync::LazyLock;

const REMARK_CHARS: usize = 6_000;

static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));

/// As a forge gives it.
#[derive(Clone, Debug)]
pub struct Comment {
    pub id: String,
    pub author: String,
    pub body: String,
}

/// An unresolved thread, or a review that asks for changes. `None` if nobody said anything in it.
pub fn thread(path: Option<&str>, line: Option<u64>, comments: &[Comment]) -> Option<Remark> {
    let last = comments.iter().rfind(|comment| !comment.body.trim().is_empty())?;
    let place = match (path, line) {
        (Some(path), Some(line)) => format!("{path}:{line}"),
        (path, _) => path.unwrap_or("the whole change").to_owned(),
    };
    let said: Vec<_> = comments.iter().map(|it| format!("{}: {}", it.author, it.body.trim())).collect();
    Some(Remark {
        key: format!("comment {}", last.id),
        about: format!("comment on {}", text::headline(&place, 300)),
        text: said.join("\n\n"),
        is_log: false,
    })
}

pub fn failed_job(id: &str, name: &str, log: &str) -> Remark {
    Remark {
        key: format!("job {id}"),
        about: format!("failed CI job {}", text::headline(name, 300)),
        text: log.to_owned(),
        is_log: true,
    }
}

/// Ready for the journal and a prompt. Of a log the end is kept, which is where its error is.
pub fn sanitize_remark(remark: Remark, mask: Mask) -> Remark {
    let text = mask(defuse::visible(&COLOURS.replace_all(&remark.text, "")).trim());
    let text = if remark.is_log { text::tail(&text, REMARK_CHARS).to_owned() } else { text::head(&text, REMARK_CHARS) };
    Remark { text, about: mask(&remark.about), ..remark }
}

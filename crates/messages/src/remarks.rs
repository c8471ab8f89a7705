//! Words for what a reviewer's or CI's remark on a pull request is about.

use crate::{Describe, Wording, say};
use greenrail_types::publication::RemarkSubject;

impl Describe for RemarkSubject {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::CommentOnChange => say!(w, "comment on the whole change", "変更全体へのコメント"),
            Self::CommentOnFile { path, line: None } => say!(w, "comment on {path}", "{path} へのコメント"),
            Self::CommentOnFile { path, line: Some(line) } => {
                say!(w, "comment on {path}:{line}", "{path}:{line} へのコメント")
            }
            Self::FailedJob { name } => say!(w, "failed CI job {name}", "失敗した CI ジョブ {name}"),
            Self::Recorded(text) => text.clone(),
        }
    }
}

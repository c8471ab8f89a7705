//! A file that the user gives to a run's agents, and that never becomes part of the change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// The name of its copy. No other attachment of the run has it.
    pub name: String,
    pub kind: AttachmentKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AttachmentKind {
    Picture {
        media_type: String,
    },
    Document,
    /// An untracked file of the checkout that the goal names. It appears at this path in an agent's workspace.
    Untracked {
        path: String,
    },
}

impl AttachmentKind {
    /// A picture if the content is in one of the four formats that every provider takes, and else a document.
    pub fn of(content: &[u8]) -> Self {
        let format = match content {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return Self::Document,
        };
        Self::Picture { media_type: format!("image/{format}") }
    }
}

impl Attachment {
    /// Its path in an agent's workspace, if it has one.
    pub fn place(&self) -> Option<&str> {
        if let AttachmentKind::Untracked { path } = &self.kind { Some(path) } else { None }
    }
}

//! The secrets that greenrail keeps from calls, and that a person may let through.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Names one secret. It never holds the secret itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    Variable(String),
    /// A hidden file or folder. One in the home folder starts with `~/`.
    File(String),
    /// An ignored `.env` file that is not copied, relative to the checkout.
    Dotenv(String),
}

impl Withheld {
    /// The key of a remembered answer. It has spaces, which the key of an agent's question never has. So no agent can
    /// get a yes for a secret by asking something else under the same key.
    pub fn key(&self) -> String {
        let kind = match self {
            Self::Variable(_) => "variable",
            Self::File(_) => "file",
            Self::Dotenv(_) => "dotenv",
        };
        format!("withheld {kind} {self}")
    }

    pub fn from_key(key: &str) -> Option<Self> {
        match key.strip_prefix("withheld ")?.split_once(' ')? {
            ("variable", name) => Some(Self::Variable(name.to_owned())),
            ("file", path) => Some(Self::File(path.to_owned())),
            ("dotenv", path) => Some(Self::Dotenv(path.to_owned())),
            _ => None,
        }
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Variable(name) | Self::File(name) | Self::Dotenv(name)) = self;
        f.write_str(name)
    }
}

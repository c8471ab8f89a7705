//! Ids of git objects.

use serde::{Deserialize, Serialize};
use std::{ffi::OsStr, fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a git object id; give all 40 or 64 hexadecimal digits")]
pub struct InvalidOid {
    pub text: String,
}

/// The full id of a git commit, tree or blob, SHA-1 or SHA-256. It is always safe on a command line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Oid(String);

impl Oid {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough digits for a person to tell commits apart.
    pub fn short(&self) -> &str {
        Self::shorten(&self.0)
    }

    /// Like [`Self::short`], for an id that is held as text.
    pub fn shorten(id: &str) -> &str {
        id.get(..10).unwrap_or(id)
    }

    /// For the name of a ref, and for JSON, where a clash of two ids would do more harm than on screen.
    pub fn first_twelve(&self) -> &str {
        &self.0[..12]
    }

    /// The id's bytes, as git's trees and index store them.
    pub fn raw(&self) -> impl Iterator<Item = u8> {
        // A reset calls this for every file. A branch on random digits would be mispredicted half of the time.
        let value = |digit: u8| (digit & 15) + 9 * (digit >> 6);
        self.0.as_bytes().as_chunks().0.iter().map(move |&[high, low]| value(high) << 4 | value(low))
    }

    pub fn raw_len(&self) -> usize {
        self.0.len() / 2
    }

    pub fn from_raw(bytes: &[u8]) -> Oid {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Oid(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect())
    }

    /// Reads an id that git printed.
    pub fn from_output(bytes: &[u8]) -> Result<Oid, InvalidOid> {
        String::from_utf8_lossy(bytes.trim_ascii()).parse()
    }
}

impl FromStr for Oid {
    type Err = InvalidOid;

    fn from_str(text: &str) -> Result<Oid, InvalidOid> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Oid(text.to_ascii_lowercase()))
        } else {
            Err(InvalidOid { text: text.to_owned() })
        }
    }
}

impl TryFrom<String> for Oid {
    type Error = InvalidOid;

    fn try_from(text: String) -> Result<Oid, InvalidOid> {
        text.parse()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<OsStr> for Oid {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl From<Oid> for String {
    fn from(oid: Oid) -> String {
        oid.0
    }
}

use std::ffi::OsStr;
use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The full id of a git object, SHA-1 or SHA-256. It is always safe on a command line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Oid(String);

impl Oid {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first twelve digits, for people.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    /// As trees and indexes store it.
    pub(crate) fn raw(&self) -> impl Iterator<Item = u8> {
        let value = |digit: u8| if digit > b'9' { digit - b'a' + 10 } else { digit - b'0' };
        self.0.as_bytes().as_chunks().0.iter().map(move |&[high, low]| value(high) << 4 | value(low))
    }

    pub(crate) fn raw_len(&self) -> usize {
        self.0.len() / 2
    }

    pub(crate) fn from_raw(bytes: &[u8]) -> Oid {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Oid(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect())
    }

    pub(crate) fn from_output(bytes: &[u8]) -> Result<Oid> {
        String::from_utf8_lossy(bytes.trim_ascii()).parse()
    }
}

impl FromStr for Oid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Oid> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Oid(text.to_ascii_lowercase()))
        } else {
            Err(Error::InvalidOid { text: text.to_owned() })
        }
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

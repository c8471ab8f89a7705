//! The secret token that a client of the HTTP server must send with its requests.

use crate::exit::{Error, Result};
use greenrail_engine::Kind;
use std::{
    fs::File,
    io::{self, Read, Write},
    ops::RangeInclusive,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};
use subtle::ConstantTimeEq;

const LENGTHS: RangeInclusive<usize> = 16..=512;

pub(crate) struct Token(String);

impl Token {
    /// A new token with 122 random bits from the system's generator.
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    /// Reads the token from a file. If the file does not exist, it is created with a new token, readable by its owner
    /// only.
    pub(crate) fn from_file(path: &Path) -> Result<Self> {
        let text = read_or_create(path).map_err(|cause| {
            Error::refused_because(
                Kind::File,
                format!("cannot use the token file {}: {cause}; check the path", path.display()),
                cause,
            )
        })?;
        let token = text.trim_start_matches('\u{feff}').trim();
        // Allow only characters that pass unchanged through a URL and a header.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if !LENGTHS.contains(&token.len()) || !token.chars().all(is_plain) {
            return Err(Error::refused(
                Kind::InvalidConfiguration,
                format!(
                    "{} must hold one token of {} to {} letters, digits, `-`, `_` and `.`; name a new file, and one is made",
                    path.display(),
                    LENGTHS.start(),
                    LENGTHS.end()
                ),
            ));
        }
        Ok(Self(token.to_owned()))
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares in constant time, so that timing reveals nothing about the token.
    pub(super) fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

fn read_or_create(path: &Path) -> io::Result<String> {
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Ok(mut file) => writeln!(file, "{}", Token::random().0)?,
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
        Err(cause) => return Err(cause),
    }
    io::read_to_string(File::open(path)?.take(4096))
}

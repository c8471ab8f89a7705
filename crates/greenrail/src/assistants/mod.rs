//! Installs greenrail's skill, and its extension for pi, in the folders where coding assistants look for them.

use crate::exit::{Error, Result};
use greenrail_engine::Kind;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::{
    env, fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

const SKILL: &str = include_str!("SKILL.md");
const EXTENSION: [(&str, &str); 5] = [
    ("index.ts", include_str!("pi/index.ts")),
    ("goals.ts", include_str!("pi/goals.ts")),
    ("runs.ts", include_str!("pi/runs.ts")),
    ("server.ts", include_str!("pi/server.ts")),
    ("text.ts", include_str!("pi/text.ts")),
];
/// The placeholder in the extension's source that is replaced by the path of this program.
const PROGRAM_PLACEHOLDER: &str = "\"PATH OF GREENRAIL\"";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Assistant {
    Pi,
    Claude,
    Codex,
}

/// What to do with an installed file that the user has edited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edited {
    Keep,
    Replace,
}

#[derive(Serialize)]
pub(crate) struct Installed {
    pub assistant: Assistant,
    pub path: PathBuf,
    pub outcome: Outcome,
    /// The path of the copy of the user's edited file, if that file was replaced.
    pub copy: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Created,
    Updated,
    Unchanged,
    Kept,
    Replaced,
}

impl Assistant {
    /// The folder that holds the assistant's settings.
    pub(crate) fn folder(self) -> Result<PathBuf> {
        let (variable, usual) = match self {
            Self::Pi => ("PI_CODING_AGENT_DIR", ".pi/agent"),
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
        };
        let named = env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let folder = named.unwrap_or_else(|| Path::new("~").join(usual));
        let Ok(in_home) = folder.strip_prefix("~") else { return Ok(folder) };
        let home = env::home_dir().ok_or_else(|| {
            Error::failed(Kind::InvalidConfiguration, format!("there is no home folder; set {variable}"))
        })?;
        Ok(home.join(in_home))
    }

    pub(crate) fn install(self, edited: Edited) -> Result<Vec<Installed>> {
        let folder = self.folder()?;
        let mut files = vec![(folder.join("skills/greenrail/SKILL.md"), SKILL.to_owned())];
        if self == Self::Pi {
            let program = env::current_exe().and_then(|path| Ok(serde_json::to_string(&path)?)).map_err(|cause| {
                Error::failed_because(
                    Kind::File,
                    format!("cannot name this program: {cause}; move it, and try again"),
                    cause,
                )
            })?;
            let extension = folder.join("extensions/greenrail");
            files.extend(
                EXTENSION.map(|(name, text)| (extension.join(name), text.replace(PROGRAM_PLACEHOLDER, &program))),
            );
        }
        let install = |(path, text): (PathBuf, String)| match install_file(&path, &text, edited) {
            Ok((outcome, copy)) => Ok(Installed { assistant: self, path, outcome, copy }),
            Err(cause) => Err(Error::failed(
                Kind::File,
                format!("cannot install {}: {cause}; fix that, and try again", path.display()),
            )),
        };
        files.into_iter().map(install).collect()
    }
}

/// Writes one file. Returns what was done, and the path of the copy if the user's edits were saved in one.
fn install_file(path: &Path, text: &str, edited: Edited) -> io::Result<(Outcome, Option<PathBuf>)> {
    let dir = path.parent().unwrap_or(path);
    let new = with_checksum(path, text.lines());
    let old = match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    let old_text = String::from_utf8_lossy(&old);
    let old_lines: Vec<_> = old_text.lines().collect();
    let (outcome, copy) = match old_lines.split_last() {
        None => (Outcome::Created, None),
        _ if new.lines().eq(old_text.lines()) => return Ok((Outcome::Unchanged, None)),
        Some((_, body)) if with_checksum(path, body.iter().copied()).lines().eq(old_text.lines()) => {
            (Outcome::Updated, None)
        }
        _ if edited == Edited::Keep => return Ok((Outcome::Kept, None)),
        _ => {
            let prefix = path.with_added_extension("edited-");
            let mut copy = tempfile::Builder::new().prefix(prefix.file_name().unwrap_or_default()).tempfile_in(dir)?;
            copy.write_all(&old)?;
            (Outcome::Replaced, Some(copy.keep()?.1))
        }
    };
    fs::create_dir_all(dir)?;
    fs::write(path, new).map(|()| (outcome, copy))
}

/// Appends a comment that holds the checksum of the text. A later install can then tell a file that the user edited
/// from one that another version of greenrail wrote, even if the file was copied from another machine.
fn with_checksum<'a>(path: &Path, lines: impl Iterator<Item = &'a str>) -> String {
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();
    let note = format!("From greenrail install, which keeps your edits. {:.16x}", Sha256::digest(&text));
    if path.extension().is_some_and(|it| it == "md") {
        format!("{text}<!-- {note} -->\n")
    } else {
        format!("{text}// {note}\n")
    }
}

//! The files that a user gives to a run's agents: reading them, and keeping a copy with the run.

use crate::{
    error::{Error, Kind, Result},
    files::{cannot, path_text, read_regular, write_atomically},
    home::Home,
    named_files,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use greenrail_exec::Masker;
use greenrail_git::Repo;
use greenrail_types::{
    attachment::{Attachment, AttachmentKind},
    ids::{Oid, RunId},
};
use serde::{Deserialize, Serialize};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

const MAX_FILES: usize = 20;
const MAX_MIB: u64 = 20;
const MAX_BYTES: u64 = MAX_MIB << 20;

/// A file that a client sends with its request, such as a pasted picture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    pub name: String,
    pub base64: String,
}

fn cannot_attach(path: &Path, why: &str) -> Error {
    Error::refused(Kind::File, format!("cannot attach {}: {why}", path.display()))
}

/// Attachments with their content, before their run exists.
#[derive(Default)]
pub(crate) struct Attached(Vec<(Attachment, Vec<u8>)>);

impl Attached {
    /// Reads the files of `--attach`, which are relative to `dir`, and adds the uploads.
    pub(crate) fn read(dir: &Path, paths: &[PathBuf], uploads: &[Upload]) -> Result<Self> {
        let mut attached = Self::default();
        for path in paths {
            if dir.join(path).is_dir() {
                return Err(cannot_attach(path, "it is a folder; attach the files in it"));
            }
            let mut content = Vec::new();
            let read = File::open(dir.join(path)).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content));
            read.map_err(|cause| cannot_attach(path, &format!("{cause}; name a file that exists")))?;
            attached.add_given(path, content)?;
        }
        for Upload { name, base64 } in uploads {
            let path = Path::new(name);
            let content = match BASE64_STANDARD.decode(base64) {
                Ok(content) if path.file_name().is_some() => content,
                _ => return Err(cannot_attach(path, "its name or its content did not arrive; add it again")),
            };
            attached.add_given(path, content)?;
        }
        Ok(attached)
    }

    fn add_given(&mut self, path: &Path, content: Vec<u8>) -> Result<()> {
        let why = match content.len() as u64 {
            _ if self.0.len() == MAX_FILES => {
                format!("a run takes at most {MAX_FILES} files; join some, or commit them")
            }
            0 => "it is empty; check the path".into(),
            bytes if bytes > MAX_BYTES => format!("it is over {MAX_MIB} MiB; attach a part of it"),
            _ => {
                self.add(path, AttachmentKind::of(&content), content);
                return Ok(());
            }
        };
        Err(cannot_attach(path, &why))
    }

    /// Adds the files that these words of the user's name, and that git neither tracks nor ignores. `folder` is where
    /// the user is in the checkout.
    pub(crate) fn add_named_in(&mut self, words: &str, repo: &Repo, base: &Oid, folder: &Path) -> Result<()> {
        for path in named_files::find(words, repo, base, folder)?.into_iter().take(MAX_FILES) {
            if let Some(content) = read_regular(&repo.root().join(&path), MAX_BYTES + 1)
                && content.len() as u64 <= MAX_BYTES
                && !named_files::holds_credentials(&path, &content)
            {
                self.add(&path, AttachmentKind::Untracked { path: path_text(&path) }, content);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, kind: AttachmentKind, content: Vec<u8>) {
        // Some agents read a comma in an argument as the start of another file.
        let own =
            path.file_name().map(path_text).unwrap_or_default().replace(|c: char| c == ',' || c.is_control(), "_");
        let mut name = own.clone();
        for number in 2.. {
            if self.0.iter().all(|(other, _)| !other.name.eq_ignore_ascii_case(&name)) {
                break;
            }
            name = format!("{number}-{own}");
        }
        self.0.push((Attachment { name, kind }, content));
    }

    pub(crate) fn mask(&mut self, masker: &Masker) {
        for (_, content) in &mut self.0 {
            *content = masker.mask_bytes(content);
        }
    }

    pub(crate) fn list(&self) -> Vec<Attachment> {
        self.0.iter().map(|(attachment, _)| attachment.clone()).collect()
    }

    pub(crate) fn store(&self, home: &Home, run: &RunId) -> io::Result<()> {
        self.0.iter().try_for_each(|(attachment, content)| write_atomically(&copy_of(home, run, attachment), content))
    }
}

pub(crate) fn copy_of(home: &Home, run: &RunId, attachment: &Attachment) -> PathBuf {
    home.attachments(run).join(Path::new(&attachment.name).file_name().unwrap_or_default())
}

pub(crate) fn content_of(home: &Home, run: &RunId, attachment: &Attachment) -> io::Result<Vec<u8>> {
    let path = copy_of(home, run, attachment);
    fs::read(&path).map_err(cannot("read", &path))
}

/// The content of each attachment, for a worker on another machine.
pub(crate) fn pack(home: &Home, run: &RunId, attachments: &[Attachment]) -> io::Result<Vec<String>> {
    attachments.iter().map(|attachment| Ok(BASE64_STANDARD.encode(content_of(home, run, attachment)?))).collect()
}

pub(crate) fn unpack(home: &Home, run: &RunId, attachments: &[Attachment], packed: &[String]) -> io::Result<()> {
    attachments.iter().zip(packed).try_for_each(|(attachment, packed)| {
        write_atomically(&copy_of(home, run, attachment), &BASE64_STANDARD.decode(packed).map_err(io::Error::other)?)
    })
}

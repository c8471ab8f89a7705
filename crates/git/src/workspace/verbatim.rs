//! Moves a few *verbatim* files between a workspace and the repository, without starting git. A verbatim file is a regular
//! file with the very bytes of its blob: no filter, encoding or rule for line endings applies to it.

use super::Workspace;
use crate::{
    Error, Mode, Result, TreeEntry,
    error::IoContext,
    files,
    git_text::bytes_of,
    object_types::{ModeAndOid, ObjectKind},
    process_pool::field,
    unchanged::blob_id,
};
use std::{fs::File, io, os::unix::fs::OpenOptionsExt, path::Path};

/// With more files, starting git is quicker than asking it about each.
const MOST_FILES: usize = 32;

const CONVERTING_ATTRIBUTES: [&str; 6] = ["text", "crlf", "eol", "ident", "filter", "working-tree-encoding"];

impl Workspace {
    /// Whether there are few of these paths, and git surely converts the files at none of them.
    pub(super) fn are_verbatim<'a>(&self, paths: impl ExactSizeIterator<Item = &'a Path>) -> Result<bool> {
        let config = self.repo.config();
        // The path of an attributes file may be relative to the workspace.
        let has_settings = config.flag("core.autocrlf") == Some(true) || config.get("core.attributesfile").is_some();
        if has_settings || paths.len() > MOST_FILES {
            return Ok(false);
        }
        for path in paths {
            let has_rules = |folder: &Path| self.dir.join(folder).join(".gitattributes").symlink_metadata().is_ok();
            if may_be_special_to_git(bytes_of(path))
                || path.ancestors().skip(1).any(has_rules)
                || self.has_conversion_from_outside(path)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the attributes of the system, the user or `info/attributes` ask for a conversion.
    fn has_conversion_from_outside(&self, path: &Path) -> Result<bool> {
        let command =
            || self.repo.git_without_files().args(["check-attr", "-z", "--stdin"]).args(CONVERTING_ATTRIBUTES);
        let request = [bytes_of(path), b"\0"].concat();
        self.repo.batch_processes().read_attributes.request(command, &request, |answer| {
            let mut is_converted = false;
            for _ in CONVERTING_ATTRIBUTES {
                let _path = field(answer, 0)?;
                let _attribute = field(answer, 0)?;
                is_converted |= field(answer, 0)? != b"unspecified";
            }
            Ok(is_converted)
        })
    }

    /// Makes the workspace hold this verbatim file. One that is already right keeps its date, as build tools go by that.
    pub(super) fn write_verbatim(&self, file: &TreeEntry) -> Result<()> {
        let path = self.dir.join(&file.path);
        if let Some(parent) = files::blocking_parent(&self.dir, &file.path)? {
            return Err(io::Error::from(io::ErrorKind::NotADirectory)).cannot("write in", &self.dir.join(parent));
        }
        let is_executable = file.mode == Mode::Executable;
        if let Some(found) = files::inspect(&path)?.filter(|found| found.is_file()) {
            if files::is_executable(&found) == is_executable && blob_id(&path, &file.oid)? == file.oid {
                return Ok(());
            }
            files::remove(&path)?;
        }
        files::create_parent(&path)?;
        let mode = if is_executable { 0o777 } else { 0o666 };
        let target = File::options().write(true).create_new(true).mode(mode).open(&path).cannot("create", &path)?;
        let copied = self.repo.scan_blobs([&file.oid], |blob, _| Ok(io::copy(blob, &mut &target)))?.pop().flatten();
        copied.ok_or_else(|| Error::UnknownRevision { rev: file.oid.to_string() })?.map(drop).cannot("write", &path)
    }

    /// Stores these files as `git add` would, if all are verbatim. Returns their entries in the same order.
    pub(super) fn store_verbatim(&self, paths: &[impl AsRef<Path>]) -> Result<Option<Vec<ModeAndOid>>> {
        let config = self.repo.config();
        // With either setting, git may take the mode from the index.
        let trusts_modes = ["core.filemode", "core.symlinks"].iter().all(|key| config.flag(key) != Some(false));
        if !trusts_modes || !self.are_verbatim(paths.iter().map(AsRef::as_ref))? {
            return Ok(None);
        }
        let mut modes = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let Some(found) = files::inspect_within(&self.dir, path)?.filter(|it| it.is_file()) else {
                return Ok(None);
            };
            modes.push(if files::is_executable(&found) { Mode::Executable } else { Mode::File });
        }
        let store = |(mode, path)| Ok((mode, self.repo.store_file(ObjectKind::Blob, &self.dir.join(path))?));
        modes.into_iter().zip(paths).map(store).collect::<Result<_>>().map(Some)
    }
}

/// Whether a path must be left to git. Git checks each path that enters an index for the many spellings of `.git`. A
/// `.gitattributes` file also changes how other files are written.
pub(super) fn may_be_special_to_git(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').any(|name| {
        let folded: Vec<u8> = name.iter().filter(|byte| byte.is_ascii()).map(u8::to_ascii_lowercase).collect();
        folded.starts_with(b".git") || folded.iter().any(|byte| matches!(byte, b'~' | b'\\'))
    })
}

//! What is in an agent's workspace and is no part of its work: litter, and the user's untracked files.

use super::{error::Result, runner::WorkspaceRunner, snapshot::describe};
use crate::{attachments, files::path_text};
use greenrail_core::job::Inspection;
use greenrail_git::{FileChange, FileChangeStatus, FileKind, WorkspaceSnapshot};
use greenrail_languages::litter;
use greenrail_types::{
    attachment::Attachment,
    check::PathSet,
    ids::Oid,
    snapshot::{LeftOut, Snapshot},
    text::ShortList,
};
use std::path::Path;

impl WorkspaceRunner<'_> {
    /// `files`, with the user's untracked files at those of their paths that are free.
    pub(super) fn with_untracked(&self, files: Oid, attachments: &[Attachment]) -> Result<Oid> {
        let shared = self.job.shared;
        let mut placed = Vec::new();
        for (attachment, path) in attachments.iter().filter_map(|it| Some((it, Path::new(it.place()?)))) {
            let is_in_the_way = |other: &Path| other.starts_with(path) || path.starts_with(other);
            if !shared.repo.tracked_files(&files)?.iter().any(|file| is_in_the_way(&file.path)) {
                placed.push((path, attachments::content_of(&shared.home, &shared.run, attachment)?));
            }
        }
        if placed.is_empty() {
            return Ok(files);
        }
        Ok(shared.repo.with_files(&files, placed.iter().map(|(path, content)| (*path, Some(&content[..]))))?)
    }

    /// Saves an agent's work. What is left out of it is kept under a ref of its own.
    pub(super) fn save_work(
        &self,
        files: WorkspaceSnapshot,
        base: &Oid,
        inspection: &Inspection,
        save_as: &str,
    ) -> Result<Snapshot> {
        let repo = &self.job.shared.repo;
        let saver = self.saver(base, inspection)?;
        let changes = repo.changes(base, &files.tree)?;
        let mut added = changes.clone();
        added.retain(|change| change.status == FileChangeStatus::Added && change.kind == FileKind::File);
        let litter = self.litter_among(&added, base, inspection)?;
        let mut untracked = Vec::new();
        let mut edited = Vec::new();
        for attachment in &inspection.attachments {
            let Some(change) = added.iter().find(|change| change.path.to_str() == attachment.place()) else { continue };
            untracked.push(change.path.as_path());
            if self.is_edited(attachment, change)? {
                edited.push(change.path.as_path());
            }
        }
        if litter.is_empty() && untracked.is_empty() {
            return describe(&saver, saver.pin(files, changes, save_as)?, save_as);
        }
        let tree = repo.with_files(&files.tree, litter.iter().chain(&untracked).map(|path| (*path, None)))?;
        let mut work = saver.save(WorkspaceSnapshot { tree, ..files.clone() }, save_as)?;
        if !litter.is_empty() || !edited.is_empty() {
            let saved = format!("{save_as}-left-out");
            saver.pin(files, changes, &saved)?;
            let masker = self.environment(&[])?.masker();
            let listed = |paths: &[&Path]| ShortList::of(paths.iter().map(|path| masker.mask(&path_text(path))));
            work.left_out = Some(Box::new(LeftOut { litter: listed(&litter), untracked: listed(&edited), saved }));
        }
        Ok(work)
    }

    /// A file that was moved here, or that the task was asked for, is none.
    fn litter_among<'c>(&self, added: &'c [FileChange], base: &Oid, inspection: &Inspection) -> Result<Vec<&'c Path>> {
        let repo = &self.job.shared.repo;
        let new: Vec<_> = added.iter().filter(|change| change.new_blob.is_some()).collect();
        if new.is_empty() {
            return Ok(Vec::new());
        }
        let starts = repo.read_blobs(new.iter().flat_map(|change| &change.new_blob), litter::START_BYTES)?;
        let tracked = repo.tracked_files(base)?;
        let outputs = PathSet::validated(&inspection.outputs);
        let is_litter = |change: &FileChange, start: &[u8]| {
            let path = path_text(&change.path);
            litter::is_litter(&path, start, || tracked.iter().filter_map(|file| file.path.to_str()).collect())
                && !outputs.contains(&path)
                && !is_named(&path, &inspection.request)
                && change.renamed_from.is_none()
        };
        let found = new
            .into_iter()
            .zip(starts)
            .filter(|(change, start)| start.as_ref().is_some_and(|it| is_litter(change, &it.content)));
        Ok(found.map(|(change, _)| change.path.as_path()).collect())
    }

    fn is_edited(&self, attachment: &Attachment, change: &FileChange) -> Result<bool> {
        let shared = self.job.shared;
        let given = attachments::content_of(&shared.home, &shared.run, attachment)?;
        let now = shared.repo.read_blobs(&change.new_blob, given.len() as u64 + 1)?.pop().flatten();
        Ok(now.is_none_or(|now| now.content != given))
    }
}

/// A name such as `test` or `main` is in many a request that does not mean a compiled program.
fn is_named(path: &str, request: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    [path, name].iter().any(|name| name.contains(['.', '/']) && request.contains(name))
}

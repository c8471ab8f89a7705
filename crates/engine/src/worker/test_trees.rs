//! Makes the commits that tests are tried on: with tests put back, without the code of a change, or with a function
//! knocked out. No ref holds them.

use super::{error::Result, runner::JobContext};
use greenrail_core::job::Restore;
use greenrail_git::{Mode, Repo, TreeEntry};
use greenrail_languages::tamper;
use greenrail_types::ids::Oid;
use std::{collections::HashMap, path::Path};

/// The text of each file in the commit. `None` for one that is not there, is too large, or is not UTF-8.
pub(super) fn texts(job: JobContext<'_>, commit: &Oid, paths: &[String]) -> Result<Vec<Option<String>>> {
    let blobs = job.shared.repo.read_files(commit, paths, job.run_config.config.limits.file_bytes)?;
    let whole = blobs.into_iter().map(|blob| blob.filter(|blob| blob.is_whole()));
    Ok(whole.map(|blob| String::from_utf8(blob?.content).ok()).collect())
}

/// The commit with new texts in some of its files.
pub(super) fn with_texts(repo: &Repo, commit: &Oid, texts: &[(String, String)]) -> Result<Oid> {
    if texts.is_empty() {
        return Ok(commit.clone());
    }
    let texts: HashMap<_, _> = texts.iter().map(|(path, text)| (Path::new(path), text)).collect();
    let mut replacements = Vec::new();
    for file in repo.tracked_files(commit)?.iter().filter(|file| file.mode != Mode::Gitlink) {
        if let Some(text) = texts.get(file.path.as_path()) {
            let oid = repo.rewrite_content(&file.oid, |_, out| out.write_all(text.as_bytes()))?;
            replacements.push((file.path.clone(), TreeEntry { oid, ..file.clone() }));
        }
    }
    let tree = repo.replace_files(&repo.tree_of(commit)?, &replacements)?;
    Ok(repo.private_commit(&tree, commit, "Change files for a trial of the tests")?)
}

/// Of a file that holds both code and tests, only the tests go back.
pub(super) fn with_tests_put_back(job: JobContext<'_>, commit: &Oid, restore: &Restore) -> Result<Oid> {
    let versions = texts(job, commit, &restore.paths)?.into_iter().zip(texts(job, &restore.from, &restore.paths)?);
    let mut whole = Vec::new();
    let mut inline = Vec::new();
    for (path, (now, was)) in restore.paths.iter().zip(versions) {
        let settings = &job.run_config.config.tests;
        match now.and_then(|now| tamper::put_back(path, settings, &now, &was.unwrap_or_default())) {
            Some(text) => inline.push((path.clone(), text)),
            None => whole.push(path),
        }
    }
    let repo = &job.shared.repo;
    with_texts(repo, &repo.restore_paths(commit, &restore.from, &whole)?, &inline)
}

//! `init`: writing down what a run would otherwise work out for itself.

use super::{
    Service,
    import::Import,
    refuse_inside_a_run,
    settings::{REPOSITORY_FILE, infer_from},
};
use crate::error::{Error, Result};
use greenrail_git::Repo;
use greenrail_types::{config::Overrides, text};
use serde::Serialize;
use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// What to do about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
    /// Nothing is written, whether or not there is one.
    Preview,
}

#[derive(Clone, Debug, Serialize)]
pub struct WrittenFile {
    pub path: PathBuf,
    pub outcome: InitOutcome,
    /// Where the file that was replaced is now.
    pub backup: Option<PathBuf>,
    pub content: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Init {
    /// `greenrail.toml`.
    #[serde(flatten)]
    pub file: WrittenFile,
    pub agents: Vec<String>,
    pub checks: Vec<String>,
    pub setup: Vec<String>,
    /// What was found and why.
    pub notes: Vec<String>,
    pub import: Option<Import>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitOutcome {
    Written,
    Unchanged,
    Previewed,
}

impl Service {
    /// `import` names other systems' files and folders; an empty list stands for their usual places.
    pub fn init(&self, existing: Existing, import: Option<&[PathBuf]>) -> Result<Init> {
        let repo = self.repo()?;
        let mut init = self.draft(&repo, import)?;
        if existing == Existing::Preview {
            return Ok(init);
        }
        refuse_inside_a_run()?;
        let roles = init.import.iter_mut().flat_map(|import| &mut import.roles).map(|role| &mut role.file);
        write_all([&mut init.file].into_iter().chain(roles).collect(), existing, repo.root())?;
        if let Some(import) = &mut init.import {
            self.trust_imported(import).map_err(|cause| {
                Error::Failed(format!(
                    "the files are written, but nothing was trusted; mend this, and import again:\n{cause}"
                ))
            })?;
        }
        Ok(init)
    }

    fn draft(&self, repo: &Repo, import: Option<&[PathBuf]>) -> Result<Init> {
        let (import, imported) = import.map(|paths| self.read_import(repo, paths)).transpose()?.unzip();
        let mut inferred = infer_from(repo, &repo.head().map_err(Error::refused)?)?;
        // Without the repository's file, which is about to be replaced and may be broken.
        let config = self.settings(None, Overrides::default())?.config;
        let agents: Vec<_> = config.agents.keys().map(ToString::to_string).collect();
        let found = if agents.is_empty() { "none".into() } else { text::list(&agents) };
        // Agents are not declared, which would turn away a colleague who has another. So nothing here needs trust.
        let mut ending = format!("# With no [agents] here, everyone uses their own. Found on this machine: {found}.\n");
        if let Some(imported) = imported {
            if !imported.checks.is_empty() {
                inferred.checks = imported.checks;
                inferred.notes = vec!["The checks were imported, and any set-up was inferred.".into()];
            }
            ending = format!(
                "# Imported from {}.\n\
                 # If colleagues use other agents, move [agents], [tiers] and [models] to your own configuration.\n{}",
                text::list(imported.systems),
                imported.config
            );
        }
        let content = format!(
            "# Written by greenrail init. Try it with greenrail doctor; greenrail schema config lists every key.\n{}\n{ending}",
            inferred.to_toml()
        );
        if inferred.checks.is_empty() && !repo.dirty_paths()?.iter().all(|path| path == Path::new(REPOSITORY_FILE)) {
            inferred.notes.push("Only committed files were looked at, as only those are in a run.".into());
        }
        Ok(Init {
            file: WrittenFile::new(repo.root().join(REPOSITORY_FILE), content),
            agents,
            checks: inferred.checks.iter().map(|check| check.command.to_string()).collect(),
            setup: inferred.setup.iter().map(ToString::to_string).collect(),
            notes: inferred.notes,
            import,
        })
    }
}

impl WrittenFile {
    pub(super) fn new(path: PathBuf, content: String) -> Self {
        Self { path, outcome: InitOutcome::Previewed, backup: None, content }
    }
}

/// Writes nothing if any file is refused.
fn write_all(mut files: Vec<&mut WrittenFile>, existing: Existing, root: &Path) -> Result<()> {
    let is_unchanged = |file: &&mut WrittenFile| fs::read(&file.path).is_ok_and(|old| old == file.content.as_bytes());
    files.extract_if(.., |file| is_unchanged(file)).for_each(|file| file.outcome = InitOutcome::Unchanged);
    let folders = files.iter().flat_map(|file| file.path.ancestors().skip(1).take_while(|folder| *folder != root));
    // A clone could bring a link to the user's own roles, which need no trust.
    if let Some(link) = folders.into_iter().find(|folder| folder.symlink_metadata().is_ok_and(|it| !it.is_dir())) {
        return Err(Error::Refused(format!("{} is a link or a file; put a folder in its place", link.display())));
    }
    let there: Vec<_> = files.iter().map(|file| &file.path).filter(|path| path.symlink_metadata().is_ok()).collect();
    if existing == Existing::Refuse && !there.is_empty() {
        return Err(Error::Refused(format!(
            "{} {} there already; --dry-run shows what would be written, and --force writes it and keeps a copy",
            text::list(there.iter().map(|path| path.display())),
            if there.len() == 1 { "is" } else { "are" }
        )));
    }
    for file in files {
        file.backup = write_keeping_old(&file.path, &file.content).map_err(|cause| Error::file(&file.path, &cause))?;
        file.outcome = InitOutcome::Written;
    }
    Ok(())
}

/// Gives the name under which an earlier file is kept. No earlier copy is replaced, and no link is written through.
pub(super) fn write_keeping_old(path: &Path, content: &str) -> io::Result<Option<PathBuf>> {
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let name = |number: u64| path.with_added_extension(if number == 1 { "bak".into() } else { format!("bak{number}") });
    let backup = is_there(path).then(|| (1..).map(name).find(|name| !is_there(name))).flatten();
    backup.iter().try_for_each(|backup| fs::rename(path, backup))?;
    path.parent().into_iter().try_for_each(fs::create_dir_all)?;
    fs::File::create_new(path)?.write_all(content.as_bytes())?;
    Ok(backup)
}

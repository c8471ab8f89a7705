//! Resets a workspace to a tree, and runs the set-up commands, but only if their inputs have changed or their products
//! are gone.

use super::{error::Result, folder::SETUP, runner::WorkspaceRunner};
use crate::{
    dotenv::is_dotenv,
    files::{path_text, read_json, remove, write_atomically},
};
use greenrail_core::cause::Output;
use greenrail_git::{ShowChangesAs, Workspace};
use greenrail_languages::resolve;
use greenrail_types::{
    check::{Check, PathSet, WorkspaceCommand},
    ids::Oid,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};
use tracing::debug;

/// The record of a set-up that succeeded and made only ignored files. A reset undoes any other kind of set-up, so that
/// gets no record and runs every time.
#[derive(Serialize, Deserialize)]
struct SetupRecord {
    inputs: String,
    /// The ignored files that set-up made. Resets keep them while the inputs stay the same, even if `keep` does not
    /// name them.
    made: Vec<String>,
}

impl SetupRecord {
    fn patterns(&self) -> Vec<String> {
        self.made.iter().map(|path| format!("/{}", globset::escape(path).replace('\\', "\\\\"))).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct AfterReset {
    /// The digest of set-up's inputs, if it has to run.
    setup_due: Option<String>,
    dotenv_files: Vec<String>,
}

impl WorkspaceRunner<'_> {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        self.workspace_keeping(&self.setup_record().map(|record| record.patterns()).unwrap_or_default())
    }

    /// Resets the workspace to `files`, which git inside it sees as staged on `head`, and sets it up. A job does this
    /// once for each `round`, however often it is ordered: what it has run since may have written here.
    /// Returns the output of the set-up command that failed, if one did.
    pub(super) fn prepare(
        &mut self,
        round: usize,
        head: &Oid,
        files: &Oid,
        shown: ShowChangesAs,
    ) -> Result<Option<Output>> {
        let folder = self.job.folder;
        let reset = folder.once(&format!("reset-{round}"), || self.reset(head, files, shown))?;
        self.load_copied_secrets(&reset.dotenv_files);
        match reset.setup_due {
            Some(inputs) => folder.once(&format!("set-up-{round}"), || self.set_up(round, inputs)),
            None => Ok(None),
        }
    }

    /// Reads the secrets of the `copy` files again, for a job that adopts a running program and so skips `prepare`.
    pub(super) fn reload_copied_secrets(&mut self, round: usize) {
        if let Some(reset) = self.job.folder.read_step::<AfterReset>(&format!("reset-{round}")) {
            self.load_copied_secrets(&reset.dotenv_files);
        }
    }

    /// Makes set-up run again if an agent has changed its inputs. The agent has then probably changed its products too.
    pub(super) fn invalidate_setup<'p>(&self, mut changed: impl Iterator<Item = &'p str>) -> Result<()> {
        if self.slot.setup_record().exists() && changed.any(self.is_setup_input()) {
            remove(&self.slot.setup_record())?;
        }
        Ok(())
    }

    /// Returns a test for the inputs of set-up: the paths in `setup_inputs`, and the files that a set-up command names,
    /// such as its script.
    fn is_setup_input(&self) -> impl Fn(&str) -> bool {
        let settings = &self.job.run_config.config.workspace;
        let inputs = PathSet::validated(&settings.setup_inputs);
        let mut named = HashSet::new();
        for WorkspaceCommand { command, cwd } in &settings.setup {
            let words =
                command.0.iter().flat_map(|argument| argument.split([' ', ';', '=']).chain([argument.as_str()]));
            named.extend(words.filter_map(|word| resolve(cwd.as_deref().unwrap_or_default(), word)));
        }
        move |path| inputs.contains(path) || named.contains(path)
    }

    fn setup_record(&self) -> Option<SetupRecord> {
        read_json(&self.slot.setup_record())
    }

    fn reset(&self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<AfterReset> {
        self.job.control.fail_if_stopped()?;
        let inputs = self.inputs(files)?;
        let record = self.setup_record().filter(|record| Some(&record.inputs) == inputs.as_ref());
        let keep = record.as_ref().map(SetupRecord::patterns).unwrap_or_default();
        let reset = self.workspace_keeping(&keep)?.reset_with_change(head, files, shown)?;
        let is_there = |path: &String| self.slot.files().join(path).symlink_metadata().is_ok();
        let still_set_up = record.is_some_and(|record| record.made.iter().all(is_there));
        if !still_set_up {
            remove(&self.slot.setup_record())?;
        }
        Ok(AfterReset {
            setup_due: if still_set_up { None } else { inputs },
            dotenv_files: reset.copied.iter().filter(|path| is_dotenv(path)).map(path_text).collect(),
        })
    }

    /// A hash of everything that set-up depends on. `None` if there is no set-up.
    fn inputs(&self, files: &Oid) -> Result<Option<String>> {
        let settings = &self.job.run_config.config.workspace;
        if settings.setup.is_empty() {
            return Ok(None);
        }
        let mut digest = Sha256::new_with_prefix(serde_json::to_vec(settings)?);
        let is_input = self.is_setup_input();
        for file in self.job.shared.repo.tracked_files(files)? {
            let path = file.path.to_string_lossy();
            if is_input(&path) {
                digest.update(format!("{path}\0{}\0", file.oid));
            }
        }
        Ok(Some(format!("{:x}", digest.finalize())))
    }

    fn set_up(&self, round: usize, inputs: String) -> Result<Option<Output>> {
        let commands = &self.job.run_config.config.workspace.setup;
        debug!(commands = commands.len(), "setting the workspace up");
        let mut failure = None;
        for (index, command) in commands.iter().enumerate() {
            let part = format!("{SETUP}-{}", round * commands.len() + index + 1);
            let result =
                self.run_in(command.cwd.as_deref(), &part, &command.command, Check::DEFAULT_TIMEOUT, &BTreeMap::new())?;
            if !result.passed() {
                let command = self.environment(&[])?.masker().mask(&command.to_string());
                failure = Some(Output::Setup { command, tail: result.tail, end: result.end, fault: result.fault });
                break;
            }
        }
        // Record what set-up made even if it failed, so that those files are not taken for the agent's work.
        let traces = self.workspace()?.record_setup()?;
        // A teardown stops what set-up has started, so the next job needs set-up again.
        let lasts = self.job.run_config.config.workspace.teardown.is_none();
        if lasts && failure.is_none() && traces.untracked.is_empty() && traces.rewritten.is_empty() {
            let made = traces.ignored.iter().map(Path::new).map(path_text).collect();
            write_atomically(&self.slot.setup_record(), &serde_json::to_vec(&SetupRecord { inputs, made })?)?;
        }
        Ok(failure)
    }
}

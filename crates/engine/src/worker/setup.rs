//! Bringing a workspace to a tree, with all that set-up makes, and running set-up no more often than that takes.

use super::{error::Result, folder::SETUP, runner::WorkspaceRunner};
use crate::{
    dotenv::is_dotenv,
    files::{path_text, read_json, remove, write_whole},
};
use greenrail_git::{ShowChangesAs, Workspace};
use greenrail_types::{
    check::{Check, PathSet},
    ids::Oid,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};
use tracing::debug;

/// Left by a set-up that succeeded and made only ignored files. A reset undoes anything else, so that runs every time.
#[derive(Serialize, Deserialize)]
struct SetupRecord {
    inputs: String,
    /// Resets keep these for as long as the inputs stay the same, whether or not `keep` names them.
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

/// The command that failed, and the end of its output.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SetupFailure(pub(super) String);

impl WorkspaceRunner<'_> {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        self.workspace_keeping(&self.stamp().map(|stamp| stamp.patterns()).unwrap_or_default())
    }

    /// Resets the workspace to `files`, which git inside it sees as staged on `head`, and sets it up. A job does this
    /// once for each `round`, however often it is ordered: what it has run since may have written here.
    pub(super) fn prepare(
        &mut self,
        round: usize,
        head: &Oid,
        files: &Oid,
        shown: ShowChangesAs,
    ) -> Result<Option<SetupFailure>> {
        let folder = self.job.folder;
        let reset = folder.once(&format!("reset-{round}"), || self.reset(head, files, shown))?;
        self.learn_secrets(&reset.dotenv_files);
        match reset.setup_due {
            Some(inputs) => folder.once(&format!("set-up-{round}"), || self.set_up(round, inputs)),
            None => Ok(None),
        }
    }

    /// For a job that picks up a program which was started after `prepare`.
    pub(super) fn recall_secrets(&mut self, round: usize) {
        if let Some(reset) = self.job.folder.recall::<AfterReset>(&format!("reset-{round}")) {
            self.learn_secrets(&reset.dotenv_files);
        }
    }

    /// An agent that changed set-up's inputs has most likely changed its products to match.
    pub(super) fn invalidate_setup<'p>(&self, mut changed: impl Iterator<Item = &'p str>) -> Result<()> {
        if self.slot.stamp().exists() && changed.any(self.is_setup_input()) {
            remove(&self.slot.stamp())?;
        }
        Ok(())
    }

    /// True of `setup_inputs`, and of the files that a set-up command names, such as its script.
    fn is_setup_input(&self) -> impl Fn(&str) -> bool {
        let settings = &self.job.run_config.config.workspace;
        let inputs = PathSet::validated(&settings.setup_inputs);
        let arguments = settings.setup.iter().flat_map(|command| &command.0);
        let words = arguments.flat_map(|argument| argument.split([' ', ';', '=']).chain([argument.as_str()]));
        let named: HashSet<_> = words.map(|word| word.trim_start_matches("./")).collect();
        move |path| inputs.contains(path) || named.contains(path)
    }

    fn stamp(&self) -> Option<SetupRecord> {
        read_json(&self.slot.stamp())
    }

    fn reset(&self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<AfterReset> {
        self.job.control.go_on()?;
        let inputs = self.inputs(files)?;
        let stamp = self.stamp().filter(|stamp| Some(&stamp.inputs) == inputs.as_ref());
        let keep = stamp.as_ref().map(SetupRecord::patterns).unwrap_or_default();
        let reset = self.workspace_keeping(&keep)?.reset_with_change(head, files, shown)?;
        let is_there = |path: &String| self.slot.files().join(path).symlink_metadata().is_ok();
        let still_set_up = stamp.is_some_and(|stamp| stamp.made.iter().all(is_there));
        if !still_set_up {
            remove(&self.slot.stamp())?;
        }
        Ok(AfterReset {
            setup_due: inputs.filter(|_| !still_set_up),
            dotenv_files: reset.copied.iter().filter(|path| is_dotenv(path)).map(path_text).collect(),
        })
    }

    /// A digest of all that set-up rests on; `None` if there is no set-up.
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

    fn set_up(&self, round: usize, inputs: String) -> Result<Option<SetupFailure>> {
        let commands = &self.job.run_config.config.workspace.setup;
        debug!(commands = commands.len(), "setting the workspace up");
        let mut failure = None;
        for (index, command) in commands.iter().enumerate() {
            let part = format!("{SETUP}-{}", round * commands.len() + index + 1);
            let ran = self.run(&part, command, Check::DEFAULT_TIMEOUT, &BTreeMap::new())?;
            if !ran.passed() {
                let command = self.environment(&[])?.masker().mask(&command.to_string());
                failure = Some(SetupFailure(format!("the set-up command `{command}` failed:\n{}", ran.output)));
                break;
            }
        }
        // Also after a failure: what it left is no work of the agent's.
        let traces = self.workspace()?.record_setup()?;
        if failure.is_none() && traces.untracked.is_empty() && traces.rewritten.is_empty() {
            let made = traces.ignored.iter().map(Path::new).map(path_text).collect();
            write_whole(&self.slot.stamp(), &serde_json::to_vec(&SetupRecord { inputs, made })?)?;
        }
        Ok(failure)
    }
}

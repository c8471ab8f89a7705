//! Resets a workspace to a tree, and runs the set-up commands unless what they last made is still exactly what they
//! would make for this tree.

use super::{
    carry_over::Caches,
    error::Result,
    fingerprint::{AddedCaches, Fingerprint},
    folder::SETUP,
    runner::{HomeChanges, WorkspaceRunner},
    setup_record::{Lasts, Products, RecordedPaths, SetupRecord, patterns},
    setup_sources::{self, TreePart},
};
use crate::{
    confinement::Confinement,
    dotenv::is_dotenv,
    files::{path_text, read_json, remove, write_atomically},
    pool::Kind,
};
use greenrail_core::cause::Output;
use greenrail_git::{SetupTraces, ShowChangesAs, TreeEntry, Workspace};
use greenrail_languages::{
    products::{Product, installs_a_copy, is_by_product},
    resolve, tamper,
};
use greenrail_types::{
    check::{PathSet, WorkspaceCommand},
    ids::Oid,
    text::ShortList,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};
use tracing::debug;

#[derive(Serialize, Deserialize)]
struct AfterReset {
    /// The digest of set-up's inputs, if it has to run.
    setup_due: Option<String>,
    dotenv_files: Vec<String>,
    /// The build caches that were there before set-up.
    #[serde(default)]
    caches: Vec<PathBuf>,
    /// Whether the last set-up built something from the tree. If that is among the caches, the next need not touch it.
    #[serde(default)]
    setup_builds: bool,
    /// Whether what the last set-up installed is still there.
    #[serde(default)]
    is_installed: bool,
    #[serde(default)]
    borrowed: Vec<PathBuf>,
}

impl WorkspaceRunner<'_> {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        let record = read_json::<RecordedPaths>(&self.slot.setup_record());
        let made = record.iter().flat_map(|record| record.installed.paths.iter().chain(&record.built.paths));
        self.workspace_keeping(&patterns(made))
    }

    pub(super) fn installed_paths(&self) -> Vec<PathBuf> {
        read_json::<RecordedPaths>(&self.slot.setup_record()).map(|record| record.installed.paths).unwrap_or_default()
    }

    /// Resets the workspace to `files`, which git inside it sees as staged on `head`, and sets it up. A job does this
    /// once for each `round`, however often it is ordered: what it has run since may have written here.
    /// Returns how set-up failed, if it did.
    pub(super) fn prepare(
        &mut self,
        round: usize,
        head: &Oid,
        files: &Oid,
        shown: ShowChangesAs,
    ) -> Result<Option<Output>> {
        let folder = self.job.folder;
        let reset = folder.once(&format!("reset-{round}"), || self.reset(head, files, shown))?;
        self.take_up(&reset);
        match &reset.setup_due {
            Some(inputs) => folder.once(&format!("set-up-{round}"), || self.set_up(round, files, inputs, &reset)),
            None => Ok(None),
        }
    }

    /// Like [`Self::prepare`], without the set-up.
    pub(super) fn check_out(&mut self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<()> {
        let reset = self.job.folder.once("reset-0", || self.reset(head, files, shown))?;
        self.take_up(&reset);
        Ok(())
    }

    /// Reads what the reset found, for a job that adopts a running program and so skips `prepare`.
    pub(super) fn reload_copied_secrets(&mut self, round: usize) {
        if let Some(reset) = self.job.folder.read_step::<AfterReset>(&format!("reset-{round}")) {
            self.take_up(&reset);
        }
    }

    fn take_up(&mut self, reset: &AfterReset) {
        self.load_copied_secrets(&reset.dotenv_files);
        self.borrowed.get_mut().extend(reset.borrowed.iter().cloned());
    }

    fn reset(&self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<AfterReset> {
        self.job.control.fail_if_stopped()?;
        self.choose_place()?;
        let caches = self.renew_caches()?;
        let is_renewed = matches!(caches, Caches::Renewed(_));
        let has_setup = !self.job.run_config.config.workspace.setup.is_empty();
        let tree = if has_setup { self.job.shared.repo.tracked_files(files)? } else { Vec::new() };
        let inputs = if has_setup { Some(self.inputs(&tree)?) } else { None };
        let mark = self.run_mark()?;
        let mut last: Option<SetupRecord> = read_json(&self.slot.setup_record());
        if let Some(record) = &mut last
            && self.has_landed(record)?
        {
            record.only_for = None;
            record.agents_changes = TreePart::default();
            write_atomically(&self.slot.setup_record(), &serde_json::to_vec(record)?)?;
        }
        let varied = if has_setup { self.varied_tree()? } else { None };
        let usable = last.as_ref().filter(|record| {
            Some(&record.inputs) == inputs.as_ref()
                && record.only_for.as_ref().is_none_or(|run| *run == mark)
                && record.sources.is_same_in(&tree)
                && record.agents_changes.is_same_in(varied.as_ref().unwrap_or(&tree))
        });
        let current = usable.filter(|record| match &record.lasts {
            Lasts::WhileInputsStay => true,
            Lasts::WhileFilesAre(built_from) => built_from == files && !is_renewed,
            Lasts::OneJob => false,
        });
        let installed = usable.map(|record| &record.installed);
        let built = current.map(|record| &record.built);
        let keep = patterns(installed.into_iter().chain(built).flat_map(|products| &products.paths));
        let reset = self.workspace_keeping(&keep)?.reset_with_change(head, files, shown)?;

        let added = if is_renewed { AddedCaches::Removed } else { AddedCaches::Kept };
        let is_installed = self.restore(installed, &reset.kept, self.installed_elsewhere()?, added)?;
        let is_set_up = is_installed && self.restore(built, &reset.kept, None, added)?;
        if !is_set_up {
            remove(&self.slot.setup_record())?;
        }
        if !is_installed {
            self.slot.discard(&self.slot.installed())?;
        }
        if !is_installed || usable.is_some_and(|record| record.only_for.is_none()) {
            self.undo_changes_to_downloads()?;
        }

        let mut kept_caches = Vec::new();
        for path in reset.kept {
            let is_among = |products: &Products| products.paths.iter().any(|made| made.starts_with(&path));
            let stays = match &last {
                Some(last) if is_among(&last.installed) => is_installed,
                Some(last) if is_among(&last.built) => is_set_up,
                // Packages that set-up did not install follow no manifest.
                _ if Product::at(&path_text(&path)) == Product::Dependencies => false,
                _ if matches!(&caches, Caches::Renewed(seeded) if !seeded.contains(&path)) => false,
                _ => {
                    kept_caches.push(path);
                    continue;
                }
            };
            if !stays {
                self.slot.discard(&self.slot.files().join(path))?;
            }
        }
        self.slot.empty_bin();
        if is_renewed {
            self.finish_renewal()?;
        }
        if !self.is_users_own(files) {
            self.distrust_caches()?;
        }
        Ok(AfterReset {
            setup_due: if is_set_up { None } else { inputs },
            dotenv_files: reset.copied.iter().filter(|path| is_dotenv(path)).map(path_text).collect(),
            caches: kept_caches,
            setup_builds: last.is_some_and(|last| matches!(last.lasts, Lasts::WhileFilesAre(_))),
            is_installed,
            borrowed: reset.borrowed,
        })
    }

    /// Whether a set-up that ran on an agent's tree ran on what is now the user's own. Without a view that is not enough,
    /// because what it downloaded is gone.
    fn has_landed(&self, record: &SetupRecord) -> Result<bool> {
        let (Some(_), Some(tree), Some(base)) = (&record.only_for, &record.only_from, &self.job.run_config.base) else {
            return Ok(false);
        };
        Ok(self.confinement()? == Confinement::View && self.job.shared.repo.tree_of(base).is_ok_and(|it| it == *tree))
    }

    /// If programs see the workspace at its own path, makes that path one on which they work.
    fn choose_place(&self) -> Result<()> {
        let shared = self.job.shared;
        if self.shown_at_checkout()?.is_none() && !self.slot.is_for_a_person() {
            self.slot.move_to_plain_path(shared.users_home(), shared.repo.root())?;
            shared.project_checkout().map_or(Ok(()), |checkout| self.slot.link_neighbours(checkout))?;
        }
        Ok(())
    }

    /// The folder with what set-up installed outside the workspace, if later programs can write to it.
    fn installed_elsewhere(&self) -> Result<Option<PathBuf>> {
        Ok((self.confinement()? != Confinement::View).then(|| self.slot.installed()))
    }

    fn on_disk(&self, paths: &[PathBuf], also: Option<PathBuf>) -> Vec<PathBuf> {
        let files = self.slot.files();
        paths.iter().map(|path| files.join(path)).chain(also).collect()
    }

    /// Takes out what has been added to the products. Returns whether they are then as set-up left them.
    fn restore(
        &self,
        products: Option<&Products>,
        kept: &[PathBuf],
        also: Option<PathBuf>,
        added: AddedCaches,
    ) -> Result<bool> {
        let Some(Products { paths, fingerprint }) = products else { return Ok(false) };
        // A path that the reset did not keep may lead through a link.
        let are_kept = paths.iter().all(|path| kept.iter().any(|kept| path.starts_with(kept)));
        Ok(are_kept && fingerprint.restore(&self.on_disk(paths, also), added)?)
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

    fn varied_tree(&self) -> Result<Option<Vec<TreeEntry>>> {
        Ok(self.varies.as_ref().map(|commit| self.job.shared.repo.tracked_files(commit)).transpose()?)
    }

    /// Whether there is a set-up, and it has the same inputs in both commits.
    pub(super) fn has_same_setup(&self, one: &Oid, other: &Oid) -> Result<bool> {
        let inputs = |commit| self.inputs(&self.job.shared.repo.tracked_files(commit)?);
        Ok(!self.job.run_config.config.workspace.setup.is_empty() && inputs(one)? == inputs(other)?)
    }

    /// A hash of set-up's commands and inputs.
    fn inputs(&self, tree: &[TreeEntry]) -> Result<String> {
        let settings = &self.job.run_config.config.workspace;
        let mut digest = Sha256::new_with_prefix(serde_json::to_vec(settings)?);
        digest.update(format!("{:?} {:?}", self.confinement()?, self.workspace_as_seen()?));
        let is_input = self.is_setup_input();
        for file in tree {
            let path = file.path.to_string_lossy();
            if is_input(&path) {
                digest.update(format!("{path}\0{}\0", file.oid));
            }
        }
        Ok(format!("{:x}", digest.finalize()))
    }

    fn set_up(&self, round: usize, files: &Oid, inputs: &str, reset: &AfterReset) -> Result<Option<Output>> {
        let config = &self.job.run_config.config;
        let commands = &config.workspace.setup;
        debug!(commands = commands.len(), "setting the workspace up");
        let mut failure = None;
        for (index, command) in commands.iter().enumerate() {
            let result = self.run_setup(&format!("{SETUP}-{}", round * commands.len() + index + 1), command)?;
            if !result.passed() {
                let command = self.environment(&[])?.masker().mask(&command.to_string());
                failure = Some(Output::Setup { command, tail: result.tail, end: result.end, fault: result.fault });
                break;
            }
        }
        // Record what set-up made even if it failed, so that those files are not taken for the agent's work.
        let traces = self.workspace()?.record_setup()?;
        let tests = tamper::tests_among(traces.rewritten.iter().map(path_text), &config.tests);
        if failure.is_none() && !tests.is_empty() {
            failure = Some(Output::SetupRewroteTests { paths: ShortList::of(tests).first });
        }
        if failure.is_none() {
            self.keep_downloads(HomeChanges::Kept)?;
            let record = self.record_of(traces, files, inputs, reset)?;
            write_atomically(&self.slot.setup_record(), &serde_json::to_vec(&record)?)?;
        }
        Ok(failure)
    }

    fn record_of(&self, mut traces: SetupTraces, files: &Oid, inputs: &str, reset: &AfterReset) -> Result<SetupRecord> {
        let settings = &self.job.run_config.config.workspace;
        let workspace = self.workspace_keeping(&[])?;
        let mut builds = reset.setup_builds || settings.setup.iter().any(|it| installs_a_copy(&it.command.0));
        let mut installed = Vec::new();
        let mut built = Vec::new();
        if self.has_many_rounds {
            let made: BTreeSet<_> =
                traces.untracked.drain(..).map(|path| outermost_product(&path).to_owned()).collect();
            traces.ignored.retain(|path| !path.ancestors().any(|folder| made.contains(folder)));
            traces.ignored.extend(made);
        }
        // A name that is not text cannot be recorded, so the next reset removes the file.
        let (made, unnamed): (Vec<_>, Vec<_>) = traces.ignored.into_iter().partition(|path| path.to_str().is_some());
        for path in made.into_iter().filter(|path| !reset.caches.contains(path)) {
            match Product::at(&path_text(&path)) {
                Product::Cache if workspace.keeps(&path) || path.ends_with("__pycache__") => {}
                Product::Build => {
                    builds = true;
                    built.extend((!workspace.keeps(&path)).then_some(path));
                }
                // This may be generated from any file, as a parser is from a grammar.
                Product::Unknown if !workspace.keeps(&path) && !is_by_product(&path_text(&path)) => {
                    builds = true;
                    built.push(path);
                }
                Product::Dependencies | Product::Cache | Product::Unknown => installed.push(path),
            }
        }
        let is_undone = !(traces.untracked.is_empty() && traces.rewritten.is_empty() && unnamed.is_empty());
        let lasts = if is_undone || settings.teardown.is_some() {
            Lasts::OneJob
        } else if builds {
            Lasts::WhileFilesAre(files.clone())
        } else {
            Lasts::WhileInputsStay
        };
        let products =
            |paths: Vec<PathBuf>, also| Products { fingerprint: Fingerprint::of(&self.on_disk(&paths, also)), paths };
        let is_trusted = self.has_clean_caches();
        let may_land = !is_trusted && !reset.is_installed;
        let tree = self.job.shared.repo.tracked_files(files)?;
        Ok(SetupRecord {
            inputs: inputs.to_owned(),
            sources: self.sources_of(&installed, &tree),
            agents_changes: self.agents_changes(self.varied_tree()?.as_ref().unwrap_or(&tree))?,
            only_for: if is_trusted { None } else { Some(self.run_mark()?) },
            only_from: if may_land { Some(self.job.shared.repo.tree_of(files)?) } else { None },
            lasts,
            installed: products(installed, self.installed_elsewhere()?),
            built: products(built, None),
        })
    }

    fn sources_of(&self, installed: &[PathBuf], tree: &[TreeEntry]) -> TreePart {
        let root = self.slot.files();
        let mut paths = setup_sources::named_files(&root, tree, self.is_setup_input());
        paths.extend(setup_sources::copied_files(&root, tree, &self.on_disk(installed, Some(self.slot.installed()))));
        TreePart::of(paths, tree)
    }

    fn agents_changes(&self, tree: &[TreeEntry]) -> Result<TreePart> {
        // No verdict comes from an agent's workspace, so a correction need not wait for a new install.
        if self.slot.kind() == Some(Kind::Agents) {
            return Ok(TreePart::default());
        }
        let base = self.job.run_config.base.as_ref().map(|base| self.job.shared.repo.tracked_files(base));
        Ok(TreePart::of(setup_sources::differences(&base.transpose()?.unwrap_or_default(), tree), tree))
    }
}

/// The folder of installed packages that a file is in, or else the file.
fn outermost_product(file: &Path) -> &Path {
    file.ancestors().filter(|path| Product::at(&path_text(path)) == Product::Dependencies).last().unwrap_or(file)
}

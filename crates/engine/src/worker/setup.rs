//! Resets a workspace to a tree, and runs the set-up commands unless what they last made is still exactly what they
//! would make for this tree.

use super::{
    carry_over::Caches,
    error::Result,
    fingerprint::AddedCaches,
    folder::SETUP,
    runner::{HomeChanges, WorkspaceRunner},
    setup_record::{AfterReset, Lasts, Products, RecordedPaths, SetupRecord, Wanted, patterns},
    setup_sharing::Start,
    setup_sources::TreePart,
};
use crate::{
    confinement::Confinement,
    dotenv::is_dotenv,
    files::{path_text, read_json, remove, write_atomically},
    pool::Kind,
};
use greenrail_core::cause::Output;
use greenrail_git::{ShowChangesAs, TreeEntry, Workspace};
use greenrail_languages::{products::Product, resolve, tamper};
use greenrail_types::{
    check::{PathSet, WorkspaceCommand},
    ids::Oid,
    text::ShortList,
};
use sha2::{Digest, Sha256};
use std::{collections::HashSet, path::PathBuf};
use tracing::debug;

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
        if reset.setup_due.is_none() {
            return self.leave_out_products(round, &reset).map(|()| None);
        }
        // Other jobs wait for this one's install while it has the turn.
        let mut turn = None;
        let start = folder.once(&format!("start-{round}"), || self.choose_start(files, &reset, &mut turn))?;
        let reset = match start {
            Start::NothingLeftToDo => return Ok(None),
            Start::OnShared { builds } => AfterReset { is_installed: true, setup_builds: builds, ..reset },
            Start::ForAll | Start::ForThisWorkspace => reset,
        };
        let failure = folder.once(&format!("set-up-{round}"), || self.set_up(round, files, &reset))?;
        if failure.is_none() && start == Start::ForAll {
            folder.once(&format!("shared-{round}"), || self.share_install(round))?;
        }
        Ok(failure)
    }

    /// Call this before round 0 of a job that has no other. If the workspace has no set-up that this run may use, this makes
    /// one on the user's own commit. That serves later trees and runs, and one made on an agent's `commit` would not.
    pub(super) fn install_on_base_first(&mut self, commit: &Oid) -> Result<()> {
        let settings = &self.job.run_config.config.workspace;
        let has_begun = self.job.folder.read_step::<AfterReset>("reset-0").is_some();
        if self.is_users_own(commit) || has_begun || settings.setup.is_empty() || settings.teardown.is_some() {
            return Ok(());
        }
        let mark = self.run_mark()?;
        let record = read_json::<RecordedPaths>(&self.slot.setup_record());
        let has_one = record.is_some_and(|record| record.only_for.is_none_or(|run| run == mark));
        if has_one { Ok(()) } else { self.prepare_base_if_alike(1, commit) }
    }

    /// Prepares the user's own commit as `round`, if there is a set-up and it has the same inputs there as in `commit`.
    pub(super) fn prepare_base_if_alike(&mut self, round: usize, commit: &Oid) -> Result<()> {
        let base = self.job.run_config.base.as_ref().filter(|base| self.job.shared.repo.tree_of(base).is_ok());
        if let Some(base) = base
            && self.has_same_setup(base, commit)?
        {
            self.prepare(round, base, base, ShowChangesAs::Unstaged)?;
        }
        Ok(())
    }

    /// Like [`Self::prepare`], for a call that only reads the code. It does not wait for an install from nothing.
    pub(super) fn prepare_for_reading(&mut self, head: &Oid, files: &Oid) -> Result<Option<Output>> {
        let reset = self.job.folder.once("reset-0", || self.reset(head, files, ShowChangesAs::Unstaged))?;
        let is_quick = reset.setup_due.is_none() || reset.is_installed || self.finds_shared_install(files)?;
        if is_quick || self.job.run_config.config.workspace.teardown.is_some() {
            return self.prepare(0, head, files, ShowChangesAs::Unstaged);
        }
        self.take_up(&reset);
        // A set-up among caches that an agent has had would serve no other run.
        remove(&self.slot.cache_history())?;
        Ok(None)
    }

    /// Keeps what an earlier set-up made out of this job's snapshots.
    fn leave_out_products(&self, round: usize, reset: &AfterReset) -> Result<()> {
        if !reset.has_unignored || self.has_many_rounds {
            return Ok(());
        }
        self.job.folder.once(&format!("left-out-{round}"), || Ok(self.workspace()?.record_setup().map(drop)?))
    }

    /// Like [`Self::prepare`], without the set-up.
    pub(super) fn check_out(&mut self, head: &Oid, files: &Oid, shown: ShowChangesAs) -> Result<()> {
        let reset = self.job.folder.once("reset-0", || self.reset(head, files, shown))?;
        self.take_up(&reset);
        self.leave_out_products(0, &reset)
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
        let wanted = if has_setup { Some(self.wanted(files)?) } else { None };
        let mut last: Option<SetupRecord> = read_json(&self.slot.setup_record());
        if let Some(record) = &mut last
            && self.trust_if_landed(record)?
        {
            write_atomically(&self.slot.setup_record(), &serde_json::to_vec(record)?)?;
        }
        let usable = match (&last, &wanted) {
            (Some(record), Some(wanted)) if record.serves(wanted) && self.may_keep_install(wanted)? => Some(record),
            _ => None,
        };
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
        if is_installed {
            self.uncover_layered_paths()?;
        } else {
            self.slot.discard(&self.slot.installed())?;
            self.slot.leave_install()?;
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
            setup_due: if is_set_up { None } else { wanted.map(|wanted| wanted.inputs) },
            dotenv_files: reset.copied.iter().filter(|path| is_dotenv(path)).map(path_text).collect(),
            caches: kept_caches,
            setup_builds: last.is_some_and(|last| matches!(last.lasts, Lasts::WhileFilesAre(_))),
            is_installed,
            has_unignored: reset.has_unignored,
            borrowed: reset.borrowed,
        })
    }

    /// Lets every run use a set-up that ran on an agent's tree, if that tree is now the user's own. Returns whether it
    /// did. Without a view that is not enough, because what the set-up downloaded is gone.
    pub(super) fn trust_if_landed(&self, record: &mut SetupRecord) -> Result<bool> {
        let (Some(_), Some(tree), Some(base)) = (&record.only_for, &record.only_from, &self.job.run_config.base) else {
            return Ok(false);
        };
        let has_landed =
            self.confinement()? == Confinement::View && self.job.shared.repo.tree_of(base).is_ok_and(|it| it == *tree);
        if has_landed {
            record.only_for = None;
            record.agents_changes = TreePart::default();
        }
        Ok(has_landed)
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
    pub(super) fn installed_elsewhere(&self) -> Result<Option<PathBuf>> {
        Ok((self.confinement()? != Confinement::View).then(|| self.slot.installed()))
    }

    pub(super) fn on_disk(&self, paths: &[PathBuf], also: Option<PathBuf>) -> Vec<PathBuf> {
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
    pub(super) fn is_setup_input(&self) -> impl Fn(&str) -> bool {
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

    pub(super) fn wanted(&self, files: &Oid) -> Result<Wanted> {
        let repo = &self.job.shared.repo;
        let tree = repo.tracked_files(files)?;
        Ok(Wanted {
            inputs: self.inputs(&tree)?,
            run: self.run_mark()?,
            tree,
            varied: self.varies.as_ref().map(|commit| repo.tracked_files(commit)).transpose()?,
            is_for_an_agent: self.slot.kind() == Some(Kind::Agents),
        })
    }

    /// Whether there is a set-up, and it has the same inputs in both commits.
    fn has_same_setup(&self, one: &Oid, other: &Oid) -> Result<bool> {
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

    fn set_up(&self, round: usize, files: &Oid, reset: &AfterReset) -> Result<Option<Output>> {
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
            let record = self.record_of(traces, files, &self.wanted(files)?, reset)?;
            write_atomically(&self.slot.setup_record(), &serde_json::to_vec(&record)?)?;
        }
        Ok(failure)
    }
}

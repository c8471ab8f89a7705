//! Sorts what a set-up has left into what it installed and what it built, and works out for how long that serves.

use super::{
    error::Result,
    fingerprint::Fingerprint,
    runner::WorkspaceRunner,
    setup_record::{AfterReset, Lasts, Products, SetupRecord, Wanted},
    setup_sources::{self, TreePart},
};
use crate::files::path_text;
use greenrail_git::{SetupTraces, TreeEntry};
use greenrail_languages::products::{Product, installs_a_copy, is_by_product};
use greenrail_types::ids::Oid;
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

impl WorkspaceRunner<'_> {
    pub(super) fn record_of(
        &self,
        mut traces: SetupTraces,
        files: &Oid,
        wanted: &Wanted,
        reset: &AfterReset,
    ) -> Result<SetupRecord> {
        let settings = &self.job.run_config.config.workspace;
        let workspace = self.workspace_keeping(&[])?;
        let mut builds = reset.setup_builds || settings.setup.iter().any(|it| installs_a_copy(&it.command.0));
        let layered = self.layered_paths();
        let mut installed = layered.clone();
        let mut built = Vec::new();
        let tree = &wanted.tree;
        // Anything else may show that set-up does more than install, such as start a service.
        let is_lasting = |path: &PathBuf| {
            let path = path_text(path);
            self.has_many_rounds
                || is_by_product(&path)
                || matches!(Product::at(&path), Product::Dependencies | Product::Cache)
        };
        let (unignored, others): (BTreeSet<_>, BTreeSet<_>) =
            outermost_untracked(&traces.untracked, tree).into_iter().partition(is_lasting);
        traces.ignored.retain(|path| !path.ancestors().any(|folder| unignored.contains(folder)));
        traces.ignored.extend(unignored.iter().cloned());
        // A name that is not text cannot be recorded, so the next reset removes the file.
        let (made, unnamed): (Vec<_>, Vec<_>) = traces.ignored.into_iter().partition(|path| path.to_str().is_some());
        let is_known = |path: &PathBuf| reset.caches.contains(path) || layered.iter().any(|it| path.starts_with(it));
        for path in made.into_iter().filter(|path| !is_known(path)) {
            match Product::at(&path_text(&path)) {
                Product::Cache if workspace.keeps(&path) || path.ends_with("__pycache__") => {}
                Product::Build => {
                    builds = true;
                    built.extend((!workspace.keeps(&path) || unignored.contains(&path)).then_some(path));
                }
                // This may be generated from any file, as a parser is from a grammar.
                Product::Unknown if !workspace.keeps(&path) && !is_by_product(&path_text(&path)) => {
                    builds = true;
                    built.push(path);
                }
                Product::Dependencies | Product::Cache | Product::Unknown => installed.push(path),
            }
        }
        // Git lists both a folder and its entries if the folder's own `.gitignore` ignores them, as a `.venv`'s does.
        installed.sort();
        installed.dedup_by(|path, earlier| path.starts_with(earlier));
        let is_undone = !(others.is_empty() && traces.rewritten.is_empty() && unnamed.is_empty());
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
        Ok(SetupRecord {
            inputs: wanted.inputs.clone(),
            sources: self.sources_of(&installed, tree),
            agents_changes: self.agents_changes(wanted.agents_tree())?,
            only_for: if is_trusted { None } else { Some(wanted.run.clone()) },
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
        let base = self.job.run_config.base.as_ref().map(|base| self.job.shared.repo.tracked_files(base));
        Ok(TreePart::of(setup_sources::differences(&base.transpose()?.unwrap_or_default(), tree), tree))
    }
}

/// For each of these untracked files, the outermost folder around it that has no tracked file, or else the file.
fn outermost_untracked(files: &[PathBuf], tree: &[TreeEntry]) -> BTreeSet<PathBuf> {
    let tracked: HashSet<&Path> = tree.iter().flat_map(|file| file.path.ancestors()).chain([Path::new("")]).collect();
    let outermost =
        |file: &PathBuf| file.ancestors().take_while(|path| !tracked.contains(path)).last().map(Path::to_owned);
    files.iter().filter_map(outermost).collect()
}

//! Remembers on which files, and in which environment, a check has passed, so that a later run need not check its base.

use super::{error::Result, runner::WorkspaceRunner};
use crate::files::{changed_at, create_private, entries, read_json, remove, write_atomically};
use greenrail_core::job::{CheckJob, CheckOutcome};
use sha2::{Digest, Sha256};
use std::{
    env,
    ffi::OsStr,
    fs::File,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

const LONGEST_MEMORY: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A repository keeps so many passes on bases, and as many others. Each has the names of all its tests.
const MOST_PASSES: usize = 64;

/// The starts of the names of variables that differ between two jobs or two terminals, and that no check goes by.
const PASSING_VARIABLES: &str = "GREENRAIL_SLOT GREENRAIL_PORT TMPDIR TMPPREFIX _ OLDPWD PWD SHLVL TERM_SESSION_ID \
    ITERM_ KITTY_ WEZTERM_ GNOME_TERMINAL_ KONSOLE_ WT_SESSION WINDOWID TMUX SSH_ GPG_TTY XDG_SESSION_ VSCODE_";

/// Where the pass of one check on one tree is kept.
pub(super) struct RememberedPass {
    /// Bases have a folder of their own, so that the many passes of a long run do not push them out.
    as_base: PathBuf,
    as_work: PathBuf,
    /// A folder with an empty file for each set of manifests with which the check has run on the user's own commit.
    seeded: PathBuf,
    /// The hash of all but the tree.
    setting: String,
}

impl WorkspaceRunner<'_> {
    pub(super) fn remembered_pass(&self, job: &CheckJob) -> Result<RememberedPass> {
        let shared = self.job.shared;
        let config = &self.job.run_config.config;
        let settings = (&job.check, &config.workspace, &config.sandbox, env!("CARGO_PKG_VERSION"));
        let mut digest = Sha256::new_with_prefix(serde_json::to_vec(&settings)?);
        digest.update(format!("{:?}", self.confinement()?));
        let mut variables = self.user_environment(&[])?.for_commands().variables;
        variables.retain(|name, _| !is_passing(name));
        digest.update(format!("{variables:?}"));

        // A folder changes when a program in it is installed or upgraded.
        let mut outside: Vec<PathBuf> = variables.get(OsStr::new("PATH")).iter().flat_map(env::split_paths).collect();
        let commands = config.workspace.setup.iter().map(|setup| &setup.command).chain([&job.check.command]);
        let words = commands.flat_map(|command| &command.0).flat_map(|it| it.split(' ').chain([it.as_str()]));
        outside.extend(words.map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file()));
        outside.extend(shared.repo.files_to_copy(&config.workspace.copy)?.iter().map(|it| shared.repo.root().join(it)));
        for path in outside.iter().filter(|path| path.is_absolute()) {
            digest.update(format!("{path:?} {:?}", path.metadata().ok().map(|found| changed_at(&found))));
        }

        let setting = format!("{:x}", digest.finalize());
        let folder = shared.pool.remembered_passes();
        let name = format!("{setting}-{}", job.tree);
        Ok(RememberedPass {
            as_base: folder.with_extension("base").join(&name),
            as_work: folder.join(name),
            seeded: folder.with_extension("seeded"),
            setting,
        })
    }

    /// A check on the base also fills the caches that later runs start from. So it is not left out until it has done that
    /// for these manifests.
    pub(super) fn recall(&self, pass: &RememberedPass, job: &CheckJob) -> Result<Option<CheckOutcome>> {
        let Some(file) = [&pass.as_base, &pass.as_work].into_iter().find(|file| is_recent(file)) else {
            return Ok(None);
        };
        if !is_recent(&self.mark_of_seed(pass, job)?) {
            return Ok(None);
        }
        Ok(read_json(file).map(|outcome| CheckOutcome { is_remembered: true, ..outcome }))
    }

    /// Keeps the outcome of a plain run if all its tests have passed. Any other drops the pass that was kept.
    pub(super) fn remember(&self, pass: &RememberedPass, job: &CheckJob, outcome: &CheckOutcome) -> Result<()> {
        let mut statuses = outcome.tests.iter().flat_map(|listed| listed.tests.values()).flatten();
        if !outcome.passed() || !job.excused.is_empty() || statuses.any(|status| status.is_red()) {
            remove(&pass.as_base)?;
            return Ok(remove(&pass.as_work)?);
        }
        if self.has_clean_caches() {
            create_private(&pass.seeded)?;
            File::create(self.mark_of_seed(pass, job)?)?.set_modified(SystemTime::now())?;
            keep_newest(&pass.seeded)?;
        }
        let file = if job.may_remember { &pass.as_base } else { &pass.as_work };
        write_atomically(file, &serde_json::to_vec(outcome)?)?;
        Ok(file.parent().map_or(Ok(()), keep_newest)?)
    }

    fn mark_of_seed(&self, pass: &RememberedPass, job: &CheckJob) -> Result<PathBuf> {
        Ok(pass.seeded.join(format!("{}-{}", pass.setting, self.wanted(&job.commit)?.inputs)))
    }
}

fn is_passing(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    PASSING_VARIABLES.split_whitespace().any(|start| name == start || (start != "_" && name.starts_with(start)))
}

fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn is_recent(file: &Path) -> bool {
    age(file).is_some_and(|age| age < LONGEST_MEMORY)
}

/// Once the folder is full, this removes the older half, so that most calls look at no file's date.
fn keep_newest(folder: &Path) -> io::Result<()> {
    let mut files: Vec<PathBuf> = entries(folder).collect();
    if files.len() <= MOST_PASSES {
        return Ok(());
    }
    files.sort_by_cached_key(|file| age(file));
    files[MOST_PASSES / 2..].iter().try_for_each(|file| remove(file))
}

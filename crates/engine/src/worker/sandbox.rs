//! Puts a program of a job into its sandbox: what it sees, where it finds its workspace, and where its tools write.

use super::{
    RunConfig, WorkerInner,
    error::Result,
    python_path,
    runner::{HomeChanges, JobContext, WorkspaceRunner},
};
use crate::{
    confinement::{self, Confinement},
    environment::Environment,
    files::{cannot, path_text, remove, resolved},
    pool::{self, Install},
};
use greenrail_agents::adapter::NO_RENEWAL;
use greenrail_core::cause::Problem;
use greenrail_exec::{
    Spec,
    sandbox::{self, ContainerEngines, Moved, Policy, UserCaches, View},
};
use greenrail_git::CheckoutAlias;
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

impl WorkerInner {
    pub(super) fn confinement(&self, run_config: &RunConfig) -> Result<Confinement> {
        let has_views = || *self.has_views.get_or_init(|| confinement::try_view(&self.home, &self.user).is_ok());
        Ok(Confinement::of(&run_config.config.sandbox, has_views).map_err(|lack| Problem::SandboxRequired { lack })?)
    }

    pub(super) fn users_home(&self) -> Option<&Path> {
        self.user.get(OsStr::new("HOME")).map(Path::new).filter(|home| home.is_absolute())
    }

    /// The user's checkout, if it holds only the project. A worker has none, and one for dotfiles is the home folder.
    pub(super) fn project_checkout(&self) -> Option<&Path> {
        let root = self.repo.root();
        let holds_home = self.users_home().is_some_and(|home| resolved(home).starts_with(root));
        (!holds_home && !root.starts_with(self.home.root())).then_some(root)
    }
}

impl WorkspaceRunner<'_> {
    fn engines(&self) -> ContainerEngines {
        match self.job.run_config.config.sandbox.containers {
            Some(true) => ContainerEngines::Allowed,
            Some(false) | None => ContainerEngines::Refused,
        }
    }

    pub(super) fn confinement(&self) -> Result<Confinement> {
        self.job.shared.confinement(self.job.run_config)
    }

    pub(super) fn is_sandboxed(&self) -> Result<bool> {
        Ok(matches!(self.confinement()?, Confinement::View | Confinement::Limits { .. }))
    }

    /// The checkout's path, if programs find the workspace there. A container engine would take that path for the
    /// user's own files, and a person who opens the workspace has no view.
    pub(super) fn shown_at_checkout(&self) -> Result<Option<&Path>> {
        let is_shown = self.confinement()? == Confinement::View
            && self.engines() == ContainerEngines::Refused
            && !self.slot.is_for_a_person();
        Ok(if is_shown { self.job.shared.project_checkout() } else { None })
    }

    /// The path at which programs find the workspace.
    pub(super) fn workspace_as_seen(&self) -> Result<PathBuf> {
        Ok(self.shown_at_checkout()?.map_or_else(|| self.slot.files(), Path::to_owned))
    }

    /// A path by which the job's programs can read a file of the user's own, such as a hook. If that is in the checkout,
    /// they must not get the workspace's version, which an agent may have changed.
    pub(super) fn users_own(&self, path: &str) -> String {
        let shared = self.job.shared;
        let real = without_detours(path);
        let in_git_folder = real.parent().filter(|folder| folder.starts_with(shared.repo.common_dir()));
        if in_git_folder.is_none() && !shared.project_checkout().is_some_and(|checkout| real.starts_with(checkout)) {
            return path_text(real);
        }
        // The file may use others of the checkout, by their relative paths.
        self.borrowed
            .borrow_mut()
            .extend(in_git_folder.into_iter().chain(shared.project_checkout()).map(Path::to_owned));
        path_text(self.alias().of(&real).unwrap_or(real))
    }

    /// A word of a check or a set-up command. A path into the checkout means the workspace's file, unless it is one that
    /// the user keeps out of git.
    pub(super) fn placed_word(&self, word: &str) -> Result<String> {
        let shared = self.job.shared;
        let path = without_detours(word);
        let Some(inside) = shared.project_checkout().and_then(|root| path.strip_prefix(root).ok()) else {
            return Ok(word.to_owned());
        };
        if let Some(base) = &self.job.run_config.base
            && Path::new(word).is_file()
            && !shared.repo.tracked_files(base)?.iter().any(|file| file.path == inside)
        {
            return Ok(self.users_own(word));
        }
        Ok(path_text(self.workspace_as_seen()?.join(inside).components().collect::<PathBuf>()))
    }

    fn alias(&self) -> CheckoutAlias {
        CheckoutAlias::new(&self.job.shared.repo, &self.slot.state())
    }

    /// The start of a program's policy, to which the caller may add. `None` if there is no sandbox.
    pub(super) fn base_policy(&self) -> Result<Option<Policy>> {
        if !self.is_sandboxed()? {
            return Ok(None);
        }
        let JobContext { shared, run_config, folder, .. } = self.job;
        // Use only the user's own variables here. They say what is writable, and a repository can set variables without
        // being trusted.
        let users = self.user_environment(&[])?;
        let mut writable = sandbox::always_writable();
        writable.extend(users.configured_paths(shared.repo.root(), &run_config.config.sandbox.writable));
        writable.extend([self.slot.files(), folder.temp_dir()?, folder.outbox()?]);
        Ok(Some(Policy { writable, ..Policy::default() }))
    }

    /// Completes the policy and the variables of a program that is about to start.
    pub(super) fn put_in_sandbox(
        &self,
        spec: &mut Spec,
        environment: &mut Environment,
        changes: HomeChanges,
    ) -> Result<()> {
        let shared = self.job.shared;
        let confinement = self.confinement()?;
        if confinement != Confinement::View
            && let Some((checkout, program)) = shared.project_checkout().zip(spec.argv.first())
        {
            python_path::prefer_workspace(&mut environment.variables, program, checkout, &self.slot.files());
        }
        let Some(mut policy) = spec.sandbox.take() else { return Ok(()) };

        if self.borrowed.borrow().iter().any(|folder| folder == shared.repo.root()) {
            shared.hide_dotenv_files(&mut policy);
        }
        policy.hidden.push(shared.home.root().to_owned());
        if confinement == Confinement::View {
            // This comes first, so that a database with its socket in the checkout is not hidden with that.
            sandbox::sort_sockets(&mut policy, &shared.user, self.engines());
        }
        policy.hidden.push(shared.repo.common_dir().to_owned());
        policy.hidden.extend(shared.project_checkout().map(Path::to_owned));
        policy.hidden.extend(pool::plain_folders(shared.users_home()));
        policy.readable.extend([self.job.folder.dir().to_owned(), shared.home.shims()]);
        policy.readable.extend(self.slot.place());

        let temp_dir = self.job.folder.temp_dir()?;
        let port = self.slot.daemon_port(&shared.home);
        sandbox::keep_daemons_private(&mut environment.variables, &temp_dir, port, self.engines());
        if self.slot.is_for_a_person() {
            // What set-up installs may refer to the caches, and must work outside the sandbox.
            policy.writable.extend(UserCaches::of(&shared.user).made_writable());
        }
        if confinement == Confinement::View {
            policy.view = Some(self.view(&mut policy, &spec.cwd, changes)?);
        } else {
            policy.readable.extend(self.borrowed.borrow().iter().cloned());
            self.redirect_caches(&mut policy, environment)?;
        }

        let shims = shared.home.shims();
        greenrail_os::adapt_to_sandbox(&mut environment.variables, &shims)
            .map_err(cannot("write a file in", &shims))?;
        // Any program may start the user's Codex. In the sandbox, Codex would use up its refresh token and then fail to
        // save the new one, so renewal is turned off.
        environment.set(NO_RENEWAL.0, NO_RENEWAL.1);
        spec.sandbox = Some(policy);
        Ok(())
    }

    fn view(&self, policy: &mut Policy, cwd: &Path, changes: HomeChanges) -> Result<View> {
        let shared = self.job.shared;
        let scratch = self.slot.view_scratch();
        remove(&scratch)?;
        let files = self.slot.files();
        let checkout = shared.project_checkout();

        // Even if programs work at the workspace's own path, an editable install must lead to it.
        let install = self.slot.install();
        let beneath = install.as_ref().map(Install::layer).filter(|layer| layer.is_dir());
        let mut moved = Vec::from_iter(checkout.map(|to| Moved {
            from: files.clone(),
            to: to.to_owned(),
            writable: true,
            beneath,
        }));
        for from in self.borrowed.borrow().iter().cloned() {
            match self.alias().of(&from) {
                Some(to) => moved.push(Moved { from, to, writable: false, beneath: None }),
                None => policy.readable.push(from),
            }
        }

        let mut layered_if_possible = sandbox::tool_homes(&shared.user);
        layered_if_possible.push("/var/tmp".into());
        layered_if_possible.extend(checkout.and_then(Path::parent).map(Path::to_owned));
        let mut lower = Vec::from_iter(install.map(|install| install.home()));
        lower.push(shared.pool.shared_downloads());
        let upper = match changes {
            HomeChanges::Kept => self.slot.installed(),
            HomeChanges::ThrownAway => {
                lower.insert(0, self.slot.installed());
                self.slot.thrown_away()
            }
        };
        let start_in = self.workspace_as_seen()?.join(cwd.strip_prefix(&files).unwrap_or(cwd)).components().collect();
        let layered = confinement::layered_folders(&shared.user);
        Ok(View {
            scratch,
            layered,
            layered_if_possible,
            lower,
            upper,
            moved,
            start_in: Some(start_in),
            own_network: None,
        })
    }

    fn redirect_caches(&self, policy: &mut Policy, environment: &mut Environment) -> Result<()> {
        if self.slot.is_for_a_person() {
            return Ok(());
        }
        let folders = self.slot.cache_folders();
        folders.prepare(&self.job.shared.user).map_err(cannot("create the caches in", self.slot.dir()))?;
        policy.writable.extend(folders.all());
        // A place that the configuration has chosen stays.
        let mut chosen = environment.variables.clone();
        chosen.retain(|name, value| name != "MAVEN_OPTS" && self.job.shared.user.get(name) != Some(value));
        sandbox::redirect_caches(&mut environment.variables, &folders);
        environment.variables.extend(chosen);
        Ok(())
    }
}

/// An absolute path that has `..` in it may only pass through the checkout.
fn without_detours(word: &str) -> PathBuf {
    let path = Path::new(word);
    if path.is_absolute() && path.iter().any(|name| name == "..") { resolved(path) } else { path.into() }
}

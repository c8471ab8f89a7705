//! Checks the symptoms in a failed program's output against this machine, so that a diagnosis has a true remedy.

use super::{error::Result, runner::WorkspaceRunner};
use crate::{
    confinement::Confinement,
    environment::Environment,
    files::path_text,
    withheld::{files, needs::Candidates},
};
use greenrail_core::cause::{MachineFault, ProgramEnd};
use greenrail_exec::{env::Variables, sandbox::Policy};
use greenrail_languages::symptoms::{self, Symptom};
use greenrail_types::withheld::Withheld;
use rustix::fs::{Access, access};
use std::path::{Path, PathBuf};

/// A shell's exit status for a file that it may not execute. It says "Permission denied" then too.
const NOT_EXECUTABLE: i32 = 126;

/// What a program had around it.
struct Surroundings<'a> {
    checkout: &'a Path,
    workspace: PathBuf,
    /// greenrail's own folder, which no setting should open.
    state: &'a Path,
    /// Whether the program saw its workspace at the checkout's path.
    is_at_checkout: bool,
    user: &'a Variables,
    environment: Environment,
    sandbox: Option<Policy>,
    /// The hidden files that a person could let through. greenrail's own are not among them.
    credentials: Vec<PathBuf>,
    candidates: Candidates,
}

impl WorkspaceRunner<'_> {
    /// What is wrong with the machine, going by the end of what a check, a hook or a set-up command printed.
    pub(super) fn diagnose(&self, end: &ProgramEnd, output: &str) -> Result<Option<Box<MachineFault>>> {
        if *end == (ProgramEnd::Exited { code: 0 }) || output.trim().is_empty() {
            return Ok(None);
        }
        let shared = self.job.shared;
        let environment = self.command_environment()?;
        let sandbox = self.base_policy()?;
        let mut hiding = Policy::default();
        if sandbox.is_some() {
            self.hide_from_command(&mut hiding)?;
        }
        let own = self.job.shared.own_files();
        hiding.hidden.retain(|path| !own.contains(path));
        let surroundings = Surroundings {
            checkout: shared.repo.root(),
            workspace: self.slot.files(),
            is_at_checkout: self.confinement()? == Confinement::View,
            state: shared.home.root(),
            user: &shared.user,
            candidates: environment.candidates(&shared.repo, &self.job.run_config.config),
            environment,
            sandbox,
            credentials: hiding.hidden,
        };
        let mut symptoms = symptoms::find(output);
        if *end == (ProgramEnd::Exited { code: NOT_EXECUTABLE }) {
            symptoms.retain(|symptom| !matches!(symptom, Symptom::Refused(_)));
        }
        let fault = withheld(surroundings.candidates.missed_in(output))
            .or_else(|| symptoms.into_iter().find_map(|symptom| surroundings.confirm(symptom)))
            .or_else(|| withheld(surroundings.hidden_files_missed_in(output)));
        Ok(fault.map(Box::new))
    }
}

fn withheld(secrets: Vec<Withheld>) -> Option<MachineFault> {
    if secrets.is_empty() { None } else { Some(MachineFault::Withheld { secrets }) }
}

impl Surroundings<'_> {
    fn confirm(&self, symptom: Symptom) -> Option<MachineFault> {
        match symptom {
            Symptom::DiskFull => Some(MachineFault::DiskFull),
            Symptom::NoContainerEngine => Some(MachineFault::NoContainerEngine),
            Symptom::WrongToolchain(line) => Some(MachineFault::WrongToolchain { line }),
            Symptom::Refused(path) => self.refusal(Path::new(&path)),
            Symptom::MissingPathDependency(path) => {
                let is_outside =
                    path.starts_with("../") || (path.starts_with('/') && !self.is_in_workspace(Path::new(&path)));
                is_outside.then_some(MachineFault::MissingPathDependency { path })
            }
            Symptom::NoCredentials(login) => {
                let places = files::of_login(login, self.user);
                let mut secrets = self.candidates.variables_among(files::variables_of_login(login));
                secrets.extend(
                    self.credentials.iter().filter(|it| places.contains(it)).map(|it| files::name_of(it, self.user)),
                );
                withheld(secrets)
            }
            Symptom::MissingProgram(program) => {
                // rustup leaves a program on PATH for each component, installed or not.
                let is_component = program.starts_with("cargo-") || program == "rustfmt";
                let is_missing = is_component || self.environment.find_program(&program, &self.workspace).is_none();
                is_missing.then_some(MachineFault::MissingProgram { program })
            }
            Symptom::MissingDevelopmentFile(name) => Some(MachineFault::MissingDevelopmentFile { name }),
            Symptom::MissingSharedLibrary(name) => Some(MachineFault::MissingSharedLibrary { name }),
            Symptom::HostUnreachable(host) => Some(MachineFault::HostUnreachable { host }),
            Symptom::ServiceDown { service, address } => {
                Some(MachineFault::ServiceDown { service: service.map(str::to_owned), address })
            }
        }
    }

    fn is_in_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace) || (self.is_at_checkout && path.starts_with(self.checkout))
    }

    fn refusal(&self, path: &Path) -> Option<MachineFault> {
        let policy = self.sandbox.as_ref()?;
        if self.is_in_workspace(path) || path.starts_with(self.state) {
            return None;
        }
        if let Some(hidden) = self.credentials.iter().find(|hidden| path.starts_with(hidden)) {
            return withheld(vec![files::name_of(hidden, self.user)]);
        }
        if path.starts_with(self.checkout) {
            return Some(MachineFault::ReadsCheckout { path: path_text(path) });
        }
        let existing = path.ancestors().find(|path| path.exists())?;
        if access(existing, Access::WRITE_OK).is_err() {
            // Elsewhere, such a write fails in the user's own checkout too, and the code is at fault.
            return files::is_in_home(existing, self.user)
                .then(|| MachineFault::NoPermission { path: path_text(existing) });
        }
        let is_other_cause = policy.writable.iter().any(|dir| path.starts_with(dir));
        if is_other_cause {
            None
        } else {
            Some(MachineFault::RefusedWrite { path: path_text(path), existing: path_text(existing) })
        }
    }

    /// In a private view a hidden file looks missing or empty, and programs word that in many ways. So any mention counts.
    fn hidden_files_missed_in(&self, output: &str) -> Vec<Withheld> {
        let is_named = |path: &&PathBuf| {
            output.split(&path_text(path)).skip(1).any(|after| !after.starts_with(char::is_alphanumeric))
        };
        let named = self.credentials.iter().filter(is_named);
        named.map(|path| files::name_of(path, self.user)).collect()
    }
}

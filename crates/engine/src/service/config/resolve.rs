//! Turns the files and flags into the configuration of a run. Starting a run and reloading its configuration both use
//! this.

use super::{
    inference::apply_inferred_checks,
    lack_of_model,
    secrets::literal_secrets,
    settings::Settings,
    survey::{StartNotes, inspect_agents_and_sandbox},
};
use crate::{
    error::{Error, Kind, Result},
    open_files,
    service::Service,
    worker::RunConfig,
};
use greenrail_core::{cause::Warning, run::Run};
use greenrail_git::Repo;
use greenrail_input::{Problem, Problems};
use greenrail_types::{
    check::Check,
    config::{Config, Overrides},
    ids::Oid,
};

/// Where the checks come from if no file or flag gives one.
#[derive(Clone, Copy)]
pub(crate) enum Fallback<'a> {
    NoChecks,
    /// They are inferred from this commit, with their set-up.
    Infer(&'a Oid),
    /// The run keeps those that it has. Their set-up is inferred from the commit that it started on.
    Keep(&'a Oid, &'a [Check]),
}

pub(crate) struct Resolved {
    pub config: Config,
    pub start_notes: StartNotes,
    pub problems: Vec<Problem>,
}

/// `implied_copies` is from [`Repo::implied_copy_patterns`]. That reads every folder, so a run asks for it early.
pub(crate) fn resolve(
    repo: &Repo,
    settings: Settings,
    flags: &Overrides,
    fallback: Fallback,
    implied_copies: Vec<String>,
) -> Result<Resolved> {
    let Settings { mut config, host, warnings, declares_checks } = settings;
    let mut start_notes = StartNotes { notes: Vec::new(), warnings };
    let mut problems = Vec::new();
    // A graph is read after the settings, so its timeout is not in them yet.
    config.run.timeout = flags.timeout.or(config.run.timeout);
    let base = match fallback {
        Fallback::NoChecks => None,
        Fallback::Infer(base) | Fallback::Keep(base, _) => Some(base),
    };
    let fallback = if declares_checks { Fallback::NoChecks } else { fallback };
    match fallback {
        Fallback::NoChecks => {}
        Fallback::Infer(base) => {
            problems = apply_inferred_checks(repo, base, &mut config, &host.store, flags, &mut start_notes)?
        }
        Fallback::Keep(base, checks) => {
            let flags = Overrides { skip_checks: Vec::new(), ..flags.clone() };
            apply_inferred_checks(repo, base, &mut config, &host.store, &flags, &mut start_notes)?;
            config.checks = checks.to_vec();
        }
    }
    config.workspace.copy.extend(implied_copies);
    super::containers::decide(repo, base, &mut config)?;
    if host.store.url.is_none() {
        start_notes.warnings.extend(open_files::fit(&mut config.run));
    }
    problems.extend(inspect_agents_and_sandbox(repo, &config, &host.store, &mut start_notes));
    Ok(Resolved { config, start_notes, problems })
}

/// The run's configuration with fewer parallel jobs, if this process may open fewer files than the one that started the
/// run. Otherwise `None`.
pub(crate) fn fit_to_open_files(run: &Run, warnings: &mut Vec<Warning>) -> Option<RunConfig> {
    let mut config = run.spec().config.clone();
    if config.run.on_workers {
        return None;
    }
    warnings.push(open_files::fit(&mut config.run)?);
    Some(RunConfig { config, roles: run.spec().roles.clone(), base: Some(run.spec().base.clone()) })
}

impl Service {
    /// Reads the configuration and role files again, and applies the run's original flags on top.
    pub(crate) fn reloaded(&self, run: &Run, repo: &Repo, warnings: &mut Vec<Warning>) -> Result<RunConfig> {
        let spec = run.spec();
        if spec.options.config_was_piped && self.config_file.is_none() {
            return Err(Error::refused(
                Kind::InvalidArgument,
                format!(
                    "{} started with a --config that cannot be read again, so a reload would drop its settings; give it again with --config",
                    spec.id
                ),
            ));
        }
        let flags = spec.flags_for_reload();
        let settings = self.with_config_of(run).settings_for_run(repo, flags.clone())?;
        let is_for_workers = settings.host.store.url.is_some();
        // With `--include-dirty`, the run's base is an extra commit. The checks were inferred from its parent.
        let base =
            if spec.options.dirty_base { repo.resolve(&format!("{}^", spec.base))?.commit } else { spec.base.clone() };
        let checks = &spec.config.checks;
        let fallback = if checks.is_empty() { Fallback::NoChecks } else { Fallback::Keep(&base, checks) };
        let Resolved { mut config, start_notes, mut problems } =
            resolve(repo, settings, &flags, fallback, repo.implied_copy_patterns()?)?;
        problems.extend(lack_of_model(&config));
        let (roles, role_warnings) = self.roles(repo)?;
        if is_for_workers {
            config = config.for_workers();
            problems.extend(literal_secrets(&(&config, &roles))?);
        }
        if !problems.is_empty() {
            return Err(Problems(problems).into());
        }
        warnings.extend(start_notes.warnings.into_iter().chain(role_warnings));
        Ok(RunConfig { config, roles, base: Some(spec.base.clone()) })
    }
}

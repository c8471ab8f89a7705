//! From the files and flags to the configuration that a run lives by, at its start and at a reload alike.

use super::{
    problem,
    secrets::literal_secrets,
    settings::Settings,
    survey::{Remarks, adopt_inference, inspect_where_it_runs},
};
use crate::{
    error::{Error, Result},
    open_files,
    service::Service,
    worker::RunConfig,
};
use greenrail_core::run::Run;
use greenrail_git::Repo;
use greenrail_input::{Problem, Problems, graph};
use greenrail_types::{
    check::Check,
    config::{Config, Overrides},
    ids::{Oid, Tier},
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
    pub remarks: Remarks,
    pub problems: Vec<Problem>,
}

pub(crate) fn resolve(repo: &Repo, settings: Settings, flags: &Overrides, fallback: Fallback) -> Result<Resolved> {
    let Settings { mut config, host, warnings, declares_checks } = settings;
    let mut remarks = Remarks { notes: Vec::new(), warnings };
    let mut problems = Vec::new();
    // A graph is read after the settings, so its timeout is not in them yet.
    config.run.timeout = flags.timeout.or(config.run.timeout);
    match fallback {
        _ if declares_checks => {}
        Fallback::NoChecks => {}
        Fallback::Infer(base) => problems = adopt_inference(repo, base, &mut config, flags, &mut remarks)?,
        Fallback::Keep(base, checks) => {
            adopt_inference(repo, base, &mut config, &Overrides::default(), &mut remarks)?;
            config.checks = checks.to_vec();
        }
    }
    if host.store.url.is_none() {
        remarks.warnings.extend(open_files::fit(&mut config.run));
    }
    problems.extend(inspect_where_it_runs(repo, &config, &host.store, &mut remarks));
    Ok(Resolved { config, remarks, problems })
}

/// The run's own rules with fewer jobs at once, if this process may open fewer files than the one that started it.
pub(crate) fn refitted(run: &Run, warnings: &mut Vec<String>) -> Option<RunConfig> {
    let mut config = run.spec().config.clone();
    if config.run.on_workers {
        return None;
    }
    warnings.push(open_files::fit(&mut config.run)?);
    Some(RunConfig { config, roles: run.spec().roles.clone() })
}

impl Service {
    /// The files as they are now, under the run's flags.
    pub(crate) fn reloaded(&self, run: &Run, repo: &Repo, warnings: &mut Vec<String>) -> Result<RunConfig> {
        let spec = run.spec();
        if spec.options.config_was_piped && self.config_file.is_none() {
            return Err(Error::Refused(format!(
                "{} started with a --config that cannot be read again, so a reload would drop its settings; give it again with --config",
                spec.id
            )));
        }
        let flags = spec.flags_for_reload();
        let settings = self.configured_as(run).settings_for_run(repo, flags.clone())?;
        let is_for_workers = settings.host.store.url.is_some();
        // Uncommitted changes are a commit on top of the one that the checks were inferred from.
        let base =
            if spec.options.dirty_base { repo.resolve(&format!("{}^", spec.base))?.commit } else { spec.base.clone() };
        let checks = &spec.config.checks;
        let fallback = if checks.is_empty() { Fallback::NoChecks } else { Fallback::Keep(&base, checks) };
        let Resolved { mut config, remarks, mut problems } = resolve(repo, settings, &flags, fallback)?;
        problems.extend(graph::require_tier(&Tier::balanced(), &config).err().map(|why| problem("configuration", why)));
        let (roles, role_warnings) = self.roles(repo)?;
        if is_for_workers {
            config = config.for_workers();
            problems.extend(literal_secrets(&(&config, &roles))?);
        }
        if !problems.is_empty() {
            return Err(Problems(problems).into());
        }
        warnings.extend(remarks.warnings.into_iter().chain(role_warnings));
        Ok(RunConfig { config, roles })
    }
}

//! Reading the layers of configuration into one [`Config`].

mod allowed;
mod builtin;
mod file;
mod layers;
mod models;
mod ranges;
mod settings;
mod store;
mod trust;
mod validate;

pub use file::config_schema;
pub use store::{LOCAL_STORE, store_address};
pub use trust::{SensitiveSettings, sensitive};
pub(crate) use validate::validate_layer;

use crate::{
    problem::Problems,
    reader::{
        de::{self, Spanned},
        diagnostics::Diagnostics,
        parse::{self, SourceFile},
    },
    suggest::suggestion,
    values::{checks, command::parse_command},
};
use file::ConfigFile;
use greenrail_types::{
    check::Check,
    config::{AgentKind, Config, HostSettings, Overrides, OwnModel},
    ids::AgentName,
    lookalike::quoted,
};
use layers::Layers;
use std::collections::{BTreeMap, BTreeSet};

/// All that decides a configuration. Files that do not exist are `None`.
#[derive(Clone, Debug, Default)]
pub struct ConfigSources<'a> {
    pub user: Option<SourceFile<'a>>,
    /// `greenrail.toml`. Its sensitive settings count only if `trusted` holds their digest.
    pub repository: Option<SourceFile<'a>>,
    /// `--config`.
    pub extra: Option<SourceFile<'a>>,
    pub overrides: Overrides,
    /// The [`SensitiveSettings::digest`]s that the user has accepted for this repository.
    pub trusted: BTreeSet<String>,
    /// The kinds whose [`AgentKind::program`] is on PATH.
    pub found: Vec<AgentKind>,
    /// These replace the default models of their agents, unless models or tiers are declared.
    pub own_models: BTreeMap<AgentName, OwnModel>,
    pub cores: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedConfig {
    pub config: Config,
    pub host: HostSettings,
    pub warnings: Vec<String>,
    /// The repository's sensitive settings, if they were left out for want of trust.
    pub untrusted: Option<SensitiveSettings>,
    /// Whether a file or flag gave a check, even one that was then skipped. If so, none should be inferred.
    pub declares_checks: bool,
}

/// Lays the files and flags over the built-in defaults. Having no agent at all is no problem until a model is needed.
pub fn load(inputs: &ConfigSources) -> Result<LoadedConfig, Problems> {
    let mut diagnostics = Diagnostics::default();
    let loaded = resolve(inputs, &mut diagnostics);
    diagnostics.finish(loaded)
}

/// Reads a file that is one JSON list of checks, such as a `verification.json`.
pub fn read_checks(source: SourceFile) -> Result<Vec<Check>, Problems> {
    let mut diagnostics = Diagnostics::default();
    let entries = parse::parse_file(source, &mut diagnostics).and_then(|root| de::read(&root, &mut diagnostics));
    let checks = entries.map(|entries| checks::resolve(entries, &mut diagnostics));
    diagnostics.finish(checks)
}

/// Takes out the checks that `--skip-check` names. The error names those that there are not.
pub fn skip_checks(checks: &mut Vec<Check>, names: &[String]) -> Result<(), Vec<String>> {
    let known = || checks.iter().map(|check| check.name.as_str());
    let unknown = names.iter().filter(|name| known().all(|known| known != *name));
    let errors: Vec<_> =
        unknown.map(|name| format!("no check is named {}; {}", quoted(name), suggestion(name, known()))).collect();
    checks.retain(|check| !names.contains(&check.name));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn resolve(inputs: &ConfigSources, diagnostics: &mut Diagnostics) -> Option<LoadedConfig> {
    let builtin = builtin::read(diagnostics)?;
    let mut layers = Layers::of(inputs, diagnostics);
    let flags = &inputs.overrides;
    layers.add_checks(flags.registered_checks.clone());
    layers.add_checks(flag_checks(&flags.checks, diagnostics));
    ranges::check_flags(flags, diagnostics);
    // What a broken file would have declared is unknown, so references to it cannot be judged.
    let Layers { merged, checks, untrusted, untrusted_agents, warnings, broken: false } = layers else { return None };

    let mut checks: Vec<_> = checks.into_values().collect();
    let declares_checks = !checks.is_empty();
    if declares_checks && let Err(errors) = skip_checks(&mut checks, &flags.skip_checks) {
        let flag = diagnostics.open("--skip-check", None);
        errors.into_iter().for_each(|message| diagnostics.add(flag, message));
    }
    let file: ConfigFile = de::read(&merged, diagnostics)?;
    let declared =
        models::Declared { agents: file.agents, models: file.models, tiers: file.tiers, prices: file.prices };
    let fleet = models::resolve(declared, &builtin, inputs, &untrusted_agents, diagnostics);
    let panes = file.run.host.unwrap_or_default();
    let config = Config {
        run: settings::run(file.run, flags, inputs.cores),
        limits: file.limits,
        agents: fleet.agents,
        models: fleet.models,
        tiers: fleet.tiers,
        reserves: settings::reserves(file.reserves),
        health: settings::health(file.health),
        checks,
        workspace: settings::workspace(file.workspace, builtin),
        sandbox: file.sandbox,
        turns: file.turns,
        tests: file.tests,
        decisions: file.decisions,
    };
    let host = HostSettings {
        store: settings::store(file.store, flags),
        forge: settings::forge(file.forge),
        asana: settings::asana(file.asana),
        notify: settings::notify(file.notify),
        pool: settings::pool(file.pool),
        panes,
    };
    Some(LoadedConfig { config, host, warnings, untrusted, declares_checks })
}

fn flag_checks(lines: &[String], diagnostics: &mut Diagnostics) -> Vec<Check> {
    let place = diagnostics.open("--check", None);
    let commands = lines.iter().filter_map(|line| parse_command(line).map_err(|why| diagnostics.add(place, why)).ok());
    let entries = commands.map(|argv| Spanned { place, value: argv.into() }).collect();
    checks::resolve(entries, diagnostics)
}

//! Builds one [`Config`] from its layers. From lowest to highest they are: the built-in defaults, the user's file, the
//! repository's `greenrail.toml`, the file of `--config`, and the flags.

mod allowed;
mod builtin;
mod file;
mod layers;
mod models;
mod ranges;
mod settings;
mod sources;
mod store;
mod trust;
mod validate;

pub use builtin::default_turns;
pub use file::config_schema;
pub use settings::LOCAL_STORE;
pub use sources::ConfigSources;
pub use store::store_address;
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
    config::{Config, HostSettings, Overrides, Routing},
    lookalike::quoted,
};
use layers::Layers;

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedConfig {
    pub config: Config,
    pub host: HostSettings,
    /// The repository's sensitive settings, if they were left out because the user has not trusted them.
    pub untrusted: Option<SensitiveSettings>,
    /// Whether a file or flag gave a check, even one that was then skipped. If so, none should be inferred.
    pub declares_checks: bool,
}

/// Merges the files and flags over the built-in defaults. Having no agent is not a problem here, only when a model is
/// needed.
pub fn load(sources: &ConfigSources) -> Result<LoadedConfig, Problems> {
    let mut diagnostics = Diagnostics::default();
    let loaded = resolve(sources, &mut diagnostics);
    diagnostics.finish(loaded)
}

/// Reads a file that is one JSON list of checks, such as a `verification.json`.
pub fn read_checks(source: SourceFile) -> Result<Vec<Check>, Problems> {
    let mut diagnostics = Diagnostics::default();
    let entries = parse::parse_file(source, &mut diagnostics).and_then(|root| de::read(&root, &mut diagnostics));
    let checks = entries.map(|entries| checks::resolve(entries, &mut diagnostics));
    diagnostics.finish(checks)
}

/// Removes the checks that `--skip-check` names. The error has a message for each name that no check has.
pub fn skip_checks(checks: &mut Vec<Check>, names: &[String]) -> Result<(), Vec<String>> {
    let known = || checks.iter().map(|check| check.name.as_str());
    let unknown = names.iter().filter(|name| known().all(|known| known != *name));
    let errors: Vec<_> =
        unknown.map(|name| format!("no check is named {}; {}", quoted(name), suggestion(name, known()))).collect();
    checks.retain(|check| !names.contains(&check.name));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn resolve(sources: &ConfigSources, diagnostics: &mut Diagnostics) -> Option<LoadedConfig> {
    let builtin = builtin::read(diagnostics)?;
    let mut layers = Layers::of(sources, diagnostics);
    let flags = &sources.overrides;
    layers.add_checks(flags.registered_checks.clone());
    layers.add_checks(flag_checks(flags, diagnostics));
    ranges::check_flags(flags, diagnostics);
    // If a file could not be parsed, stop here. It may declare agents or models that other files name, and those would
    // wrongly be reported as unknown.
    let Layers { merged, checks, untrusted, untrusted_agents, has_unreadable_file: false } = layers else {
        return None;
    };

    let mut checks: Vec<_> = checks.into_values().collect();
    let declares_checks = !checks.is_empty();
    if declares_checks && let Err(errors) = skip_checks(&mut checks, &flags.skip_checks) {
        let flag = diagnostics.add_source("--skip-check", None);
        for message in errors {
            diagnostics.add(flag, message);
        }
    }
    let mut file: ConfigFile = de::read(&merged, diagnostics)?;
    file.run.routing.get_or_insert(if file.tiers.is_empty() { Routing::Learned } else { Routing::Fixed });
    let panes = file.run.host.unwrap_or_default();
    let run = settings::run(file.run, flags, sources.cores);
    let reserves = [&file.reserves.fast, &file.reserves.balanced, &file.reserves.frontier];
    let declared = models::Declared {
        has_reserves: reserves.iter().any(|reserve| reserve.usd.is_some()),
        agents: file.agents,
        models: file.models,
        tiers: file.tiers,
        prices: file.prices,
        prefer: run.prefer,
    };
    let catalog = models::resolve(declared, &builtin, sources, &untrusted_agents, diagnostics);
    let config = Config {
        run,
        limits: file.limits,
        agents: catalog.agents,
        models: catalog.models,
        tiers: catalog.tiers,
        reserves: settings::reserves(file.reserves),
        health: settings::health(file.health),
        checks,
        turns: settings::turns(file.turns, &builtin.turns),
        workspace: settings::workspace(file.workspace, builtin),
        sandbox: file.sandbox,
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
    Some(LoadedConfig { config, host, untrusted, declares_checks })
}

/// The checks that `--check` gives.
fn flag_checks(flags: &Overrides, diagnostics: &mut Diagnostics) -> Vec<Check> {
    let place = diagnostics.add_source("--check", None);
    let mut entries = Vec::new();
    for line in &flags.checks {
        match parse_command(line) {
            Ok(argv) => {
                entries.push(Spanned { place, value: checks::CheckEntry::in_folder(argv, flags.folder.clone()) })
            }
            Err(message) => diagnostics.add(place, message),
        }
    }
    checks::resolve(entries, diagnostics)
}

//! Turns each simple section of the merged configuration file into its settings: a flag wins over the file, and the
//! file over the default.

use super::{builtin::Builtin, file};
use crate::values::{scalar, workspace_command::CommandEntry};
use greenrail_types::{
    config::{
        AsanaSettings, ForgeSettings, HealthSettings, NotifySettings, Overrides, PoolSettings, Prefer, Reserves,
        RunSettings, StoreSettings, TurnSettings, WorkspaceSettings,
    },
    money::Amount,
};

pub(super) fn run(file: file::Run, flags: &Overrides, cores: usize) -> RunSettings {
    let defaults = RunSettings::default();
    let max_cost = flags.max_cost.or(file.max_cost_usd.map(|usd| usd.0));
    RunSettings {
        parallel: flags.parallel.or(file.parallel).unwrap_or(defaults.parallel),
        check_parallel: file.check_parallel.unwrap_or(defaults.check_parallel.max(cores / 2)),
        max_cost: max_cost.unwrap_or(defaults.max_cost),
        max_cost_is_set: max_cost.is_some(),
        max_tokens: flags.max_tokens.or(file.max_tokens),
        attempts: file.attempts.unwrap_or(defaults.attempts),
        planner: flags.planner.or(file.planner).unwrap_or(defaults.planner),
        timeout: flags.timeout.or(file.timeout.map(|timeout| timeout.0)),
        on_conflict: file.on_conflict.unwrap_or(defaults.on_conflict),
        routing: file.routing.unwrap_or(defaults.routing),
        prefer: file.prefer.unwrap_or(if flags.is_unattended { Prefer::Cost } else { Prefer::Speed }),
        sign_off: file.sign_off.unwrap_or(defaults.sign_off),
        proof: flags.proof.or(file.proof),
        language: file.language,
        project: file.project,
        on_workers: false,
        may_lack_network_limit: false,
    }
}

pub(super) fn turns(file: file::Turns, defaults: &TurnSettings) -> TurnSettings {
    TurnSettings {
        scout: file.scout.unwrap_or(defaults.scout),
        implementer: file.implementer.unwrap_or(defaults.implementer),
        others: file.others.unwrap_or(defaults.others),
        extension: file.extension.unwrap_or(defaults.extension),
        max_turns: file.max_turns.unwrap_or(defaults.max_turns),
        max_tool_calls: file.max_tool_calls.unwrap_or(defaults.max_tool_calls),
        ceiling_factor: file.ceiling_factor.unwrap_or(defaults.ceiling_factor),
    }
}

pub(super) fn reserves(file: file::Reserves) -> Reserves {
    let defaults = Reserves::default();
    let amount = |given: file::Reserve, defaults: Amount| Amount {
        cost: given.usd.map_or(defaults.cost, |usd| usd.0),
        tokens: given.tokens.unwrap_or(defaults.tokens),
    };
    Reserves {
        fast: amount(file.fast, defaults.fast),
        balanced: amount(file.balanced, defaults.balanced),
        frontier: amount(file.frontier, defaults.frontier),
    }
}

pub(super) fn health(file: file::Health) -> HealthSettings {
    let defaults = HealthSettings::default();
    HealthSettings {
        patience: file.patience.map_or(defaults.patience, |span| span.0),
        quota: file.quota.map_or(defaults.quota, |span| span.0),
        rate_limit: file.rate_limit.map_or(defaults.rate_limit, |span| span.0),
        unavailable: file.unavailable.map_or(defaults.unavailable, |span| span.0),
    }
}

pub(super) fn workspace(file: file::Workspace, builtin: Builtin) -> WorkspaceSettings {
    WorkspaceSettings {
        setup: file.setup.into_iter().map(CommandEntry::resolve).collect(),
        teardown: file.teardown.map(CommandEntry::resolve),
        setup_inputs: file.setup_inputs.map_or(builtin.setup_inputs, scalar::paths),
        copy: scalar::paths(file.copy),
        keep: file.keep.map_or(builtin.keep, scalar::paths),
        env: file.env.resolve(),
        pass_env: file.pass_env.into_iter().map(|name| name.0).collect(),
        allowed: Vec::new(),
    }
}

/// The address that stands for this machine's own store. It lets a higher layer switch off a shared store that a lower
/// layer names.
pub const LOCAL_STORE: &str = "sqlite";

/// The address of a shared store, or `None` if `address` means the local one.
pub(super) fn unless_local(address: Option<String>) -> Option<String> {
    address.filter(|address| !["", LOCAL_STORE].contains(&address.trim()))
}

pub(super) fn store(file: file::Store, flags: &Overrides) -> StoreSettings {
    StoreSettings {
        url: unless_local(flags.store_url.clone().filter(|url| !url.is_empty()).or(file.url)),
        exchange: file.exchange,
        lease: file.lease.map_or(StoreSettings::default().lease, |span| span.0),
    }
}

pub(super) fn asana(file: file::Asana) -> AsanaSettings {
    let api_url = file.api_url.map_or_else(|| AsanaSettings::default().api_url, |url| url.0);
    AsanaSettings { project: file.project, api_url, sections: file.sections }
}

pub(super) fn forge(file: file::Forge) -> ForgeSettings {
    ForgeSettings { kind: file.kind, repo: file.repo, api_url: file.api_url.map(|url| url.0) }
}

pub(super) fn notify(file: file::Notify) -> NotifySettings {
    let defaults = NotifySettings::default();
    NotifySettings {
        desktop: file.desktop.unwrap_or(defaults.desktop),
        webhook: file.webhook.map(|url| url.0),
        command: file.command.map(|command| command.0),
        timeout: file.timeout.map_or(defaults.timeout, |span| span.0),
        keep_awake: file.keep_awake.unwrap_or(defaults.keep_awake),
    }
}

pub(super) fn pool(file: file::Pool) -> PoolSettings {
    file.max_size.map(|size| PoolSettings { max_bytes: size.0 }).unwrap_or_default()
}

//! Resolves `[agents]`, `[models]`, `[prices]` and `[tiers]`. It adds the default agents and models where the files
//! declare none, checks the names by which the tables refer to each other, and finds each model's price.

mod flags;

use super::{
    builtin::{Builtin, BuiltinModel},
    file::{self, Named},
    sources::ConfigSources,
};
use crate::{
    reader::{
        de::Spanned,
        diagnostics::{Diagnostics, Place},
    },
    suggest::suggestion,
    values::scalar::TierName,
};
use greenrail_types::{
    check::Argv,
    config::{Agent, AgentKind, Credential, Model, ModelOrigin, OwnModel, Prefer},
    ids::{AgentName, ModelName, Tier},
    lookalike::quoted,
    money::{Money, Price},
};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The four tables as the files give them, and the settings that bear on them.
pub(super) struct Declared {
    pub agents: Named<file::Agent>,
    pub models: Named<file::Model>,
    pub tiers: IndexMap<TierName, Vec<Spanned<String>>>,
    pub prices: Named<file::Price>,
    /// Whether `[reserves]` sets an amount of money, which then holds for the built-in models too.
    pub has_reserves: bool,
    pub prefer: Prefer,
}

/// The resolved agents, models and tiers.
#[derive(Default)]
pub(super) struct Catalog {
    pub agents: IndexMap<AgentName, Agent>,
    pub models: IndexMap<ModelName, Model>,
    pub tiers: IndexMap<Tier, Vec<ModelName>>,
}

struct CatalogBuilder<'a> {
    catalog: Catalog,
    builtin: &'a Builtin,
    prices: HashMap<String, Price>,
    has_reserves: bool,
    prefer: Prefer,
    /// The only tier of each built-in model. Any other model serves on every tier.
    builtin_tiers: HashMap<ModelName, Tier>,
    /// Agents whose declaration is invalid. That is reported already, so a model that names one is not reported too.
    invalid_agents: HashSet<String>,
    diagnostics: &'a mut Diagnostics,
}

pub(super) fn resolve(
    declared: Declared,
    builtin: &Builtin,
    sources: &ConfigSources,
    untrusted: &Named<file::Agent>,
    diagnostics: &mut Diagnostics,
) -> Catalog {
    let prices = builtin.prices.iter().chain(&declared.prices);
    let prices = prices.filter_map(|(id, given)| Some((id.clone(), price(given, diagnostics)?))).collect();

    let mut builder = CatalogBuilder {
        catalog: Catalog::default(),
        builtin,
        prices,
        has_reserves: declared.has_reserves,
        prefer: declared.prefer,
        builtin_tiers: HashMap::new(),
        invalid_agents: HashSet::new(),
        diagnostics,
    };
    if declared.agents.is_empty() {
        for kind in AgentKind::ALL {
            if sources.found.contains(&kind) {
                builder.find_or_add_agent(kind);
            }
        }
    }
    for (name, agent) in declared.agents {
        builder.declare_agent(name, agent);
    }
    for (name, agent) in untrusted {
        builder.require_trust_for_own_program(name, agent);
    }
    if declared.models.is_empty() {
        let none = BTreeMap::new();
        let own_models = if declared.tiers.is_empty() { &sources.own_models } else { &none };
        for agent in builder.catalog.agents.keys().cloned().collect::<Vec<_>>() {
            builder.add_default_models(agent, own_models);
        }
    }
    for (name, model) in declared.models {
        builder.declare_model(name, model);
    }
    builder.fill_tiers(declared.tiers);
    builder.apply_flags(sources);
    for model in builder.catalog.models.values_mut() {
        if model.price.is_none() || model.origin == ModelOrigin::AgentUnpriced {
            model.assumed_price = builder.prices.get(&builtin.assumed_price).copied();
        }
    }
    builder.catalog
}

/// The ids under which a model's maker may list it. A cloud or a gateway adds a prefix and a version, as in
/// `us.anthropic.claude-haiku-4-5-20251001-v1:0`. This drops the version, and then the prefixes one by one.
fn base_model_ids(id: &str) -> impl Iterator<Item = &str> {
    let versions = ["@", "[", "-20", "-v1", "-v2"].into_iter().filter_map(|mark| id.find(mark));
    let id = &id[..versions.min().unwrap_or(id.len())];
    std::iter::once(id).chain(id.match_indices(['.', '/']).map(move |(at, _)| &id[at + 1..]))
}

fn kind_named(name: &str) -> Option<AgentKind> {
    AgentKind::ALL.into_iter().find(|kind| kind.to_string() == name)
}

fn agent(kind: AgentKind, command: Argv, given: file::Agent) -> Agent {
    Agent {
        kind,
        command,
        env: given.env.resolve(),
        timeout: given.timeout.map_or(Agent::DEFAULT_TIMEOUT, |span| span.0),
        idle_timeout: given.idle_timeout.map(|span| span.0),
        credential: match given.credential {
            Some(file::Credential::Subscription) => Credential::Subscription,
            Some(file::Credential::ApiKey) => Credential::ApiKey { source: "the configuration".to_owned() },
            None => Credential::Unknown,
        },
    }
}

fn usual_command(kind: AgentKind) -> Option<Argv> {
    kind.program().map(|_| Argv(kind.usual_command().iter().map(|&word| word.to_owned()).collect()))
}

fn price(given: &Spanned<file::Price>, diagnostics: &mut Diagnostics) -> Option<Price> {
    for (key, _) in [("input", &given.input), ("output", &given.output)].iter().filter(|(_, usd)| usd.is_none()) {
        diagnostics.add_missing_key(
            given.place,
            key,
            format!("this price has no `{key}`; give it in dollars for a million tokens"),
        );
    }
    let input = given.input.as_ref()?.0;
    Some(Price {
        input,
        cached: given.cached.as_ref().map_or(input, |usd| usd.0),
        cache_write: given.cache_write.as_ref().map_or(input + Money(input.0.div_ceil(4)), |usd| usd.0),
        output: given.output.as_ref()?.0,
    })
}

impl CatalogBuilder<'_> {
    /// The names of agents and models appear in commit trailers, environment variables and the terminal, so they must
    /// be one short line.
    fn check_name(&mut self, name: &str, place: Place) {
        if name.trim().is_empty() || name.len() > 100 || name.contains(char::is_control) {
            self.diagnostics.add(place, format!("{} cannot be a name; use one short line of text", quoted(name)));
        }
    }

    fn declare_agent(&mut self, name: String, given: Spanned<file::Agent>) {
        let Spanned { place, value: mut given } = given;
        self.check_name(&name, place);
        let label = format!("agent {}", quoted(&name));
        let kind = given.kind.or(kind_named(&name));
        // An `acp` agent gets no default command. Many programs speak ACP, and a forgotten `command` must not start a
        // different one.
        let usual = kind.filter(|kind| *kind != AgentKind::Acp).and_then(usual_command);
        match (kind, given.command.take().map(|command| command.0).or(usual)) {
            (Some(kind), Some(command)) => {
                self.catalog.agents.insert(AgentName::new(name), agent(kind, command, given));
                return;
            }
            _ if self.diagnostics.is_full() => {}
            (None, _) => {
                let kinds = greenrail_types::text::list(AgentKind::ALL);
                self.diagnostics.add_missing_key(place, "kind", format!("{label} has no `kind`; give one of {kinds}"));
            }
            (Some(_), None) => {
                self.diagnostics.add_missing_key(place, "command", format!("{label} has no `command`; add one"))
            }
        }
        self.invalid_agents.insert(name);
    }

    /// Reports an untrusted agent that has a program of its own. The repository means that program, so silently paying
    /// for another agent in its place would be wrong.
    fn require_trust_for_own_program(&mut self, name: &str, given: &Spanned<file::Agent>) {
        let has_no_usual_program = matches!(given.kind.or(kind_named(name)), Some(AgentKind::Acp | AgentKind::Command));
        if has_no_usual_program && given.command.is_some() && !self.catalog.agents.contains_key(&AgentName::new(name)) {
            let message =
                format!("the `command` of agent {} counts only once you trust it; run greenrail trust", quoted(name));
            self.diagnostics.add(given.place, message);
            self.invalid_agents.insert(name.to_owned());
        }
    }

    /// The first agent of this kind, or else a new one that runs the kind's usual program.
    fn find_or_add_agent(&mut self, kind: AgentKind) -> Option<AgentName> {
        if let Some((name, _)) = self.catalog.agents.iter().find(|(_, agent)| agent.kind == kind) {
            return Some(name.clone());
        }
        let name = Some(AgentName::new(kind.to_string())).filter(|name| !self.catalog.agents.contains_key(name))?;
        self.catalog.agents.insert(name.clone(), agent(kind, usual_command(kind)?, file::Agent::default()));
        Some(name)
    }

    fn add_default_models(&mut self, agent: AgentName, own_models: &BTreeMap<AgentName, OwnModel>) {
        let kind = self.catalog.agents[&agent].kind;
        if let Some(own) = own_models.get(&agent) {
            return self.add_own_model(own, agent, kind);
        }
        let mut usual = self.builtin.models.iter().filter(|(_, model)| model.kind == kind).collect::<Vec<_>>();
        usual.sort_by_key(|(_, model)| model.first_for != Some(self.prefer));
        if usual.is_empty() {
            let own = Model::new(agent.clone(), None);
            self.catalog.models.insert(self.unused_name(agent.as_str(), &agent), own);
        }
        for (name, model) in usual {
            self.add_builtin_model(self.unused_name(name, &agent), model, agent.clone());
        }
    }

    /// Adds the model that the agent's own settings choose. If its price is unknown it gets an assumed one, since the
    /// spending cap must hold by default.
    fn add_own_model(&mut self, own: &OwnModel, agent: AgentName, kind: AgentKind) {
        let known = own.priced_as.iter().chain(&own.model).find_map(|id| self.known_price(id, kind));
        let (price, origin) = match known {
            Some(price) => (Some(price), ModelOrigin::Agent),
            None => (self.prices.get(&self.builtin.assumed_price).copied(), ModelOrigin::AgentUnpriced),
        };
        let name = self.unused_name(agent.as_str(), &agent);
        self.catalog.models.insert(name, Model { price, origin, ..Model::new(agent, own.model.clone()) });
    }

    /// `name`, or `agent/name` if that is taken: a second agent of the same kind has the same default models.
    fn unused_name(&self, name: &str, agent: &AgentName) -> ModelName {
        let taken = self.catalog.models.contains_key(&ModelName::new(name));
        ModelName::new(if taken { format!("{agent}/{name}") } else { name.to_owned() })
    }

    fn add_builtin_model(&mut self, name: ModelName, usual: &BuiltinModel, agent: AgentName) {
        self.builtin_tiers.insert(name.clone(), usual.tier.clone());
        self.catalog.models.insert(name, self.builtin_model(usual, agent));
    }

    fn builtin_model(&self, usual: &BuiltinModel, agent: AgentName) -> Model {
        Model {
            effort: usual.effort,
            price: self.known_price(&usual.model, usual.kind),
            reserve: if self.has_reserves { None } else { usual.reserve_usd.as_ref().map(|usd| usd.0) },
            published: usual.published,
            ..Model::new(agent, Some(usual.model.clone()))
        }
    }

    /// The price of a model by its id. An alias such as `sonnet` is resolved only for the kind of agent that knows it.
    fn known_price(&self, id: &str, kind: AgentKind) -> Option<Price> {
        let price_of = |id: &str| {
            let alias = self.builtin.models.values().find(|usual| usual.kind == kind && usual.model == id);
            self.prices.get(id).or_else(|| self.prices.get(alias?.priced_as.as_ref()?)).copied()
        };
        price_of(id).or_else(|| base_model_ids(id).find_map(price_of))
    }

    fn declare_model(&mut self, name: String, Spanned { place, value: given }: Spanned<file::Model>) {
        self.check_name(&name, place);
        let agent = self.agent_of(&name, given.agent, place);
        let id = given.model.unwrap_or_else(|| name.clone());
        let price = match given.price {
            Some(own) => price(&own, self.diagnostics),
            None => self.catalog.agents.get(&agent).and_then(|agent| self.known_price(&id, agent.kind)),
        };
        let reserve = given.reserve_usd.map(|usd| usd.0);
        let model = Model { effort: given.effort, price, reserve, ..Model::new(agent, Some(id)) };
        self.catalog.models.insert(ModelName::new(name), model);
    }

    /// The agent that serves a model. After a problem, the result is only a placeholder.
    fn agent_of(&mut self, model: &str, given: Option<Spanned<String>>, place: Place) -> AgentName {
        let Some(given) = given else {
            if self.catalog.agents.len() + self.invalid_agents.len() != 1 {
                let message = format!("model {} has no `agent`; name the one that serves it", quoted(model));
                self.diagnostics.add_missing_key(place, "agent", message);
            }
            return self.catalog.agents.keys().next().cloned().unwrap_or(AgentName::new(""));
        };
        let name = AgentName::new(given.as_str());
        if self.catalog.agents.contains_key(&name)
            || self.invalid_agents.contains(given.as_str())
            || self.diagnostics.is_full()
        {
            return name;
        }
        kind_named(&given).and_then(|kind| self.find_or_add_agent(kind)).unwrap_or_else(|| {
            let hint = suggestion(&given, self.catalog.agents.keys().map(AgentName::as_str));
            let message = format!("model {} names the unknown agent {}; {hint}", quoted(model), quoted(&given));
            self.diagnostics.add(given.place, message);
            name
        })
    }

    /// Resolves a name in `[tiers]`. A built-in model that is named there is added, with its agent if need be.
    fn candidate(&mut self, given: &Spanned<String>) -> Option<ModelName> {
        let name = ModelName::new(given.as_str());
        if self.catalog.models.contains_key(&name) {
            return Some(name);
        }
        if let Some(usual) = self.builtin.models.get(given.as_str())
            && let Some(agent) = self.find_or_add_agent(usual.kind)
        {
            self.add_builtin_model(name.clone(), usual, agent);
            return Some(name);
        }
        if !self.invalid_agents.contains(given.as_str()) && !self.diagnostics.is_full() {
            let hint = suggestion(given, self.catalog.models.keys().map(ModelName::as_str));
            self.diagnostics.add(given.place, format!("[tiers] names the unknown model {}; {hint}", quoted(given)));
        }
        None
    }

    fn fill_tiers(&mut self, declared: IndexMap<TierName, Vec<Spanned<String>>>) {
        let ladder = [Tier::fast(), Tier::balanced(), Tier::frontier()];
        let mut own: IndexMap<Tier, Vec<ModelName>> = ladder.iter().map(|tier| (tier.clone(), Vec::new())).collect();
        for (tier, names) in declared {
            let candidates: IndexSet<_> = names.iter().filter_map(|name| self.candidate(name)).collect();
            own.insert(tier.0, candidates.into_iter().collect());
        }
        // If no standard tier lists a model, every model goes to the tiers that it serves.
        if ladder.iter().all(|tier| own[tier].is_empty()) {
            for tier in &ladder {
                let serves =
                    |name: &&ModelName| self.builtin_tiers.get(*name).is_none_or(|only_tier| only_tier == tier);
                own[tier] = self.catalog.models.keys().filter(serves).cloned().collect();
            }
        }
        // An empty tier borrows the models of the nearest tier above it, or else of the highest tier that has any.
        for tier in own.keys() {
            let upward = std::iter::successors(Some(tier.clone()), Tier::above);
            let mut lenders = upward.chain(ladder.iter().rev().cloned()).map(|lender| &own[&lender]);
            self.catalog.tiers.insert(tier.clone(), lenders.find(|list| !list.is_empty()).cloned().unwrap_or_default());
        }
    }
}

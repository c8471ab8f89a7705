//! `--agent` and `--model`, which narrow a run's tiers to one agent or to one model.

use super::{CatalogBuilder, ConfigSources, kind_named, usual_command};
use crate::suggest::suggestion;
use greenrail_types::{
    config::{AgentKind, Model},
    ids::{AgentName, ModelName},
    lookalike::quoted,
};

/// The agent that its maker gives a model, by the start of the model's id.
const MAKERS: [(&str, AgentKind); 3] =
    [("gpt-", AgentKind::Codex), ("claude-", AgentKind::Claude), ("gemini-", AgentKind::Gemini)];

impl CatalogBuilder<'_> {
    pub(super) fn apply_flags(&mut self, sources: &ConfigSources) {
        let flags = &sources.overrides;
        let agent = match flags.agent.as_deref().map(|name| self.named_agent(name)).transpose() {
            Ok(agent) => agent,
            Err(message) => return self.refuse("--agent", message),
        };
        match (&flags.model, agent) {
            (Some(name), agent) => match self.named_model(name, agent) {
                Ok(model) => self.keep_only(&model),
                Err(message) => self.refuse("--model", message),
            },
            (None, Some(agent)) => self.keep_models_of(&agent, sources),
            (None, None) => {}
        }
    }

    fn refuse(&mut self, flag: &str, message: String) {
        let place = self.diagnostics.add_source(flag, None);
        self.diagnostics.add(place, message);
    }

    fn named_agent(&mut self, name: &str) -> Result<AgentName, String> {
        let own = Some(AgentName::new(name)).filter(|name| self.catalog.agents.contains_key(name));
        own.or_else(|| self.find_or_add_agent(kind_named(name)?)).ok_or_else(|| {
            let kinds = AgentKind::ALL.into_iter().filter(|kind| usual_command(*kind).is_some());
            let mut known: Vec<_> = self.catalog.agents.keys().map(AgentName::to_string).collect();
            known.extend(kinds.map(|kind| kind.to_string()).filter(|kind| !known.contains(kind)).collect::<Vec<_>>());
            format!("there is no agent {}; {}", quoted(name), suggestion(name, known.iter().map(String::as_str)))
        })
    }

    /// A model of the configuration, by its name or its id. Or else a built-in one, or any whose price is known.
    fn named_model(&mut self, name: &str, agent: Option<AgentName>) -> Result<ModelName, String> {
        let served =
            || self.catalog.models.iter().filter(|(_, it)| agent.as_ref().is_none_or(|agent| it.agent == *agent));
        let by_name = served().find(|(known, _)| known.as_str() == name);
        if let Some((known, _)) = by_name.or_else(|| served().find(|(_, model)| model.model.as_deref() == Some(name))) {
            return Ok(known.clone());
        }
        let hint = suggestion(name, served().map(|(known, _)| known.as_str()));
        let whose = agent.as_ref().map(|agent| format!(" of the agent {agent}")).unwrap_or_default();
        self.add_known_model(name, agent)
            .ok_or_else(|| format!("there is no model {}{whose}; declare it under [models], or {hint}", quoted(name)))
    }

    fn add_known_model(&mut self, name: &str, agent: Option<AgentName>) -> Option<ModelName> {
        let builtin = self.builtin.models.get(name);
        let by_maker = || MAKERS.iter().find(|(start, _)| name.starts_with(start)).map(|(_, kind)| *kind);
        let makers_kind = builtin.map(|model| model.kind).or_else(by_maker);
        let id = builtin.map_or(name, |model| &model.model);
        let agent = match (agent, makers_kind) {
            (Some(agent), _) => agent,
            (None, Some(kind)) => self.find_or_add_agent(kind)?,
            (None, None) if self.catalog.agents.len() == 1 => self.catalog.agents.keys().next()?.clone(),
            (None, None) => return None,
        };
        let kind = self.catalog.agents[&agent].kind;
        let serves_one_maker = MAKERS.iter().any(|(_, own)| *own == kind);
        if serves_one_maker && makers_kind.is_some_and(|makers| makers != kind) {
            return None;
        }
        // A price would also be found for a misspelt suffix, such as a date. The provider's refusal of that costs nothing.
        let price = Some(self.known_price(id, kind)?);
        let name = self.unused_name(name, &agent);
        let model = match builtin {
            Some(usual) => self.builtin_model(usual, agent),
            None => Model { price, ..Model::new(agent, Some(id.to_owned())) },
        };
        self.catalog.models.insert(name.clone(), model);
        Some(name)
    }

    fn keep_only(&mut self, model: &ModelName) {
        for models in self.catalog.tiers.values_mut() {
            *models = vec![model.clone()];
        }
    }

    /// A tier that lists no model of the agent gets those that serve on it, or else all that the agent has.
    fn keep_models_of(&mut self, agent: &AgentName, sources: &ConfigSources) {
        if !self.catalog.models.values().any(|model| model.agent == *agent) {
            self.add_default_models(agent.clone(), &sources.own_models);
        }
        let own: Vec<_> =
            self.catalog.models.iter().filter(|(_, it)| it.agent == *agent).map(|(name, _)| name).collect();
        for (tier, models) in &mut self.catalog.tiers {
            models.retain(|model| own.contains(&model));
            if models.is_empty() {
                let serves = |name: &&&ModelName| self.builtin_tiers.get(**name).is_none_or(|only| only == tier);
                models.extend(own.iter().filter(serves).copied().cloned());
            }
            if models.is_empty() {
                models.extend(own.iter().copied().cloned());
            }
        }
    }
}

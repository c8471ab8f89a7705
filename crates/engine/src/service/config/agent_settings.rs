//! What the agents' own settings mean for a run: which model is called, and who pays.

use crate::environment::expanded;
use greenrail_agents::adapter;
use greenrail_exec::env::Variables;
use greenrail_types::{
    config::{Config, Credential, Model, Origin, OwnModel},
    ids::{AgentName, ModelName},
    text,
};
use std::collections::BTreeMap;

pub(crate) fn models(config: &Config, user: &Variables) -> BTreeMap<AgentName, OwnModel> {
    let own = config.agents.iter().filter_map(|(name, agent)| {
        Some((name.clone(), adapter::for_kind(agent.kind).own_model(&expanded(agent, user), user)?))
    });
    own.collect()
}

/// Finds out who pays for each agent whose `credential` is not configured, and for each of that agent's models.
pub(crate) fn find_credentials(config: &mut Config, user: &Variables) {
    for (name, agent) in config.agents.iter_mut().filter(|(_, agent)| agent.credential == Credential::Unknown) {
        let as_started = expanded(agent, user);
        let find = |model: Option<&str>| adapter::for_kind(as_started.kind).credential(&as_started, model, user);
        agent.credential = find(None);
        for model in config.models.values_mut().filter(|model| model.agent == *name) {
            model.credential = Some(find(model.model.as_deref())).filter(|found| *found != agent.credential);
        }
    }
}

/// Sentences that say who pays for these models of one agent.
pub(crate) fn payers(config: &Config, agent: &AgentName, models: &[&ModelName]) -> Vec<String> {
    let mut groups: Vec<(&Credential, Vec<&ModelName>)> = Vec::new();
    for &model in models {
        let credential = config.credential_of(model);
        match groups.iter_mut().find(|(known, _)| *known == credential) {
            Some((_, names)) if names.contains(&model) => {}
            Some((_, names)) => names.push(model),
            None => groups.push((credential, vec![model])),
        }
    }
    let sentences = groups.iter().filter_map(|(credential, names)| {
        let who = if groups.len() == 1 { agent.to_string() } else { format!("{agent} with {}", text::list(names)) };
        Some(match credential {
            Credential::ApiKey { source } => format!("{who} is paid for by the API key in {source}."),
            Credential::Subscription => format!("{who} is paid for by your subscription, so its costs are estimates."),
            Credential::Metered => format!("{who} has a sign-in that may be billed by the token, so the cap holds."),
            Credential::Unknown => return None,
        })
    });
    sentences.collect()
}

/// Says that an agent's own settings chose this model, and what it is taken to cost if that is not known.
pub(crate) fn choice(model: &Model) -> Option<String> {
    let name = model.model.as_deref().unwrap_or("its provider's default model");
    let chosen = format!("{} calls {name} on every tier, as its own settings say.", model.agent);
    match model.origin {
        Origin::Ours => None,
        Origin::Agent => Some(chosen),
        Origin::AgentUnpriced => {
            let price = model.price?;
            let place = model.model.as_ref().map_or("[models]".to_owned(), |id| format!("[prices.{id:?}]"));
            Some(format!(
                "{chosen} Its price is not known, so the cap counts {} for a million tokens in and {} out; give the \
                 real one in {place}.",
                price.input, price.output
            ))
        }
    }
}

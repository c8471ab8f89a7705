//! What the agents' own settings mean for a run: which model is called, and who pays.

use crate::environment::expanded;
use greenrail_agents::adapter::{self, Metering};
use greenrail_core::cause::{OwnModelChoice, Payer};
use greenrail_exec::env::Variables;
use greenrail_types::{
    config::{Config, Credential, Model, ModelOrigin, OwnModel},
    ids::{AgentName, ModelName},
    money::{Money, Price},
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

/// A model that its agent prices needs no assumed price, and one on this machine is assumed to be free.
pub(crate) fn drop_needless_assumptions(config: &mut Config, user: &Variables) {
    for model in config.models.values_mut().filter(|model| model.assumed_price.is_some()) {
        let Some(agent) = config.agents.get(&model.agent).map(|agent| expanded(agent, user)) else { continue };
        let adapter = adapter::for_kind(agent.kind);
        let id = model.model.as_deref();
        let is_priced_by_agent = adapter.metering(&agent) == Metering::LiveCost
            && !id.is_some_and(|id| adapter.lacks_price(&agent, id, user));
        if is_priced_by_agent {
            model.assumed_price = None;
        } else if adapter.is_local(&agent, id, user) {
            model.assumed_price = Some(Price::default());
            if model.origin == ModelOrigin::AgentUnpriced {
                model.price = model.assumed_price;
                model.reserve = Some(Money::ZERO);
            }
        }
    }
}

/// Who pays for these models of one agent, as far as that is known.
pub(crate) fn payers(config: &Config, models: &[&ModelName]) -> Vec<Payer> {
    let mut payers: Vec<Payer> = Vec::new();
    for &model in models {
        let credential = config.credential_of(model);
        match payers.iter_mut().find(|payer| payer.credential == *credential) {
            Some(payer) if payer.models.contains(model) => {}
            Some(payer) => payer.models.push(model.clone()),
            None => payers.push(Payer { credential: credential.clone(), models: vec![model.clone()] }),
        }
    }
    if let [only] = &mut payers[..] {
        only.models.clear();
    }
    payers.retain(|payer| payer.credential != Credential::Unknown);
    payers
}

/// `None` unless the agent's own settings chose this model.
pub(crate) fn choice(model: &Model) -> Option<OwnModelChoice> {
    let assumed_price = match model.origin {
        ModelOrigin::Ours => return None,
        ModelOrigin::Agent => None,
        ModelOrigin::AgentUnpriced => {
            let price = model.price?;
            Some((price.input, price.output))
        }
    };
    Some(OwnModelChoice { model: model.model.clone(), assumed_price })
}

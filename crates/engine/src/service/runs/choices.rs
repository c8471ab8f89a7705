//! What a new run in a repository would have, for a form that starts one.

use super::{prepare::StartRequest, work::Work};
use crate::{
    error::{Error, Result},
    service::{Service, repositories::Repository},
};
use greenrail_core::run::Options;
use greenrail_types::config::Overrides;
use greenrail_view::PlanView;

pub struct StartChoices {
    /// The names that `--model` takes.
    pub models: Vec<String>,
    /// The branch that the run starts from, and lands on.
    pub branch: Option<String>,
    /// The plan of a goal that needs one task. It has the checks, the cap and the warnings.
    pub plan: PlanView,
}

impl Service {
    /// Refuses what would keep any run from starting, except for a lack of checks: the form can still add one.
    pub fn start_choices(&self, repository: &Repository, flags: Overrides) -> Result<StartChoices> {
        let service = self.in_repository(repository)?;
        let mut request = StartRequest::of(Work::Goal("Any goal".into()), Options { flags, ..Options::default() });
        service.fit_to(repository, &mut request)?;
        let prepared = match service.prepare(&request) {
            Err(Error::Invalid(_)) => {
                request.options.unchecked = true;
                service.prepare(&request)?
            }
            prepared => prepared?,
        };
        let config = &prepared.spec.config;
        let callable = config.models.iter().filter(|(_, model)| config.agents.contains_key(&model.agent));
        Ok(StartChoices {
            models: callable.map(|(name, _)| name.to_string()).collect(),
            branch: prepared.spec.target.clone(),
            plan: prepared.dry_run(),
        })
    }
}

//! What a run's jobs are told of the answers that a person has given about secrets and the network.

use super::network;
use crate::run::state::Run;
use greenrail_types::config::Config;

/// The configuration for the run's jobs: its own, the secrets that a person has let through, and its network.
pub fn config_for_jobs(run: &Run) -> Config {
    let mut config = run.config().clone().allowing(run.secrets().allowed().cloned());
    network::tell_jobs(run, &mut config);
    config
}

//! What a run is given at its start.

use crate::{approval::Approval, cause::Need, experience::Experience};
use greenrail_types::{
    attachment::Attachment,
    config::{Config, Overrides},
    graph::{Graph, Risk},
    ids::{Oid, RunId},
    money::Money,
    publication::Ticket,
    role::Roles,
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// The run's first event. It holds the rules themselves, so that no later edit of a file can change them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    pub id: RunId,
    /// With no tasks, the configured planner makes them from the goal.
    pub graph: Graph,
    /// The checkout that the run started from.
    pub repository: String,
    pub base: Oid,
    pub base_tree: Oid,
    /// The branch that `land` moves. `None` for a detached HEAD.
    pub target: Option<String>,
    /// Where that branch was at the start.
    pub target_tip: Option<Oid>,
    /// Whether the repository has commit hooks.
    pub hooks: bool,
    pub options: Options,
    pub config: Config,
    pub roles: Roles,
}

impl RunSpec {
    /// Moves the caps that are given. They are kept as flags too, so that they outlast a reload of the configuration.
    pub(super) fn set_caps(&mut self, max_cost: Option<Money>, max_tokens: Option<u64>, timeout: Option<Millis>) {
        let flags = &mut self.options.flags;
        flags.max_cost = max_cost.or(flags.max_cost);
        flags.max_tokens = max_tokens.or(flags.max_tokens);
        flags.timeout = timeout.or(flags.timeout);
        // A cap that a person gives to this one run takes the place of its backlog's.
        if let (Some(shared), Some(_)) = (&mut self.options.shared, max_cost) {
            shared.max_cost = None;
        }
        let run = &mut self.config.run;
        run.max_cost = max_cost.unwrap_or(run.max_cost);
        run.max_cost_is_set |= max_cost.is_some();
        run.max_tokens = max_tokens.or(run.max_tokens);
        run.timeout = timeout.or(run.timeout);
    }

    /// What to lay over the configuration when it is read again.
    pub fn flags_for_reload(&self) -> Overrides {
        let mut flags = self.options.flags.clone();
        if !self.options.flags_have_timeout {
            flags.timeout = flags.timeout.or(self.config.run.timeout);
        }
        flags
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Land the run once it is verified. [`Delivery`](super::state::Delivery) knows whether that still stands.
    pub land: bool,
    /// Sleep until a provider's limit resets.
    pub wait: bool,
    /// Allow changesets that no check covers.
    pub unchecked: bool,
    pub may_edit_tests: bool,
    pub read_only: bool,
    /// Whether work needs proof unless the configuration says otherwise. That is so for a goal or a ticket, but not for
    /// the user's own graph, nor in a run of format 1.
    pub wants_proof: bool,
    /// Whether the base has files that look like tests.
    pub has_test_files: bool,
    /// Whether the base holds uncommitted changes of the user's.
    pub dirty_base: bool,
    pub risk: Risk,
    /// What every agent is told to keep to, beside the goal.
    pub constraints: Vec<String>,
    /// What the list that the goal came from says about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The subjects of the base's latest commits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recent_subjects: Vec<String>,
    /// The user's name and email address, for `Signed-off-by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// The tracker's item that the goal came from.
    pub ticket: Option<Ticket>,
    /// The ids for the other goals that are taken in together with this one. An answer about the network holds for
    /// them too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backlog: Vec<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<SharedLimits>,
    /// What a person must approve on the way.
    pub approvals: Vec<Approval>,
    /// The withheld secrets that the base's tests or the configuration refer to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Need>,
    /// What the store's runs had shown when this one started.
    #[serde(skip_serializing_if = "Experience::is_empty")]
    pub experience: Experience,
    /// The flags that were laid over the configuration, to be laid over it again if it is reloaded.
    pub flags: Overrides,
    /// False in a run of format 1, which does not say whether its timeout came from a flag, and so keeps it.
    pub flags_have_timeout: bool,
    /// `--config`, as an absolute path.
    pub config_file: Option<String>,
    /// Whether `--config` was something that cannot be read again, such as a pipe.
    pub config_was_piped: bool,
}

/// What all runs of a backlog must keep to together, beside their own limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedLimits {
    /// `None` once a person has given the run a cap of its own.
    pub max_cost: Option<Money>,
    /// Calls at one time.
    pub parallel: usize,
}

//! Why the network of a run cannot be limited.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkObstacle {
    SandboxOff,
    NoNamespaces,
    /// A container has a network of its own.
    ContainerEngine,
}

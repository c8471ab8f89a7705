//! Reads a command of `setup`, or the `teardown`.

use super::{
    command::{Command, command_or_table},
    scalar::Folder,
};
use greenrail_types::check::WorkspaceCommand;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

/// A command, or a table with a command and its folder.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "WorkspaceCommand")]
pub(crate) enum CommandEntry {
    Command(Command),
    Table(CommandTable),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CommandTable {
    /// Succeeds if it exits with 0.
    command: Command,
    /// The folder in which it runs. By default the root of the repository.
    cwd: Option<Folder>,
}

impl<'de> Deserialize<'de> for CommandEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        command_or_table(deserializer, Self::Command, Self::Table)
    }
}

impl CommandEntry {
    pub(crate) fn resolve(self) -> WorkspaceCommand {
        match self {
            Self::Command(command) => command.0.into(),
            Self::Table(table) => {
                WorkspaceCommand { command: table.command.0, cwd: table.cwd.and_then(|folder| folder.0) }
            }
        }
    }
}

//! `schema`, `completions` and `man`: what editors and shells need to know about greenrail.

use crate::{
    arguments,
    context::Context,
    exit::{Error, Exit, Result},
    output,
};
use clap_complete::Shell;
use greenrail_engine::core::{
    input::{config_schema, graph_schema},
    view::run_schema,
};
use std::{fs, path::PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    Graph,
    Config,
    Run,
}

/// Print the JSON Schema of a graph, the configuration or a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail schema graph > graph.schema.json")]
pub(crate) struct Schema {
    /// Which schema
    #[arg(value_name = "graph|config|run", ignore_case = true, hide_possible_values = true)]
    of: Subject,
}

impl Schema {
    pub(super) fn execute(self, _: &Context) -> Result<Exit> {
        let schema = match self.of {
            Subject::Graph => graph_schema(),
            Subject::Config => config_schema(),
            Subject::Run => run_schema(),
        };
        output::json(&schema).map(|()| Exit::Done)
    }
}

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail completions bash > ~/.local/share/bash-completion/completions/greenrail")]
pub(crate) struct Completions {
    /// Which shell
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut arguments::grammar(), "greenrail", &mut script);
        match context.json {
            true => output::json(&serde_json::json!({ "script": String::from_utf8_lossy(&script) }))?,
            false => output::bytes(script)?,
        }
        Ok(Exit::Done)
    }
}

/// Write a manual page for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail man ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// The folder to write them to
    #[arg(id = "folder", value_name = "DIR")]
    dir: PathBuf,
}

impl Man {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let dir = context.dir.join(self.dir);
        fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(arguments::grammar(), &dir)).map_err(
            |cause| Error::failed(format!("cannot write to {}: {cause}; name another folder", dir.display())),
        )?;
        if context.json {
            output::json(&serde_json::json!({ "path": dir.to_string_lossy() }))?;
        }
        Ok(Exit::Done)
    }
}

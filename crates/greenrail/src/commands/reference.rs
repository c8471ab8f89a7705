//! `schema`, `completions` and `man`: what editors and shells need to know about greenrail.

use super::EXAMPLES;
use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    output,
};
use clap_complete::Shell;
use greenrail_core::view::run_schema;
use greenrail_input::{config_schema, graph_schema};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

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
pub(crate) struct SchemaArgs {
    /// Which schema
    #[arg(value_name = "graph|config|run", ignore_case = true, hide_possible_values = true)]
    of: Subject,
}

impl SchemaArgs {
    pub(super) fn execute(self, _: &Context) -> Result<Exit> {
        let schema = match self.of {
            Subject::Graph => graph_schema(),
            Subject::Config => config_schema(),
            Subject::Run => run_schema(),
        };
        output::json(&schema)?;
        Ok(Exit::Done)
    }
}

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail completions bash > ~/.local/share/bash-completion/completions/greenrail")]
pub(crate) struct CompletionsArgs {
    /// Which shell
    shell: Shell,
}

impl CompletionsArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut (context.grammar)(), "greenrail", &mut script);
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
pub(crate) struct ManArgs {
    /// The folder to write them to
    #[arg(id = "folder", value_name = "DIR")]
    dir: PathBuf,
}

impl ManArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let dir = context.dir.join(self.dir);
        let mut grammar = (context.grammar)().disable_help_subcommand(true);
        grammar.build();
        fs::create_dir_all(&dir).and_then(|()| write_pages(grammar, &dir)).map_err(|cause| {
            Error::failed(format!("cannot write to {}: {cause}; name another folder", dir.display()))
        })?;
        if context.json {
            output::json(&serde_json::json!({ "path": dir.to_string_lossy() }))?;
        }
        Ok(Exit::Done)
    }
}

/// The page of a command, and those of the commands under it.
fn write_pages(mut command: clap::Command, dir: &Path) -> io::Result<()> {
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|it| write_pages(it.clone(), dir))?;
    // clap_mangen's own synopsis leaves out the values of options.
    let usage = command.render_usage().to_string();
    let page = clap_mangen::Man::new(command.override_usage(usage.trim_start_matches("Usage: ").to_owned()))
        .source(concat!("greenrail ", env!("CARGO_PKG_VERSION")));
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    // It puts all that follows the options in the help under one fixed heading.
    let roff = String::from_utf8_lossy(&roff)
        .replace(&format!("\n{}\n", EXAMPLES), "\n.SH EXAMPLES\n")
        .replace(".SH EXTRA\n.SH", ".SH")
        .replace(".SH EXTRA", ".SH NOTES");
    fs::write(dir.join(page.get_filename()), roff)
}

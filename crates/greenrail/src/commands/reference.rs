//! The commands that describe greenrail to editors and shells: `schema`, `completions` and `man`.

use super::EXAMPLES;
use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    output,
};
use clap_complete::Shell;
use greenrail_engine::Kind;
use greenrail_input::{config_schema, graph_schema};
use greenrail_view::run_schema;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaKind {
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
    of: SchemaKind,
}

impl SchemaArgs {
    pub(super) fn execute(self, _: &Context) -> Result<Exit> {
        let schema = match self.of {
            SchemaKind::Graph => graph_schema(),
            SchemaKind::Config => config_schema(),
            SchemaKind::Run => run_schema(),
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
        if context.json {
            output::json(&serde_json::json!({ "script": String::from_utf8_lossy(&script) }))?;
        } else {
            output::bytes(script)?;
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
            Error::failed_because(
                Kind::File,
                format!("cannot write to {}: {cause}; name another folder", dir.display()),
                cause,
            )
        })?;
        if context.json {
            output::json(&serde_json::json!({ "path": dir.to_string_lossy() }))?;
        }
        Ok(Exit::Done)
    }
}

/// Writes the manual page of a command, and those of its subcommands.
fn write_pages(mut command: clap::Command, dir: &Path) -> io::Result<()> {
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        write_pages(subcommand.clone(), dir)?;
    }
    // clap_mangen's own synopsis leaves out the values of options.
    let usage = command.render_usage().to_string();
    let page = clap_mangen::Man::new(command.override_usage(usage.trim_start_matches("Usage: ").to_owned()))
        .source(concat!("greenrail ", env!("CARGO_PKG_VERSION")));
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    // clap_mangen puts all text after the options under the heading EXTRA. Split that into NOTES and EXAMPLES.
    let roff = String::from_utf8_lossy(&roff)
        .replace(&format!("\n{}\n", EXAMPLES), "\n.SH EXAMPLES\n")
        .replace(".SH EXTRA\n.SH", ".SH")
        .replace(".SH EXTRA", ".SH NOTES");
    fs::write(dir.join(page.get_filename()), roff)
}

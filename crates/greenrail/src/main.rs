//! The command line of greenrail. It parses and renders; every rule is behind the engine's service.

mod arguments;
mod assistants;
mod blocking;
mod commands;
mod context;
#[cfg(test)]
mod contract;
mod document;
mod editor;
mod exit;
mod follow;
mod mcp;
mod output;
mod pager;
mod pages;
mod pane;
mod server;
mod signals;
mod tty;
mod tui;

use arguments::Cli;

use exit::{Exit, Result};
use greenrail_engine::log::{self, Verbosity};
use std::{ffi::OsString, process::ExitCode};

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    if let Some(code) = greenrail_engine::internal::main(&args) {
        return code;
    }
    if let [_, name, sheet] = &args[..]
        && name == greenrail_engine::internal::PANE
    {
        return pane::main(sheet.as_ref()).unwrap_or_else(|error| error.show_as_text()).into();
    }
    let (json, outcome) = match arguments::parse(&args) {
        Ok(cli) => (cli.json, execute(cli)),
        Err(stop) => {
            let json = arguments::ask_for_json(&args);
            (json, arguments::explain(&stop, json))
        }
    };
    outcome.unwrap_or_else(|error| error.show(json)).into()
}

fn execute(cli: Cli) -> Result<Exit> {
    greenrail_exec::open_files::raise();
    log::init(if cli.verbose { Verbosity::Verbose } else { Verbosity::Normal })?;
    let context = cli.context()?;
    cli.command.execute(&context)
}

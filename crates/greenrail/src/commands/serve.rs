//! The commands that start a server: `mcp` on stdin and stdout, and `serve` over HTTP. Only servers use an async
//! runtime, which is also made here.

use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    mcp, output,
    server::{self, Guard, Token},
};
use greenrail_engine::{Kind, Reach};
use greenrail_os::threads;
use serde_json::json;
use std::{
    env,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
};

/// Serve MCP on stdin and stdout, for an assistant
#[derive(clap::Args)]
#[command(after_help = "Examples:
  claude mcp add greenrail -- greenrail mcp
  codex mcp add greenrail -- greenrail mcp")]
pub(crate) struct McpArgs {}

impl McpArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        // Print the error here. With `--json` it would otherwise go to stdout, which belongs to the MCP client.
        Ok(block_on(mcp::over_stdio(Arc::new(context.service.clone()))).unwrap_or_else(|error| error.show_as_text()))
    }
}

/// Serve the dashboard for your browser, and MCP over HTTP
#[derive(clap::Args)]
#[command(
    after_help = "The dashboard shows the repository that you are in, and those that you register. MCP reaches only the registered ones.

Examples:
  greenrail serve --open
  greenrail repo add --name shop --path ~/src/shop
  greenrail serve --token-file ~/.greenrail-token"
)]
pub(crate) struct ServeArgs {
    /// Open the dashboard in your browser
    #[arg(long)]
    open: bool,
    /// The address to listen on; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7245")]
    listen: String,
    /// Keep the token in this file, which is made if need be [default: a new token at each start]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Also answer to this host name, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME", value_parser = server::host_name)]
    allow_host: Vec<String>,
}

impl ServeArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let (listener, address) = listen_on(&self.listen)?;
        let token = match &self.token_file {
            Some(file) => {
                let file = context.dir.join(file);
                let token = Token::from_file(&file)?;
                // A pipe has no name by which a call could read it.
                if file.is_file() {
                    context.service.hide_from_calls(&file)?;
                }
                token
            }
            None => Token::random(),
        };
        let is_empty = context.service.repositories(Reach::RegisteredAndHere)?.is_empty();

        let url = format!("http://{address}/?token={}", token.reveal());
        let mcp = format!("http://{address}/mcp");
        let first_line =
            if context.json { json!({ "url": url, "mcp": mcp, "token": token.reveal() }).to_string() } else { url };
        output::bytes(first_line + "\n")?;
        output::to_stderr(&format!(
            "Open that for the dashboard. MCP is at {mcp}, with that token as a bearer token. Runs outlive this server.\n"
        ));
        if is_empty {
            output::to_stderr(
                "This folder is in no repository. Start it in one, or add one with greenrail repo add --name NAME --path PATH\n",
            );
        }
        if !address.ip().is_loopback() {
            output::to_stderr("warning: this is plain HTTP, and whoever has the token can run commands as you\n");
        }
        let mut guard = Guard::new(token, address.ip(), self.allow_host);
        if self.open {
            open_in_browser(address, &guard.new_code());
        }
        let service = Arc::new(context.service.clone());
        let reaper = server::OrphanReaper::start(service.clone())?;
        block_on(server::serve(listener, server::router(service, reaper, guard)))
    }
}

/// Uses the program in `$BROWSER`, or else the system's choice. The server works without it.
fn open_in_browser(mut address: SocketAddr, code: &str) {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let program = env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or(greenrail_os::OPENER.into());
    let mut command = Command::new(&program);
    // A browser that this starts must outlive a Ctrl-C for the server.
    command.arg(format!("http://{address}/?code={code}")).process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    threads::spawn_or_panic("browser", move || {
        let why = match command.status() {
            Ok(status) if status.success() => return,
            Ok(status) => status.to_string(),
            Err(cause) => cause.to_string(),
        };
        let program = program.display();
        output::to_stderr(&format!(
            "warning: {program} did not open a browser ({why}); open the address above yourself\n"
        ));
    });
}

pub(super) fn listen_on(asked: &str) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(asked).and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map(|(address, listener)| (listener, address)).map_err(|cause| {
        Error::refused_because(
            Kind::InvalidArgument,
            format!("cannot listen on {asked:?}: {cause}; give --listen a free address, such as 127.0.0.1:0"),
            cause,
        )
    })
}

/// Runs a server until it stops. One thread is enough, because all work that blocks goes to the runtime's pool.
pub(super) fn block_on(server: impl Future<Output = Result<()>>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().thread_name("server-pool").enable_all().build();
    let runtime = runtime.map_err(|cause| {
        Error::failed_because(Kind::Failed, format!("cannot start the server: {cause}; try again"), cause)
    })?;
    runtime.block_on(server).map(|()| Exit::Done)
}

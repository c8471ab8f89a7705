//! The `worker` command, which makes this machine run jobs from a shared store, and `worker list`.

use super::serve::{block_on, listen_on};
use crate::{
    context::Context,
    document::{Document, Section},
    exit::{Exit, Result},
    output, server,
};
use greenrail_engine::WorkerView;
use greenrail_os::threads;
use greenrail_types::text;

/// Run agents and checks for the runs in a shared store
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  greenrail worker --slots 8
  greenrail worker list"
)]
pub(crate) struct WorkerArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many agents and checks run at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1000))]
    slots: u32,
    /// Serve /healthz and /metrics at this address, with no token
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the workers, and what each is doing
    List,
}

impl WorkerArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if let Some(Action::List) = self.action {
            let workers = context.service.workers()?;
            return context.show(&workers, || table(&workers));
        }
        let listener = self.listen.as_deref().map(listen_on).transpose()?;
        let worker = context.service.worker(self.slots)?;
        let handle = worker.handle();
        let print_line = |line: &str| output::document_to_stderr(&Document::line(line.to_owned()));
        let state = handle.state();
        let address = listener.as_ref().map(|(_, address)| format!("http://{address}"));
        if context.json {
            output::bytes(format!(
                "{}\n",
                serde_json::json!({ "name": state.name, "agents": state.agents, "url": address })
            ))?;
        }
        let takes = format!("Worker {} takes {} jobs at once", state.name, state.slots);
        print_line(&if state.agents.is_empty() {
            format!(
                "{takes}, but only checks: it has no agent. Install codex, claude, pi, opencode or gemini, or declare one under [agents]."
            )
        } else {
            format!("{takes}: checks, and calls of {}.", text::list(&state.agents))
        });
        if state.slots < self.slots {
            print_line(&format!("Too few files may be open for {} jobs. For more, raise `ulimit -n`.", self.slots));
        }
        if let Some(url) = &address {
            print_line(&format!("Its health is at {url}/healthz, and its figures are at {url}/metrics."));
        }
        if let Some((listener, _)) = listener {
            let routes = server::health::of_worker(handle.clone());
            threads::spawn_or_panic("health-server", move || {
                block_on(server::serve(listener, routes)).map_err(|error| error.show_as_text())
            });
        }
        handle.drain_on_signals()?;
        context.signals.deferred(|| worker.work(&mut |line| print_line(line)))?;
        Ok(Exit::Done)
    }
}

fn table(workers: &[WorkerView]) -> Document {
    if workers.is_empty() {
        return Document::line("No worker is running. Start one with greenrail worker.");
    }
    let summary = |it: &WorkerView| {
        let slots = format!("{} of {}", it.jobs.len(), it.slots);
        [it.name.clone(), it.state.to_string(), slots, text::list(&it.agents), it.version.clone()]
            .map(Into::into)
            .into()
    };
    let mut sections = vec![Section::default()];
    sections[0].table(&["worker", "state", "busy", "agents", "version"], workers.iter().map(summary));
    let jobs = workers.iter().flat_map(|worker| worker.jobs.iter().map(move |job| (worker, job)));
    if jobs.clone().next().is_some() {
        let rows = jobs.map(|(worker, job)| {
            [worker.name.clone(), job.run.clone(), text::list(&job.tasks), job.title.clone()].map(Into::into).into()
        });
        let mut section = Section::new("Jobs");
        section.table(&["worker", "run", "tasks", "job"], rows);
        sections.push(section);
    }
    Document::of(sections)
}

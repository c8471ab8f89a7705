//! The commands that remove things: `delete` removes the runs that it is given, and `gc` removes old runs and spare workspaces.

use super::{Selection, WhichRuns};
use crate::{
    context::{Context, RunWithExtras},
    exit::{Exit, Result},
    output,
    pages::{cleanup::cleanup, lists},
};
use greenrail_engine::{Effect, GcProgress, GcStage};
use greenrail_input::parse_duration;
use greenrail_types::{ids::RunId, time::Millis};

const DEFAULT_AGE: &str = "30d";
const RUNS_FOR_A_LINE: usize = 100;

#[derive(clap::Args)]
struct Confirmation {
    /// Really remove it; without this you get a preview
    #[arg(long)]
    force: bool,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
}

impl Confirmation {
    fn effect(&self) -> Effect {
        Effect::apply_if(self.force && !self.dry_run)
    }
}

/// Remove runs, with their journals, logs, branches and saved work
#[derive(clap::Args)]
#[command(after_help = "The preview names any work that has not landed.

Examples:
  greenrail delete RUN
  greenrail delete RUN --force")]
pub(crate) struct DeleteArgs {
    #[command(flatten)]
    runs: WhichRuns,
    #[command(flatten)]
    confirmation: Confirmation,
}

impl DeleteArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let effect = self.confirmation.effect();
        match self.runs.resolve(context)? {
            Selection::One(id) => {
                let (run, removed) = context.service.delete(&id, effect)?;
                context.show(&RunWithExtras { run: &run, more: &removed }, || {
                    cleanup(&removed, &format!("greenrail delete {id} --force"))
                })
            }
            Selection::Several(ids) => {
                let removed = context.service.delete_all(&ids, effect)?;
                let names: Vec<_> = ids.iter().map(RunId::as_str).collect();
                context.show(&removed, || cleanup(&removed, &format!("greenrail delete {} --force", names.join(" "))))
            }
        }
    }
}

/// Remove old runs and spare workspaces
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail gc
  greenrail gc --older-than 7d --force")]
pub(crate) struct GcArgs {
    /// Remove this repository's runs that ended longer ago than this; 0 for all that have ended
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_AGE, value_parser = parse_age)]
    older_than: Millis,
    #[command(flatten)]
    confirmation: Confirmation,
}

/// Parses a duration. Unlike other durations, an age may be zero.
fn parse_age(text: &str) -> Result<Millis, String> {
    if text.trim_end_matches(['s', 'm', 'h', 'd']) == "0" { Ok(Millis(0)) } else { parse_duration(text) }
}

fn show_progress(GcProgress { stage, done, total }: GcProgress, effect: Effect) {
    let doing = match (stage, effect) {
        (GcStage::FindingOldRuns, _) => "Finding old runs",
        (GcStage::Removing, Effect::Preview) => "Looking at what would go",
        (GcStage::Removing, Effect::Apply) => "Removing",
    };
    if done > 0 && done % RUNS_FOR_A_LINE == 0 {
        output::to_stderr(&format!("{doing}: {done} of {total}\n"));
    }
}

impl GcArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let effect = self.confirmation.effect();
        let removed = context.service.gc(self.older_than, effect, &mut |progress| show_progress(progress, effect))?;
        output::document_to_stderr(&lists::unreadable_runs(&removed.unreadable));
        let is_default = parse_duration(DEFAULT_AGE) == Ok(self.older_than);
        let age = match self.older_than {
            _ if is_default => String::new(),
            Millis(0) => " --older-than 0".into(),
            age => format!(" --older-than \"{age}\""),
        };
        context.show(&removed, || cleanup(&removed, &format!("greenrail gc{age} --force")))
    }
}

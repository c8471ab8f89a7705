//! The `demo` command. It makes a sample repository, starts itself again there with a clean environment, and follows a
//! run whose agents are scripts.

use crate::{
    context::{Context, RunWithExtras},
    exit::{Error, Exit, Result},
    follow::{self, Mode},
    output, pages,
};
use greenrail_engine::{Ended, Kind, demo};
use greenrail_view::{Progress, RunState};
use serde_json::json;
use std::os::unix::process::CommandExt;
use tracing::debug;

/// Watch a run on a sample repository, with scripted agents
#[derive(clap::Args)]
#[command(after_help = "It needs only git, calls no model, and keeps all that it makes in a temporary folder.")]
pub(crate) struct DemoArgs {
    /// Given by the demo's launcher, once the user's environment is gone
    #[arg(long, hide = true)]
    launched: bool,
}

impl DemoArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if !self.launched {
            let mut launch = demo::Demo::create()?.launch();
            launch.args(["demo", "--launched"]);
            if context.json {
                launch.arg("--json");
            }
            debug!(program = ?launch.get_program(), "replacing this process with the demo's launcher");
            let cause = launch.exec();
            return Err(Error::failed_because(
                Kind::Failed,
                format!("cannot start /bin/sh: {cause}; the demo needs it, as git does"),
                cause,
            ));
        }
        let (demo, session) = demo::Demo::start(&context.service)?;
        output::document_to_stderr(&pages::demo::opening());
        let run = session.id().clone();
        let explain = |line: &Progress| {
            if !line.is_failed_attempt {
                return None;
            }
            match context.service.report(&run) {
                Ok(report) => Some(pages::demo::setback(&report)),
                Err(error) => {
                    debug!(%error, "cannot read the demo's run to explain its failed check");
                    None
                }
            }
        };
        let Ended { mut report, interrupted } = follow::with_mode(context, session, Mode::Explain(&explain))?;
        let is_verified = report.run.state == RunState::Verified;
        let next = if is_verified { pages::demo::TO_TRY.map(|(args, _)| args).to_vec() } else { vec!["status"] };
        report.run.next = next.into_iter().map(|args| demo.command_line(args)).collect();
        let launcher = demo.launcher();
        let more = json!({"demo": {
            "agents": "scripted",
            "dir": demo.dir().to_string_lossy(),
            "launcher": launcher.to_string_lossy(),
        }});
        context.show(&RunWithExtras { run: &report.run, more }, || pages::demo::ending(&demo, &report))?;
        if interrupted {
            return Ok(Exit::Interrupted);
        }
        Ok(if is_verified { Exit::Done } else { Exit::Failed })
    }
}

//! `demo`.

use crate::{
    context::{Context, RunWithExtras},
    exit::{Error, Exit, Result},
    follow::{self, Mode},
    output, pages,
};
use greenrail_core::view::{Progress, RunState};
use greenrail_engine::{Ended, demo};
use serde_json::json;
use std::os::unix::process::CommandExt;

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
            let cause = launch.args(["demo", "--launched"]).args(context.json.then_some("--json")).exec();
            return Err(Error::failed(format!("cannot start /bin/sh: {cause}; the demo needs it, as git does")));
        }
        let (demo, session) = demo::Demo::start(&context.service)?;
        output::document_to_stderr(&pages::demo::opening());
        let run = session.id().clone();
        let explain = |line: &Progress| {
            let report = (line.label == "setback").then(|| context.service.report(&run))?;
            Some(pages::demo::setback(&report.ok()?))
        };
        let Ended { mut report, interrupted } = follow::with_mode(context, session, Mode::Explain(&explain))?;
        let is_verified = report.run.state == RunState::Verified;
        let next = if is_verified { pages::demo::TO_TRY.map(|(args, _)| args).to_vec() } else { vec!["status"] };
        report.run.next = next.into_iter().map(|args| demo.command_line(args)).collect();
        let paths = [demo.dir(), &demo.launcher()].map(|path| path.to_string_lossy().into_owned());
        let more = json!({"demo": {"agents": "scripted", "dir": paths[0], "launcher": paths[1]}});
        context.show(&RunWithExtras { run: &report.run, more }, || pages::demo::ending(&demo, &report))?;
        Ok(match (interrupted, is_verified) {
            (true, _) => Exit::Interrupted,
            (false, true) => Exit::Done,
            (false, false) => Exit::Failed,
        })
    }
}

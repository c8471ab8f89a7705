//! `demo`.

use crate::{
    context::{Context, RunWith},
    exit::{Error, Exit, Result},
    follow, output, pages,
};
use greenrail_engine::{
    Ended, Observer, Service,
    core::{
        ids::RunId,
        view::{Progress, RunState},
    },
    demo,
};
use serde_json::json;
use std::os::unix::process::CommandExt;

/// Watch a whole run on a sample repository, with scripted agents; needs only git
#[derive(clap::Args)]
pub(crate) struct Demo {
    /// Given by the demo's launcher, once the user's environment is gone
    #[arg(long, hide = true)]
    launched: bool,
}

/// Prints the run's own progress, and shows what a task is sent back with.
struct Guide<'a> {
    service: &'a Service,
    run: RunId,
}

impl Observer for Guide<'_> {
    fn progress(&mut self, line: &Progress) {
        output::tell(&format!("{}\n", follow::progress_line(line)));
        if line.label == "setback"
            && let Ok(report) = self.service.report(&self.run)
        {
            output::tell_document(&pages::demo::setback(&report));
        }
    }
}

impl Demo {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if !self.launched {
            let mut launch = demo::Demo::create()?.launch();
            let cause = launch.args(["demo", "--launched"]).args(context.json.then_some("--json")).exec();
            return Err(Error::failed(format!("cannot start /bin/sh: {cause}; the demo needs it, as git does")));
        }
        let (demo, session) = demo::Demo::start(&context.service)?;
        output::tell_document(&pages::demo::opening());
        let mut guide = Guide { service: &context.service, run: session.id().clone() };
        let Ended { mut report, interrupted } = follow::drive(context, session, &mut guide)?;
        let is_verified = report.run.state == RunState::Verified;
        let next = if is_verified { pages::demo::TO_TRY.map(|(args, _)| args).to_vec() } else { vec!["status"] };
        report.run.next = next.into_iter().map(|args| demo.command_line(args)).collect();
        let paths = [demo.dir(), &demo.launcher()].map(|path| path.to_string_lossy().into_owned());
        let more = json!({"demo": {"agents": "scripted", "dir": paths[0], "launcher": paths[1]}});
        context.show(&RunWith { run: &report.run, more }, || pages::demo::ending(&demo, &report))?;
        Ok(match (interrupted, is_verified) {
            (true, _) => Exit::Interrupted,
            (false, true) => Exit::Done,
            (false, false) => Exit::Failed,
        })
    }
}

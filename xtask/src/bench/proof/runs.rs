//! Runs greenrail on each change of one project, and on its twins. All share a home folder and a checkout.

use super::{
    files::{self, Files},
    list::{Change, Language, Project},
    outcome::{self, RealOutcome, TwinOutcome},
    twins::{RealChange, Twin},
};
use crate::replay::{Programs, Reviewer, User, git};
use anyhow::Result;
use greenrail_testkit::unprivileged;
use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub(super) struct Measured {
    pub(super) language: Language,
    pub(super) real: RealOutcome,
    pub(super) twins: Vec<(Twin, TwinOutcome)>,
}

pub(super) struct ProjectRuns<'a> {
    project: &'a Project,
    user: User<'a>,
    /// Holds the patches and the logs.
    dir: &'a Path,
    /// The repository where the patches are made.
    upstream: PathBuf,
    settings: Value,
}

impl<'a> ProjectRuns<'a> {
    pub(super) fn new(
        project: &'a Project,
        programs: &'a Programs,
        node_modules: &Path,
        dir: &'a Path,
    ) -> Result<Self> {
        let upstream = dir.join("upstream");
        fs::create_dir_all(&upstream)?;
        git(&upstream, &["init", "--quiet", "--initial-branch=main"])?;
        git(&upstream, &["commit", "--quiet", "--allow-empty", "--message=Start"])?;
        let mut settings = json!({
            "checks": [{ "name": "test", "command": project.check }],
            "workspace": { "setup": project.setup, "env": project.env },
        });
        settings["workspace"]["env"]["NODE_PATH"] = json!(node_modules);
        Ok(Self { project, user: User::new(programs, dir, &upstream)?, dir, upstream, settings })
    }

    /// The real change goes first, so that no twin has warmed a cache with its files when it is timed.
    pub(super) fn measure(&self, change: &Change) -> Result<Measured> {
        let name = change.name(&self.project.name);
        let language = self.project.language;
        let real_change = RealChange {
            language,
            base: files::of_package(&change.base)?,
            changed: files::of_package(&change.release)?,
        };
        self.check_out(&real_change.base)?;

        let report = self.run(&name, &real_change.changed, self.settings.clone())?;
        let real = outcome::of_real_change(&report, &self.user.trace(&run_id(&name))?);
        println!("{name}: {real}");

        // The agent corrects nothing, so further attempts would only take time.
        let mut settings = self.settings.clone();
        settings["run"] = json!({ "attempts": 1 });
        settings["limits"] = json!({ "flake_reruns": 0, "final_fixes": 0, "reworks": 0 });
        // A gutted function can make a test loop for ever.
        settings["checks"][0]["timeout"] = json!("60s");
        let mut twins = Vec::new();
        for twin in Twin::ALL {
            let name = format!("{name}-{}", twin.name());
            let outcome = match real_change.twin(twin) {
                Ok(files) => outcome::of_twin(&self.run(&name, &files, settings.clone())?),
                Err(reason) => TwinOutcome::NotMade(reason),
            };
            println!("{name}: {outcome}");
            twins.push((twin, outcome));
        }
        Ok(Measured { language, real, twins })
    }

    fn check_out(&self, base: &Files) -> Result<()> {
        for repository in [&self.upstream, &self.user.checkout] {
            files::stage(repository, base)?;
            git(repository, &["commit", "--quiet", "--message=Import the release"])?;
        }
        if let Some(id) = unprivileged::id() {
            unprivileged::hand_over(&self.user.checkout, id);
        }
        Ok(())
    }

    /// Has the scripted agent turn the base into these files, and returns the run's report.
    fn run(&self, name: &str, files: &Files, settings: Value) -> Result<Value> {
        let id = run_id(name);
        let patch = self.dir.join(format!("{id}.patch"));
        files::stage(&self.upstream, files)?;
        git(&self.upstream, &["diff", "--cached", "--binary", &format!("--output={}", patch.display())])?;
        self.user.configure(settings, &patch, Reviewer::Refuses)?;
        self.user.run(&id, &[])
    }
}

fn run_id(name: &str) -> String {
    name.replace(['.', '+'], "-")
}

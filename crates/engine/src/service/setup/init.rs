//! `init`: writes the checks and set-up that a run would otherwise infer into `greenrail.toml`.

use super::{
    import::Import,
    written_file::{Existing, WrittenFile, write_all},
};
use crate::{
    error::{Error, Result},
    home::REPOSITORY_FILE,
    nested_run::refuse_inside_a_run,
    service::{
        Service,
        config::inference::{infer_from, program_finder},
    },
};
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_types::{check::Check, config::Overrides, text};
use serde::Serialize;
use std::path::{Path, PathBuf};

const KNOWN_FAILURES: &str = "\
# If some tests fail before any change, name them here, and no run will ask about them. greenrail doctor lists them.
# [tests]
# known_failures = [\"tests/test_example.py::test_name\"]
";

#[derive(Clone, Debug, Serialize)]
pub struct Init {
    /// `greenrail.toml`.
    #[serde(flatten)]
    pub file: WrittenFile,
    pub agents: Vec<String>,
    pub checks: Vec<String>,
    pub setup: Vec<String>,
    /// What was found and why.
    pub notes: Vec<String>,
    pub import: Option<Import>,
}

impl Service {
    /// Writes `greenrail.toml`. `import` names files and folders of other systems to import from; an empty list means
    /// their usual places.
    pub fn init(&self, existing: Existing, import: Option<&[PathBuf]>) -> Result<Init> {
        let repo = self.repo()?;
        let mut init = self.plan_init(&repo, import)?;
        if existing == Existing::Preview {
            return Ok(init);
        }
        refuse_inside_a_run()?;
        let roles = init.import.iter_mut().flat_map(|import| &mut import.roles).map(|role| &mut role.file);
        write_all([&mut init.file].into_iter().chain(roles).collect(), existing, repo.root())?;
        if let Some(import) = &mut init.import {
            self.trust_imported(import).map_err(|cause| {
                let message =
                    format!("the files are written, but nothing was trusted; fix this, and import again:\n{cause}");
                Error::failed_because(cause.kind(), message, cause)
            })?;
        }
        Ok(init)
    }

    fn plan_init(&self, repo: &Repo, import: Option<&[PathBuf]>) -> Result<Init> {
        let (import, imported) = import.map(|paths| self.read_import(repo, paths)).transpose()?.unzip();
        let head = repo.head().map_err(Error::before_any_change)?;
        // Leave out the repository's own file. It is about to be replaced, and may be broken.
        let config = self.settings(None, Overrides::default())?.config;
        let mut inferred = infer_from(repo, &head, None, &program_finder(repo, &config))?;
        inferred.notes.extend(inferred.not_run.iter().map(|command| format!("Not run: {}.", command.in_english())));
        let agents: Vec<_> = config.agents.keys().map(ToString::to_string).collect();
        let found = if agents.is_empty() { "none".into() } else { text::list(&agents) };
        // The file declares no agents, because that would shut out a colleague who uses another agent. So nothing in it
        // needs trust.
        let mut ending = format!("# With no [agents] here, everyone uses their own. Found on this machine: {found}.\n");
        if let Some(imported) = imported {
            if !imported.checks.is_empty() {
                inferred.checks = imported.checks;
                inferred.notes = vec!["The checks were imported, and any set-up was inferred.".into()];
            }
            ending = format!(
                "# Imported from {}.\n\
                 # If colleagues use other agents, move [agents], [tiers] and [models] to your own configuration.\n{}",
                text::list(imported.systems),
                imported.config
            );
        }
        let content = format!(
            "# Written by greenrail init. Try it with greenrail doctor; greenrail schema config lists every key.\n{}\n{KNOWN_FAILURES}\n{ending}",
            inferred.to_toml()
        );
        if inferred.checks.is_empty() && !repo.dirty_paths()?.iter().all(|path| path == Path::new(REPOSITORY_FILE)) {
            inferred.notes.push("Only committed files were looked at, as only those are in a run.".into());
        }
        Ok(Init {
            file: WrittenFile::new(repo.root().join(REPOSITORY_FILE), content),
            agents,
            checks: inferred.checks.iter().map(Check::command_line).collect(),
            setup: inferred.setup.iter().map(ToString::to_string).collect(),
            notes: inferred.notes,
            import,
        })
    }
}

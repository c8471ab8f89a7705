//! A plan as a file, for a person to read and edit.

use crate::{
    error::{Error, Kind, Result},
    files::write_with_backup,
    service::{Service, config::secrets::literal_secrets},
};
use greenrail_input::{Format, Problems, graph};
use greenrail_types::{graph::Graph, ids::RunId};
use std::{
    fs,
    path::{Path, PathBuf},
};

impl Service {
    /// Fails if [`Self::write_plan`] clearly could not write this file. Call it before a model is paid to make the
    /// plan.
    pub fn require_place_for_plan(&self, file: &Path) -> Result<()> {
        let path = self.dir.join(file);
        if path.is_dir() || !path.parent().is_some_and(Path::is_dir) {
            let file = file.display();
            return Err(Error::refused(
                Kind::File,
                format!("cannot write to {file}; name a file in a folder that exists"),
            ));
        }
        Ok(())
    }

    /// Writes the plan as TOML or JSON, depending on the file's name. If the file had other content, that is kept in a
    /// backup, whose path is returned.
    pub fn write_plan(&self, file: &Path, plan: &Graph) -> Result<Option<PathBuf>> {
        let format = Format::of_name(&file.to_string_lossy()).unwrap_or(Format::Json);
        let path = self.dir.join(file);
        let text = graph::write(plan, format);
        let holds_other = path.is_file() && fs::read(&path).is_ok_and(|old| !old.is_empty() && old != text.as_bytes());
        let written = if holds_other { write_with_backup(&path, &text) } else { fs::write(&path, text).map(|()| None) };
        written.map_err(|cause| {
            let file = file.display();
            let plan = graph::write(plan, Format::Json);
            Error::failed_because(
                Kind::File,
                format!("cannot write to {file}: {cause}; here is the plan, to save elsewhere:\n{plan}"),
                cause,
            )
        })
    }

    /// Reads a plan that the user edited, for [`ReplacePlan`](greenrail_core::run::Command::ReplacePlan).
    pub fn read_plan(&self, id: &RunId, file: &Path) -> Result<Graph> {
        let run = self.load(id)?;
        let spec = run.spec();
        let graph = self.read_graph(
            file,
            &graph::GraphContext { roles: &spec.roles, config: Some(&spec.config), unchecked: spec.options.unchecked },
        )?;
        let secrets = if spec.config.run.on_workers { literal_secrets(&graph)? } else { Vec::new() };
        if secrets.is_empty() { Ok(graph) } else { Err(Problems(secrets).into()) }
    }
}

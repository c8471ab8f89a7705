//! The changes in `xtask/proof.toml`.

use crate::replay::Package;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    pub(super) tools: Tools,
    pub(super) projects: Vec<Project>,
}

/// Test runners and the projects' dependencies, which are installed once for all projects.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tools {
    pub(super) pypi: Vec<String>,
    pub(super) npm: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    pub(super) name: String,
    pub(super) language: Language,
    /// These three are what a user would write in `greenrail.toml`.
    pub(super) check: String,
    #[serde(default)]
    pub(super) setup: Vec<String>,
    #[serde(default)]
    pub(super) env: BTreeMap<String, String>,
    /// Oldest first, so that no change gives a tree that an earlier run has checked as its base.
    pub(super) changes: Vec<Change>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    pub(super) base: Package,
    pub(super) release: Package,
}

impl Change {
    pub(super) fn name(&self, project: &str) -> String {
        format!("{project}-{}", self.release.version)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub(super) enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
}

impl Language {
    pub(super) const ALL: [Self; 4] = [Self::Python, Self::JavaScript, Self::Rust, Self::Go];

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Python => ".py",
            Self::JavaScript => ".js",
            Self::Rust => ".rs",
            Self::Go => ".go",
        }
    }
}

/// The list, with only the languages, projects and changes that are named. With no name, it is whole.
pub(super) fn load(names: &[String]) -> Result<List> {
    let mut list: List = toml::from_str(include_str!("../../../proof.toml")).context("cannot read xtask/proof.toml")?;
    let mut known = Vec::new();
    for project in &mut list.projects {
        project.changes.retain(|change| {
            let own =
                [format!("{:?}", project.language).to_lowercase(), project.name.clone(), change.name(&project.name)];
            let is_named = own.iter().any(|name| names.contains(name));
            known.extend(own);
            names.is_empty() || is_named
        });
    }
    for name in names {
        ensure!(
            known.contains(name),
            "xtask/proof.toml has no `{name}`; name a language in lower case, a project, or PROJECT-VERSION"
        );
    }
    list.projects.retain(|project| !project.changes.is_empty());
    Ok(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_has_sixty_changes_and_every_language() {
        let count = |names: &[String]| load(names).unwrap().projects.iter().map(|it| it.changes.len()).sum::<usize>();
        let by_language = ["python", "javascript", "rust", "go"].map(|name| count(&[name.to_owned()]));
        assert_eq!(by_language.iter().sum::<usize>(), count(&[]));
        assert!(count(&[]) >= 60);
        assert!(load(&["cobol".to_owned()]).is_err());
    }
}

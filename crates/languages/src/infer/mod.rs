//! A repository's checks and set-up, worked out from its tracked files.
//!
//! Each project's manifest gives its test suite. The project's CI files add linters and the like, but only commands of
//! tools that are known here, so that nothing can deploy or publish by surprise.
//!
//! What is inferred has to work in a fresh copy of the tree that may write only to itself and to download caches.

mod cargo;
mod ci;
mod cmake;
mod dotnet;
mod ecosystem;
mod go;
mod inferred;
mod java;
mod make;
mod node;
mod projects;
mod python;
mod render;
mod ruby;
#[cfg(test)]
mod tests;
mod tree;

pub use inferred::Inferred;
pub use tree::Sources;

use ci::CiCommand;
use ecosystem::Ecosystem;
use greenrail_types::not_run::{NotRun, NotRunReason};
use projects::Project;
use std::collections::HashSet;
use tree::{TrackedFiles, below, join};

/// Every project is set up in each workspace, and checked by the final gate.
const MOST_PROJECTS: usize = 20;

pub fn infer(sources: &Sources) -> Inferred {
    let root = TrackedFiles::new(sources, "");
    let commands = ci::commands(&root);
    let projects = projects::find(&root, sources.started_in);
    let mut found = Inferred::default();
    let mut root_has_tests = false;
    let mut tested: Vec<&Project> = Vec::new();
    for project in &projects {
        let Project { folder, ecosystem } = project;
        if tested.len() == MOST_PROJECTS {
            let command = ecosystem.program().into();
            found.not_run.push(NotRun { command, source: folder.clone(), reason: NotRunReason::TooMany });
            continue;
        }
        let shares_folder = tested.iter().any(|other| other.folder == *folder);
        if ecosystem.is_last_resort() && shares_folder {
            continue;
        }
        let mut part = infer_project(sources, project, &commands_of(project, &projects, &commands));
        if !part.has_tests() {
            if folder.is_empty() {
                found.notes.extend(part.notes);
            }
            found.not_run.extend(part.not_run);
            continue;
        }
        // Beside a project at the root, one in a subfolder is often an add-on that few people can build. So is a CMake
        // build beside another manifest.
        let user_is_in_it = sources.started_in.is_some_and(|start| below(folder, start).is_some());
        let is_add_on = root_has_tests && !folder.is_empty() && !user_is_in_it;
        if is_add_on || (shares_folder && *ecosystem == Ecosystem::CMake) {
            part.make_optional();
        }
        root_has_tests |= folder.is_empty();
        found.add_project(folder, part);
        tested.push(project);
    }
    name_what_is_not_run(&commands, &projects, &tested, &mut found);
    if found.checks.is_empty() {
        found.add_note("No tests were found in the repository. Name a check with --check or [[checks]].");
    }
    if [".env.example", ".env.sample", ".env.template"].iter().any(|it| root.has(it)) && !root.has(".env") {
        found.copy_hints.push(".env".into());
    }
    found
}

fn infer_project(sources: &Sources, project: &Project, ci: &[CiCommand]) -> Inferred {
    let tree = TrackedFiles::new(sources, &project.folder);
    let mut found = Inferred::default();
    match project.ecosystem {
        Ecosystem::Cargo => cargo::infer(&tree, ci, &mut found),
        Ecosystem::Go => go::infer(&tree, ci, &mut found),
        Ecosystem::Java => java::infer(&tree, ci, &mut found),
        Ecosystem::Node => node::infer(&tree, ci, &mut found),
        Ecosystem::Python | Ecosystem::LoosePython => python::infer(&tree, ci, &mut found),
        Ecosystem::Ruby => ruby::infer(&tree, ci, &mut found),
        Ecosystem::DotNet => dotnet::infer(&tree, ci, &mut found),
        Ecosystem::CMake => cmake::infer(&tree, ci, &mut found),
        Ecosystem::Make => make::infer(&tree, &mut found),
    }
    for suite in found.checks.iter_mut().filter(|check| !check.is_optional()) {
        let folder = join(&project.folder, suite.cwd.as_deref().unwrap_or_default());
        suite.tested_paths.push(join(&folder, &format!("**/{}", project.ecosystem.sources())));
    }
    found
}

/// The nearest project of the command's kind that holds its folder.
fn owner<'p>(command: &CiCommand, projects: &'p [Project]) -> Option<&'p Project> {
    let holds = |project: &&Project| {
        project.ecosystem.runs(&command.words[0]) && below(&project.folder, &command.cwd).is_some()
    };
    projects.iter().filter(holds).max_by_key(|project| project.folder.len())
}

/// The commands that may run in this project, with their folders as seen from it.
fn commands_of(project: &Project, projects: &[Project], commands: &[CiCommand]) -> Vec<CiCommand> {
    let own = commands.iter().filter(|command| command.obstacle.is_none() && owner(command, projects) == Some(project));
    let rebased = own.filter_map(|command| {
        Some(CiCommand { cwd: below(&project.folder, &command.cwd)?.to_owned(), ..command.clone() })
    });
    rebased.collect()
}

/// Names the checks in CI that no project was offered. A project has named those that it turned down.
fn name_what_is_not_run(commands: &[CiCommand], projects: &[Project], tested: &[&Project], found: &mut Inferred) {
    let was_offered = |command: &&CiCommand| {
        command.obstacle.is_none() && owner(command, projects).is_some_and(|owner| tested.contains(&owner))
    };
    let checks = found.checks.clone();
    let mut known: HashSet<_> = commands.iter().filter(was_offered).map(|it| (&*it.cwd, &it.words)).collect();
    known.extend(checks.iter().map(|check| (check.cwd.as_deref().unwrap_or_default(), &check.command.0)));
    for command in commands.iter().filter(|command| command.looks_like_a_check()) {
        if known.insert((&command.cwd, &command.words)) {
            found.add_not_run(command, command.obstacle.unwrap_or(NotRunReason::Unknown));
        }
    }
}

//! Finds the projects of a repository: those at its root, and those in subfolders that no workspace includes.

use super::{
    ecosystem::Ecosystem,
    python,
    tree::{TrackedFiles, below, join},
};
use crate::{files::package_json, shell::is_among};
use std::collections::BTreeSet;

const DEEPEST: usize = 3;
/// A manifest below a folder of one of these names is not a part of the product.
const SIDE_FOLDERS: &str = "node_modules vendor vendored third_party third-party thirdparty 3rdparty external extern deps \
    example examples sample samples demo demos template templates fixture fixtures __fixtures__ testdata test-data \
    test tests __tests__ spec e2e doc docs website bench benches benchmark benchmarks fuzz fuzzing playground debian";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Project {
    /// Empty for the root.
    pub(super) folder: String,
    pub(super) ecosystem: Ecosystem,
}

/// The root's projects come first, and then those that hold the folder `started_in`.
pub(super) fn find(root: &TrackedFiles, started_in: Option<&str>) -> Vec<Project> {
    let holds_user = |folder: &str| started_in.is_some_and(|start| below(folder, start).is_some());
    let folders_with_java_tests: BTreeSet<_> =
        root.paths().filter_map(|path| Some(path.split_once("/src/test/")?.0)).collect();
    let mut candidates = BTreeSet::new();
    for path in root.paths() {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let Some(ecosystem) = Ecosystem::of_manifest(name) else { continue };
        let is_found = match ecosystem {
            _ if folder.is_empty() => true,
            Ecosystem::Make => false,
            Ecosystem::Java if !folders_with_java_tests.iter().any(|tests| below(folder, tests).is_some()) => false,
            // The tests of a .NET project are a project of their own, often in a folder called `tests`.
            Ecosystem::DotNet if name.ends_with("proj") => is_in_product(&folder.replace("test", "_")),
            _ => is_in_product(folder) || holds_user(folder),
        };
        if is_found {
            candidates.insert(Project { folder: folder.to_owned(), ecosystem });
        }
    }
    let python_below = candidates.iter().any(|it| it.ecosystem == Ecosystem::Python && !it.folder.is_empty());
    let root_python = Project { folder: String::new(), ecosystem: Ecosystem::Python };
    if python_below && !python::declares_package(root) {
        // The root's files then only hold settings and tools for the projects below.
        candidates.remove(&root_python);
    } else if python::is_project(root) {
        candidates.insert(root_python);
    } else if candidates.iter().all(|it| it.folder.is_empty()) {
        candidates.insert(Project { ecosystem: Ecosystem::LoosePython, ..root_python });
    }

    let mut projects: Vec<Project> = Vec::new();
    let mut workspaces: Vec<Project> = Vec::new();
    for project in candidates {
        let includes_it =
            |outer: &Project| outer.ecosystem == project.ecosystem && below(&outer.folder, &project.folder).is_some();
        if !workspaces.iter().any(includes_it) {
            workspaces.extend(includes_subfolders(root, &project).then(|| project.clone()));
            projects.push(project);
        }
    }
    projects.sort_by_key(|project| (!project.folder.is_empty(), !holds_user(&project.folder)));
    projects
}

fn is_in_product(folder: &str) -> bool {
    let is_side_folder = |name: &str| name.starts_with('.') || is_among(SIDE_FOLDERS, &name.to_lowercase());
    // Such a folder could not be named in `paths`, or is a template.
    let is_odd = folder.contains(['{', '}', '\\', '*']) || folder.contains(char::is_control);
    folder.split('/').count() <= DEEPEST && !is_odd && !folder.split('/').any(is_side_folder)
}

/// Whether the project's tests include those of the projects of its kind below it.
fn includes_subfolders(root: &TrackedFiles, project: &Project) -> bool {
    let file = |name| join(&project.folder, name);
    match project.ecosystem {
        Ecosystem::Cargo => root.toml(&file("Cargo.toml"))["workspace"].is_object(),
        Ecosystem::Go => root.has(&file("go.work")),
        Ecosystem::Node => {
            root.has(&file("pnpm-workspace.yaml"))
                || !package_json(&root.text(&file("package.json")))["workspaces"].is_null()
        }
        _ => true,
    }
}

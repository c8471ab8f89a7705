//! Finds result files, as paths within the tree.

use crate::{files, recording::Recording};
use globset::GlobBuilder;
use std::path::{Path, PathBuf};

pub(super) fn all(recording: &Recording, folders: &[PathBuf]) -> Vec<PathBuf> {
    let workspace = recording.workspace;
    let modules = folders.iter().filter(|folder| workspace.join(folder).join("pom.xml").exists());
    let of_maven =
        modules.flat_map(|it| ["surefire", "failsafe"].map(|name| it.join(format!("target/{name}-reports"))));
    let mut paths: Vec<_> = of_maven.flat_map(|folder| suites_in(workspace, &folder)).collect();
    paths.extend(of_gradle(workspace, folders));
    paths.extend(recording.results.iter().flat_map(|pattern| matching(recording, pattern)));
    paths.retain(|path| files::metadata(workspace, path).is_some_and(|it| it.is_file()));
    paths.sort();
    paths.dedup();
    paths
}

pub(super) fn of_gradle(workspace: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let tasks = folders.iter().flat_map(|folder| files::subfolders(workspace, &folder.join("build/test-results")));
    // Gradle keeps its own form of the results beside them, which shows that they are not another tool's.
    tasks.filter(|task| workspace.join(task).join("binary").is_dir()).flat_map(|it| suites_in(workspace, &it)).collect()
}

fn suites_in(workspace: &Path, folder: &Path) -> Vec<PathBuf> {
    let is_suite = |name: &str| name.starts_with("TEST-") && name.ends_with(".xml");
    let mut paths = files::children(workspace, folder);
    paths.retain(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_suite));
    paths
}

fn matching(recording: &Recording, pattern: &str) -> Vec<PathBuf> {
    let is_plain = |path: &&Path| !path.to_string_lossy().contains(['*', '?', '[', '{']);
    let pattern = files::normalised(Path::new(pattern));
    let plain_start = pattern.ancestors().find(is_plain).unwrap_or(Path::new(""));
    let start = files::normalised(&recording.folder().join(plain_start));
    let rest = pattern.strip_prefix(plain_start).unwrap_or(&pattern).to_string_lossy();
    if rest.is_empty() {
        return vec![start];
    }
    let Ok(glob) = GlobBuilder::new(&rest).literal_separator(true).build() else { return Vec::new() };
    let glob = glob.compile_matcher();
    let max_depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };

    let mut found = Vec::new();
    let mut pending = vec![(start.clone(), 0)];
    while let Some((folder, depth)) = pending.pop() {
        let children = files::children(recording.workspace, &folder).into_iter();
        found.extend(children.filter(|path| path.strip_prefix(&start).is_ok_and(|rest| glob.is_match(rest))));
        if depth < max_depth {
            let below = files::subfolders(recording.workspace, &folder).into_iter();
            let below = below.filter(|folder| !folder.ends_with(".git") && !folder.ends_with("node_modules"));
            pending.extend(below.map(|folder| (folder, depth + 1)));
        }
    }
    found
}

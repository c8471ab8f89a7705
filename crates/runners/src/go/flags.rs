//! Turns a selection into `-run` and `-skip` patterns for each package.

use super::sources::{Package, function_of};
use crate::{recording::Recording, selection};
use greenrail_types::test_results::{Selection, TestName};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

/// Linux refuses an argument of 128 KiB.
const MAX_PATTERN_BYTES: usize = 100_000;
const EVERY_TEST: &str = ".";
const NO_TEST: &str = "^$";

/// Lines of a package's folder, a flag and its pattern, with tabs between them.
pub(super) fn for_selection(recording: &Recording, selection: &Selection) -> Option<String> {
    let root = recording.real_root();
    let line = |folder: &Path, flag: &str, pattern: &str| {
        let folder: std::path::PathBuf = root.join(folder).components().collect();
        format!("{}\t{flag}\t{pattern}\n", folder.display())
    };
    let mut lines = String::new();
    match selection {
        Selection::All => return None,
        Selection::Only { files, names } => {
            let mut packages = by_package(names);
            for folder in files.iter().filter_map(|file| package_of(file)) {
                packages.entry(folder).or_default();
            }
            let files: BTreeSet<&String> = files.iter().collect();
            for (folder, named) in packages {
                let pattern = only(&Package::read(recording.workspace, folder), &files, &named);
                lines += &line(folder, "run", pattern.as_deref().unwrap_or(EVERY_TEST));
            }
            lines += &format!("*\trun\t{NO_TEST}\n");
        }
        Selection::Except(names) => {
            for (folder, named) in by_package(names) {
                // A test fails with its subtest. Leaving it out would also leave out the subtests that pass.
                let parents = named.iter().flat_map(|test| test.match_indices('/').map(|(end, _)| &test[..end]));
                let parents: BTreeSet<&str> = parents.collect();
                let left_out = &named - &parents;
                lines.extend(pattern(left_out.iter().copied()).map(|it| line(folder, "skip", &it)));
                // For a Go that has no `-skip`.
                let package = Package::read(recording.workspace, folder);
                let others = package.files_by_test.keys().map(String::as_str).filter(|test| !left_out.contains(test));
                lines.extend(pattern(others).map(|it| line(folder, "run", &it)));
            }
        }
    }
    Some(lines)
}

fn only(package: &Package, files: &BTreeSet<&String>, named: &BTreeSet<&str>) -> Option<String> {
    if package.files_with_indirect_tests.iter().any(|file| files.contains(file)) {
        return None;
    }
    let in_files = package.files_by_test.iter().filter(|(_, own)| own.iter().any(|file| files.contains(file)));
    let functions = in_files.map(|(test, _)| test.as_str()).chain(named.iter().map(|test| function_of(test)));
    pattern(functions.collect::<BTreeSet<_>>().into_iter())
}

fn package_of(file: &str) -> Option<&Path> {
    if file.ends_with("_test.go") { Path::new(file).parent() } else { None }
}

fn by_package(names: &[TestName]) -> BTreeMap<&Path, BTreeSet<&str>> {
    let mut packages: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (file, test) in names.iter().filter_map(selection::split) {
        if let Some(folder) = package_of(file) {
            packages.entry(folder).or_default().insert(test);
        }
    }
    packages
}

/// Matches exactly these tests. `None` if it would be too long.
fn pattern<'a>(tests: impl Iterator<Item = &'a str>) -> Option<String> {
    let exact = |test: &str| test.split('/').map(|part| format!("^{}$", regex::escape(part))).collect::<Vec<_>>();
    let pattern = tests.map(|test| exact(test).join("/")).collect::<Vec<_>>().join("|");
    match pattern.len() {
        0 => Some(NO_TEST.to_owned()),
        1..MAX_PATTERN_BYTES => Some(pattern),
        _ => None,
    }
}

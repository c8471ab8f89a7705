//! Infers the check of a CMake project: configure, build, and run CTest.

use super::{
    ci::CiCommand,
    inferred::{Inferred, shell},
    tree::TrackedFiles,
};
use crate::files::{file_name, pattern};
use greenrail_types::check::Argv;
use regex::Regex;
use std::{collections::BTreeSet, sync::LazyLock};

/// How many `CMakeLists.txt` are read to look for tests.
const SAMPLE: usize = 30;

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    static TESTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\)|add_test\s*\()"));
    static OFF_BY_DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?im)^\s*option\s*\(\s*(\w+)\s+"[^"]*"\s*(?:OFF|FALSE|NO|0)?\s*\)"#));
    static BUILDS_TESTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^([a-z0-9]+_)?((build|enable|with)_?)?([a-z0-9]+_)??(unit_?)?test(s|ing)?$"));
    static SPECIAL_BUILD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)fuzz|cuda|gpu|slow|perf|bench|sanit|valgrind|coverage|werror|pedantic|doc|install")
    });
    let top = tree.text("CMakeLists.txt");
    let mut lists = tree.paths().filter(|path| file_name(path) == "CMakeLists.txt").take(SAMPLE);
    if !TESTING.is_match(&top) && !lists.any(|path| TESTING.is_match(&tree.text(path))) {
        return;
    }
    let off = OFF_BY_DEFAULT.captures_iter(&top).map(|option| option.extract::<1>().1[0]);
    let off: Vec<_> = off.filter(|name| !SPECIAL_BUILD.is_match(name)).collect();
    let for_tests: BTreeSet<_> = off.iter().copied().filter(|name| BUILDS_TESTS.is_match(name)).collect();
    found.add_tests("cmake", build_and_test(&for_tests));
    found.add_note("CMakeLists.txt has tests, which CTest runs.");

    // Parts that CI always builds may need libraries that are not here, so they get a check that is optional.
    let configuring: Vec<_> = ci.iter().filter(|it| it.script.contains("-D")).collect();
    let sets = |name: &str, value: &str| configuring.iter().any(|it| it.script.contains(&format!("-D{name}={value}")));
    let mut in_ci = for_tests.clone();
    in_ci.extend(off.iter().filter(|name| sets(name, "ON") && !sets(name, "OFF")));
    if let Some(command) = configuring.first()
        && in_ci != for_tests
    {
        let at_root = CiCommand { cwd: String::new(), env: Default::default(), ..(*command).clone() };
        found.add_from_ci(&at_root, "cmake with CI's options", build_and_test(&in_ci));
    }
}

/// Builds outside the tree, because a kept `CMakeCache.txt` would hide a change to an option's default.
fn build_and_test(options: &BTreeSet<&str>) -> Argv {
    let options: String = options.iter().map(|name| format!(" -D{name}=ON")).collect();
    shell(&format!(
        "cmake -S . -B \"$TMPDIR/build\"{options} && cd \"$TMPDIR/build\" && cmake --build . --parallel 4 && \
         ctest --output-on-failure --no-tests=error"
    ))
}

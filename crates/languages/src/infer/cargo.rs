//! Infers the checks of a Cargo project. `cargo test` builds only the default features, so further checks compile the
//! others.

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, may_fail},
    tree::{TrackedFiles, entries, join, strings},
};
use crate::{
    files::pattern,
    shell::{Arguments, is_among},
};
use greenrail_types::{
    check::{Argv, Check},
    not_run::NotRunReason,
};
use regex::Regex;
use serde_json::Value;
use std::{collections::BTreeSet, sync::LazyLock};

const MOST_MEMBERS: usize = 60;
/// How many features get a check each, where they exclude each other.
const MOST_SINGLE_FEATURES: usize = 6;
const WITH_VALUE: &str = "-p --package -F --features --exclude --target --manifest-path --profile -j --jobs --color \
                          --message-format --test --bin --example --bench -Z";

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let manifest = tree.toml("Cargo.toml");
    let is_workspace = manifest["workspace"].is_object();
    let ci_tests_all = ci.iter().any(|it| {
        it.words.iter().any(|word| word == "test") && it.words.iter().any(|word| is_among("--workspace --all", word))
    });
    match manifest["package"]["name"].as_str() {
        // `cargo test` here leaves the other members out, so their documentation may never have been tested.
        Some(root)
            if !ci_tests_all
                && manifest["workspace"]["default-members"].is_null()
                && package_folders(tree, is_workspace).len() > 1 =>
        {
            let of_members = |targets: &str| {
                Argv([argv("cargo test --workspace --exclude").0, vec![root.into(), targets.into()]].concat())
            };
            found.add_tests("cargo", argv("cargo test"));
            found.add_tests("cargo members", of_members("--tests"));
            found.add_optional(Check { name: "cargo members' docs".into(), ..Check::new(of_members("--doc")) });
        }
        _ => {
            found.add_tests("cargo", argv(if is_workspace { "cargo test --workspace" } else { "cargo test" }));
        }
    }
    found.add_note(format!("Cargo.toml is a Cargo {}.", if is_workspace { "workspace" } else { "package" }));
    found.keep_folder(tree, "target");
    // The download is only a head start: a build needs fewer packages, and may work offline where this does not.
    if tree.text("Cargo.lock").contains("\nsource = ") {
        found.add_setup(may_fail(&argv("cargo fetch --locked")));
    } else if !tree.has("Cargo.lock") && (is_workspace || tree.text("Cargo.toml").contains("dependencies")) {
        found.add_setup(may_fail(&argv("cargo fetch")));
    }
    for command in ci {
        adopt(command, found);
    }
    add_feature_checks(tree, is_workspace, found);
}

fn adopt(command: &CiCommand, found: &mut Inferred) {
    let (verb, arguments) = match &command.words[1..] {
        [nextest, run, rest @ ..] if nextest == "nextest" && run == "run" => ("test", rest),
        [verb, rest @ ..] => (verb.as_str(), rest),
        [] => return,
    };
    let mut halves = arguments.splitn(2, |word| word == "--");
    let options = Arguments::read_all(halves.next().unwrap_or_default(), WITH_VALUE).0;
    let mut passed_on = halves.next().unwrap_or_default().to_vec();
    // Other flags for the compiler would have everything built again for each check.
    let mut command = command.clone();
    let flags = command.env.remove("RUSTFLAGS").unwrap_or_default().replace(' ', "");
    let denies_warnings = is_among("-Dwarnings --denywarnings --deny=warnings", &flags);
    if !is_among("test check build clippy fmt doc", verb) {
        if !is_among("install fetch update generate-lockfile clean publish package login tree metadata", verb)
            && !verb.starts_with('-')
        {
            found.add_not_run(&command, NotRunReason::Unknown);
        }
        return;
    }
    if options.has("--target -Z") || arguments.iter().any(|word| word.starts_with("-Z")) {
        return found.add_not_run(&command, NotRunReason::OtherPlatform);
    }
    if options.has("--manifest-path") || !(flags.is_empty() || denies_warnings) {
        return found.add_not_run(&command, NotRunReason::Unknown);
    }
    let features = feature_options(&options);
    let is_variant =
        |check: &Check| check.command.0[1] == "test" && check.command.0.iter().any(|word| word.ends_with("-features"));
    let verb = match verb {
        "test" | "check" | "build" if features.is_empty() && !options.has("--all-targets --benches") => return,
        // The tests run with one more set of features at most. The other sets are compiled.
        "test" if !features.is_empty() && !found.checks.iter().any(is_variant) => "test",
        "test" | "check" | "build" => "check",
        "doc" if !command.env.get("RUSTDOCFLAGS").is_some_and(|flags| flags.contains("-D")) => return,
        verb => verb,
    };
    if verb != "doc" {
        command.env.remove("RUSTDOCFLAGS");
    }
    let mut words = vec!["cargo".to_owned(), verb.to_owned()];
    if verb == "fmt" {
        words.extend(["--all".into(), "--check".into()]);
    } else {
        words.extend(package_options(&options));
        words.extend(features);
    }
    let is_tested = |check: &Check| is_variant(check) && check.command.0[2..] == words[2..];
    if verb == "check" && found.checks.iter().any(is_tested) {
        return;
    }
    if verb == "test" {
        found.checks.retain(|check| check.command.0[1] != "check" || check.command.0[2..] != words[2..]);
    }
    let kept = match verb {
        "check" | "clippy" => "--all-targets --lib --bins --tests --examples --benches",
        "doc" => "--no-deps --document-private-items",
        _ => "",
    };
    words.extend(kept.split_whitespace().filter(|option| options.has(option)).map(String::from));
    if verb == "clippy" {
        passed_on.extend(denies_warnings.then(|| "-Dwarnings".to_owned()));
        words.extend((!passed_on.is_empty()).then(|| "--".to_owned()));
        words.extend(passed_on);
    }
    found.add_from_ci(&command, &words.join(" "), Argv(words.clone()));
}

fn package_options(options: &Arguments) -> Vec<String> {
    let pairs = |option: &'static str, names| options.values(names).flat_map(move |value| [option, value]);
    let workspace = options.has("--workspace --all").then_some("--workspace");
    let words = workspace.into_iter().chain(pairs("--exclude", "--exclude")).chain(pairs("-p", "-p --package"));
    words.map(String::from).collect()
}

/// The options that choose features, in one spelling.
fn feature_options(options: &Arguments) -> Vec<String> {
    let switches = ["--no-default-features", "--all-features"].into_iter().filter(|switch| options.has(switch));
    let mut words: Vec<_> = switches.map(String::from).collect();
    let names = options.values("-F --features").flat_map(|list| list.split([',', ' '])).filter(|it| !it.is_empty());
    let names: Vec<_> = names.collect::<BTreeSet<_>>().into_iter().collect();
    if !names.is_empty() {
        words.extend(["--features".into(), names.join(",")]);
    }
    words
}

/// Compiles the features that no other check does.
fn add_feature_checks(tree: &TrackedFiles, is_workspace: bool, found: &mut Inferred) {
    // clippy does not count, since it is left out if it has any complaint about the base.
    let builds_all = |check: &Check| {
        is_among("check test", &check.command.0[1]) && check.command.0.iter().any(|word| word == "--all-features")
    };
    if found.checks.iter().any(builds_all) {
        return;
    }
    let mut together = Vec::new();
    let mut apart = Vec::new();
    for folder in package_folders(tree, is_workspace) {
        let manifest = tree.toml(&join(&folder, "Cargo.toml"));
        let Some(package) = manifest["package"]["name"].as_str() else { continue };
        if manifest["features"].is_null() && optional_dependencies(&manifest).next().is_none() {
            continue;
        }
        let source = ["src/lib.rs", "src/main.rs"].map(|file| tree.text(&join(&folder, file))).concat();
        let exclusive = exclusive_features(&source);
        for feature in extra_features(&manifest, &source) {
            let is_exclusive = enabled_by(&manifest, &feature).iter().any(|name| exclusive.contains(name.as_str()));
            if is_exclusive {
                apart.push((package.to_owned(), feature));
            } else {
                together.push(if is_workspace { format!("{package}/{feature}") } else { feature });
            }
        }
    }
    let mut add = |name: String, mut command: Argv, features: String| {
        command.0.extend(["--features".into(), features]);
        found.add_optional(Check { name, ..Check::new(command) });
    };
    if !together.is_empty() {
        let command = argv(if is_workspace { "cargo check --workspace" } else { "cargo check" });
        add("cargo features".into(), command, together.join(","));
    }
    for (package, feature) in apart.into_iter().take(MOST_SINGLE_FEATURES) {
        let mut command = argv("cargo check --no-default-features");
        command.0.extend(is_workspace.then(|| format!("--package={package}")));
        add(format!("cargo feature {feature}"), command, feature);
    }
}

fn package_folders(tree: &TrackedFiles, is_workspace: bool) -> Vec<String> {
    let mut folders = vec![String::new()];
    if is_workspace {
        let workspace = &tree.toml("Cargo.toml")["workspace"];
        let lists = |key: &str, folder: &str| {
            strings(&workspace[key]).map(|member| member.trim_start_matches("./").trim_end_matches('/')).any(|member| {
                member.strip_suffix('*').map_or(member == folder, |start| {
                    folder.strip_prefix(start).is_some_and(|name| !name.contains('/'))
                })
            })
        };
        let all = tree.paths().filter_map(|path| path.strip_suffix("/Cargo.toml"));
        let members = all.filter(|folder| lists("members", folder) && !lists("exclude", folder));
        folders.extend(members.take(MOST_MEMBERS).map(String::from));
    }
    folders
}

fn optional_dependencies(manifest: &Value) -> impl Iterator<Item = &String> {
    entries(&manifest["dependencies"]).filter(|(_, it)| it["optional"] == true).map(|(name, _)| name)
}

/// A feature, and all that it turns on.
fn enabled_by(manifest: &Value, feature: &str) -> BTreeSet<String> {
    let mut enabled = BTreeSet::new();
    let mut pending = vec![feature];
    while let Some(name) = pending.pop() {
        if enabled.insert(name.to_owned()) {
            pending.extend(strings(&manifest["features"][name]));
        }
    }
    enabled
}

/// The features that are off by default, and that a stable compiler can be expected to build.
fn extra_features(manifest: &Value, source: &str) -> Vec<String> {
    static UNSTABLE_NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"nightly|unstable|dep-of-std|compiler.builtins|^(core|bench|docsrs|doc_cfg|_.*)$"));
    static NEEDS_NIGHTLY: LazyLock<Regex> = LazyLock::new(|| pattern(r"#!\[cfg_attr\(([^\]]*?),\s*feature\("));
    let mut nightly: BTreeSet<_> = NEEDS_NIGHTLY.find_iter(source).flat_map(|it| features_named(it.as_str())).collect();
    let std_parts = entries(&manifest["dependencies"]).filter(|(_, it)| it.to_string().contains("rustc-std-workspace"));
    nightly.extend(std_parts.map(|(name, _)| name.as_str()));
    let is_unstable = |name: &String| UNSTABLE_NAME.is_match(name) || nightly.contains(name.as_str());
    let default = enabled_by(manifest, "default");
    // An optional dependency is a feature too, unless some feature names it with `dep:`.
    let declared = manifest["features"].to_string();
    let implicit = optional_dependencies(manifest).filter(|name| !declared.contains(&format!("\"dep:{name}\"")));
    let all: BTreeSet<_> = entries(&manifest["features"]).map(|(name, _)| name).chain(implicit).collect();
    let extra = all.into_iter().filter(|name| !default.contains(*name));
    extra.filter(|name| !enabled_by(manifest, name).iter().any(is_unstable)).cloned().collect()
}

/// The features that the source refuses to compile together.
fn exclusive_features(source: &str) -> BTreeSet<&str> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"#\[cfg\([^\]]*\)\]\s*(?:\w+::)?compile_error!"));
    let conditions = REFUSAL.find_iter(source).map(|it| it.as_str()).filter(|it| !it.contains("not("));
    conditions.flat_map(features_named).collect()
}

fn features_named(condition: &str) -> Vec<&str> {
    static FEATURE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"feature\s*=\s*"([^"]+)""#));
    FEATURE.captures_iter(condition).map(|found| found.extract::<1>().1[0]).collect()
}

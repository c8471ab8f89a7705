//! Reads which packages a manifest depends on, so that a report can mark the new ones.

use regex::Regex;
use serde_json::Value;
use std::{collections::BTreeSet, sync::LazyLock};

#[derive(Clone, Copy)]
enum Manifest {
    Json,
    Toml,
    Yaml,
    /// Each match of the pattern's first group is a package.
    Lines(&'static LazyLock<Regex>),
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static REQUIREMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)"));
static QUOTED_REQUIREMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^\s*|\[|, *)["']?([A-Za-z][\w.-]*)(?:\[[^\]]*\])? *(?:[<>~!=]=|[<>]) *\d"#));
static GO: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*(?:require\s+)?([\w.~-]+\.[\w./~-]+)\s+v\d"));
static RUBY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^[^#\n]*?(?:\bgem|_dependency)[ (]+["']([^"']+)"#));
static MAVEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<dependency>.*?<artifactId>\s*([^<\s]+)"));
static GRADLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']([A-Za-z][\w.-]*:[A-Za-z][\w.-]*)(?::[^"']*)?["']"#));
static DOTNET: LazyLock<Regex> = LazyLock::new(|| pattern(r#"<Package(?:Reference|Version)\s[^>]*Include="([^"]+)""#));
static MIX: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{:(\w+),\s*(?:"|git|path)"#));
static SWIFT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\.package\([^)]*url:\s*"([^"]+)""#));

fn manifest(path: &str) -> Option<Manifest> {
    let name = path.rsplit('/').next()?;
    Some(match name {
        "package.json" | "composer.json" | "deno.json" => Manifest::Json,
        "Cargo.toml" | "pyproject.toml" | "Pipfile" | "pixi.toml" | "libs.versions.toml" => Manifest::Toml,
        "pubspec.yaml" => Manifest::Yaml,
        "setup.py" | "setup.cfg" => Manifest::Lines(&QUOTED_REQUIREMENT),
        "go.mod" => Manifest::Lines(&GO),
        "pom.xml" => Manifest::Lines(&MAVEN),
        "build.gradle" | "build.gradle.kts" => Manifest::Lines(&GRADLE),
        "mix.exs" => Manifest::Lines(&MIX),
        "Package.swift" => Manifest::Lines(&SWIFT),
        _ if name == "Gemfile" || name.ends_with(".gemspec") => Manifest::Lines(&RUBY),
        _ if name.ends_with("sproj") || name == "Directory.Packages.props" => Manifest::Lines(&DOTNET),
        _ if path.contains("requirements") && (name.ends_with(".txt") || name.ends_with(".in")) => {
            Manifest::Lines(&REQUIREMENTS)
        }
        _ => return None,
    })
}

pub fn is_manifest(path: &str) -> bool {
    manifest(path).is_some()
}

/// The packages that the manifest at `path` names `after` a change, and did not name `before` it.
pub fn added(path: &str, before: &str, after: &str) -> Vec<String> {
    let Some(manifest) = manifest(path) else { return Vec::new() };
    let old: BTreeSet<_> = packages(manifest, before).iter().map(|name| name.to_lowercase()).collect();
    packages(manifest, after).into_iter().filter(|name| !old.contains(&name.to_lowercase())).collect()
}

/// A manifest that cannot be parsed names none.
fn packages(manifest: Manifest, text: &str) -> BTreeSet<String> {
    let text = text.trim_start_matches('\u{feff}');
    let tree: Option<Value> = match manifest {
        Manifest::Lines(pattern) => return pattern.captures_iter(text).map(|found| found[1].to_owned()).collect(),
        Manifest::Json => serde_json::from_str(text).ok(),
        Manifest::Toml => toml::from_str(text).ok(),
        Manifest::Yaml => serde_saphyr::from_str(text).ok(),
    };
    let mut found = BTreeSet::new();
    collect(&tree.unwrap_or_default(), &mut found);
    found
}

/// Looks for the tables and lists of packages at any depth, as under a target, a group or a tool.
fn collect(value: &Value, found: &mut BTreeSet<String>) {
    const OTHER_KEYS: [&str; 8] =
        ["require", "require-dev", "requires", "imports", "packages", "dev-packages", "libraries", "dependency-groups"];
    for (key, value) in value.as_object().into_iter().flatten() {
        let has_groups = matches!(key.as_str(), "optional-dependencies" | "dependency-groups");
        if !key.to_lowercase().ends_with("dependencies") && !OTHER_KEYS.contains(&key.as_str()) {
            collect(value, found);
        } else if let Some(table) = value.as_object() {
            if has_groups {
                found.extend(table.values().flat_map(requirements));
            } else {
                found.extend(table.keys().cloned());
            }
        } else if key != "packages" {
            found.extend(requirements(value));
        }
    }
}

/// The names in a list such as `["click>=8"]`.
fn requirements(list: &Value) -> impl Iterator<Item = String> {
    let lines = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    lines.filter_map(|line| Some(REQUIREMENTS.captures(line)?[1].to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_that_was_not_there_is_new() {
        let cases = [
            ("web/package.json", r#"{"dependencies":{"old":"1"}}"#, r#"{"devDependencies":{"old":"2","new":"1"}}"#),
            ("Cargo.toml", "[dependencies]\nold='1'", "[target.'cfg(unix)'.dependencies.new]\nversion='1'"),
            ("pyproject.toml", "project.dependencies=['old']", "[dependency-groups]\ndev=['old>2','new[x]>=1']"),
            ("requirements-dev.txt", "Old==1", "# note\n-r a.txt\nold==2\r\nnew"),
            ("setup.py", "install_requires=['old>=1']", "install_requires=['old>=1', 'new>=2'], python='3'"),
            ("Gemfile", "gem 'old'", "gem 'old'\n# gem 'no'\ngem \"new\", '~> 1'"),
            ("pom.xml", "", "<artifactId>me</artifactId><dependency>\n<artifactId>new</artifactId></dependency>"),
            ("a/A.csproj", "", r#"<PackageReference Include="new" Version="1" />"#),
            ("pubspec.yaml", "name: me", "name: me\ndependencies:\n  new: ^1"),
        ];
        for (path, before, after) in cases {
            assert_eq!(added(path, before, after), ["new"], "{path}");
        }
        assert_eq!(added("go.mod", "", "module a.b/c\ngo 1.22\nrequire (\n\tx.org/y v1.0.0\n)"), ["x.org/y"]);
        assert_eq!(added("build.gradle", "", "implementation 'org.a:b:1.0'"), ["org.a:b"]);
    }
}

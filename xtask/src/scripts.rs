//! `cargo xtask scripts`: lints every TypeScript, JavaScript, shell and workflow file of the repository, and the
//! test runners' hooks in other languages.

use crate::process::{self, command, root};
use anyhow::Result;
use greenrail_testkit::tools;
use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

const IGNORED_FOLDERS: [&str; 4] = [".git", ".venv", "node_modules", "target"];

/// JavaScript is checked if it starts with `// @ts-check`.
const TSC_OPTIONS: &str = "--noEmit --strict --allowJs --skipLibCheck --allowImportingTsExtensions --target es2023 \
    --module preserve --moduleResolution bundler --moduleDetection force --types node";

pub(crate) fn run(biome_args: &[String]) -> Result<()> {
    let modules = tools::install()?;
    let files = files_under(Path::new(""))?;
    let scripts: Vec<_> = files.iter().filter(|file| has_extension(file, &["ts", "mts", "js", "mjs", "cjs"])).collect();
    let mut biome = command(modules.join(".bin/biome"));
    process::run(biome.args(["check", "--error-on-warnings"]).args(biome_args).args(&scripts))?;
    check_types(&modules, &scripts)?;
    process::run(command("shellcheck").args(files.iter().filter(|file| is_shell(file))))?;
    check_hooks(&files)?;
    let workflows = files.iter().filter(|file| file.starts_with(".github/workflows"));
    process::run(command(tools::actionlint()?).args(workflows).arg("deploy/ci/github-workflow.yml"))?;
    check_ci_templates()
}

/// actionlint reads neither an action nor a job of GitLab's, so those are held against their schemas.
fn check_ci_templates() -> Result<()> {
    for (schema, file) in [("github-actions", "deploy/ci/action.yml"), ("gitlab-ci", "deploy/ci/gitlab-job.yml")] {
        let mut check = command(tools::python_tools()?.join("check-jsonschema"));
        process::run(check.arg(format!("--builtin-schema=vendor.{schema}")).arg(file))?;
    }
    Ok(())
}

/// The examples have Python too, but they stand for a user's project.
fn check_hooks(files: &[PathBuf]) -> Result<()> {
    const HOOKS: &str = "crates/runners/hooks";
    let bin = tools::python_tools()?;
    let ruff = |action: &[&str]| {
        let options = ["--no-cache", "--line-length=120", "--target-version=py37", HOOKS];
        process::run(command(bin.join("ruff")).args(action).args(options))
    };
    ruff(&["check", "--select=E,F,W,B,I", "--ignore=B010"])?;
    ruff(&["format", "--check"])?;
    let cache = format!("--cache-dir={}", bin.with_file_name("mypy-cache").display());
    process::run(command(bin.join("mypy")).args(["--strict", &cache, &format!("{HOOKS}/python")]))?;
    for file in files.iter().filter(|file| file.starts_with(HOOKS) && has_extension(file, &["rb"])) {
        process::run(command("ruby").arg("-wc").arg(file))?;
    }
    Ok(())
}

/// Checks a copy beside the pinned packages, where imports resolve with no `node_modules` in the repository.
fn check_types(modules: &Path, scripts: &[&PathBuf]) -> Result<()> {
    tools::install_mcp()?;
    let copy = tools::install_browser()?.with_file_name(format!("sources-{}", std::process::id()));
    for script in scripts {
        let target = copy.join(script);
        fs::create_dir_all(target.parent().unwrap_or(&copy))?;
        fs::copy(root().join(script), target)?;
    }
    let mut tsc = command(modules.join(".bin/tsc"));
    let checked = process::run(tsc.current_dir(&copy).args(TSC_OPTIONS.split(' ')).args(scripts));
    fs::remove_dir_all(&copy)?;
    checked
}

/// Every file under `dir`, as paths from the repository's root.
pub(crate) fn files_under(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root().join(dir))? {
        let entry = entry?;
        let name = entry.file_name();
        let kind = entry.file_type()?;
        if kind.is_file() {
            files.push(dir.join(name));
        } else if kind.is_dir() && !IGNORED_FOLDERS.iter().any(|other| name == *other) {
            files.extend(files_under(&dir.join(name))?);
        }
    }
    files.sort();
    Ok(files)
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted))
}

fn is_shell(file: &Path) -> bool {
    let mut start = [0; 64];
    let length = File::open(root().join(file)).and_then(|mut file| file.read(&mut start)).unwrap_or(0);
    let start = String::from_utf8_lossy(&start[..length]);
    let interpreter = start.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    has_extension(file, &["sh", "bash"]) || interpreter.split([' ', '/']).any(|word| word == "sh" || word == "bash")
}

//! `cargo xtask corpus`: takes real projects through `greenrail run --land`, with no configuration and a scripted agent.

mod list;
mod runs;
mod upstream;
mod verdict;

use crate::{
    dist::Profile,
    replay::{self, Programs, User, git},
    setup,
};
use anyhow::{Context, Result, bail, ensure};
use list::Project;
use runs::Sandbox;
use std::{
    path::{Path, PathBuf},
    time::Instant,
};
use verdict::{PASSES_NEEDED, Verdict};

const USAGE: &str = "cargo xtask corpus [PROJECT]... [--sandbox namespaces|landlock] [--greenrail PROGRAM] [--keep]";
const BOTH_SANDBOXES: [Sandbox; 2] = [Sandbox::Namespaces, Sandbox::Landlock];

struct Options {
    /// With none, the whole list runs.
    names: Vec<String>,
    sandboxes: Vec<Sandbox>,
    greenrail: Option<PathBuf>,
    /// Whether the folder of a project that passes is kept too.
    keep: bool,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self { names: Vec::new(), sandboxes: BOTH_SANDBOXES.into(), greenrail: None, keep: false };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("{arg} needs a value; usage: {USAGE}"));
            match arg.as_str() {
                "--sandbox" => {
                    let name = value()?;
                    let sandbox = BOTH_SANDBOXES.into_iter().find(|sandbox| sandbox.to_string() == *name);
                    options.sandboxes = vec![sandbox.with_context(|| format!("no such sandbox; usage: {USAGE}"))?];
                }
                "--greenrail" => options.greenrail = Some(std::path::absolute(value()?)?),
                "--keep" => options.keep = true,
                flag if flag.starts_with('-') => bail!("usage: {USAGE}"),
                name => options.names.push(name.to_owned()),
            }
        }
        Ok(options)
    }
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    ensure!(!crate::macos::is_this_system(), "the corpus tests the sandboxes of Linux");
    let options = Options::parse(args)?;
    setup::for_the_corpus()?;
    let greenrail = options.greenrail.clone().map_or_else(|| Profile::Debug.build(), Ok)?;
    measure(&options, &greenrail)
}

/// Runs the small projects in the default sandbox, with the debug binary, which the tests have built already.
pub(crate) fn quick() -> Result<()> {
    if crate::macos::is_this_system() {
        return Ok(());
    }
    let projects = list::projects()?.into_iter();
    let names = projects.filter(|project| project.quick).map(|project| project.name).collect();
    let options = Options { names, sandboxes: vec![Sandbox::Namespaces], greenrail: None, keep: false };
    measure(&options, &Profile::Debug.binary())
}

/// Makes a repository in `dir` whose files and only commit are the base of this project.
pub(crate) fn repository_of(name: &str, dir: &Path) -> Result<PathBuf> {
    let project = list::projects()?.into_iter().find(|project| project.name == name);
    let upstream = upstream::build(&project.with_context(|| format!("the corpus has no `{name}`"))?, dir)?;
    git(&upstream.repository, &["reset", "--quiet", "--hard"])?;
    Ok(upstream.repository)
}

fn measure(options: &Options, greenrail: &Path) -> Result<()> {
    let mut projects = list::projects()?;
    let known: Vec<_> = projects.iter().map(|project| project.name.clone()).collect();
    if let Some(name) = options.names.iter().find(|name| !known.contains(name)) {
        bail!("the corpus has no `{name}`; choose from {}", known.join(", "));
    }
    projects.retain(|project| options.names.is_empty() || options.names.contains(&project.name));
    let programs = Programs::install(greenrail, Vec::new())?;

    let trials: Vec<_> =
        projects.iter().flat_map(|it| options.sandboxes.iter().map(move |&sandbox| (it, sandbox))).collect();
    eprintln!("==> {} projects of the corpus, with a scripted agent", projects.len());
    let verdicts =
        replay::in_parallel(2, &trials, |&(project, sandbox)| try_project(project, sandbox, &programs, options.keep));
    let verdicts = verdicts.into_iter().collect::<Result<Vec<_>>>()?;
    let rows: Vec<_> = verdicts.chunks(options.sandboxes.len()).collect();
    print_table(&projects, &options.sandboxes, &rows);

    let mut is_met = true;
    for (column, &sandbox) in options.sandboxes.iter().enumerate() {
        let verdicts = || rows.iter().map(|row| &row[column]);
        let passed = verdicts().filter(|verdict| matches!(verdict, Verdict::Passed(_))).count();
        let failed = verdicts().filter(|verdict| matches!(verdict, Verdict::Failed(_))).count();
        let needed = match sandbox {
            _ if !options.names.is_empty() => rows.len(),
            Sandbox::Namespaces => PASSES_NEEDED,
            Sandbox::Landlock => 0,
        };
        println!("{sandbox}: {passed} passed, {} stopped early, {failed} failed", rows.len() - passed - failed);
        is_met &= failed == 0 && passed >= needed;
    }
    ensure!(
        is_met,
        "the corpus is below its bar: none may fail, {PASSES_NEEDED} of the whole list must pass with namespaces, \
         and so must every project that is named"
    );
    Ok(())
}

/// Works in a temporary folder, which is kept unless the project passes.
fn try_project(project: &Project, sandbox: Sandbox, programs: &Programs, keep: bool) -> Result<Verdict> {
    let name = &project.name;
    let mut dir = replay::temp_dir(&format!("corpus-{name}-{sandbox}-"))?;
    let started = Instant::now();
    let verdict = run_changes(project, sandbox, programs, dir.path());
    let verdict = verdict.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")));
    let detail = match &verdict {
        Verdict::Passed(commands) => commands.join("; "),
        Verdict::Stopped(cause) | Verdict::Failed(cause) => cause.clone(),
    };
    eprintln!("{name}, {sandbox}: {} in {} s: {detail}", word(&verdict), started.elapsed().as_secs());
    if keep || !matches!(verdict, Verdict::Passed(_)) {
        dir.disable_cleanup(true);
        eprintln!("{name}, {sandbox}: the files and logs are in {}", dir.path().display());
    }
    Ok(verdict)
}

/// The faulty changes go first, and in the same checkout, so the good one also shows that they left nothing behind.
fn run_changes(project: &Project, sandbox: Sandbox, programs: &Programs, dir: &Path) -> Result<Verdict> {
    let upstream = upstream::build(project, dir)?;
    let user = User::new(programs, dir, &upstream.repository)?;
    runs::ensure_sandbox(&user, sandbox)?;
    let resolve = |name: &str| git(&user.checkout, &["rev-parse", name]);

    for (index, (fault, patch)) in project.faults.iter().zip(&upstream.faulty_patches).enumerate() {
        let report = runs::land(&user, sandbox, &format!("faulty-{}", index + 1), patch, Some(1))?;
        ensure!(resolve("main")? == upstream.base_commit, "the fault in {} LANDED", fault.file.display());
        if let Some(verdict) = verdict::of_faulty_run(&report, &fault.symptom) {
            return Ok(verdict);
        }
    }
    let verdict = verdict::of_good_run(&runs::land(&user, sandbox, "good", &upstream.good_patch, None)?);
    if matches!(verdict, Verdict::Passed(_)) {
        ensure!(resolve("main^{tree}")? == upstream.changed_tree, "the tree that landed is not upstream's");
        let changes = git(&user.checkout, &["status", "--short"])?;
        ensure!(changes.is_empty(), "the checkout is not clean:\n{changes}");
    }
    Ok(verdict)
}

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Passed(_) => "passed",
        Verdict::Stopped(_) => "stopped early",
        Verdict::Failed(_) => "FAILED",
    }
}

fn print_table(projects: &[Project], sandboxes: &[Sandbox], rows: &[&[Verdict]]) {
    let headings: String =
        sandboxes.iter().map(|sandbox| format!("{sandbox:<15}", sandbox = sandbox.to_string())).collect();
    println!("\n{:<14}{:<22}{}", "project", "ecosystem", headings.trim_end());
    for (project, row) in projects.iter().zip(rows) {
        let kind = format!("{}{}", project.ecosystem, if project.monorepo { ", monorepo" } else { "" });
        let words: String = row.iter().map(|verdict| format!("{:<15}", word(verdict))).collect();
        println!("{:<14}{kind:<22}{}", project.name, words.trim_end());
    }
}

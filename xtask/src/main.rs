//! Builds, tests and benchmarks greenrail.

mod bench;
mod dist;
mod install_check;
mod macos;
mod notices;
mod packages;
mod pictures;
mod process;
mod scripts;
mod setup;
mod soak;
mod test;

use std::{env, process::ExitCode};

type Subcommand = fn(&[String]) -> anyhow::Result<()>;

const SUBCOMMANDS: &[(&str, Subcommand, &str)] = &[
    ("test", test::run, "Set up, lint, and run every test, or those named. `--latest` tries the newest agents."),
    ("soak", soak::run, "Run the seeded tests at length."),
    ("bench", bench::run, "Measure greenrail beside its baselines. `--help` lists the benchmarks."),
    ("pictures", |_| pictures::run(), "Make the README's pictures again, from `greenrail demo`."),
    ("dist", dist::run, "Build the release archive and its checksum. `--debug` takes the debug profile."),
    ("install-check", install_check::run, "Install in three ways, and run a job with each. Takes `--debug` too."),
    ("setup", |_| setup::run(), "Install what the tests need."),
    ("macos", |_| macos::run(), "Type-check and lint the macOS build."),
    ("scripts", scripts::run, "Lint the TypeScript, JavaScript, shell and workflows. `--write` mends what it can."),
];

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let Some((_, run, _)) = SUBCOMMANDS.iter().find(|(name, ..)| args.first().is_some_and(|asked| asked == name))
    else {
        eprintln!("Usage: cargo xtask SUBCOMMAND\n");
        SUBCOMMANDS.iter().for_each(|(name, _, help)| eprintln!("  {name:<15}{help}"));
        return ExitCode::from(2);
    };
    match run(&args[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

//! Builds, tests and benchmarks greenrail.

mod bench;
mod check;
mod corpus;
mod dist;
mod install_check;
mod install_script_check;
mod installers;
mod lint;
mod macos;
mod notices;
mod packages;
mod pictures;
mod planted;
mod process;
mod replay;
mod scripts;
mod setup;
mod soak;
#[cfg(test)]
mod style;
mod sudo;
mod test;
mod test_programs;

use std::{env, process::ExitCode};

type Subcommand = fn(&[String]) -> anyhow::Result<()>;

const SUBCOMMANDS: &[(&str, Subcommand, &str)] = &[
    ("check", check::run, "Run rustfmt, clippy and the quick tests. Needs only Rust and git."),
    ("test", test::run, "Set up, lint, and run every test. With NAME, only run those. `--latest` tries new agents."),
    ("planted", |_| planted::run(), "Plant bugs in a copy of the rules, and see that the simulation catches each."),
    ("soak", soak::run, "Run the seeded tests at length."),
    ("corpus", corpus::run, "Land a real change in real projects, and see that a faulty one is refused."),
    ("bench", bench::run, "Measure speed beside baselines, or with `proof` what is verified. See `--help`."),
    ("pictures", |_| pictures::run(), "Make the README's pictures again, from `greenrail demo`."),
    ("dist", dist::run, "Build the release archive and its checksum. `--debug` takes the debug profile."),
    ("installers", installers::run, "Write the install script and Homebrew formula. Takes the repository's URL."),
    ("install-check", install_check::run, "Install in three ways, and run a job with each. Takes `--debug` too."),
    ("setup", |_| setup::run(), "Install what the tests need. Asks before it uses sudo."),
    ("macos", |_| macos::run(), "Type-check and lint the macOS build."),
    ("scripts", scripts::run, "Lint the TypeScript, JavaScript, shell and workflows. `--write` fixes what it can."),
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

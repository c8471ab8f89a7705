//! Gets each test's name and result out of one ordinary run of a check's own command, and makes that command run only
//! some tests.
//!
//! The command is never changed. Variables make each runner load a hook from `hooks/`, so it does not matter which
//! script starts the runner. The hooks read the selection from a folder of records, and write there what ran.

mod cargo;
mod collected;
mod ctest;
mod files;
mod go;
mod hooks;
mod interpreters;
mod nextest;
mod recording;
mod reports;
mod selection;
mod shims;
mod variables;

pub use collected::UNFINISHED;
pub use hooks::install_hooks;
pub use recording::Recording;

use greenrail_types::test_results::{Selection, TestRun};
use std::{collections::BTreeMap, ffi::OsString, io};

/// How the engine marks the place where it cut a long output.
const DROPPED_OUTPUT: &str = " bytes of output dropped]";

impl Recording<'_> {
    /// Before the run: adds to the check's variables, keeping the user's own values working, writes the selection, and
    /// makes sure that old result files will not be read as this run's.
    pub fn prepare(&self, selection: &Selection, variables: &mut BTreeMap<OsString, OsString>) -> io::Result<()> {
        let folders = files::project_folders(self.workspace);
        variables::name_the_recording(self, variables);
        selection::write(self.records, selection)?;
        interpreters::prepare(self, variables);
        shims::prepare(self, variables);
        cargo::prepare(self, &folders, selection, variables)?;
        go::prepare(self, selection, variables)?;
        nextest::prepare(variables);
        ctest::prepare(variables);
        if matches!(selection, Selection::Only { .. }) {
            reports::remove_mavens_classes(self, &folders)?;
        }
        reports::prepare(self, &folders)
    }

    /// After the run, possibly in a new process. `output` is the check's stdout and stderr, merged.
    ///
    /// Returns `None` if no known runner ran, or if its list cannot be trusted. A run with no tests means that a runner
    /// ran and found none.
    pub fn read(&self, output: &str) -> Option<TestRun> {
        let output = anstream::adapter::strip_str(output).to_string();
        let lines: Vec<&str> = output.lines().collect();
        let is_cut = lines.iter().any(|line| line.starts_with("[greenrail: ") && line.ends_with(DROPPED_OUTPUT));

        let mut tests = collected::Collected::new(self.root);
        cargo::read(self, &lines, &mut tests).ok()?;
        nextest::read(&lines, &mut tests).ok()?;
        ctest::read(&lines, &mut tests);
        // Those three are read from the output, and the rest from files.
        if is_cut && tests.has_runner() {
            return None;
        }
        interpreters::read(self, &lines, &mut tests).ok()?;
        go::read(self, &lines, &mut tests).ok()?;
        reports::read(self, &mut tests).ok()?;
        if tests.has_runner() && ends_in_a_failed_build(&lines) {
            tests.note_load_error();
        }
        tests.finish()
    }
}

/// Whether cargo, Maven or Gradle stopped at code that does not compile. Earlier in the output a test may say the same.
fn ends_in_a_failed_build(output: &[&str]) -> bool {
    const LAST_LINES: usize = 30;
    let mut last = output.iter().rev().take(LAST_LINES);
    last.any(|line| {
        line.starts_with("error: could not compile ")
            || (line.starts_with("[ERROR] Failed to execute goal ") && line.contains("ompilation failure"))
            || line.starts_with("> Compilation failed")
    })
}

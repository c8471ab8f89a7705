//! Gets each test's name and result out of one ordinary run of a check's own command.

use greenrail_types::test_results::{Selection, TestRun};
use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

pub fn install_hooks(dir: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(dir)?;
    Ok(dir.to_owned())
}

pub struct Recording<'a> {
    pub hooks: &'a Path,
    pub records: &'a Path,
    pub workspace: &'a Path,
    pub root: &'a Path,
    pub cwd: Option<&'a str>,
    pub results: &'a [String],
}

impl Recording<'_> {
    pub fn prepare(&self, _selection: &Selection, _variables: &mut BTreeMap<OsString, OsString>) -> io::Result<()> {
        Ok(())
    }

    pub fn read(&self, _output: &str) -> Option<TestRun> {
        None
    }
}

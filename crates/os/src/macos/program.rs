//! Lets greenrail start its own version again on macOS, after an upgrade has replaced its file.
//!
//! macOS has nothing like Linux's `/proc/self/exe`. So the program's file is kept open from the start, and its content
//! is copied to a temporary file if the installed one is ever replaced.

use std::{
    fs::{File, Permissions},
    io::{self, Seek},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use tracing::debug;

/// This is a static because it stands in for `/proc/self/exe`: a process has exactly one program, which must be opened
/// at its start.
static RUNNING: Mutex<Option<OpenProgram>> = Mutex::new(None);

pub fn installed_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn remember_program() {
    let program = installed_program().and_then(OpenProgram::open);
    if let Err(error) = &program {
        debug!(%error, "could not open greenrail's own file; after an upgrade, the new version will be started");
    }
    *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) = program.ok();
}

pub fn same_program() -> io::Result<PathBuf> {
    match RUNNING.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
        // The system clears the user's temporary folder of old files.
        Some(program) => program.path(&std::env::temp_dir()),
        None => installed_program(),
    }
}

struct OpenProgram {
    file: File,
    installed: PathBuf,
    copy: Option<PathBuf>,
}

impl OpenProgram {
    fn open(installed: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::open(&installed)?, installed, copy: None })
    }

    fn path(&mut self, temp: &Path) -> io::Result<PathBuf> {
        let ours = self.file.metadata()?;
        if self.installed.metadata().is_ok_and(|found| found.dev() == ours.dev() && found.ino() == ours.ino()) {
            return Ok(self.installed.clone());
        }
        if let Some(copy) = self.copy.as_ref().filter(|copy| copy.exists()) {
            return Ok(copy.clone());
        }
        debug!(installed = ?self.installed, "greenrail's file has been replaced; copying out the running version");
        let mut builder = tempfile::Builder::new();
        let mut copy = builder.prefix("greenrail-").permissions(Permissions::from_mode(0o700)).tempfile_in(temp)?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy)?;
        Ok(self.copy.insert(copy.into_temp_path().keep()?).clone())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_program_that_is_replaced_still_finds_its_own_version() {
        let dir = tempfile::tempdir().unwrap();
        let installed = dir.path().join("installed");
        fs::write(&installed, "old").unwrap();
        let mut program = OpenProgram::open(installed.clone()).unwrap();
        assert_eq!(program.path(dir.path()).unwrap(), installed);

        fs::remove_file(&installed).unwrap();
        fs::write(&installed, "new").unwrap();
        let copy = program.path(dir.path()).unwrap();
        assert_eq!(fs::read_to_string(&copy).unwrap(), "old");
        assert_eq!(copy.metadata().unwrap().mode() & 0o777, 0o700);
        assert_eq!(program.path(dir.path()).unwrap(), copy);

        fs::remove_file(&copy).unwrap();
        assert_eq!(fs::read_to_string(program.path(dir.path()).unwrap()).unwrap(), "old");
    }
}

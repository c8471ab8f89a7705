//! Why a program will not start, where the system's own "not found" or "permission denied" would mislead.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Linux reads no more of a `#!` line.
const FIRST_LINE_BYTES: u64 = 256;

/// What is wrong with `program`, started in `dir` with this `PATH`, as `cause; next step`. `None` if it looks fit to
/// start, or is simply not there.
pub fn diagnose_program(program: &str, dir: &Path, path: Option<&OsStr>) -> Option<String> {
    let files = files_named(program, dir, path);
    if let Some(file) = files.iter().find(|file| access(*file, Access::EXEC_OK).is_ok()) {
        return interpreter_fault(file, dir).map(|fault| format!("`{program}` is there, but {fault}"));
    }
    // A path may have spaces of its own.
    let is_command_line = |(first, _)| !program.contains('/') || !files_named(first, dir, path).is_empty();
    let fault = if !files.is_empty() {
        "is not executable; run `chmod +x` on it, and commit that if git tracks it"
    } else if program.starts_with('~') {
        "was not found, since `~` is not expanded in a command; write the path in full"
    } else if program.split_once(' ').is_some_and(is_command_line) {
        "is taken for one program's name, since it is one item of a list; make each word an item, or drop the brackets"
    } else {
        return None;
    };
    Some(format!("`{program}` {fault}"))
}

/// Like [`diagnose_program`], but a program that is not there is a fault too.
pub(crate) fn why_it_cannot_start(program: &str, dir: &Path, path: Option<&OsStr>) -> Option<String> {
    // With no `PATH`, the system looks in places of its own.
    let is_missing = (path.is_some() || program.contains('/')) && files_named(program, dir, path).is_empty();
    diagnose_program(program, dir, path).or_else(|| is_missing.then(|| not_found(program)))
}

pub(crate) fn not_found(program: &str) -> String {
    format!("`{program}` was not found; install it, or put it on PATH")
}

fn files_named(program: &str, dir: &Path, path: Option<&OsStr>) -> Vec<PathBuf> {
    let places = match program.contains('/') {
        true => vec![PathBuf::new()],
        false => path.into_iter().flat_map(env::split_paths).collect(),
    };
    places.into_iter().map(|place| dir.join(place).join(program)).filter(|file| file.is_file()).collect()
}

fn interpreter_fault(file: &Path, dir: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(FIRST_LINE_BYTES).read_to_end(&mut start).ok()?;
    // As the kernel splits it, a carriage return is part of the name.
    let name = start.strip_prefix(b"#!")?.split(|byte| b" \t\n".contains(byte)).find(|word| !word.is_empty())?;
    if dir.join(OsStr::from_bytes(name)).exists() {
        return None;
    }
    let remedy = match name.ends_with(b"\r") {
        true => ", since the file has CRLF line ends; save it with LF",
        false => "; install that, or correct the line",
    };
    Some(format!("the interpreter on its `#!` line, {:?}, was not found{remedy}", String::from_utf8_lossy(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_cannot_start_is_known_without_starting_it() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("script"), "").unwrap();
        let why = |program| why_it_cannot_start(program, dir.path(), Some("/usr/bin:/bin".as_ref()));
        assert_eq!(why("sh"), None);
        assert_eq!(why("no-such-program"), Some(not_found("no-such-program")));
        assert!(why("./script").unwrap().contains("is not executable"));
        assert_eq!(why_it_cannot_start("sh", dir.path(), None), None);
    }
}

//! Explains why a program will not start, in the cases where the system's own "not found" or "permission denied" would
//! mislead: a missing interpreter, CRLF line endings, a `~` that nobody expands, and so on.

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::fs::{Access, access};
use tracing::debug;

/// Linux reads no more of a `#!` line.
const FIRST_LINE_BYTES: u64 = 256;

/// What keeps `program` from starting in `dir` with this `PATH`, worded as `cause; next step`. `None` if it looks fine,
/// or is simply not installed.
pub fn diagnose_program(program: &str, dir: &Path, path: Option<&OsStr>) -> Option<String> {
    let files = files_named(program, dir, path);
    if let Some(file) = files.iter().find(|file| access(*file, Access::EXEC_OK).is_ok()) {
        return interpreter_problem(file, dir).map(|problem| format!("`{program}` is there, but {problem}"));
    }
    // Text with a space may be a whole command line, or just a path with a space in it.
    let is_command_line = |(first, _)| !program.contains('/') || !files_named(first, dir, path).is_empty();
    let problem = if !files.is_empty() {
        "is not executable; run `chmod +x` on it, and commit that if git tracks it"
    } else if program.starts_with('~') {
        "was not found, since `~` is not expanded in a command; write the path in full"
    } else if program.split_once(' ').is_some_and(is_command_line) {
        "is taken for one program's name, since it is one item of a list; make each word an item, or drop the brackets"
    } else {
        return None;
    };
    Some(format!("`{program}` {problem}"))
}

/// Whether `program` is certainly not installed.
pub(crate) fn is_missing(program: &str, dir: &Path, path: Option<&OsStr>) -> bool {
    // With no `PATH`, the system looks in places of its own.
    (path.is_some() || program.contains('/')) && files_named(program, dir, path).is_empty()
}

fn files_named(program: &str, dir: &Path, path: Option<&OsStr>) -> Vec<PathBuf> {
    let places = if program.contains('/') {
        vec![PathBuf::new()]
    } else {
        path.into_iter().flat_map(env::split_paths).collect()
    };
    places.into_iter().map(|place| dir.join(place).join(program)).filter(|file| file.is_file()).collect()
}

/// If `file` is a script whose `#!` interpreter does not exist, says so.
fn interpreter_problem(file: &Path, dir: &Path) -> Option<String> {
    let mut start = Vec::new();
    if let Err(error) = File::open(file).and_then(|file| file.take(FIRST_LINE_BYTES).read_to_end(&mut start)) {
        debug!(?file, %error, "could not read a program's first line");
        return None;
    }
    // Split the line as the kernel does. A carriage return is then part of the name.
    let name = start.strip_prefix(b"#!")?.split(|byte| b" \t\n".contains(byte)).find(|word| !word.is_empty())?;
    if dir.join(OsStr::from_bytes(name)).exists() {
        return None;
    }
    let advice = if name.ends_with(b"\r") {
        ", since the file has CRLF line ends; save it with LF"
    } else {
        "; install that, or correct the line"
    };
    Some(format!("the interpreter on its `#!` line, {:?}, was not found{advice}", String::from_utf8_lossy(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_cannot_start_is_known_without_starting_it() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("script"), "").unwrap();
        let path = Some("/usr/bin:/bin".as_ref());
        let why = |program| diagnose_program(program, dir.path(), path);
        assert_eq!(why("sh"), None);
        assert!(!is_missing("sh", dir.path(), path));
        assert!(is_missing("no-such-program", dir.path(), path));
        assert!(why("./script").unwrap().contains("is not executable"));
        assert!(!is_missing("sh", dir.path(), None));
    }
}

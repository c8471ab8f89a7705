//! Makes Apple's developer tools work inside the sandbox: `xcrun` gets a private copy of its cache, and `swift` is told
//! not to start a sandbox of its own.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tracing::{debug, warn};

type Variables = BTreeMap<OsString, OsString>;

const SWIFT_SHIM: &str = include_str!("swift.sh");
/// The name of xcrun's cache, and also of the variable that moves it.
const XCRUN_CACHE: &str = "xcrun_db";

pub struct DeveloperTools {
    /// The user's temporary folder under `/var/folders`.
    pub user_temp: Option<PathBuf>,
}

impl DeveloperTools {
    pub fn adapt_to_sandbox(&self, variables: &mut Variables, shims: &Path) -> io::Result<()> {
        self.give_own_xcrun_cache(variables);
        put_swift_shim_on_path(variables, shims)
    }

    /// Points `xcrun` at a copy of its cache in the job's temporary folder. The user's own cache must not be writable,
    /// because `/usr/bin/git`, `cc` and the like run whichever program it names.
    fn give_own_xcrun_cache(&self, variables: &mut Variables) {
        let Some(temp) = variables.get(OsStr::new("TMPDIR")) else { return };
        let own = Path::new(temp).join(XCRUN_CACHE);
        // Filling an empty cache takes xcrun seconds. If the copy fails, only that time is lost.
        if let Some(user_temp) = &self.user_temp
            && let Err(error) = copy_to_new_file(&user_temp.join(XCRUN_CACHE), &own)
        {
            debug!(%error, "did not copy xcrun's cache");
        }
        variables.insert(XCRUN_CACHE.into(), own.into());
    }
}

/// Fails if anything is at `to` already, because a link that a sandboxed program left there could lead anywhere.
fn copy_to_new_file(from: &Path, to: &Path) -> io::Result<()> {
    let content = fs::read(from)?;
    fs::File::create_new(to)?.write_all(&content)
}

/// If Swift is installed, puts a `swift` script first on `PATH` that adds `--disable-sandbox`. Sandboxes cannot nest.
fn put_swift_shim_on_path(variables: &mut Variables, shims: &Path) -> io::Result<()> {
    let Some(path) = variables.get_mut(OsStr::new("PATH")) else { return Ok(()) };
    let folders: Vec<PathBuf> = std::env::split_paths(path).collect();
    if !folders.iter().any(|folder| folder.join("swift").is_file()) {
        return Ok(());
    }
    // This fails if the folder has a colon in its name, and so cannot be on `PATH`.
    let Ok(with_shims) = std::env::join_paths([shims.to_owned()].into_iter().chain(folders)) else {
        warn!(?shims, "this folder cannot be put on PATH, so Swift may fail in the sandbox");
        return Ok(());
    };
    let shim = shims.join("swift");
    if fs::read_to_string(&shim).ok().as_deref() != Some(SWIFT_SHIM) {
        fs::create_dir_all(shims)?;
        let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(shims)?;
        draft.write_all(SWIFT_SHIM.as_bytes())?;
        draft.into_temp_path().persist(shim)?;
    }
    *path = with_shims;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use super::*;

    fn one_variable(name: &str, value: &Path) -> Variables {
        Variables::from([(name.into(), value.into())])
    }

    #[test]
    fn swiftpm_is_told_to_start_no_sandbox_of_its_own() {
        let dir = tempfile::tempdir().unwrap();
        let bin = dir.path().join("the toolchain");
        let shims = dir.path().join("the [shims]");
        let tools = DeveloperTools { user_temp: None };
        let mut variables = one_variable("PATH", &bin);
        tools.adapt_to_sandbox(&mut variables, &shims).unwrap();
        assert_eq!(variables, one_variable("PATH", &bin), "without Swift, nothing changes");

        // `echo` stands in for Swift.
        fs::create_dir(&bin).unwrap();
        symlink("/bin/echo", bin.join("swift")).unwrap();
        tools.adapt_to_sandbox(&mut variables, &shims).unwrap();
        assert!(variables[OsStr::new("PATH")].to_str().unwrap().starts_with(shims.to_str().unwrap()));
        let swift = |args: &[&str]| {
            // Through `sh`, since Linux will not run a file that another test's child may still have open for writing.
            let mut command = Command::new("/bin/sh");
            let output = command.arg(shims.join("swift")).args(args).envs(&variables).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        assert_eq!(swift(&["test", "--filter", "a  *"]), "test --disable-sandbox --filter a  *\n");
        assert_eq!(swift(&["run", "tool", "build"]), "run --disable-sandbox tool build\n");
        assert_eq!(swift(&["package", "resolve"]), "package --disable-sandbox resolve\n");
        assert_eq!(swift(&["format", "build"]), "format build\n");
        assert_eq!(swift(&[]), "\n");
    }

    #[test]
    fn xcrun_gets_a_copy_of_its_cache_and_no_link_is_followed() {
        let users = tempfile::tempdir().unwrap();
        let jobs = tempfile::tempdir().unwrap();
        fs::write(users.path().join("xcrun_db"), "warm").unwrap();
        let tools = DeveloperTools { user_temp: Some(users.path().into()) };
        let mut variables = one_variable("TMPDIR", jobs.path());
        tools.adapt_to_sandbox(&mut variables, jobs.path()).unwrap();
        let own = jobs.path().join("xcrun_db");
        assert_eq!(variables[OsStr::new("xcrun_db")], own);
        assert_eq!(fs::read_to_string(&own).unwrap(), "warm");

        fs::remove_file(&own).unwrap();
        symlink(users.path().join("outside"), &own).unwrap();
        tools.adapt_to_sandbox(&mut variables, jobs.path()).unwrap();
        assert!(!users.path().join("outside").exists());
    }
}

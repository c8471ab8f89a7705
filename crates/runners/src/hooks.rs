//! The scripts that run inside the test runners.

use std::{
    fs::{self, Permissions},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../hooks/", $path)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "cargo-runner.sh",
    "go-exec.sh",
    "libtest.awk",
    "node/jest.cjs",
    "node/mocha.cjs",
    "node/node-test.cjs",
    "node/preload.cjs",
    "node/recognise.cjs",
    "node/record.cjs",
    "node/vitest.cjs",
    "python/_greenrail/__init__.py",
    "python/_greenrail/imports.py",
    "python/_greenrail/pytest_hook.py",
    "python/_greenrail/record.py",
    "python/_greenrail/tox_hook.py",
    "python/_greenrail/unittest_hook.py",
    "python/sitecustomize.py",
    "rspec.rb",
    "rustdoc.sh",
];

/// Writes the hooks into a subfolder of `dir` that is named by their content, unless they are there, and returns that
/// folder. Several processes may call this at once.
pub fn install_hooks(dir: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let folder = dir.join(format!("{:016x}", hasher.finish()));
    if folder.is_dir() {
        return Ok(folder);
    }
    fs::create_dir_all(dir)?;
    let draft = tempfile::tempdir_in(dir)?;
    let whole = draft.path().join("hooks");
    for (name, text) in FILES {
        let path = whole.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&whole))?;
        fs::write(&path, text)?;
        fs::set_permissions(&path, Permissions::from_mode(if name.ends_with(".sh") { 0o555 } else { 0o444 }))?;
    }
    match fs::rename(&whole, &folder) {
        Err(error) if !folder.is_dir() => Err(error),
        _ => Ok(folder),
    }
}

/// The path of a shell hook, if it can run here. Cargo and Go split such a setting into words.
pub(crate) fn shell_hook(hooks: &Path, name: &str) -> Option<String> {
    let path = hooks.join(name).into_os_string().into_string().ok()?;
    let is_one_word = !path.contains(|it: char| it.is_whitespace() || "'\"".contains(it));
    (is_one_word && Path::new("/bin/bash").exists()).then_some(path)
}

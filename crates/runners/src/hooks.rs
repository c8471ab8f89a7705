//! The scripts that run inside the test runners.

use std::{
    fs::{self, Permissions},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

const SHIM: &str = include_str!("../hooks/shim.sh");

/// Those for Node.js go into a `node_modules`, which keeps them out of reports of coverage and out of stack traces.
const FILES: &[(&str, &str)] = &[
    ("cargo-runner.sh", include_str!("../hooks/cargo-runner.sh")),
    ("go-exec.sh", include_str!("../hooks/go-exec.sh")),
    ("libtest.awk", include_str!("../hooks/libtest.awk")),
    ("node_modules/greenrail/jest.cjs", include_str!("../hooks/node/jest.cjs")),
    ("node_modules/greenrail/mocha.cjs", include_str!("../hooks/node/mocha.cjs")),
    ("node_modules/greenrail/node-test.cjs", include_str!("../hooks/node/node-test.cjs")),
    ("node_modules/greenrail/preload.cjs", include_str!("../hooks/node/preload.cjs")),
    ("node_modules/greenrail/recognise.cjs", include_str!("../hooks/node/recognise.cjs")),
    ("node_modules/greenrail/record.cjs", include_str!("../hooks/node/record.cjs")),
    ("node_modules/greenrail/vitest.cjs", include_str!("../hooks/node/vitest.cjs")),
    ("python/_greenrail/__init__.py", include_str!("../hooks/python/_greenrail/__init__.py")),
    ("python/_greenrail/pytest_hook.py", include_str!("../hooks/python/_greenrail/pytest_hook.py")),
    ("python/_greenrail/record.py", include_str!("../hooks/python/_greenrail/record.py")),
    ("python/_greenrail/tox_hook.py", include_str!("../hooks/python/_greenrail/tox_hook.py")),
    ("python/_greenrail/unittest_hook.py", include_str!("../hooks/python/_greenrail/unittest_hook.py")),
    ("python/sitecustomize.py", include_str!("../hooks/python/sitecustomize.py")),
    ("rspec.rb", include_str!("../hooks/rspec.rb")),
    ("rustdoc.sh", include_str!("../hooks/rustdoc.sh")),
    ("shims/node/node", SHIM),
    ("shims/pytest/pytest", SHIM),
    ("shims/python/python", SHIM),
    ("shims/python3/python3", SHIM),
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
        fs::set_permissions(&path, Permissions::from_mode(if text.starts_with("#!") { 0o555 } else { 0o444 }))?;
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

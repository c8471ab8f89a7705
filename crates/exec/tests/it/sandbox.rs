//! Tests of where a sandboxed program can write, and of the paths that are writable by default.

use greenrail_exec::{
    EndReason,
    env::Variables,
    sandbox::{Availability, Policy, UserCaches, always_writable, availability, confine},
};
use std::{
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use crate::fixture::Fixture;

/// Where there is no sandbox, the only thing to test is that nothing runs unconfined.
fn sandbox_exists() -> bool {
    let available = matches!(availability(), Availability::Available { .. });
    assert_eq!(confine(&mut Command::new("true"), &Policy::default()).is_ok(), available);
    available
}

fn variables(pairs: &[(&str, &Path)]) -> Variables {
    pairs.iter().map(|(name, value)| (OsString::from(name), OsString::from(value))).collect()
}

#[test]
fn a_call_writes_only_where_it_may() {
    if !sandbox_exists() {
        return;
    }
    let mut fixture = Fixture::new(
        "cd work && mkdir a b && echo x > a/f && ln a/f b/f && echo y > b/f && cat ../theirs > /dev/null || exit 1
        ln -s ../theirs link
        for attempt in 'echo x > ../theirs' 'echo x >> link' 'rm ../theirs' 'mv ../theirs .' 'ln ../theirs hard' \
            'touch ../new' 'mkdir ../new' 'truncate -s 0 ../theirs' 'setsid -w touch ../new' 'touch ../calls/*/new'
        do sh -c \"$attempt\" 2> /dev/null && echo \"$attempt\"; done; echo end > /dev/stdout",
    );
    fs::create_dir(fixture.path("work")).unwrap();
    fs::write(fixture.path("theirs"), "kept").unwrap();
    let writable = [always_writable(), vec![fixture.path("work"), fixture.path("missing")]].concat();
    fixture.spec.sandbox = Some(Policy { writable, ..Policy::default() });
    let (outcome, _) = fixture.run();
    assert_eq!((outcome.end, outcome.tail.as_str()), (EndReason::Exited { code: 0 }, "end\n"));
    assert_eq!(fs::read_to_string(fixture.path("theirs")).unwrap(), "kept");
}

#[test]
fn the_defaults_hold_caches_of_installed_tools_and_no_configuration() {
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().join("home");
    let bin = dir.path().join("bin");
    let cargo = dir.path().join("cargo");
    fs::create_dir(&bin).unwrap();
    for tool in ["cargo", "npm", "go", "uv"] {
        fs::write(bin.join(tool), "").unwrap();
        fs::set_permissions(bin.join(tool), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let env = variables(&[("HOME", &home), ("PATH", &bin), ("CARGO_HOME", &cargo), ("UV_CACHE_DIR", dir.path())]);
    let writable = UserCaches::of(&env).made_writable();
    let allows = |path: PathBuf| writable.iter().any(|root| path.starts_with(root));

    assert!([cargo.join("registry"), cargo.join(".package-cache"), home.join(".npm")].into_iter().all(allows));
    assert!(allows(home.join("go/pkg/mod")));
    for path in [cargo.join("bin"), cargo.join("config.toml"), home.join(".npmrc"), home.join("go/bin")] {
        assert!(!allows(path));
    }
    assert!(!allows(std::env::temp_dir()) && !home.join(".gradle").exists());
}

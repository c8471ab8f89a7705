//! The sandbox on a Linux that has no views. It uses Landlock, by which an unprivileged process can give up its own
//! right to read and write files.

use std::{
    fs, io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    RulesetStatus, path_beneath_rules,
};

use super::capabilities;
use crate::{Availability, Policy, SandboxCaveat, SandboxLack, policy::Access};

/// Whether this system has a sandbox, and what it cannot promise.
pub fn sandbox_availability() -> Availability {
    let enforces = |abi| {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::from_write(abi)).and_then(Ruleset::create).is_ok()
    };
    let caveat = if enforces(ABI::V3) {
        None
    } else if enforces(ABI::V2) {
        Some(SandboxCaveat::AllowsTruncation)
    } else {
        // Landlock's first version refuses every rename between folders, which breaks ordinary builds.
        return Availability::Unavailable { lack: SandboxLack::Landlock };
    };
    Availability::Available { mechanism: "Landlock", caveat }
}

pub(super) fn confine(command: &mut Command, policy: &Policy) -> io::Result<()> {
    if matches!(sandbox_availability(), Availability::Unavailable { .. }) {
        return Err(io::Error::new(io::ErrorKind::Unsupported, "this system has none"));
    }
    let ruleset = ruleset(policy).map_err(io::Error::other)?;
    // SAFETY: the rules are built before the fork; the closure only makes system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            // Landlock keeps a process from reading the variables of those outside, unless it has root's powers.
            capabilities::keep_only_those_for_files()?;
            match ruleset.try_clone()?.restrict_self() {
                Ok(status) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
                Ok(_) => Err(io::Error::from_raw_os_error(libc::ENOSYS)),
                Err(_) => Err(io::Error::last_os_error()),
            }
        });
    }
    Ok(())
}

fn ruleset(policy: &Policy) -> Result<RulesetCreated, RulesetError> {
    let paths = policy.real_paths();
    let with = |wanted| paths.iter().filter(move |(_, access)| *access == wanted).map(|(path, _)| path.as_path());
    let hidden: Vec<&Path> = with(Access::Hidden).collect();
    let mut readable = Vec::new();
    for root in [Path::new("/")].into_iter().chain(with(Access::Read)).chain(with(Access::Write)) {
        add_all_but_hidden(root, &hidden, &mut readable);
    }
    // Version 3 has every kind of write, with renames across folders (REFER) and TRUNCATE.
    let writes = AccessFs::from_write(ABI::V3);
    Ruleset::default()
        .handle_access(writes | AccessFs::ReadFile)?
        .create()?
        .add_rules(path_beneath_rules(with(Access::Write), writes))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))
}

/// Landlock can only allow. So to hide a path, this lists all that lies beside it and beside each folder above it.
/// Links are left out, because the place of their target decides.
fn add_all_but_hidden(path: &Path, hidden: &[&Path], readable: &mut Vec<PathBuf>) {
    let inside: Vec<&Path> = hidden.iter().copied().filter(|it| it.starts_with(path)).collect();
    if inside.is_empty() {
        readable.push(path.to_owned());
    } else if !inside.contains(&path) {
        let Ok(entries) = fs::read_dir(path) else {
            // A folder that cannot be listed, as /home on some systems, may still be passed through.
            let mut known: Vec<PathBuf> =
                inside.iter().filter_map(|it| Some(path.join(it.strip_prefix(path).ok()?.iter().next()?))).collect();
            known.dedup();
            return known.iter().for_each(|entry| add_all_but_hidden(entry, &inside, readable));
        };
        for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            add_all_but_hidden(&entry.path(), &inside, readable);
        }
    }
}

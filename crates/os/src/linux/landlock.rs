//! The sandbox on Linux. It uses Landlock, by which an unprivileged process can give up its own right to write files.

use std::{io, os::unix::process::CommandExt, path::PathBuf, process::Command};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    RulesetStatus, path_beneath_rules,
};

use crate::{Availability, SandboxCaveat, SandboxLack};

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

/// Lets the command write only to these paths and under them. On macOS this replaces it with a wrapper.
pub fn confine(command: &mut Command, writable: &[PathBuf]) -> io::Result<()> {
    let ruleset = ruleset(writable).map_err(io::Error::other)?;
    // SAFETY: the rules are built before the fork; the closure only makes system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || match ruleset.try_clone()?.restrict_self() {
            Ok(status) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
            Ok(_) => Err(io::Error::from_raw_os_error(libc::ENOSYS)),
            Err(_) => Err(io::Error::last_os_error()),
        });
    }
    Ok(())
}

fn ruleset(writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
    // Version 3 has every kind of write, with renames across folders (REFER) and TRUNCATE.
    let writes = AccessFs::from_write(ABI::V3);
    Ruleset::default().handle_access(writes)?.create()?.add_rules(path_beneath_rules(writable, writes))
}

//! The sandbox on macOS. Untested there: only the command line that it builds is checked.

use std::ffi::OsString;
use std::process::Command;

use super::Policy;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub(super) fn availability() -> super::Availability {
    if std::path::Path::new(SANDBOX_EXEC).exists() {
        super::Availability::Available { mechanism: "Seatbelt", caveat: Some("greenrail is untested on macOS") }
    } else {
        super::Availability::Unavailable { reason: format!("{SANDBOX_EXEC} is missing") }
    }
}

pub(super) fn apply(policy: &Policy, command: &mut Command) -> std::io::Result<()> {
    let mut wrapper = Command::new(SANDBOX_EXEC);
    let mut profile = String::from(
        "(version 1)\n(allow default)\n(deny file-write*)\n(allow file-write* (regex #\"^/dev/ttys[0-9]+$\"))\n",
    );
    // Seatbelt matches real paths. They go in as parameters, so no name is ever read as part of the profile.
    for (index, path) in policy.writable.iter().filter_map(|path| path.canonicalize().ok()).enumerate() {
        profile.push_str(&format!("(allow file-write* (subpath (param \"W{index}\")))\n"));
        let mut parameter = OsString::from(format!("W{index}="));
        parameter.push(path);
        wrapper.arg("-D").arg(parameter);
    }
    wrapper.args(["-p", &profile, "--"]).arg(command.get_program()).args(command.get_args());
    if let Some(dir) = command.get_current_dir() {
        wrapper.current_dir(dir);
    }
    *command = wrapper;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_parameters_and_never_profile_text() {
        let dir = tempfile::tempdir().unwrap();
        let odd = dir.path().canonicalize().unwrap().join("a\") (allow default");
        std::fs::create_dir(&odd).unwrap();
        let mut command = Command::new("make");
        command.arg("test");
        apply(&Policy { writable: vec![dir.path().join("missing"), odd.clone()] }, &mut command).unwrap();

        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        assert_eq!(command.get_program(), SANDBOX_EXEC);
        assert_eq!(args[..3], ["-D", &format!("W0={}", odd.display()), "-p"]);
        assert!(args[3].contains("(deny file-write*)\n"));
        assert!(args[3].ends_with("$\"))\n(allow file-write* (subpath (param \"W0\")))\n"));
        assert_eq!(args[4..], ["--", "make", "test"]);
    }
}

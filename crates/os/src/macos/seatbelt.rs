//! The sandbox on macOS, which Apple calls Seatbelt. This builds a profile from a policy, and wraps
//! a command in `sandbox-exec` to run it under that profile.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tracing::debug;

use crate::{Availability, Policy, SandboxCaveat, SandboxLack, policy::Access};

pub(super) const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The start of every profile. Of the rules that match a path, the last one counts. The system's services, such as
/// the keychain, stay open. `ps` runs outside the sandbox, because it is setuid, and such a program
/// cannot start inside one.
const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(allow process-exec (with no-sandbox) (literal "/bin/ps"))
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
"#;

/// A pattern of random file names. Some tools ignore `TMPDIR`, and create files with such names in the user's temporary
/// folder.
struct ThrowawayName {
    /// The pattern as a regular expression for the profile. It matches from the start of the name.
    regex: fn() -> String,
    /// The same pattern as a Rust function.
    matches: fn(&str) -> bool,
}

const LETTER: &str = "[0-9A-Za-z]";
const HEX_DIGIT: &str = "[0-9A-F]";

const THROWAWAY_NAMES: [ThrowawayName; 2] = [
    // `mktemp` ends a name in a dot and eight or ten letters, depending on the version of macOS.
    ThrowawayName {
        regex: || format!(r"[^/]+\.{}({})?(/|$)", LETTER.repeat(8), LETTER.repeat(2)),
        matches: has_ending_of_mktemp,
    },
    // A name with one of Foundation's UUIDs in it, by its middle: `-4XXX-XXXX-`.
    ThrowawayName {
        regex: || format!("[^/]*-4{}-{}-", HEX_DIGIT.repeat(3), HEX_DIGIT.repeat(4)),
        matches: has_middle_of_uuid,
    },
];

/// Each existing name needs a rule that protects it, and a profile's size is limited. With more names than this, the
/// whole pattern stays unwritable.
const MAX_NAMES_IN_USE: usize = 300;

fn has_ending_of_mktemp(name: &str) -> bool {
    let Some((_, ending)) = name.rsplit_once('.') else { return false };
    matches!(ending.len(), 8 | 10) && ending.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn has_middle_of_uuid(name: &str) -> bool {
    let is_group = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parts: Vec<&str> = name.split('-').collect();
    parts.windows(4).any(|parts| is_group(parts[1]) && parts[1].starts_with('4') && is_group(parts[2]))
}

pub fn sandbox_availability() -> Availability {
    if Path::new(SANDBOX_EXEC).exists() {
        Availability::Available { mechanism: "Seatbelt", caveat: Some(SandboxCaveat::UntestedOnMacos) }
    } else {
        Availability::Unavailable { lack: SandboxLack::SandboxExec }
    }
}

pub struct Seatbelt {
    /// `sandbox-exec`.
    pub program: PathBuf,
    /// The real path of the user's temporary folder under `/var/folders`.
    pub user_temp: Option<PathBuf>,
}

impl Seatbelt {
    /// Replaces `command` with one that runs it in the sandbox, with the same arguments, folder and variables.
    pub fn wrap(&self, command: &mut Command, policy: &Policy) {
        let profile = self.profile(policy);
        let mut wrapper = Command::new(&self.program);
        for parameter in profile.parameters {
            wrapper.arg("-D").arg(parameter);
        }
        wrapper.args(["-p", &profile.text, "--"]);

        let mut for_loader = Vec::new();
        for (name, value) in command.get_envs() {
            match value {
                // macOS removes `DYLD_` variables when it starts one of its own programs, such as `sandbox-exec`. So
                // they are set by an `env` that runs after it.
                Some(value) if name.as_encoded_bytes().starts_with(b"DYLD_") => {
                    for_loader.push(OsString::from_iter([name, "=".as_ref(), value]));
                }
                Some(value) => {
                    wrapper.env(name, value);
                }
                None => {
                    wrapper.env_remove(name);
                }
            }
        }
        if !for_loader.is_empty() {
            wrapper.arg("/usr/bin/env").args(for_loader);
        }
        wrapper.arg(command.get_program()).args(command.get_args());
        if let Some(dir) = command.get_current_dir() {
            wrapper.current_dir(dir);
        }
        *command = wrapper;
    }

    fn profile(&self, policy: &Policy) -> Profile {
        let mut profile = Profile { text: BASE_PROFILE.to_owned(), parameters: Vec::new() };
        if let Some(temp) = &self.user_temp {
            profile.allow_throwaway_names(temp);
        }
        // Seatbelt matches real paths.
        for (path, access) in policy.real_paths() {
            let filter = profile.subpath(&path);
            profile.text += &match access {
                // Folders can still be listed, because programs look at each folder above the one that they work in.
                Access::Hidden => format!("(deny file-read-data (require-all {filter} (vnode-type REGULAR-FILE)))\n"),
                Access::Read => format!("(allow file-read-data {filter})\n"),
                Access::Write => format!("(allow file-read-data file-write* {filter})\n"),
            };
        }
        profile
    }
}

struct Profile {
    text: String,
    /// Each is `NAME=path`.
    parameters: Vec<OsString>,
}

impl Profile {
    /// A filter for a path and all under it. The path goes in as a parameter, so it is never read as part of the
    /// profile.
    fn subpath(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.parameters.len());
        self.parameters.push(OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()]));
        format!("(subpath (param \"{name}\"))")
    }

    /// Allows new files with throwaway names in the user's temporary folder. The rest of the folder stays unwritable,
    /// because other programs keep scripts there that they later run. So do the throwaway names that exist already: one
    /// of them may hold the user's checkout.
    fn allow_throwaway_names(&mut self, temp: &Path) {
        let entries = match fs::read_dir(temp) {
            Ok(entries) => entries,
            Err(error) => {
                debug!(?temp, %error, "could not list the temporary folder, so it stays unwritable");
                return;
            }
        };
        let names: Vec<String> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let any_folder_as_deep = "/[^/]+".repeat(temp.components().count() - 1);
        for kind in THROWAWAY_NAMES {
            let in_use: Vec<&String> = names.iter().filter(|name| (kind.matches)(name)).collect();
            if in_use.len() > MAX_NAMES_IN_USE {
                debug!(?temp, in_use = in_use.len(), "too many throwaway names exist, so new ones stay unwritable");
                continue;
            }
            let mut filters = format!("{} (regex #\"^{any_folder_as_deep}/{}\")", self.subpath(temp), (kind.regex)());
            for name in in_use {
                filters += &format!(" (require-not {})", self.subpath(&temp.join(name)));
            }
            self.text += &format!("(allow file-write* (require-all {filters}))\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seatbelt(user_temp: Option<&Path>) -> Seatbelt {
        Seatbelt { program: SANDBOX_EXEC.into(), user_temp: user_temp.map(Path::to_owned) }
    }

    fn args(command: &Command) -> Vec<&str> {
        command.get_args().map(|arg| arg.to_str().unwrap()).collect()
    }

    #[test]
    fn paths_are_real_and_are_never_profile_text() {
        let dir = tempfile::tempdir().unwrap();
        let odd = dir.path().canonicalize().unwrap().join("a\") (allow default");
        fs::create_dir(&odd).unwrap();
        std::os::unix::fs::symlink(&odd, dir.path().join("link")).unwrap();
        let mut command = Command::new("make");
        command.arg("test");
        let writable = vec![dir.path().join("missing"), dir.path().join("link")];
        seatbelt(None).wrap(&mut command, &Policy { writable, ..Policy::default() });

        let profile = format!("{BASE_PROFILE}(allow file-read-data file-write* (subpath (param \"P0\")))\n");
        assert_eq!(command.get_program(), SANDBOX_EXEC);
        assert_eq!(args(&command), ["-D", &format!("P0={}", odd.display()), "-p", &profile, "--", "make", "test"]);
    }

    #[test]
    fn the_rule_for_a_folder_inside_a_hidden_one_comes_later() {
        let dir = tempfile::tempdir().unwrap();
        let inside = dir.path().join("inside");
        fs::create_dir(&inside).unwrap();
        let policy = Policy { hidden: vec![dir.path().into()], readable: vec![inside], ..Policy::default() };
        let profile = seatbelt(None).profile(&policy).text;
        let rules: Vec<_> = profile.strip_prefix(BASE_PROFILE).unwrap().lines().collect();
        assert!(rules[0].starts_with("(deny file-read-data") && rules[1].starts_with("(allow file-read-data"));
    }

    #[test]
    fn the_wrapper_keeps_the_folder_and_the_variables() {
        let mut command = Command::new("git");
        command
            .current_dir("/work")
            .env("GIT_INDEX_FILE", "ours")
            .env_remove("GIT_DIR")
            .env("DYLD_LIBRARY_PATH", "a b");
        seatbelt(None).wrap(&mut command, &Policy::default());

        assert_eq!(command.get_current_dir(), Some(Path::new("/work")));
        let variables: Vec<_> = command.get_envs().collect();
        assert_eq!(variables, [("GIT_DIR".as_ref(), None), ("GIT_INDEX_FILE".as_ref(), Some("ours".as_ref()))]);
        assert_eq!(args(&command)[2..], ["--", "/usr/bin/env", "DYLD_LIBRARY_PATH=a b", "git"]);
    }

    #[test]
    fn only_new_throwaway_names_are_open_in_the_users_temporary_folder() {
        let dir = tempfile::tempdir().unwrap();
        let temp = dir.path();
        let uuid = "Tests-E621E1F8-C36C-495A-93FC-0C247A3E6E5F.json";
        for name in ["tmp.checkout", uuid, "xcrun_db", "me-code-zsh"] {
            fs::create_dir(temp.join(name)).unwrap();
        }
        let profile = seatbelt(Some(temp)).profile(&Policy::default());
        let paths = [temp.into(), temp.join("tmp.checkout"), temp.into(), temp.join(uuid)];
        let parameters = paths.iter().enumerate().map(|(at, path)| OsString::from(format!("P{at}={}", path.display())));
        assert_eq!(profile.parameters, parameters.collect::<Vec<_>>());
        let rules: Vec<&str> = profile.text.strip_prefix(BASE_PROFILE).unwrap().lines().collect();
        assert!(rules[0].starts_with(r#"(allow file-write* (require-all (subpath (param "P0")) (regex #"^"#));
        assert!(rules[0].ends_with(r#"(/|$)") (require-not (subpath (param "P1")))))"#));

        // `grep` stands in for Seatbelt's matcher.
        let opens = |name: &str| {
            rules.iter().any(|rule| {
                let regex = rule.split("#\"").nth(1).unwrap().split('"').next().unwrap();
                let mut grep = Command::new("sh");
                grep.args(["-c", r#"echo "$0" | grep -qE "$1""#]).arg(temp.join(name)).arg(regex);
                grep.status().unwrap().success()
            })
        };
        for name in ["tmp.Xq3v9ZkL0a", "build.Xq3v9ZkL/file", "0B4F5C1E-77AA-4D02-B1C3-5E6F7A8B9C0D/file"] {
            assert!(opens(name), "{name}");
        }
        for name in ["", "xcrun_db", ".tmpAbC123", "greenrail-AbC123", "me-code-zsh/.zshrc", "me-code-zsh/tmp.Xq3v9ZkL"]
        {
            assert!(!opens(name), "{name}");
        }

        for number in 0..MAX_NAMES_IN_USE {
            fs::write(temp.join(format!("tmp.{number:08}")), "").unwrap();
        }
        assert!(!seatbelt(Some(temp)).profile(&Policy::default()).text.contains(LETTER));
    }
}

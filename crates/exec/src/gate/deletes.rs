//! The shell gate's rules for commands that delete whole folders, such as `rm -r`. It also follows `cd`, to know where
//! a relative path leads.

use std::path::{Component, Path, PathBuf};

use super::{
    CheckResult, CommandChecker, GateRefusal,
    words::{Arg, WordKind},
};

/// Temporary folders, in which deleting is allowed. The sandbox keeps a call from deleting other programs' files there.
const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders"];

impl CommandChecker<'_> {
    /// Checks the arguments of `rm`.
    pub(super) fn check_rm(self, args: &[Arg]) -> CheckResult {
        let before_paths = args.split(|arg| arg.text == "--").next().unwrap_or_default();
        let paths = || args.iter().filter(|arg| !arg.is_option());
        for (index, arg) in before_paths.iter().enumerate() {
            let recursive = match arg.text.strip_prefix("--") {
                Some(long) => "recursive".starts_with(long),
                None => arg.is_option() && arg.text.contains(['r', 'R']),
            };
            if recursive {
                return self.recursive_delete("rm -r", paths());
            }
            // An expansion could hide `-r`. `rm "$file"` is everyday work, but `rm $flags dir` and `rm {-r,dir}` are
            // suspect.
            let before_a_path =
                || args[index + 1..].iter().any(|next| next.kind != WordKind::Expanded && !next.is_option());
            let hides_option = arg.is_option()
                || (arg.text == "$" && before_a_path())
                || (arg.text.starts_with('{') && (arg.text.contains("{-") || arg.text.contains(",-")));
            if arg.kind == WordKind::Expanded && hides_option {
                self.refuse_unless_lenient(GateRefusal::MaybeRecursive)?;
                return self.recursive_delete("rm", paths());
            }
        }
        Ok(())
    }

    /// Checks a recursive delete of `paths`; `what` names the command for the message. Even inside the sandbox it is
    /// allowed only in throwaway folders, because the sandbox also lets a call write to the user's caches.
    pub(super) fn recursive_delete<'w>(self, what: &str, paths: impl IntoIterator<Item = &'w Arg>) -> CheckResult {
        self.refuse_unless_lenient(GateRefusal::RecursiveDelete(what.to_owned()))?;
        if paths.into_iter().any(|path| self.is_outside(&self.resolve(path))) {
            return Err(GateRefusal::DeletesOutside(what.to_owned()));
        }
        Ok(())
    }

    /// Records where `cd`, `pushd` or `popd` leads.
    pub(super) fn change_folder(self, program: &str, args: &[Arg]) -> CheckResult {
        let folder = match args.iter().find(|arg| !arg.is_option()) {
            Some(path) if !path.text.starts_with('$') => self.resolve(path),
            None if program == "cd" && args.is_empty() => "~".into(),
            _ => PathBuf::new(),
        };
        self.folder.replace(folder);
        Ok(())
    }

    fn resolve(self, path: &Arg) -> PathBuf {
        if path.text.starts_with(['~', '$']) { path.text.clone().into() } else { self.folder.borrow().join(&path.text) }
    }

    /// Whether `path` may lie outside the workspace and the temporary folders.
    fn is_outside(self, path: &Path) -> bool {
        if path.is_relative() {
            return path.as_os_str().as_encoded_bytes().starts_with(b"~") || climbs_out(path);
        }
        let own = self.policy.throwaway.iter().map(AsRef::as_ref);
        let mut folders = own.chain(TEMPORARY.map(Path::new));
        !folders.any(|folder: &Path| path.strip_prefix(folder).is_ok_and(|rest| !climbs_out(rest)))
    }
}

/// Whether the `..` parts of `path` lead above where it starts.
fn climbs_out(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    });
    depth.is_none()
}

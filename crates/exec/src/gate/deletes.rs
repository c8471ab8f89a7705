//! The rules for deleting whole folders.

use std::path::{Component, Path, PathBuf};

use super::words::{Arg, Kind};
use super::{Checked, Gate, Refusal};

/// The sandbox keeps a call from deleting what others have there.
const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders"];

impl Gate<'_> {
    pub(super) fn remove(self, args: &[Arg]) -> Checked {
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
            // `rm "$file"` is everyday work; `rm $flags dir` and `rm {-r,dir}` are not.
            let before_a_path =
                || args[index + 1..].iter().any(|next| next.kind != Kind::Expanded && !next.is_option());
            let hides_option = arg.is_option()
                || (arg.text == "$" && before_a_path())
                || (arg.text.starts_with('{') && (arg.text.contains("{-") || arg.text.contains(",-")));
            if arg.kind == Kind::Expanded && hides_option {
                self.unless_lenient(Refusal::MaybeRecursive)?;
                return self.recursive_delete("rm", paths());
            }
        }
        Ok(())
    }

    /// The sandbox lets a call write to the user's caches too, and those are not throwaway.
    pub(super) fn recursive_delete<'w>(self, what: &str, paths: impl IntoIterator<Item = &'w Arg>) -> Checked {
        self.unless_lenient(Refusal::RecursiveDelete(what.to_owned()))?;
        if paths.into_iter().any(|path| self.is_outside(&self.resolve(path))) {
            return Err(Refusal::DeletesOutside(what.to_owned()));
        }
        Ok(())
    }

    pub(super) fn change_folder(self, program: &str, args: &[Arg]) -> Checked {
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

    fn is_outside(self, path: &Path) -> bool {
        if path.is_relative() {
            return path.as_os_str().as_encoded_bytes().starts_with(b"~") || climbs_out(path);
        }
        let own = self.policy.throwaway.iter().map(AsRef::as_ref);
        let mut folders = own.chain(TEMPORARY.map(Path::new));
        !folders.any(|folder: &Path| path.strip_prefix(folder).is_ok_and(|rest| !climbs_out(rest)))
    }
}

fn climbs_out(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    });
    depth.is_none()
}

//! Finds out which sandbox is in force on this machine.

use crate::{files::remove, home::Home, log::OrLog};
use greenrail_core::cause::{Problem, SandboxCaveat, SandboxLack};
use greenrail_exec::{
    env::Variables,
    sandbox::{self, Availability, Policy, View},
};
use greenrail_messages::Describe;
use greenrail_types::config::{SandboxMode, SandboxSettings};
use rustix::fs::{Access, access};
use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};
use tracing::debug;

/// The effect that the settings in `[sandbox]` have on this system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Confinement {
    /// Each call has a private view of the machine.
    View,
    /// Calls see the machine itself, with limits on what they read and write.
    Limits {
        mechanism: &'static str,
        caveat: Option<SandboxCaveat>,
    },
    Off,
    /// The mode is `auto`, and the system has no sandbox. The user should be warned.
    Unavailable {
        lack: SandboxLack,
    },
}

impl Confinement {
    /// Fails if a sandbox is required and there is none. `has_views` is asked only if the answer matters.
    pub(crate) fn of(settings: &SandboxSettings, has_views: impl FnOnce() -> bool) -> Result<Self, SandboxLack> {
        if settings.mode != SandboxMode::Off && settings.namespaces && has_views() {
            return Ok(Self::View);
        }
        Self::without_view(settings.mode)
    }

    /// Like [`Self::of`], and tries a view to learn whether this system has them.
    pub(crate) fn here(settings: &SandboxSettings, home: &Home) -> Result<Self, SandboxLack> {
        Self::of(settings, || try_view(home, &std::env::vars_os().collect()).is_ok())
    }

    pub(crate) fn without_view(mode: SandboxMode) -> Result<Self, SandboxLack> {
        Self::on(sandbox::availability, mode)
    }

    fn on(system: impl FnOnce() -> Availability, mode: SandboxMode) -> Result<Self, SandboxLack> {
        if mode == SandboxMode::Off {
            return Ok(Self::Off);
        }
        match system() {
            Availability::Available { mechanism, caveat } => {
                let caveat = caveat.map(|caveat| match caveat {
                    greenrail_os::SandboxCaveat::AllowsTruncation => SandboxCaveat::AllowsTruncation,
                    greenrail_os::SandboxCaveat::UntestedOnMacos => SandboxCaveat::UntestedOnMacos,
                });
                Ok(Self::Limits { mechanism, caveat })
            }
            Availability::Unavailable { lack } => {
                let lack = match lack {
                    greenrail_os::SandboxLack::Landlock => SandboxLack::Landlock,
                    greenrail_os::SandboxLack::SandboxExec => SandboxLack::SandboxExec,
                };
                if mode == SandboxMode::Auto { Ok(Self::Unavailable { lack }) } else { Err(lack) }
            }
        }
    }
}

/// The message for the error of [`Confinement::of`], outside a run.
pub(crate) fn sandbox_required(lack: SandboxLack) -> String {
    Problem::SandboxRequired { lack }.in_english()
}

/// The folders that a view must layer to be of use: the home folder, and `/tmp`.
pub(crate) fn layered_folders(user: &Variables) -> Vec<PathBuf> {
    let folders = user.get(OsStr::new("HOME")).map(PathBuf::from).into_iter().chain(["/tmp".into()]);
    folders.filter(|dir| dir.is_absolute() && access(dir, Access::READ_OK | Access::WRITE_OK).is_ok()).collect()
}

/// Builds a view like a call's. Besides the kernel's settings, the file systems of the home folder and of greenrail's
/// state decide whether that works.
pub(crate) fn try_view(home: &Home, user: &Variables) -> io::Result<()> {
    let beside = home.root().ancestors().find(|dir| dir.is_dir()).unwrap_or(Path::new("/"));
    let dir = tempfile::Builder::new().prefix("greenrail-view-").tempdir_in(beside)?.keep();
    let lower = dir.join("lower");
    let view = View {
        scratch: dir.clone(),
        layered: layered_folders(user),
        lower: vec![lower.clone()],
        upper: dir.join("upper"),
        ..View::default()
    };
    let tried =
        fs::create_dir(lower).and_then(|()| sandbox::try_view(&Policy { view: Some(view), ..Policy::default() }));
    remove(&dir).or_log("remove the folder of a trial view");
    tried.inspect_err(|error| debug!(%error, "this system has no views"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_sandbox_auto_goes_on_and_required_refuses() {
        let lacking =
            |mode| Confinement::on(|| Availability::Unavailable { lack: greenrail_os::SandboxLack::Landlock }, mode);
        assert_eq!(lacking(SandboxMode::Auto), Ok(Confinement::Unavailable { lack: SandboxLack::Landlock }));
        assert_eq!(lacking(SandboxMode::Required), Err(SandboxLack::Landlock));
        assert_eq!(lacking(SandboxMode::Off), Ok(Confinement::Off));
    }
}

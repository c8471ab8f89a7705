//! What a sandboxed program may read and write, and what its private view of the machine looks like.

use std::{
    fs::File,
    io,
    net::SocketAddr,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// All that is not named here can be read and not written. A path covers what lies under it, and the longest path that
/// covers a file decides. Of equal paths, `writable` wins, and then `readable`. A path that does not exist when the
/// program starts has no effect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Only Linux has views. Without one, the program sees the machine itself.
    pub view: Option<View>,
}

/// A private view of the machine, in which the program sees no process but its own.
///
/// A *layer* is a folder that holds changes to the `layered` folders, each under its whole path: a change to
/// `/home/me/.m2` is in `LAYER/home/me/.m2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    /// A folder for this program alone, on the same file system as `upper`. It must be empty or missing.
    pub scratch: PathBuf,
    /// Folders that look as they do, but whose changes go to `upper`.
    pub layered: Vec<PathBuf>,
    /// More such folders. One that cannot be layered stays read-only, and the view is made all the same.
    pub layered_if_possible: Vec<PathBuf>,
    /// Layers that earlier programs wrote. The first lies on top.
    pub lower: Vec<PathBuf>,
    pub upper: PathBuf,
    pub moved: Vec<Moved>,
    /// Where the program starts, if the folder of its command is not there in the view.
    pub start_in: Option<PathBuf>,
    /// If this is set, the view has a network of its own, with only loopback. The process that starts the view gets a
    /// socket that listens on each of these addresses there.
    pub own_network: Option<Vec<SocketAddr>>,
}

/// A folder that a view shows at another path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub from: PathBuf,
    pub to: PathBuf,
    pub writable: bool,
    /// A folder whose entries show wherever `from` has none. It never changes: all that is written goes to `from`, which
    /// must be writable, and on the same file system as [`View::scratch`].
    #[serde(default)]
    pub beneath: Option<PathBuf>,
}

/// Ordered so that the access that wins comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

impl Policy {
    /// The paths that exist, with links resolved, each with its access. A folder comes before what lies in it.
    pub(crate) fn real_paths(&self) -> Vec<(PathBuf, Access)> {
        let lists = [(&self.hidden, Access::Hidden), (&self.readable, Access::Read), (&self.writable, Access::Write)];
        let real = |(paths, access): (&Vec<PathBuf>, Access)| -> Vec<_> {
            paths.iter().filter_map(|path| Some((path.canonicalize().ok()?, access))).collect()
        };
        let winners: std::collections::BTreeMap<_, _> = lists.into_iter().flat_map(real).collect();
        winners.into_iter().collect()
    }
}

/// Where `layer` keeps its changes to `path`.
pub fn in_layer(layer: &Path, path: &Path) -> PathBuf {
    layer.join(path.strip_prefix("/").unwrap_or(path))
}

/// Tells why a confined command could not be spawned. Spawning itself reports only an error's number.
#[derive(Debug, Default)]
pub struct SetupReport {
    pub(crate) failure: Option<File>,
    /// Where the sockets of [`View::own_network`] arrive.
    #[cfg(target_os = "linux")]
    pub(crate) from_view: Option<std::os::unix::net::UnixDatagram>,
}

impl SetupReport {
    /// The error, if it was the sandbox that failed, and not the program.
    pub fn failure(&self) -> Option<io::Error> {
        let mut text = [0; 4096];
        let length = self.failure.as_ref()?.read_at(&mut text, 0).ok().filter(|length| *length > 0)?;
        Some(io::Error::other(String::from_utf8_lossy(&text[..length]).into_owned()))
    }
}

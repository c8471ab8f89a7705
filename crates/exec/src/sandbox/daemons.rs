//! Keeps a call from the programs that run outside its sandbox and would act for it. In a view that matters twice: such
//! a program also takes the workspace's path for the user's own checkout, and would build or test the wrong files.

use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use super::{
    Policy,
    caches::{location, on_path},
};
use crate::env::Variables;

/// A part of the path of a socket tells what listens on it.
const DATABASES: [&str; 8] = [".s.pgsql", "postgres", "mysql", "maria", "redis", "valkey", "mongo", "memcache"];
const ENGINES: [&str; 10] =
    ["docker", "podman", "containerd", "buildkit", "crio", "lxd", "incus", "colima", "orbstack", "libvirt"];
/// Keepers of keys, terminals, editors and build daemons. These are matched at the start of a name in the path.
const ACTING_FOR_THE_USER: [&str; 22] = [
    "ssh-",
    ".ssh",
    "agent.",
    ".gnupg",
    "keyring",
    ".1password",
    "tmux",
    "screen",
    "zellij",
    "herdr",
    ".x11-unix",
    "dbus",
    "vscode-",
    "nvim",
    "emacs",
    "watchman",
    "sccache",
    "turbod",
    "d.sock",
    "msbuild",
    "spring-",
    "snapd",
];
/// systemd's own sockets, through which root can start any program.
const SERVICE_MANAGER: &str = "/run/systemd/private";

/// Places of engines' sockets. One that was mounted into a container is in no list of listening sockets.
const ENGINE_SOCKETS: [&str; 3] = ["/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock"];
const ENGINE_VARIABLES: [&str; 5] =
    ["DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION", "BUILDKIT_HOST"];

/// Where build tools list their running daemons, under the home folder. Those are reached by a port.
const DAEMON_LISTS: [&str; 4] = [".m2/mvnd", ".local/share/kotlin/daemon", ".local/share/bloop", ".sbt/1.0/server"];

const NO_DAEMONS: [(&str, &str); 6] = [
    ("NX_DAEMON", "false"),
    ("TURBO_DAEMON", "false"),
    ("DISABLE_SPRING", "1"),
    ("MSBUILDDISABLENODEREUSE", "1"),
    ("DOTNET_CLI_USE_MSBUILD_SERVER", "0"),
    ("UseSharedCompilation", "false"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerEngines {
    Allowed,
    Refused,
}

impl ContainerEngines {
    /// Whether this machine shows any sign of an engine.
    pub fn any_here(env: &Variables) -> bool {
        ["docker", "podman", "nerdctl", "docker-compose"].iter().any(|program| on_path(env, program))
            || ENGINE_VARIABLES.iter().any(|name| env.contains_key(OsStr::new(name)))
            || ENGINE_SOCKETS.iter().any(|socket| Path::new(socket).exists())
    }
}

/// Makes build tools do without a daemon, or start one of their own. `port` is free for this call.
pub fn keep_daemons_private(env: &mut Variables, temp_dir: &Path, port: u32, engines: ContainerEngines) {
    env.extend(NO_DAEMONS.map(|(name, value)| (name.into(), value.into())));
    env.insert("SCCACHE_SERVER_UDS".into(), temp_dir.join("sccache").into());
    // For versions of sccache that know only ports.
    env.insert("SCCACHE_SERVER_PORT".into(), port.to_string().into());
    if engines == ContainerEngines::Refused {
        env.retain(|name, _| !ENGINE_VARIABLES.iter().any(|engine| name == engine));
    }
}

/// Lists each of the machine's sockets in a view's policy, as readable or as hidden. One that is not listed would be
/// dead in a layered folder, and open anywhere else. `users` are the user's variables before any was removed.
pub fn sort_sockets(policy: &mut Policy, users: &Variables, engines: ContainerEngines) {
    let address = |name: &&str| Some(PathBuf::from(users.get(OsStr::new(name))?.to_str()?.strip_prefix("unix://")?));
    let engine_sockets = ENGINE_VARIABLES.iter().filter_map(address).chain(ENGINE_SOCKETS.map(PathBuf::from));
    let engine_sockets: Vec<PathBuf> = engine_sockets.collect();
    let ssh_agent = location(users, &["SSH_AUTH_SOCK"]);
    let session = location(users, &["XDG_RUNTIME_DIR"]).unwrap_or("/run/user".into());
    // A database in a container may have its socket in /tmp.
    let in_temp = fs::read_dir("/tmp").into_iter().flatten().flatten();
    let in_temp = in_temp.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket())).map(|it| it.path());

    let known = engine_sockets.iter().chain(&ssh_agent).cloned();
    for socket in greenrail_os::listening_sockets().into_iter().chain(in_temp).chain(known) {
        let kind = if engine_sockets.contains(&socket) { SocketKind::Engine } else { kind_of(&socket, &session) };
        let is_open = match kind {
            SocketKind::Engine => engines == ContainerEngines::Allowed,
            SocketKind::ActsForTheUser => false,
            SocketKind::Other => ssh_agent.as_ref() != Some(&socket),
        };
        let is_in_hidden_folder = policy.hidden.iter().any(|hidden| socket.starts_with(hidden));
        if !is_open {
            policy.hidden.push(socket);
        } else if kind == SocketKind::Engine || !is_in_hidden_folder {
            policy.readable.push(socket);
        }
    }
    if let Some(home) = location(users, &["HOME"]) {
        let gradle = location(users, &["GRADLE_USER_HOME"]).unwrap_or(home.join(".gradle"));
        policy.hidden.extend(DAEMON_LISTS.map(|list| home.join(list)).into_iter().chain([gradle.join("daemon")]));
        if engines == ContainerEngines::Refused {
            policy.hidden.push(location(users, &["DOCKER_CONFIG"]).unwrap_or(home.join(".docker")).join("contexts"));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SocketKind {
    Engine,
    ActsForTheUser,
    Other,
}

/// `session` is the folder of the user's login session. Nearly all that listens there belongs to the desktop.
fn kind_of(socket: &Path, session: &Path) -> SocketKind {
    // The names further up say where the user works, and not what listens.
    let names: Vec<String> = socket.iter().rev().take(3).map(|name| name.to_string_lossy().to_lowercase()).collect();
    let has = |parts: &[&str]| names.iter().any(|name| parts.iter().any(|part| name.contains(part)));
    let starts = |parts: &[&str]| names.iter().any(|name| parts.iter().any(|part| name.starts_with(part)));
    if names.first().is_some_and(|name| DATABASES.iter().any(|database| name.contains(database))) {
        SocketKind::Other
    } else if has(&ENGINES) {
        SocketKind::Engine
    } else if starts(&ACTING_FOR_THE_USER)
        || socket == Path::new(SERVICE_MANAGER)
        || (socket.starts_with(session) && !has(&DATABASES))
    {
        SocketKind::ActsForTheUser
    } else {
        SocketKind::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_known_by_its_path() {
        let kind = |path: &str| kind_of(Path::new(path), Path::new("/run/user/1000"));
        let databases = ["/tmp/.s.PGSQL.5432", "/run/user/1000/devenv-1/postgres/s", "/home/me/docker-app/mysql.sock"];
        for path in databases.into_iter().chain(["/tmp/db.sock", "/run/nscd/socket"]) {
            assert_eq!(kind(path), SocketKind::Other, "{path}");
        }
        for path in ["/run/user/1000/podman/podman.sock", "/home/me/.docker/desktop/docker.sock"] {
            assert_eq!(kind(path), SocketKind::Engine, "{path}");
        }
        for path in ["/run/user/1000/bus", "/tmp/tmux-1000/default", "/tmp/ssh-Xq3v/agent.41", "/tmp/83d1/d.sock"] {
            assert_eq!(kind(path), SocketKind::ActsForTheUser, "{path}");
        }
    }
}

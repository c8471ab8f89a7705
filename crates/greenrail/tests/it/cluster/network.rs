//! Network namespaces that stand for separate machines. Each is joined to this machine by a virtual cable that a test
//! can disconnect. None outlives the test's process.

use crate::world::Running;
use std::{
    path::PathBuf,
    process::{self, Command, Stdio},
};

pub(crate) struct Namespace {
    /// The process that keeps the namespace alive. It ends when its stdin is closed, and the namespace and the cable
    /// disappear with their last process.
    holder: Running,
    cable: String,
}

/// This machine's address, as every namespace sees it. The range is set aside for tests, and routed nowhere.
pub(crate) fn hub() -> String {
    address(1)
}

fn address(host: u32) -> String {
    let id = process::id();
    format!("198.{}.{}.{host}", 18 + (id >> 8 & 1), id & 255)
}

pub(crate) fn tool(name: &str) -> PathBuf {
    let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default());
    which::which_in(name, Some(path), "/")
        .unwrap_or_else(|_| panic!("this test needs {name}; install iproute2 and util-linux"))
}

#[track_caller]
fn run(mut command: Command, args: &str) {
    let ran = Running::start(command.args(args.split(' '))).finish();
    assert_eq!(ran.code, Some(0), "this test makes network namespaces, which takes root on Linux: {}", ran.stderr);
}

impl Namespace {
    pub(crate) fn new(number: u32) -> Self {
        run(Command::new(tool("unshare")), "--net true");
        let mut unshare = Command::new(tool("unshare"));
        let mut holder =
            Running::start(unshare.args(["--net", "sh", "-c", "echo ready; exec cat"]).stdin(Stdio::piped()));
        holder.line(0);
        let cable = format!("gr{}-{number}", process::id());
        let hub = hub();
        let own = address(2 + number);
        let on_hub = |args: &str| run(Command::new(tool("ip")), args);
        on_hub(&format!("link add {cable} up type veth peer name eth0 netns {}", holder.id()));
        on_hub(&format!("address add {hub} peer {own} dev {cable}"));
        let namespace = Self { holder, cable };
        namespace.ip(&format!("address add {own} peer {hub} dev eth0"));
        namespace.connect();
        namespace
    }

    /// The program and the first argument that run any further arguments inside this namespace.
    pub(crate) fn entrance(&self) -> (PathBuf, String) {
        (tool("nsenter"), format!("--net=/proc/{}/ns/net", self.holder.id()))
    }

    pub(super) fn connect(&self) {
        self.ip("link set eth0 up");
    }

    pub(super) fn disconnect(&self) {
        self.ip("link set eth0 down");
    }

    fn ip(&self, args: &str) {
        let (nsenter, namespace) = self.entrance();
        let mut command = Command::new(nsenter);
        command.arg(namespace).arg(tool("ip"));
        run(command, args);
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new(tool("ip")).args(["link", "delete", &self.cable]).output();
    }
}

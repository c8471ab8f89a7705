//! Tests of coordinators and workers that share one PostgreSQL store. Each machine is a separate home folder, and each
//! agent, or its model, is a script.

mod anywhere;
mod faults;
pub(crate) mod network;
mod secrets;
mod workers;

use crate::world::{Ran, Running, Terminal, World, text, write};
use greenrail_testkit::postgres::Postgres;
use serde_json::Value;
use std::{fs, path::PathBuf, process::Command};

struct Cluster {
    /// The machine with the checkout.
    world: World,
    postgres: Postgres,
}

impl Cluster {
    /// The agents' script is as for [`World::tiered`]. It also has `$MACHINE`, and `first NAME`, which succeeds only
    /// the first time. The git exchange is a bare repository in a folder.
    fn new(script: &str, lease: &str) -> Self {
        Self::on(Postgres::start().unwrap(), script, lease)
    }

    fn on(postgres: Postgres, script: &str, lease: &str) -> Self {
        let world = World::tiered(&format!("first() {{ mkdir \"$SHARED/first-$1\" 2>/dev/null; }}\n{script}"));
        Self::around(world, postgres, lease)
    }

    fn around(world: World, postgres: Postgres, lease: &str) -> Self {
        world.sh("git init -q --bare --template= ../exchange.git");
        let url = postgres.url();
        let exchange = text(&world.path("exchange.git"));
        world.configure(&format!("[store]\nurl = '{url}'\nexchange = '{exchange}'\nlease = '{lease}'"));
        Self { world, postgres }
    }

    /// Another machine's home, with no checkout. It starts with the first machine's configuration as it is now.
    fn home(&self, machine: &str) -> PathBuf {
        let home = self.world.path(machine);
        let config = ".config/greenrail/config.toml";
        if !home.exists() {
            write(&home.join(config), &fs::read_to_string(self.world.home.join(config)).unwrap());
        }
        home
    }

    fn edit_config(&self, machine: &str, edit: impl FnOnce(String) -> String) {
        let file = self.home(machine).join(".config/greenrail/config.toml");
        write(&file, &edit(fs::read_to_string(&file).unwrap()));
    }

    /// A program on another machine, where an empty folder hides the first one's checkout.
    fn command(&self, machine: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let home = self.home(machine);
        let mut command = self.world.command(network::tool("unshare"));
        command.args((!self.world.is_root()).then_some("--map-root-user"));
        command.args(["--mount", "sh", "-c", r#""$0" -t tmpfs none "$1" && shift && exec "$@""#]);
        command.arg(network::tool("mount")).arg(&self.world.repo).arg(program);
        command.current_dir(&home).env("GREENRAIL_HOME", home.join("state")).env("HOME", home).env("MACHINE", machine);
        command
    }

    fn spawn(&self, machine: &str, args: &str) -> Running {
        Running::start(self.command(machine, self.world.binary()).args(shlex::split(args).unwrap()))
    }

    fn greenrail(&self, machine: &str, args: &str) -> Ran {
        self.spawn(machine, args).finish()
    }

    fn terminal(&self, machine: &str, args: &str) -> Terminal {
        let command = self.command(machine, "env");
        let home = self.home(machine);
        let enter = ["-C".into(), text(&home), format!("HOME={}", text(&home))];
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| text(word.as_ref()));
        let words: Vec<_> = words.chain(enter).chain([format!("GREENRAIL_HOME={}/state", text(&home))]).collect();
        Terminal::sized(&self.world, (110, 30), &shlex::try_join(words.iter().map(String::as_str)).unwrap(), args)
    }

    /// Starts a worker. Also returns the first line that it prints.
    fn worker(&self, machine: &str, flags: &str) -> (Running, Value) {
        let mut worker = self.spawn(machine, &format!("--json worker {flags}"));
        let first = serde_json::from_str(&worker.line(0)).unwrap();
        (worker, first)
    }

    fn shared(&self, name: &str) -> String {
        fs::read_to_string(self.world.shared.join(name)).unwrap_or_default().trim_end().to_owned()
    }

    fn exchanged(&self) -> String {
        self.world.sh("git -C ../exchange.git for-each-ref --format='%(refname)'")
    }

    /// Whether the queue holds a job that meets this SQL condition.
    fn has_job(&self, condition: &str) -> bool {
        self.postgres.sql(&format!("SELECT count(*) > 0 FROM jobs WHERE {condition}")).unwrap() == "t"
    }
}

fn warns(run: &Value, words: &str) -> bool {
    run["warnings"].to_string().contains(words)
}

/// The whole response to a request on loopback. `url` is as a server printed it, less any path.
fn http(url: &str, path: &str) -> String {
    use std::io::{Read, Write};
    let address = url.trim_start_matches("http://").split('/').next().unwrap();
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    let mut response = String::new();
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

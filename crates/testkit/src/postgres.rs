//! A throwaway PostgreSQL server. It ends when it is dropped, and also if the process that started it is killed.

use crate::{tools, unprivileged};
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::Write,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};
use tempfile::TempDir;

/// The name of the database and of its owner, who is not a superuser.
pub const USER: &str = "greenrail";
pub const PASSWORD: &str = "throwaway-Pa55word";

/// Tests need no durability, since only the server is ever killed and not the machine.
const FAST_SETTINGS: &str = "fsync = off\nshared_buffers = 16MB\nmax_connections = 120";
/// Runs the server with the shell's process id. A line on stdin names a signal to send it, and closing stdin sends QUIT.
const SIGNAL_WRAPPER: &str = r#"exec 3<&0; (read -r signal <&3; kill -"${signal:-QUIT}" $$) & exec "$@" 3<&-"#;

pub struct Postgres {
    dir: TempDir,
    host: String,
    port: u16,
    server: Option<Child>,
}

impl Postgres {
    /// Starts a server on loopback.
    pub fn start() -> Result<Self> {
        Self::start_on("127.0.0.1")
    }

    /// `host` is an address of this machine.
    pub fn start_on(host: &str) -> Result<Self> {
        Self::start_with(host, FAST_SETTINGS)
    }

    /// `settings` are lines of `postgresql.conf`, over PostgreSQL's defaults.
    pub fn start_with(host: &str, settings: &str) -> Result<Self> {
        tools::ensure_allowed("PostgreSQL")?;
        // Not $TMPDIR, which the server's user may be unable to enter, or too long for a socket.
        let dir = tempfile::Builder::new().prefix("greenrail-pg-").tempdir_in("/tmp")?;
        let mut postgres = Self { dir, host: host.to_owned(), port: 0, server: None };
        postgres.chown_to_server(".")?;
        let cached =
            tools::fill_once("postgres", "made", &postgres.cache_key()?, |cache| postgres.make_cluster(cache))?;
        tools::run(postgres.dir(), "cp", &["-R", &cached.join("data").to_string_lossy(), "."])?;
        tools::run(postgres.dir(), "chmod", &["-R", "u+rwX,go=", "data"])?;
        postgres.chown_to_server("data")?;
        fs::write(postgres.file("data/pg_hba.conf"), "local all all trust\nhost all all all md5\n")?;
        postgres.configure(settings)?;
        for tries_left in (0..10).rev() {
            // Pick a port below those that the system hands out, so that it is still free after a restart.
            postgres.port = 10_000 + (RandomState::new().hash_one(()) % 20_000) as u16;
            match postgres.resume() {
                Err(error) if tries_left > 0 && error.to_string().contains("already in use") => {}
                started => return started.map(|()| postgres),
            }
        }
        bail!("found no free port")
    }

    pub fn url(&self) -> String {
        format!("postgres://{USER}:{PASSWORD}@{}:{}/{USER}", self.host, self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Holds the server's socket, its `log` and its `data`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Runs statements in greenrail's schema as the superuser, and returns the rows with `|` between their columns.
    pub fn sql(&self, statements: &str) -> Result<String> {
        let mut psql = self.client("psql")?;
        psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1"]).env("PGOPTIONS", "-c search_path=greenrail");
        Ok(run_with_input(&mut psql, statements)?.trim_end().to_owned())
    }

    /// One of PostgreSQL's own programs, set to connect as the superuser.
    pub fn client(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(program(name)?);
        command.env_clear().env("PGHOST", self.dir()).env("PGPORT", self.port.to_string());
        command.envs([("PGUSER", "postgres"), ("PGDATABASE", USER), ("PGCLIENTENCODING", "UTF8")]);
        Ok(command)
    }

    /// Shuts down as an administrator would, ending every session.
    pub fn stop(&mut self) -> Result<()> {
        self.end("INT")
    }

    /// Ends with no checkpoint, so that the next start has to recover.
    pub fn crash(&mut self) -> Result<()> {
        self.end("QUIT")
    }

    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        self.resume()
    }

    /// Starts a server that was stopped, at the same address, and returns once it takes connections.
    pub fn resume(&mut self) -> Result<()> {
        ensure!(self.server.is_none(), "the server is running");
        let log = File::options().create(true).append(true).open(self.file("log"))?;
        let logged = usize::try_from(log.metadata()?.len())?;
        let mut command = self.as_server("/bin/sh");
        command
            .args(["-c", SIGNAL_WRAPPER, "sh"])
            .arg(program("postgres")?)
            .args(["-D", "data", "-h", &self.host, "-k"]);
        command.arg(self.dir()).args(["-p", &self.port.to_string()]);
        let mut server = command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let id = format!("{}\n", server.id());
        while server.try_wait()?.is_none() {
            let status = fs::read_to_string(self.file("data/postmaster.pid")).unwrap_or_default();
            if status.starts_with(&id) && status.trim_end().ends_with("ready") {
                self.server = Some(server);
                return Ok(());
            }
            thread::sleep(Duration::from_millis(10));
        }
        // Send no real signal: the server has exited, so another process may have its id by now.
        signal(&mut server, "0")?;
        bail!("PostgreSQL did not start:\n{}", String::from_utf8_lossy(&fs::read(self.file("log"))?[logged..]))
    }

    /// From now on takes TLS connections only, signed in by SCRAM, with a certificate for the name `localhost`. It is
    /// `server.crt` in [`Self::dir`], beside its authority's `root.crt`.
    pub fn require_tls(&mut self) -> Result<()> {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let leaf = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        for line in [
            format!("{new} -subj /CN=throwaway-root -keyout root.key -out root.crt"),
            format!("{new} -subj /CN=localhost {leaf} -CA root.crt -CAkey root.key -keyout server.key -out server.crt"),
        ] {
            tools::run(self.dir(), "openssl", &line.split(' ').collect::<Vec<_>>())?;
        }
        self.chown_to_server("server.key")?;
        self.sql(&format!("ALTER ROLE {USER} PASSWORD '{PASSWORD}'"))?;
        fs::write(self.file("data/pg_hba.conf"), "local all all trust\nhostssl all all all scram-sha-256\n")?;
        self.configure("ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'")?;
        self.restart()
    }

    fn end(&mut self, name: &str) -> Result<()> {
        let Some(mut server) = self.server.take() else { return Ok(()) };
        let has_ended = server.try_wait()?.is_some();
        signal(&mut server, if has_ended { "0" } else { name })?;
        Ok(server.wait().map(drop)?)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    fn configure(&self, settings: &str) -> Result<()> {
        Ok(writeln!(File::options().append(true).open(self.file("data/postgresql.conf"))?, "{settings}")?)
    }

    /// Hands files over to the server's user.
    fn chown_to_server(&self, name: &str) -> Result<()> {
        let Some(user) = unprivileged::id() else { return Ok(()) };
        tools::run(self.dir(), "chown", &["-R", &format!("{user}:{user}"), name])
    }

    fn as_server(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("LC_ALL", "C").env("PATH", "/usr/bin:/bin").current_dir(self.dir());
        // The server refuses to run as root.
        if let Some(user) = unprivileged::id() {
            command.uid(user).gid(user);
        }
        command
    }

    /// Changes whenever the cached cluster has to be made again.
    fn cache_key(&self) -> Result<String> {
        Ok(run_with_input(Command::new(program("postgres")?).arg("--version"), "")? + &setup_statements())
    }

    /// `initdb` takes seconds, so it runs once and each server gets a copy.
    fn make_cluster(&self, cache: &Path) -> Result<()> {
        let options = "-D made -U postgres -E UTF8 --no-locale --no-sync --wal-segsize=1";
        run_with_input(self.as_server(program("initdb")?).args(options.split(' ')), "")?;
        let single = ["--single", "-F", "-D", "made", "-c", "exit_on_error=on", "postgres"];
        run_with_input(self.as_server(program("postgres")?).args(single), &setup_statements())?;
        tools::run(cache, "rm", &["-rf", "data"])?;
        tools::run(cache, "cp", &["-R", &self.file("made").to_string_lossy(), "data"])
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.crash();
    }
}

/// Creates the user and the database. The password uses MD5, since
/// SCRAM costs an unoptimised client a good part of a second for each connection.
fn setup_statements() -> String {
    format!(
        "SET password_encryption = md5\nCREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'\n\
         CREATE DATABASE {USER} OWNER {USER} STRATEGY file_copy\n"
    )
}

fn signal(server: &mut Child, name: &str) -> Result<()> {
    Ok(writeln!(server.stdin.take().context("the server has no watcher")?, "{name}")?)
}

/// Finds a PostgreSQL program next to the `initdb` on PATH, or else in Debian's newest installed release.
fn program(name: &str) -> Result<PathBuf> {
    let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian_initdb =
        releases.map(|release| release.path().join("bin/initdb")).filter(|initdb| initdb.exists()).max();
    let initdb =
        which::which("initdb").ok().or(debian_initdb).context("PostgreSQL is missing; run `cargo xtask setup`")?;
    Ok(initdb.canonicalize()?.with_file_name(name))
}

/// Runs a program with `input` on its stdin, and returns its stdout.
fn run_with_input(command: &mut Command, input: &str) -> Result<String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    child.stdin.take().context("no stdin")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{:?} failed:\n{}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

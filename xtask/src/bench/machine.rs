//! A throwaway home and repository, in which greenrail has its default settings and a scripted agent.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::{
    cell::Cell,
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

const TOOLS: [&str; 11] = ["git", "sh", "sleep", "grep", "head", "yes", "mkfifo", "sed", "mkdir", "du", "split"];
const FILES_IN_A_FOLDER: usize = 50;
const TIMEOUT: Duration = Duration::from_secs(120);

/// `edit` changes the tracked file that has the task's number, and adds a file. `hold` waits at the task's [`Gate`].
const PRELUDE: &str = r#"task=$GREENRAIL_TASK number=${GREENRAIL_TASK#t}
edit() {
    echo "$GREENRAIL_RUN $task" >>"src/$((number / 50))/$number.txt"
    echo "$GREENRAIL_RUN $task" >"src/$((number / 50))/new-$number.txt"
}
hold() { : >"$SHARED/at-$task"; read -r _ <"$SHARED/gate-$task"; }
"#;

pub(super) struct Machine {
    binary: PathBuf,
    root: PathBuf,
    runs: Cell<usize>,
    /// What its programs get besides their folders.
    pub(super) variables: Vec<(&'static str, String)>,
    _dir: TempDir,
}

/// A run under way. Dropping it ends the run.
pub(super) struct Running<'a> {
    machine: &'a Machine,
    id: String,
    tasks: usize,
    child: Child,
    pub(super) began: Instant,
}

/// Where an agent waits, using no processor, until the bench lets it finish.
pub(super) struct Gate(File);

impl Gate {
    pub(super) fn open(&self) -> Result<()> {
        Ok(writeln!(&self.0)?)
    }
}

impl Machine {
    /// A machine with a repository of this many files, an agent that edits, and a check that passes.
    pub(super) fn new(binary: &Path, files: usize) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("gr-bench-").tempdir()?;
        let root = dir.path().canonicalize()?;
        let machine = Self { binary: binary.into(), root, runs: Cell::new(0), variables: Vec::new(), _dir: dir };
        ["bin", "shared"].iter().try_for_each(|dir| fs::create_dir(machine.path(dir)))?;
        for tool in TOOLS {
            machine.add_tool(&which::which(tool).with_context(|| format!("the bench needs {tool} on PATH"))?)?;
        }
        machine.write("home/.gitconfig", "[user]\nname = Bench\nemail = bench@example.invalid\n")?;
        machine.write("repo/README", "A repository to measure in.\n")?;
        for number in 0..files.saturating_sub(1) {
            let path = format!("repo/src/{}/{number}.txt", number / FILES_IN_A_FOLDER);
            machine.write(&path, &format!("a line of file {number}\n").repeat(50))?;
        }
        // As in a checkout that someone works in, objects are packed, and the index is newer than the files.
        machine.sh("git init -qb main; git add -A; git -c gc.auto=0 commit -qm Start; git gc -q")?;
        machine.sh("sleep 1; git status -s")?;
        machine.scripts("edit", ":")?;
        machine.configure("")?;
        Ok(machine)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(super) fn add_tool(&self, program: &Path) -> Result<()> {
        Ok(symlink(program, self.path("bin").join(program.file_name().context("a program has a name")?))?)
    }

    pub(super) fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        Ok(fs::write(path, content)?)
    }

    /// The lines that scripts have written to a file in `$SHARED`.
    pub(super) fn shared(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path("shared").join(name)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(super) fn scripts(&self, agent: &str, check: &str) -> Result<()> {
        self.write("agent.sh", &format!("{PRELUDE}{agent}\n"))?;
        self.write("check.sh", &format!("{check}\n"))
    }

    /// `run` holds keys of `[run]`.
    pub(super) fn configure(&self, run: &str) -> Result<()> {
        self.configure_with(run, "")
    }

    /// `more` holds keys of `[sandbox]`, and then further tables.
    pub(super) fn configure_with(&self, run: &str, more: &str) -> Result<()> {
        let [agent, check] = ["agent.sh", "check.sh"].map(|script| json!(["sh", "-e", self.path(script)]));
        let config = format!(
            "[run]\n{run}\n[sandbox]\nwritable = [{}]\n{more}\n[agents.scripted]\nkind = \"command\"\ncommand = {agent}\n\
             [[checks]]\nname = \"suite\"\ncommand = {check}\n",
            json!(self.path("shared"))
        );
        self.write("home/.config/greenrail/config.toml", &config)
    }

    /// A program in the checkout, with none of the real user's variables.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let paths = [("HOME", "home"), ("GREENRAIL_HOME", "state"), ("SHARED", "shared"), ("PATH", "bin")];
        let mut command = Command::new(program);
        command.env_clear().envs(paths.map(|(name, dir)| (name, self.path(dir)))).env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(self.variables.clone()).current_dir(self.path("repo")).stdin(Stdio::null());
        command
    }

    pub(super) fn sh(&self, script: &str) -> Result<String> {
        Ok(timed(self.command(self.path("bin/sh")).args(["-ec", script]))?.1)
    }

    pub(super) fn greenrail(&self) -> Command {
        self.command(&self.binary)
    }

    /// Saves a graph of the tasks `t0`, `t1`…, in which each depends on the one `width` before it.
    pub(super) fn graph(&self, tasks: usize, width: usize) -> Result<PathBuf> {
        let task = |number: usize| {
            let after = Vec::from_iter(number.checked_sub(width).map(|number| format!("t{number}")));
            json!({"id": format!("t{number}"), "requirements": "Edit the files.", "depends_on": after})
        };
        let name = format!("graph-{tasks}-{width}.json");
        let tasks: Value = (0..tasks).map(task).collect();
        self.write(&name, &json!({"goal": "Do the scripted work.", "tasks": tasks}).to_string())?;
        Ok(self.path(&name))
    }

    /// Starts a run of [`Self::graph`]. Its output goes to `terminal`, or else to a file.
    pub(super) fn start(&self, tasks: usize, width: usize, terminal: Option<File>) -> Result<Running<'_>> {
        let id = format!("run-{}", self.runs.replace(self.runs.get() + 1));
        let mut command = self.greenrail();
        command.args(["run", "--id", &id, "--graph"]).arg(self.graph(tasks, width)?);
        let log = File::create(self.path("output"))?;
        if let Some(terminal) = &terminal {
            command.env("TERM", "xterm-256color").stdin(terminal.try_clone()?);
        }
        let output = terminal.unwrap_or(log);
        command.stdout(output.try_clone()?).stderr(output);
        let began = Instant::now();
        Ok(Running { machine: self, id, tasks, child: command.spawn()?, began })
    }

    /// The seconds that a whole run takes.
    pub(super) fn run(&self, tasks: usize, width: usize) -> Result<f64> {
        let running = self.start(tasks, width, None)?;
        let began = running.began;
        Ok((running.finish()? - began).as_secs_f64())
    }

    pub(super) fn gates(&self, tasks: usize) -> Result<Vec<Gate>> {
        let gate = |number| {
            let path = self.path(&format!("shared/gate-t{number}"));
            timed(self.command(self.path("bin/mkfifo")).arg(&path))?;
            Ok(Gate(File::options().read(true).write(true).open(path)?))
        };
        (0..tasks).map(gate).collect()
    }
}

impl Running<'_> {
    pub(super) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    pub(super) fn until(&mut self, what: &str, mut has_happened: impl FnMut() -> bool) -> Result<()> {
        let began = Instant::now();
        while !has_happened() {
            if self.has_ended()? || began.elapsed() > TIMEOUT {
                bail!("the run did not get to the point where {what}:\n{}", self.output());
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Waits until the agents of the first `tasks` are at their gates.
    pub(super) fn until_held(&mut self, tasks: usize) -> Result<()> {
        let machine = self.machine;
        self.until("the agents wait", || {
            (0..tasks).all(|number| machine.path(&format!("shared/at-t{number}")).exists())
        })
    }

    /// Waits for the process, and returns when it ended. Fails unless the run is verified, with a commit for each task on its branch.
    pub(super) fn finish(mut self) -> Result<Instant> {
        let status = self.child.wait()?;
        let ended = Instant::now();
        ensure!(status.success(), "greenrail ended with {status}:\n{}", self.output());
        let run: Value = timed(self.machine.greenrail().args(["--json", "status", &self.id]))?.1.parse()?;
        ensure!(run["state"] == "verified" && run["checked"] == true, "the run is not verified:\n{}", self.output());
        let commits = self.machine.sh(&format!("git rev-list --count main..greenrail/{}", self.id))?;
        ensure!(commits == self.tasks.to_string(), "{} tasks made {commits} commits", self.tasks);
        Ok(ended)
    }

    fn output(&self) -> String {
        fs::read_to_string(self.machine.path("output")).unwrap_or_default()
    }
}

impl Drop for Running<'_> {
    /// Agents outlive a coordinator that is killed, so the run is asked to stop them.
    fn drop(&mut self) {
        if matches!(self.has_ended(), Ok(false)) {
            let _ = self.machine.greenrail().args(["abort", &self.id]).output();
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

/// The seconds that a command takes, and what it prints. It must succeed.
pub(super) fn timed(command: &mut Command) -> Result<(f64, String)> {
    let began = Instant::now();
    let output = command.output()?;
    let took = began.elapsed().as_secs_f64();
    let arguments: Vec<_> = command.get_args().collect();
    ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok((took, String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
}

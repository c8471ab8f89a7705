//! The `World` that every test runs in: a temporary home folder, a git repository with one commit, and a PATH that has
//! no agent program on it.

mod noted;
mod process;
mod programs;
mod server;
mod terminal;
mod tiers;
mod tmux;

pub(crate) use process::{Ran, Running, until};
pub(crate) use server::TestServer;
pub(crate) use terminal::Terminal;
pub(crate) use tiers::{assert_has_all, row, rows};
pub(crate) use tmux::Tmux;

use greenrail_testkit::{tools, unprivileged};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

pub(crate) struct World {
    dir: TempDir,
    /// The user's checkout, on `main`. It holds `a.txt`.
    pub repo: PathBuf,
    /// `$HOME`.
    pub home: PathBuf,
    /// `$GREENRAIL_HOME`.
    pub state: PathBuf,
    /// `$SHARED`: the one folder outside its workspace that a script may write to.
    pub shared: PathBuf,
    /// The user's whole environment.
    pub env: BTreeMap<String, String>,
    /// The user and group id that programs run as, if that is not the id of the test process.
    user: Option<u32>,
}

impl World {
    /// A world in which greenrail has no configuration.
    pub(crate) fn bare() -> Self {
        Self::of_user(None)
    }

    /// Like [`Self::bare`], but for a user who is not root, whoever runs the tests. Every program that
    /// [`Self::command`] starts runs as that user, who is first made the owner of all that the test has written in the
    /// world.
    pub(crate) fn unprivileged() -> Self {
        Self::of_user(unprivileged::id())
    }

    fn of_user(user: Option<u32>) -> Self {
        let dir = tempfile::Builder::new().prefix("world-").tempdir_in(unprivileged::temp_dir()).unwrap();
        let root = dir.path().canonicalize().unwrap();
        let [repo, home, shared, bin] = ["the repo", "home", "shared", "bin"].map(|name| root.join(name));
        for dir in [&repo, &home, &shared, &bin] {
            fs::create_dir(dir).unwrap();
        }
        let state = root.join("state");
        let paths = [("HOME", &home), ("GREENRAIL_HOME", &state), ("SHARED", &shared), ("PATH", &bin)];
        let mut env: BTreeMap<_, _> = paths.map(|(name, path)| (name.into(), text(path))).into();
        env.extend([("LANG", "C.UTF-8"), ("GIT_CONFIG_NOSYSTEM", "1")].map(|(name, it)| (name.into(), it.into())));
        let world = Self { dir, repo, home, state, shared, env, user };
        for tool in tools::BASIC_PROGRAMS.split_whitespace() {
            world.add_tool(tool);
        }
        write(&world.home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n");
        write(&world.path("prelude.sh"), include_str!("prelude.sh"));
        world.sh("git init -qb main --template=; echo one >a.txt; git add -A; git commit -qm Start");
        world
    }

    /// A world with one scripted agent, called `scripted`, that serves every tier and role. See [`Self::agent`].
    /// Most scripts write no test, so proof is only reported.
    pub(crate) fn new(script: &str) -> Self {
        let world = Self::requiring_proof(script);
        world.configure("run.proof = 'report'");
        world
    }

    /// Like [`Self::new`], with proof as it is by default.
    pub(crate) fn requiring_proof(script: &str) -> Self {
        let world = Self::bare();
        world.configure("[sandbox]\nwritable = [\"${SHARED}\"]\n[notify]\nkeep_awake = false\n");
        world.agent("scripted", script);
        world
    }

    /// Declares a `command` agent in the user's configuration. Its script runs under `sh -e` with the functions of
    /// `prelude.sh`, and has `$task`, `$role` and `$attempt`. Each call is recorded, for [`Self::calls`] and
    /// [`Self::prompt`].
    pub(crate) fn agent(&self, name: &str, script: &str) {
        let record = r#"task=$GREENRAIL_TASK role=$GREENRAIL_ROLE attempt=$GREENRAIL_ATTEMPT
            cp "$GREENRAIL_PROMPT_FILE" "$SHARED/prompt $task $role $attempt"
            echo "$task $role $attempt" >>"$SHARED/calls""#;
        let command = self.script(name, &format!("{record}\n{script}"));
        self.configure(&format!("[agents.{name}]\nkind = \"command\"\ncommand = {command}\n"));
    }

    /// Saves a script outside the repository, and returns the command that runs it under `sh -e` with `prelude.sh`. The
    /// command is a JSON array, which is also valid TOML.
    pub(crate) fn script(&self, name: &str, script: &str) -> Value {
        let file = self.path(&format!("{name}.sh"));
        write(&file, &format!(". '{}'\n{script}\n", text(&self.path("prelude.sh"))));
        serde_json::json!(["sh", "-e", text(&file)])
    }

    /// Adds settings to the user's configuration. Tables are merged, and lists of tables are appended to.
    #[track_caller]
    pub(crate) fn configure(&self, toml: &str) {
        let file = self.home.join(".config/greenrail/config.toml");
        let mut config = fs::read_to_string(&file).unwrap_or_default().parse().unwrap();
        merge(&mut config, toml.parse().unwrap());
        write(&file, &config.to_string());
    }

    /// Adds a check that runs this script.
    pub(crate) fn check(&self, name: &str, script: &str) {
        let command = self.script(&format!("check-{name}"), script);
        self.configure(&format!("[[checks]]\nname = \"{name}\"\ncommand = {command}\n"));
    }

    /// Puts one of the machine's programs on the PATH.
    pub(crate) fn add_tool(&self, name: &str) {
        let program = which::which_all(name).unwrap().find(|program| self.can_reach(program));
        let program = program.unwrap_or_else(|| panic!("this test needs {name} on PATH; see `cargo xtask setup`"));
        symlink(program, self.path("bin").join(name)).unwrap();
    }

    pub(crate) fn is_root(&self) -> bool {
        self.user.is_none() && rustix::process::geteuid().is_root()
    }

    fn can_reach(&self, path: &Path) -> bool {
        self.user.is_none() || unprivileged::can_reach(path)
    }

    /// The built greenrail, at a path where the user can run it.
    pub(crate) fn binary(&self) -> PathBuf {
        let built = Path::new(env!("CARGO_BIN_EXE_greenrail"));
        if self.can_reach(built) { built.to_owned() } else { tools::unprivileged_copy(built).unwrap() }
    }

    /// A path beside the repository.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(name)
    }

    /// A command that runs in the checkout, with only the world's environment.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(&self.env).stdin(Stdio::null());
        if let Some(user) = self.user {
            unprivileged::hand_over(self.dir.path(), user);
            command.uid(user).gid(user);
        }
        command
    }

    /// Runs a shell script in the checkout, which must succeed. Returns its output without the white space at the end.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let ran = Running::start(self.command("/bin/sh").args(["-ec", script])).finish();
        ran.exits(0).stdout.trim_end().to_owned()
    }

    /// Runs a script in the checkout, and commits what it leaves.
    #[track_caller]
    pub(crate) fn commit(&self, script: &str) -> String {
        self.sh(&format!("{script}\ngit add -A; git commit -qnm Edit; git rev-parse HEAD"))
    }

    /// Starts greenrail. Arguments are split as a shell would split them.
    pub(crate) fn spawn(&self, args: &str) -> Running {
        Running::start(self.command(self.binary()).args(shlex::split(args).unwrap()))
    }

    pub(crate) fn greenrail(&self, args: &str) -> Ran {
        self.spawn(args).finish()
    }

    /// Runs greenrail with `--json`, which must exit with `code`.
    #[track_caller]
    pub(crate) fn json(&self, args: &str, code: i32) -> Value {
        self.greenrail(&format!("--json {args}")).exits(code).json()
    }

    /// Saves a graph, and returns the arguments that run it. The id `r`, a goal, and each task's requirements are
    /// filled in where they are missing.
    pub(crate) fn graph(&self, mut graph: Value) -> String {
        let fields = graph.as_object_mut().unwrap();
        fields.entry("goal").or_insert("Do the scripted work.".into());
        let id = fields.entry("id").or_insert("r".into()).as_str().unwrap().to_owned();
        for task in graph["tasks"].as_array_mut().into_iter().flatten() {
            let requirements = format!("Do {}.", task["id"].as_str().unwrap());
            task.as_object_mut().unwrap().entry("requirements").or_insert(requirements.into());
        }
        let file = self.path(&format!("{id}.json"));
        write(&file, &graph.to_string());
        format!("run --graph '{}'", text(&file))
    }

    /// Each call of a scripted agent so far, as `TASK ROLE ATTEMPT`.
    pub(crate) fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.shared.join("calls")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The prompt that one of [`Self::calls`] was given.
    #[track_caller]
    pub(crate) fn prompt(&self, call: &str) -> String {
        let prompt = fs::read_to_string(self.shared.join(format!("prompt {call}")));
        prompt.unwrap_or_else(|_| panic!("no call {call:?} among {:?}", self.calls()))
    }

    /// Waits until a script has reached `hold NAME`, where it pauses until [`Self::release`].
    #[track_caller]
    pub(crate) fn wait_for_hold(&self, name: &str) {
        until(&format!("hold {name}"), || self.shared.join(format!("reached-{name}")).exists());
    }

    /// Lets every script that is at `hold NAME` continue, now and later.
    pub(crate) fn release(&self, name: &str) {
        write(&self.shared.join(format!("released-{name}")), "");
    }

    /// Waits until the JSON status of a run meets a condition, and returns that status.
    #[track_caller]
    pub(crate) fn status_until(&self, run: &str, shows: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        until(&format!("the status of {run}"), || {
            status = self.greenrail(&format!("--json status {run}")).json();
            status.get("error").is_none() && shows(&status)
        });
        status
    }
}

fn merge(into: &mut toml::Table, from: toml::Table) {
    use toml::Value::{Array, Table};
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Table(old)), Table(new)) => merge(old, new),
            (Some(Array(old)), Array(new)) if new.first().is_some_and(toml::Value::is_table) => old.extend(new),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

/// One task of a run's JSON.
#[track_caller]
pub(crate) fn task<'a>(run: &'a Value, id: &str) -> &'a Value {
    let found = run["tasks"].as_array().and_then(|tasks| tasks.iter().find(|task| task["id"] == id));
    found.unwrap_or_else(|| panic!("no task {id} in {run:#}"))
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

pub(crate) fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A path as a string.
pub(crate) fn text(path: &Path) -> String {
    path.to_str().unwrap().to_owned()
}

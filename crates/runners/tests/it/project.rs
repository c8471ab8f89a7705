//! A small project, and a recorded run of a command in it.

use greenrail_runners::{Recording, install_hooks};
use greenrail_types::test_results::{Selection, TestName, TestRun};
use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

pub(crate) struct Project {
    dir: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) results: Vec<String>,
    pub(crate) variables: BTreeMap<OsString, OsString>,
}

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) output: String,
    pub(crate) run: Option<TestRun>,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("my project");
        fs::create_dir(&root).unwrap();
        let kept = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT"];
        let variables = kept.iter().filter_map(|name| Some((name.into(), env::var_os(name)?))).collect();
        let project = Self { dir, root, results: Vec::new(), variables };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    pub(crate) fn with_programs(mut self, bin: &Path) -> Self {
        let path = env::join_paths(
            [bin.to_owned()].into_iter().chain(env::split_paths(&self.variables[&OsString::from("PATH")])),
        );
        self.variables.insert("PATH".into(), path.unwrap());
        self
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn run(&self, command: &str) -> Ran {
        self.choose(command, &Selection::All)
    }

    pub(crate) fn only(&self, command: &str, files: &[&str], names: &[&str]) -> Ran {
        let files = files.iter().map(|file| file.to_string()).collect();
        self.choose(command, &Selection::Only { files, names: names.iter().copied().map(TestName::new).collect() })
    }

    pub(crate) fn except(&self, command: &str, names: &[&str]) -> Ran {
        self.choose(command, &Selection::Except(names.iter().copied().map(TestName::new).collect()))
    }

    fn choose(&self, command: &str, selection: &Selection) -> Ran {
        let records = tempfile::tempdir_in(self.dir.path()).unwrap();
        let hooks = install_hooks(&self.dir.path().join("hooks")).unwrap();
        let recording = Recording {
            hooks: &hooks,
            records: records.path(),
            workspace: &self.root,
            root: &self.root,
            command,
            cwd: None,
            results: &self.results,
        };
        let mut variables = self.variables.clone();
        recording.prepare(selection, &mut variables).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(&self.root).env_clear().envs(variables);
        let ended = shell.output().unwrap();
        let output = String::from_utf8_lossy(&ended.stdout).into_owned();
        Ran { code: ended.status.code(), run: recording.read(&output), output }
    }
}

impl Ran {
    /// Each line is `Status name`, or `load error`, in any order.
    #[track_caller]
    pub(crate) fn has(&self, expected: &[&str]) -> &Self {
        let run = self.run.as_ref().unwrap_or_else(|| panic!("no tests were read from:\n{}", self.output));
        let mut found: Vec<_> = run.tests.iter().map(|test| format!("{:?} {}", test.status, test.name)).collect();
        found.extend(run.has_load_errors.then(|| "load error".to_owned()));
        found.sort();
        let mut expected = expected.to_vec();
        expected.sort();
        assert_eq!(found, expected, "{}", self.output);
        self
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.output);
        self
    }

    #[track_caller]
    pub(crate) fn is_unread(&self) -> &Self {
        assert_eq!(self.run, None, "{}", self.output);
        self
    }

    /// The message of the test whose name ends with `title` has all these parts.
    #[track_caller]
    pub(crate) fn says(&self, title: &str, parts: &[&str]) -> &Self {
        let mut tests = self.run.iter().flat_map(|run| &run.tests);
        let message = &tests.find(|test| test.name.as_str().ends_with(title)).unwrap().message;
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in:\n{message}");
        assert!(message.chars().count() <= 2000 && !message.contains("my project"), "{message}");
        self
    }
}

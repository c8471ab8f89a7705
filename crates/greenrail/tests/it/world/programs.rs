//! Puts greenrail and real toolchains, such as cargo and npm, on a world's PATH.

use super::{World, write};
use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

impl World {
    pub(crate) fn add_program(&self, name: &str, program: impl AsRef<Path>) {
        symlink(program, self.path("bin").join(name)).unwrap();
    }

    pub(crate) fn add_greenrail(&self) {
        self.add_program("greenrail", self.binary());
    }

    pub(crate) fn add_cargo(&self) {
        assert!(self.can_reach(Path::new(env!("CARGO"))), "only root can reach this Rust toolchain; use World::bare");
        for tool in ["cc", "ld"] {
            self.add_tool(tool);
        }
        for tool in ["cargo", "rustc", "rustdoc"] {
            self.add_program(tool, Path::new(env!("CARGO")).with_file_name(tool));
        }
    }

    pub(crate) fn add_npm(&self) {
        self.add_tool("npm");
        self.add_real("node", &["-p", "process.execPath"]);
    }

    pub(crate) fn add_python(&self) {
        self.add_real("python3", &["-c", "import os, sys; print(os.path.realpath(sys.executable))"]);
    }

    /// Adds the real program, and not a version manager's shim, which would look for its versions in the temporary
    /// home. With the arguments `print_own_path`, the program prints where it really is.
    fn add_real(&self, name: &str, print_own_path: &[&str]) {
        let real = |program: PathBuf| {
            let answer = Command::new(program).args(print_own_path).output().unwrap();
            PathBuf::from(String::from_utf8(answer.stdout).unwrap().trim())
        };
        let program = which::which_all(name).unwrap().map(real).find(|program| self.can_reach(program));
        self.add_program(name, program.unwrap_or_else(|| panic!("the tests need {name} on PATH")));
    }

    /// Gives the world this machine's settings for package registries: certificates, proxies and mirrors. The caches
    /// start empty.
    pub(crate) fn use_the_machines_registries(&mut self) {
        let is_for_registries = |name: &str| {
            let parts = "cert ca_bundle cainfo _proxy pip_ npm_config_ cargo_http cargo_net cargo_registr";
            let name = name.to_lowercase();
            parts.split(' ').any(|part| name.contains(part)) && !name.contains("cache")
        };
        self.env.extend(env::vars().filter(|(name, _)| is_for_registries(name)));
        let home = env::home_dir().unwrap();
        let cargo_home = env::var_os("CARGO_HOME").map_or(home.join(".cargo"), Into::into);
        let files = [".npmrc", ".config/pip/pip.conf", ".pip/pip.conf"].map(|file| (file, home.join(file)));
        for (file, machines) in files.into_iter().chain([(".cargo/config.toml", cargo_home.join("config.toml"))]) {
            if let Ok(settings) = fs::read_to_string(machines) {
                write(&self.home.join(file), &settings);
            }
        }
    }
}

//! The kinds of project that inference knows, with the files and the programs of each.

use crate::{files::extension, makefile, shell::is_among};

/// In the order in which the projects of one folder are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ecosystem {
    Cargo,
    Go,
    Java,
    Node,
    Python,
    Ruby,
    DotNet,
    CMake,
    Make,
    /// Python tests with no manifest. They may be a minor part of the project, so a Makefile is the better guess.
    LoosePython,
}

pub(super) const NODE_MANAGERS: &str = "npm pnpm yarn bun";
pub(super) const NODE_RUNNERS: &str = "jest vitest mocha ava tap tape uvu borp jasmine";
pub(super) const NODE_LINTERS: &str = "eslint tsc vue-tsc tsd prettier biome oxlint stylelint xo standard svelte-check";
pub(super) const PYTHON_LINTERS: &str = "ruff black isort flake8 mypy pyright pylint pycodestyle pydocstyle codespell";

impl Ecosystem {
    /// The kind of project that a file of this name marks.
    pub(super) fn of_manifest(name: &str) -> Option<Self> {
        Some(match name {
            "Cargo.toml" => Self::Cargo,
            "go.mod" | "go.work" => Self::Go,
            "pom.xml" | "settings.gradle" | "settings.gradle.kts" | "build.gradle" | "build.gradle.kts" => Self::Java,
            "package.json" => Self::Node,
            "pyproject.toml" | "setup.py" | "setup.cfg" | "uv.lock" | "requirements.txt" => Self::Python,
            "Gemfile" => Self::Ruby,
            "CMakeLists.txt" => Self::CMake,
            _ if is_among("sln slnx csproj fsproj vbproj", extension(name)) => Self::DotNet,
            _ if makefile::NAMES.contains(&name) => Self::Make,
            _ => return None,
        })
    }

    /// Whether it counts only in a folder that has no other tests.
    pub(super) fn is_last_resort(self) -> bool {
        matches!(self, Self::Make | Self::LoosePython)
    }

    /// A pattern for the names of its source files and manifests.
    pub(super) fn sources(self) -> &'static str {
        match self {
            Self::Cargo => "{*.rs,Cargo.*}",
            Self::Go => "{*.go,go.*}",
            Self::Java => "{*.java,*.kt,*.kts,*.scala,*.groovy,*.gradle,pom.xml}",
            Self::Node => "{*.js,*.jsx,*.mjs,*.cjs,*.ts,*.tsx,*.mts,*.cts,*.vue,*.svelte,package.json}",
            Self::Python | Self::LoosePython => "{*.py,*.pyx,pyproject.toml,requirements*.txt}",
            Self::Ruby => "{*.rb,*.erb,*.gemspec,Gemfile}",
            Self::DotNet => "{*.cs,*.fs,*.vb,*proj}",
            Self::CMake => "{*.c,*.cc,*.cpp,*.cxx,*.h,*.hpp,*.cmake,CMakeLists.txt}",
            Self::Make => "*",
        }
    }

    pub(super) fn program(self) -> &'static str {
        self.programs()[0].split(' ').next().unwrap_or_default()
    }

    /// Whether the program belongs to any kind of project.
    pub(super) fn knows(program: &str) -> bool {
        let all = [
            Self::Cargo,
            Self::Go,
            Self::Java,
            Self::Node,
            Self::Python,
            Self::Ruby,
            Self::DotNet,
            Self::CMake,
            Self::Make,
        ];
        all.iter().any(|ecosystem| ecosystem.runs(program))
    }

    /// Whether a command of this program belongs to a project of this kind.
    pub(super) fn runs(self, program: &str) -> bool {
        self.programs().iter().any(|names| is_among(names, program))
    }

    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Cargo => &["cargo"],
            Self::Go => &["go gofmt gotestsum golangci-lint staticcheck"],
            Self::Java => &["java mvn mvnw gradle gradlew"],
            Self::Node => &[NODE_MANAGERS, NODE_RUNNERS, NODE_LINTERS],
            Self::Python | Self::LoosePython => &["pytest unittest manage.py pip", PYTHON_LINTERS],
            Self::Ruby => &["rake rspec rails rubocop standardrb"],
            Self::DotNet => &["dotnet"],
            Self::CMake => &["cmake ctest"],
            Self::Make => &["make"],
        }
    }
}

//! Infers the checks of a .NET solution or test project.

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, may_fail},
    tree::TrackedFiles,
};
use crate::{files::extension, shell::is_among};
use greenrail_types::check::Argv;

/// How many project files are read to look for tests.
const SAMPLE: usize = 30;
const TEST_PACKAGES: [&str; 5] = ["microsoft.net.test.sdk", "xunit", "nunit", "mstest", "tunit"];
/// Build servers would outlive the check, and serve other workspaces from inside this one's sandbox.
const ENV: [(&str, &str); 3] =
    [("MSBUILDDISABLENODEREUSE", "1"), ("UseSharedCompilation", "false"), ("DOTNET_NOLOGO", "1")];

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let here = |extensions| tree.paths().find(|path| !path.contains('/') && is_among(extensions, extension(path)));
    let Some(file) = here("sln slnx").or_else(|| here("csproj fsproj vbproj")) else { return };
    // `dotnet test` succeeds if there is no test project.
    let mut projects: Vec<_> =
        tree.paths().filter(|path| is_among("csproj fsproj vbproj props", extension(path))).collect();
    projects.sort_by_key(|path| !path.to_lowercase().contains("test"));
    let has_tests = |path: &&str| {
        let text = tree.text(path).to_lowercase();
        TEST_PACKAGES.iter().any(|package| text.contains(&format!("\"{package}")))
    };
    if !projects.iter().take(SAMPLE).any(has_tests) {
        return;
    }
    let on_file = |command: &str| Argv([argv(command).0, vec![format!("./{file}")]].concat());
    found.add_setup(may_fail(&on_file("dotnet restore")));
    found.add_tests("dotnet", on_file("dotnet test"));
    found.add_note(format!("{file} has .NET tests."));
    found.env.extend(ENV.map(|(name, value)| (name.into(), value.into())));
    if let Some(command) = ci.iter().find(|command| command.words.get(1).is_some_and(|verb| verb == "format")) {
        let mut format = on_file("dotnet format");
        format.0.push("--verify-no-changes".into());
        found.add_from_ci(&CiCommand { cwd: String::new(), ..command.clone() }, "dotnet format", format);
    }
}

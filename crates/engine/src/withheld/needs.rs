//! Finds the withheld variables and uncopied `.env` files that a suite seems to need, in its tests or in its output.

use super::{
    dotenv_files::{self, Uncopied},
    files,
};
use crate::{files::path_text, log::OrLog};
use greenrail_core::cause::{Need, SignOfNeed};
use greenrail_exec::env::{RemovalReason, Removed, Variables, may_be_secret};
use greenrail_git::Repo;
use greenrail_languages::{symptoms::Login, tamper::tests_among, variable_use};
use greenrail_types::{config::Config, ids::Oid, withheld::Withheld};
use std::{collections::BTreeMap, ffi::OsStr};

/// Where git looks for tests and their settings. It is wider than the tests themselves, and spares git most of a tree.
const TEST_PATHS: &[&str] =
    &["*test*", "*spec*", "*e2e/*", "*IT.java", "*.bats", "*.cy.*", "*tox.ini", "*noxfile.py", "*.conf*"];
const LARGEST_TEST: u64 = 1 << 20;
/// Tests often read a setting such as `DEBUG` and do well without. They seldom do without a service's address.
const ADDRESS_ENDINGS: &[&str] = &["_URL", "_URI", "_DSN", "_HOST"];

/// What a person could let through to one environment.
pub(crate) struct Candidates {
    variables: Vec<String>,
    /// Each with only the names that the environment lacks.
    dotenv_files: Vec<Uncopied>,
}

impl Candidates {
    /// `passed` and `removed` are the variables that set-up and checks get, and those that they do not.
    pub(crate) fn new(repo: &Repo, config: &Config, passed: &Variables, removed: &[Removed]) -> Self {
        let is_set = |name: &String| {
            passed.contains_key(OsStr::new(name)) || config.checks.iter().any(|check| check.env.contains_key(name))
        };
        let mut dotenv_files = dotenv_files::uncopied(repo, &config.workspace.copy);
        for file in &mut dotenv_files {
            file.names.retain(|name| !is_set(name));
        }
        let askable = removed.iter().filter(|removed| may_be_allowed(removed));
        Self { variables: askable.map(|removed| removed.name.clone()).collect(), dotenv_files }
    }

    /// The user's variable if there is one, and else each file that defines it.
    fn sources_of(&self, name: &str) -> Vec<Withheld> {
        if self.variables.iter().any(|known| known == name) {
            // Half of an AWS key is of no use.
            let aws = files::variables_of_login(Login::Aws);
            return if aws.contains(&name) { self.variables_among(aws) } else { self.variables_among(&[name]) };
        }
        let files = self.dotenv_files.iter().filter(|file| file.names.iter().any(|known| known == name));
        files.map(|file| Withheld::Dotenv(file.path.clone())).collect()
    }

    pub(crate) fn variables_among(&self, names: &[&str]) -> Vec<Withheld> {
        self.variables.iter().filter(|name| names.contains(&name.as_str())).cloned().map(Withheld::Variable).collect()
    }

    fn dotenv_names(&self) -> impl Iterator<Item = &String> {
        self.dotenv_files.iter().flat_map(|file| &file.names)
    }

    /// What a failed program says that it lacks.
    pub(crate) fn missed_in(&self, output: &str) -> Vec<Withheld> {
        // A name such as `PORT` or `ENV` is also an ordinary word.
        let names = self.variables.iter().chain(self.dotenv_names().filter(|name| name.contains('_')));
        let missed = names.filter(|name| variable_use::is_missed_in(output, name));
        let files = self.dotenv_files.iter().filter(|file| variable_use::lacks_file(output, &file.path));
        let mut secrets: Vec<_> = missed
            .flat_map(|name| self.sources_of(name))
            .chain(files.map(|it| Withheld::Dotenv(it.path.clone())))
            .collect();
        secrets.sort();
        secrets.dedup();
        secrets
    }
}

/// Whether a person's yes can let this variable through. It cannot let through greenrail's own.
pub(crate) fn may_be_allowed(Removed { name, reason }: &Removed) -> bool {
    use RemovalReason::{Credential, LooksSecret, ProviderKey, SshAgent};
    matches!(reason, Credential | LooksSecret | ProviderKey | SshAgent) && !name.starts_with("GREENRAIL_")
}

/// What the tests of `base`, or the commands that set it up and check it, read from the environment and do not get.
pub(crate) fn before_running(repo: &Repo, base: &Oid, config: &Config, candidates: &Candidates) -> Vec<Need> {
    let is_telling = |name: &&String| may_be_secret(name, "") || ADDRESS_ENDINGS.iter().any(|end| name.ends_with(end));
    let names: Vec<_> = candidates.variables.iter().chain(candidates.dotenv_names().filter(is_telling)).collect();
    let mut signs = BTreeMap::new();
    let configured = configured_text(config);
    for name in candidates.variables.iter().filter(|name| variable_use::needs(&configured, name)) {
        signs.extend(candidates.sources_of(name).into_iter().map(|secret| (secret, SignOfNeed::Configured)));
    }
    for (path, text) in tests_that_name(repo, base, config, &names).or_log("search the tests").unwrap_or_default() {
        // A variable that the configuration sets, it may set to something else than the user's secret.
        let needed =
            names.iter().filter(|name| !config.workspace.env.contains_key(**name) && variable_use::needs(&text, name));
        for secret in needed.flat_map(|name| candidates.sources_of(name)) {
            signs.entry(secret).or_insert_with(|| SignOfNeed::ReadBy { path: path.clone() });
        }
    }
    let mut needs: Vec<Need> = Vec::new();
    for (secret, sign) in signs {
        match needs.iter_mut().find(|need| need.sign == sign) {
            Some(need) => need.secrets.push(secret),
            None => needs.push(Need { secrets: vec![secret], sign }),
        }
    }
    needs
}

/// The arguments and the values of variables, one on each line.
fn configured_text(config: &Config) -> String {
    let setup = config.workspace.setup.iter().map(|setup| &setup.command);
    let arguments = setup.chain(config.checks.iter().map(|check| &check.command)).flat_map(|command| &command.0);
    let values = config.checks.iter().flat_map(|check| check.env.values()).chain(config.workspace.env.values());
    arguments.chain(values).map(|text| format!("{text}\n")).collect()
}

/// The path and the text of each test, or file of test settings, that has one of the names in it.
fn tests_that_name(
    repo: &Repo,
    base: &Oid,
    config: &Config,
    names: &[&String],
) -> greenrail_git::Result<Vec<(String, String)>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let paths = tests_among(repo.files_with_words(base, names, TEST_PATHS)?.iter().map(path_text), &config.tests);
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let blobs = repo.read_files(base, &paths, LARGEST_TEST)?;
    let texts = blobs.into_iter().map(|blob| blob.map(|blob| String::from_utf8_lossy(&blob.content).into_owned()));
    Ok(paths.into_iter().zip(texts).filter_map(|(path, text)| Some((path, text?))).collect())
}

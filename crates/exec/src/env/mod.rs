//! Decides which of the user's environment variables a call gets, and which values must be masked in its output.
//! Nothing here does I/O; the caller passes the variables in.

mod dotenv;
mod secrets;
mod sensitive;
mod tools;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    path::{Component, Path, PathBuf},
};

pub use dotenv::dotenv;
pub use secrets::{dotenv_secrets, may_be_secret, secrets_of};
pub use sensitive::{is_sensitive, without_logins};
pub use tools::{tool_variables, with_tools};

pub type Variables = BTreeMap<OsString, OsString>;

/// What [`filter`] needs to know about one call.
#[derive(Clone, Debug, Default)]
pub struct FilterRules {
    /// The user's checkouts, in every spelling (as given, and with links resolved).
    pub checkouts: Vec<PathBuf>,
    /// Variables to let through unchanged.
    pub pass_env: Vec<String>,
    /// The provider keys that this call's adapter uses.
    pub provider_keys: Vec<String>,
    /// Credentials beyond the well-known ones, such as those that the configuration names for other agents.
    pub withhold: Vec<String>,
}

/// The result of [`filter`].
pub struct Filtered {
    pub kept: Variables,
    pub removed: Vec<Removed>,
    /// The values to mask, from both the kept and the removed variables.
    pub secrets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removed {
    pub name: String,
    pub reason: RemovalReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemovalReason {
    Git,
    Credential,
    SshAgent,
    ProviderKey,
    /// It is not known to be a credential, but its name or its value suggests so.
    LooksSecret,
    /// Agents do not get it. [`filter`] never gives this reason, since it does not read the registries' settings.
    RegistryCredential,
    InCheckout,
    /// Only some entries of this list were removed; the rest is kept.
    EntriesInCheckout,
    SharedBuildFolder,
}

impl fmt::Display for RemovalReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Git => "it is one of git's own variables",
            Self::Credential => "it is a credential that this call does not need",
            Self::SshAgent => "it gives access to your SSH keys",
            Self::ProviderKey => "a provider's key goes only to the agent that uses it",
            Self::LooksSecret => "it looks like a secret",
            Self::RegistryCredential => "a registry's credential goes only to set-up, checks and hooks",
            Self::InCheckout => "it points into your checkout",
            Self::EntriesInCheckout => "some of its entries point into your checkout",
            Self::SharedBuildFolder => "workspaces must not share a build folder",
        })
    }
}

/// Git's variables that a call may keep. They say who the user is and how the machine is set up, not which repository
/// to use or how to log in. Like the lists below, the names are separated by spaces.
const HARMLESS_GIT: &str = "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_SSL_CAINFO \
    GIT_SSL_CAPATH GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM";
const CREDENTIALS: &str = "GREENRAIL_STORE CI_JOB_TOKEN CI_REPOSITORY_URL ACTIONS_RUNTIME_TOKEN \
    ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN";
/// Prefixes of forges and trackers. A variable with such a prefix is a credential if its name looks secret.
const FORGES_AND_TRACKERS: &str =
    "GH GITHUB GL GLAB GITLAB GITEA FORGEJO BITBUCKET AZURE_DEVOPS ASANA LINEAR JIRA ATLASSIAN GREENRAIL";
/// The same for the providers of models.
const PROVIDERS: &str = "ANTHROPIC CLAUDE OPENAI CODEX AZURE_OPENAI GEMINI GOOGLE_API GOOGLE_GENERATIVE_AI OPENROUTER \
    MISTRAL GROQ CEREBRAS XAI DEEPSEEK TOGETHER FIREWORKS COHERE PERPLEXITY MOONSHOT KIMI MINIMAX ZAI OPENCODE \
    AI_GATEWAY COPILOT CURSOR AWS_BEARER";
const SSH_AGENT: &str = "SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS";
const BUILD_FOLDERS: &str = "CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR UV_PROJECT_ENVIRONMENT";

/// Removes the variables that a call must not see, and collects the secrets among all of them.
pub fn filter(variables: impl IntoIterator<Item = (OsString, OsString)>, rules: &FilterRules) -> Filtered {
    let variables: Variables = variables.into_iter().collect();
    // A checkout that contains the home folder, such as one for dotfiles, also contains the user's tools. Variables
    // that point into it are kept.
    let holds_home =
        |root: &Path| variables.get(OsStr::new("HOME")).is_some_and(|home| Path::new(home).starts_with(root));
    let checkouts: Vec<PathBuf> = rules
        .checkouts
        .iter()
        .map(|root| normalized(root))
        .filter(|root| root.is_absolute() && !holds_home(root))
        .collect();

    let mut filtered = Filtered { kept: Variables::new(), removed: Vec::new(), secrets: Vec::new() };
    for (key, value) in variables.clone() {
        let name = key.to_string_lossy().into_owned();
        let text = value.to_string_lossy();
        filtered.secrets.extend(secrets_of(&name, &text));
        if rules.withhold.contains(&name) || rules.provider_keys.contains(&name) {
            filtered.secrets.extend(secrets::worth_masking(&text));
        }
        let (kept, reason) = if rules.pass_env.contains(&name) || rules.provider_keys.contains(&name) {
            (Some(value), None)
        } else if let Some(reason) = reason_to_withhold(&name, &value, rules) {
            (None, Some(reason))
        } else if is_withheld_secret(&name, &variables, rules) {
            (None, Some(RemovalReason::LooksSecret))
        } else {
            outside_checkouts(value, &checkouts)
        };
        if let Some(value) = kept {
            filtered.kept.insert(key, value);
        }
        // `PWD` and `OLDPWD` are not worth reporting: every shell sets them, and a call gets a `PWD` of its own.
        if let Some(reason) = reason
            && name != "PWD"
            && name != "OLDPWD"
        {
            filtered.removed.push(Removed { name, reason });
        }
    }
    filtered.secrets.sort_unstable();
    filtered.secrets.dedup();
    filtered
}

/// Finds a program on the `PATH` among `variables`. A relative path starts at `dir`.
pub fn find_program(variables: &Variables, program: &str, dir: &Path) -> Option<PathBuf> {
    which::which_in(program, variables.get(OsStr::new("PATH")), dir).ok()
}

/// An AWS key's id is no secret. But with only half of a key, a program fails where it would have done without.
fn is_withheld_secret(name: &str, variables: &Variables, rules: &FilterRules) -> bool {
    let name = if name == "AWS_ACCESS_KEY_ID" { "AWS_SECRET_ACCESS_KEY" } else { name };
    let value_of = |name: &str| variables.get(OsStr::new(name)).map(|value| value.to_string_lossy().into_owned());
    let is_passed = rules.pass_env.iter().chain(&rules.provider_keys).any(|passed| passed == name);
    !is_passed && value_of(name).is_some_and(|value| is_sensitive(name, &value, value_of))
}

fn reason_to_withhold(name: &str, value: &OsStr, rules: &FilterRules) -> Option<RemovalReason> {
    let among = |names: &str| names.split(' ').any(|known| known == name);
    let secret_of = |services: &str| {
        secrets::looks_secret(name)
            && services.split(' ').any(|service| name.strip_prefix(service).is_some_and(|rest| rest.starts_with('_')))
    };
    if name.starts_with("GIT_") && !among(HARMLESS_GIT) {
        Some(RemovalReason::Git)
    } else if among(SSH_AGENT) {
        Some(RemovalReason::SshAgent)
    } else if secret_of(PROVIDERS) && !is_switch_or_count(value) {
        Some(RemovalReason::ProviderKey)
    } else if among(CREDENTIALS)
        || secret_of(FORGES_AND_TRACKERS)
        || name.ends_with("_GITHUB_TOKEN")
        || rules.withhold.iter().any(|withheld| withheld == name)
    {
        Some(RemovalReason::Credential)
    } else if among(BUILD_FOLDERS) && (Path::new(value).is_absolute() || Path::new(value).starts_with("..")) {
        Some(RemovalReason::SharedBuildFolder)
    } else {
        None
    }
}

/// Whether the value is a boolean or a number. Such a value is not a key, whatever its name, as in
/// `CLAUDE_CODE_SKIP_BEDROCK_AUTH=1`.
fn is_switch_or_count(value: &OsStr) -> bool {
    let is_switch = ["true", "false", "yes", "no", "on", "off"].iter().any(|word| value.eq_ignore_ascii_case(word));
    is_switch || value.to_str().is_some_and(|text| text.parse::<u32>().is_ok())
}

/// Treats the value as a list of paths, like `PATH`, and removes those inside a checkout. Returns what is left, if
/// anything, and the reason if something was removed.
fn outside_checkouts(value: OsString, checkouts: &[PathBuf]) -> (Option<OsString>, Option<RemovalReason>) {
    let inside = |path: &Path| checkouts.iter().any(|root| normalized(path).starts_with(root));
    let (dropped, rest): (Vec<_>, Vec<_>) = std::env::split_paths(&value).partition(|entry| inside(entry));
    if dropped.is_empty() {
        // Test the whole value too, because splitting breaks up a path that has a colon in it.
        return if inside(Path::new(&value)) { (None, Some(RemovalReason::InCheckout)) } else { (Some(value), None) };
    }
    match std::env::join_paths(rest) {
        Ok(rest) if !rest.is_empty() => (Some(rest), Some(RemovalReason::EntriesInCheckout)),
        _ => (None, Some(RemovalReason::InCheckout)),
    }
}

/// Resolves `..` in a path without looking at the disk.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir || !normal.pop() {
            normal.push(component);
        }
    }
    normal
}

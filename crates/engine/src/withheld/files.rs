//! The files and folders that hold the user's credentials, which no call may read unless it has a reason to.

use super::places;
use crate::files::{path_text, read_regular};
use greenrail_exec::env::{self, Variables};
use greenrail_languages::symptoms::Login;
use greenrail_types::withheld::Withheld;
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// The files that no program asks for by a message of its own. See [`places::resolve`] for the spelling.
const OTHERS: &str = "\
    .gnupg $GNUPGHOME .password-store $PASSWORD_STORE_DIR .local/share/gopass .local/share/keyrings .local/share/kwalletd
    .local/share/python_keyring .config/op .op .config/1Password .config/Bitwarden .config/Bitwarden+CLI .config/sops/age
    $SOPS_AGE_KEY_FILE .vault-token .authinfo .authinfo.gpg .secrets

    .config/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml .config/glab-cli $GLAB_CONFIG_DIR .config/hub .config/tea
    .config/github-copilot

    .oci .aliyun .config/doctl .config/hcloud .config/scw .config/openstack .s3cfg .boto .config/rclone $RCLONE_CONFIG
    .terraformrc .terraform.d/credentials.tfrc.json $TF_CLI_CONFIG_FILE .pulumi/credentials.json .fly/config.yml
    .config/netlify .local/share/com.vercel.cli .config/.wrangler/config .wrangler/config .config/stripe .databrickscfg
    .snowflake .dbt/profiles.yml .sentryclirc .config/configstore/firebase-tools.json .kaggle
    .cache/huggingface/token .cache/huggingface/stored_tokens $HF_HOME/token $HF_HOME/stored_tokens
    .my.cnf .mylogin.cnf .pypirc .gem/credentials .local/share/gem/credentials

    .mozilla .thunderbird .librewolf .config/mozilla .config/google-chrome .config/chromium .config/BraveSoftware
    .config/microsoft-edge .config/vivaldi .config/opera .config/Slack .config/discord .config/Signal
    snap/firefox/common snap/chromium/common .var/app/org.mozilla.firefox .var/app/com.google.Chrome
    Library/Cookies Library/Safari Library/Application+Support/Firefox Library/Application+Support/Google/Chrome
    Library/Application+Support/BraveSoftware Library/Application+Support/Microsoft+Edge Library/Application+Support/Arc

    .bash_history .zsh_history .zhistory .histfile .sh_history .zsh_sessions .bash_sessions $HISTFILE
    .local/share/fish/fish_history .local/share/atuin .python_history .node_repl_history .irb_history .psql_history
    .mysql_history .rediscli_history .sqlite_history .viminfo";

const LOGINS: [Login; 8] = [
    Login::Aws,
    Login::Google,
    Login::Azure,
    Login::Kubernetes,
    Login::Ssh,
    Login::Postgres,
    Login::Https,
    Login::ContainerRegistry,
];

const SHELL_START_UP: &str = ".profile .bashrc .bash_profile .bash_login .bash_aliases .zshenv .zprofile .zshrc .zlogin
    $ZDOTDIR/.zshenv $ZDOTDIR/.zprofile $ZDOTDIR/.zshrc .config/fish/config.fish .config/fish/fish_variables";

const LARGEST_SETTINGS: u64 = 1 << 20;

/// Where the credential for a login is kept.
pub(crate) fn of_login(login: Login, variables: &Variables) -> Vec<PathBuf> {
    let places = match login {
        Login::Aws => ".aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE",
        Login::Google => ".config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS",
        Login::Azure => ".azure $AZURE_CONFIG_DIR $AZURE_CLIENT_CERTIFICATE_PATH $AZURE_FEDERATED_TOKEN_FILE",
        Login::Kubernetes => ".kube $KUBECONFIG",
        Login::Ssh => ".ssh",
        Login::Postgres => ".pgpass $PGPASSFILE .pg_service.conf $PGSERVICEFILE",
        Login::Https => ".netrc $NETRC .git-credentials .config/git/credentials",
        Login::ContainerRegistry => {
            ".docker/config.json $DOCKER_CONFIG/config.json .config/containers/auth.json $REGISTRY_AUTH_FILE
             $XDG_RUNTIME_DIR/containers/auth.json .config/helm/registry/config.json"
        }
    };
    let mut paths = places::resolve(places, variables);
    if login == Login::ContainerRegistry {
        // Docker's file also says which engine to use, so it stays in sight unless it has a login in it.
        paths.retain(|path| read_text(path).is_some_and(|text| text.contains("\"auth\"") || text.contains("token\"")));
    }
    paths
}

/// The variables that can stand in for those files.
pub(crate) fn variables_of_login(login: Login) -> &'static [&'static str] {
    match login {
        Login::Aws => {
            &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"]
        }
        Login::Google => &["CLOUDSDK_AUTH_ACCESS_TOKEN"],
        Login::Azure => &["AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD"],
        Login::Ssh => &["SSH_AUTH_SOCK"],
        Login::Postgres => &["PGPASSWORD"],
        Login::ContainerRegistry => &["DOCKER_AUTH_CONFIG"],
        Login::Kubernetes | Login::Https => &[],
    }
}

pub(crate) fn of_greenrail(variables: &Variables) -> Vec<PathBuf> {
    places::resolve(".config/greenrail/config.toml .greenrail-token", variables)
}

/// The shell's start-up files that spell out a secret. An agent's shell would read them, and get back what was withheld.
pub(crate) fn shell_files_with_secrets(variables: &Variables) -> Vec<PathBuf> {
    let value_of = |name: &str| variables.get(OsStr::new(name)).map(path_text);
    let is_secret = |name: &str, value: &str| {
        let is_variable = !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        is_variable && !value.contains(['$', '`']) && env::is_sensitive(name, value, value_of)
    };
    let known: Vec<_> =
        variables.iter().flat_map(|(name, value)| env::secrets_of(&path_text(name), &path_text(value))).collect();
    let mut files = places::resolve(SHELL_START_UP, variables);
    files.retain(|path| {
        let text = read_text(path).unwrap_or_default();
        known.iter().any(|secret| text.contains(secret))
            || env::dotenv(&text).iter().any(|(_, name, value)| is_secret(name, value))
    });
    files
}

/// Every place of a credential, whether or not anything is there.
pub(crate) fn credentials(variables: &Variables) -> Vec<PathBuf> {
    let logins = LOGINS.into_iter().flat_map(|login| of_login(login, variables));
    logins.chain(places::resolve(OTHERS, variables)).collect()
}

/// Whether there is something at `path` that can be hidden by itself. A variable may name a device, as in
/// `HISTFILE=/dev/null`, or the whole home folder. What lies in the checkout is the sandbox's own business, and in a
/// workspace that path may be a tracked file.
pub(crate) fn can_hide(path: &Path, checkout: &Path, variables: &Variables) -> bool {
    let home = places::home(variables).unwrap_or(checkout);
    let is_in_checkout = path.starts_with(checkout) && !home.starts_with(checkout);
    let holds_too_much = home.starts_with(path) || checkout.starts_with(path);
    !is_in_checkout && !holds_too_much && path.metadata().is_ok_and(|found| found.is_file() || found.is_dir())
}

pub(crate) fn is_in_home(path: &Path, variables: &Variables) -> bool {
    places::home(variables).is_some_and(|home| path.starts_with(home))
}

/// The name under which a person is asked about a hidden path.
pub(crate) fn name_of(path: &Path, variables: &Variables) -> Withheld {
    let in_home = places::home(variables).and_then(|home| path.strip_prefix(home).ok());
    Withheld::File(in_home.map_or_else(|| path_text(path), |rest| path_text(Path::new("~").join(rest))))
}

/// The files among the secrets that a person has let through.
pub(crate) fn allowed(secrets: &[Withheld], variables: &Variables) -> Vec<PathBuf> {
    let path = |secret: &Withheld| match secret {
        Withheld::File(name) => Some(places::from_tilde(Path::new(name), variables)),
        Withheld::Variable(_) | Withheld::Dotenv(_) => None,
    };
    secrets.iter().filter_map(path).collect()
}

/// Reads a file of settings, which may be a link into the user's dotfiles.
pub(super) fn read_text(path: &Path) -> Option<String> {
    let bytes = read_regular(&path.canonicalize().ok()?, LARGEST_SETTINGS)?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

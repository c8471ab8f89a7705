//! The credentials of package registries. Set-up, checks and hooks get them. An agent gets only the registries' addresses.

use super::{files::read_text, places};
use greenrail_exec::env::{Variables, without_logins};
use std::path::{Path, PathBuf};

/// One tool's settings in the home folder. See [`places::resolve`] for the spelling.
struct Settings {
    /// The one that the tool prefers comes first.
    places: &'static str,
    /// The variable that makes the tool read another file, and what stands before the path in it.
    redirect: Option<(&'static str, &'static str)>,
}

const SETTINGS: &[Settings] = &[
    Settings {
        places: "$npm_config_userconfig $NPM_CONFIG_USERCONFIG .npmrc",
        redirect: Some(("npm_config_userconfig", "")),
    },
    Settings {
        places: "$PIP_CONFIG_FILE .config/pip/pip.conf .pip/pip.conf Library/Application+Support/pip/pip.conf",
        redirect: Some(("PIP_CONFIG_FILE", "")),
    },
    Settings { places: "$UV_CONFIG_FILE .config/uv/uv.toml", redirect: Some(("UV_CONFIG_FILE", "")) },
    Settings { places: "$BUNDLE_USER_CONFIG .bundle/config", redirect: Some(("BUNDLE_USER_CONFIG", "")) },
    Settings { places: ".m2/settings.xml", redirect: Some(("MAVEN_ARGS", "-s ")) },
    Settings {
        places: ".yarnrc.yml .yarnrc .bunfig.toml .config/pnpm/rc .cargo/config.toml $CARGO_HOME/config.toml
                 .gradle/gradle.properties $GRADLE_USER_HOME/gradle.properties .nuget/NuGet/NuGet.Config
                 .config/NuGet/NuGet.Config .config/go/env",
        redirect: None,
    },
];

/// Files that hold nothing but credentials.
const CREDENTIALS: &str =
    ".cargo/credentials.toml .cargo/credentials $CARGO_HOME/credentials.toml $CARGO_HOME/credentials
    .config/pypoetry/auth.toml .local/share/uv/credentials .m2/settings-security.xml .composer/auth.json
    .config/composer/auth.json $COMPOSER_HOME/auth.json";

/// The files of a checkout that may name the variable with a registry's token.
const PROJECT_SETTINGS: &str = ".npmrc .yarnrc.yml .yarnrc bunfig.toml pip.conf requirements.txt requirements-dev.txt Pipfile \
    .mvn/settings.xml settings.xml settings.gradle settings.gradle.kts build.gradle build.gradle.kts nuget.config \
    NuGet.Config NuGet.config Gemfile";

/// How the names start that tools read by themselves. Those that serve only to publish are left out.
const VARIABLE_STARTS: &str = "NPM_TOKEN NPM_AUTH_TOKEN NODE_AUTH_TOKEN NPM_CONFIG_ PNPM_CONFIG_ YARN_NPM_ YARN_REGISTRY \
    COREPACK_NPM_ BUN_CONFIG_ PIP_ UV_INDEX UV_EXTRA_INDEX_URL UV_DEFAULT_INDEX POETRY_HTTP_BASIC_ CARGO_REGISTRIES_ \
    GOPROXY GOAUTH BUNDLE_ COMPOSER_AUTH ORG_GRADLE_PROJECT_ MVNW_ NUGETPACKAGESOURCECREDENTIALS_ VSS_NUGET_";
/// A variable with one of these in its name is no registry's, whichever file names it.
const OTHER_PURPOSES: &[&str] = &["AWS_", "AZURE_CLIENT", "CLOUDSDK_", "SIGN", "GPG", "PUBLISH", "KEYSTORE"];

const SECRET_KEYS: &[&str] = &["_auth", "authident", "token", "password", "passphrase", "secret", "apikey", "api_key"];

/// Those of the withheld variables `names` that are a registry's. The settings are read from the user's checkout, which
/// no agent can edit.
pub(crate) fn variables_among(mut names: Vec<String>, checkout: &Path, user: &Variables) -> Vec<String> {
    names.retain(|name| !OTHER_PURPOSES.iter().any(|purpose| name.to_ascii_uppercase().contains(purpose)));
    if names.is_empty() {
        return names;
    }
    let own = SETTINGS.iter().flat_map(|settings| places::resolve(settings.places, user));
    let files = own.chain(PROJECT_SETTINGS.split_whitespace().map(|name| checkout.join(name)));
    let texts: Vec<_> = files.filter_map(|path| read_text(&path)).collect();
    let words = || texts.iter().flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    names.retain(|name| {
        let upper = name.to_ascii_uppercase();
        VARIABLE_STARTS.split_whitespace().any(|start| upper.starts_with(start)) || words().any(|word| word == name)
    });
    names
}

/// What an agent gets in place of such a variable: an address without its login, or else an empty value. Yarn refuses
/// to start if its settings name a variable that is not set.
pub(crate) fn stand_in(value: &str) -> String {
    let bare = without_logins(value);
    if bare == value { String::new() } else { bare }
}

/// The files to hide from an agent, and what it gets instead.
#[derive(Default)]
pub(crate) struct ForAgent {
    pub hidden: Vec<PathBuf>,
    pub copies: Vec<SettingsCopy>,
}

/// A tool's settings without their credentials.
pub(crate) struct SettingsCopy {
    pub original: PathBuf,
    pub text: String,
    /// The variable that points the tool to the copy, and what stands before the path in it.
    pub redirect: (&'static str, &'static str),
}

pub(crate) fn for_agent(user: &Variables) -> ForAgent {
    let mut found = ForAgent { hidden: places::resolve(CREDENTIALS, user), copies: Vec::new() };
    for settings in SETTINGS {
        let files =
            places::resolve(settings.places, user).into_iter().filter_map(|path| Some((read_text(&path)?, path)));
        for (position, (text, path)) in files.enumerate() {
            let bare = without_credentials(&text);
            if bare == text {
                continue;
            }
            if let (0, Some(redirect)) = (position, settings.redirect) {
                found.copies.push(SettingsCopy { original: path.clone(), text: bare, redirect });
            }
            found.hidden.push(path);
        }
    }
    found
}

fn without_credentials(settings: &str) -> String {
    let mut text = without_logins(settings);
    if text.trim_start_matches(['\u{feff}', ' ', '\n']).starts_with('<') {
        for element in ["password", "passphrase", "httpHeaders"] {
            text = without_contents(&text, element);
        }
        return text
            .split_inclusive('\n')
            .filter(|line| !line.contains("Password\"") || line.contains("\"%"))
            .collect();
    }
    text.split_inclusive('\n').filter(|line| !is_credential(line)).collect()
}

/// Empties each XML element of this name, unless it only refers to a variable.
fn without_contents(xml: &str, element: &str) -> String {
    let start = format!("<{element}>");
    let end = format!("</{element}>");
    let mut parts = xml.split(&start);
    let mut bare = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        bare += &start;
        bare += part.find(&end).filter(|at| !part[..*at].contains("${")).map_or(part, |at| &part[at..]);
    }
    bare
}

/// Whether a line of an INI, TOML, YAML or properties file holds a credential, and does not just refer to a variable.
fn is_credential(line: &str) -> bool {
    let Some((key, value)) = line.split_once(": ").or(line.rsplit_once(" = ")).or(line.split_once('=')) else {
        return line.contains(":_auth");
    };
    // Bundler's keys for logins are host names, as in `BUNDLE_GEMS__EXAMPLE__COM`.
    let is_host = key.strip_prefix("BUNDLE_").is_some_and(|rest| {
        rest.contains("__")
            && !["MIRROR__", "BUILD__", "LOCAL__", "GEM__", "PATH__"].iter().any(|it| rest.starts_with(it))
    });
    let key = key.to_ascii_lowercase();
    (is_host || SECRET_KEYS.iter().any(|secret| key.contains(secret))) && !value.contains("${")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_lose_their_credentials_and_keep_their_addresses() {
        for (settings, bare) in [
            (
                "registry=https://r.test/\n//r.test/:_authToken=abc==\nalways-auth=true\n",
                "registry=https://r.test/\nalways-auth=true\n",
            ),
            (
                "[global]\nindex-url = https://token:abc@r.test/simple\n",
                "[global]\nindex-url = https://r.test/simple\n",
            ),
            ("---\nBUNDLE_GEMS__R__TEST: \"me:abc\"\nBUNDLE_JOBS: \"4\"\n", "---\nBUNDLE_JOBS: \"4\"\n"),
            ("<s><password>\nabc</password><url>u</url></s>", "<s><password></password><url>u</url></s>"),
            ("[registries]\nours = { index = \"i\", token = \"abc\" }\n", "[registries]\n"),
        ] {
            assert_eq!(without_credentials(settings), bare);
        }
        for plain in [
            "//r.test/:_authToken=${NPM_TOKEN}\n",
            "credential-provider = \"cargo:token\"\n",
            "<password>${env.P}</password>",
        ] {
            assert_eq!(without_credentials(plain), plain);
        }
    }
}

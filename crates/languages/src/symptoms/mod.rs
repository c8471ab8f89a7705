//! Recognises the messages with which tools say that the machine, and not the code, keeps them from working.
//!
//! A symptom is only what the output claims. The caller checks it against the machine.

mod refusals;
#[cfg(test)]
mod tests;

use crate::files::pattern;
use regex::{Captures, Regex};
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    DiskFull,
    NoContainerEngine,
    /// The line that says which version is needed.
    WrongToolchain(String),
    /// Reading or writing this absolute path was refused.
    Refused(String),
    MissingPathDependency(String),
    NoCredentials(Login),
    MissingProgram(String),
    MissingDevelopmentFile(String),
    MissingSharedLibrary(String),
    HostUnreachable(Option<String>),
    ServiceDown {
        service: Option<&'static str>,
        address: Option<String>,
    },
}

/// What a program could not log in to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Login {
    Aws,
    Google,
    Azure,
    Kubernetes,
    Ssh,
    Postgres,
    /// A git server or a package index.
    Https,
    ContainerRegistry,
}

type Reading = fn(&Captures) -> Option<Symptom>;

/// Patterns for the symptoms that explain any other in the same output. A pattern's first group that matches is its
/// subject.
const DECISIVE: &[(&str, Reading)] = &[
    (r"(?i-u)no space left on device|disk quota exceeded|database or disk is full", |_| Some(Symptom::DiskFull)),
    (
        r"(?x-u) (Cannot\ connect|permission\ denied\ while\ trying\ to\ connect|failed\ to\ connect)
            \ to\ (the\ [Dd]ocker\ (daemon|API)|Podman)
        | Could\ not\ find\ a\ (valid\ Docker\ environment|working\ container\ runtime\ strategy)
        | Error\ while\ fetching\ server\ API\ version | rootless\ Docker\ not\ found
        | (ENOENT|EACCES|ECONNREFUSED|dial\ unix)\ [!-~]*(docker|podman)\.sock",
        |_| Some(Symptom::NoContainerEngine),
    ),
    (
        r#"(?mx) ^ .* (?: requires\ rustc\ [0-9] | feature\ `edition20[0-9]+`\ is\ required
        | lock\ file\ version\ `?[0-9]+`?\ (?:requires|was\ found) | toolchain\ '[^']+'\ is\ not\ installed
        | requires\ go\ >=\ [0-9] | go:\ download\ go[0-9.]+\ .*toolchain\ not\ available
        | requires\ a\ different\ Python | Python\ version\ [0-9.]+\ is\ not\ supported\ by\ the\ project
        | No\ interpreter\ found\ for\ Python | pyenv:\ version\ `[^']+'\ is\ not\ installed
        | (?:error|ERR!)\ notsup\ Required: | The\ engine\ "node"\ is\ incompatible | ERR_PNPM_UNSUPPORTED_ENGINE
        | release\ version\ [0-9]+\ not\ supported | invalid\ (?:target|source)\ release:
        | compiled\ by\ a\ more\ recent\ version\ of\ the\ Java\ Runtime | Unsupported\ class\ file\ major\ version
        | Cannot\ find\ a\ Java\ installation\ on\ your\ machine | Detected\ (?:JDK|Maven)\ [Vv]ersion.*not\ in\ the\ allowed\ range
        | Your\ Ruby\ version\ is\ .*but\ your\ Gemfile | requires\ [Rr]uby\ version\ [<>~=]
        | CMake\ [0-9.]+\ or\ higher\ is\ required | NETSDK1045 | A\ compatible\ \.NET\ SDK\ was\ not\ found
        | version\ `GLIBC(?:XX)?_[0-9.]+'\ not\ found ) .* $"#,
        |found| Some(Symptom::WrongToolchain(greenrail_types::text::headline(found[0].trim(), 200))),
    ),
];

/// The patterns that count after a refused path, the more telling first.
const OTHERS: &[(&str, Reading)] = &[
    (
        r#"(?mx) failed\ to\ load\ (?:source|manifest)\ for\ dependency (?s:.*?) failed\ to\ read\ `([^`]+)/Cargo\.toml`
            \n+ Caused\ by: \n\ +No\ such\ file
        | replacement\ directory\ (\.\./[^\ \n]+)\ does\ not\ exist | \(replaced\ by\ (\.\./[^)]+)\):\ reading\ .*no\ such\ file
        | ERROR:\ (\.\./[^\ ]+)\ is\ not\ a\ valid\ editable | File\ '(\.\./[^']+)'\ does\ not\ exist
        | Distribution\ not\ found\ at:\ file://([^\ \n]+) | Path\ ([^\ ]+)\ for\ [^\ ]+\ does\ not\ exist
        | Could\ not\ install\ from\ "([^"]+)"\ as\ it\ does\ not | The\ path\ `([^`]+)`\ does\ not\ exist"#,
        |found| subject(found).map(Symptom::MissingPathDependency),
    ),
    (
        r"(?x) Unable\ to\ locate\ credentials | NoCredentialProviders | Could\ not\ load\ credentials\ from\ any\ providers
        | The\ config\ profile\ \([^)]*\)\ could\ not\ be\ found | Unable\ to\ load\ (?:AWS\ )?credentials\ from\ any",
        |_| Some(Symptom::NoCredentials(Login::Aws)),
    ),
    (r"DefaultCredentialsError|ould not (?:find|load the) default credentials", |_| {
        Some(Symptom::NoCredentials(Login::Google))
    }),
    (r"DefaultAzureCredential failed|Please run 'az login'", |_| Some(Symptom::NoCredentials(Login::Azure))),
    (r"Invalid kube-config file|invalid configuration: no configuration has been provided", |_| {
        Some(Symptom::NoCredentials(Login::Kubernetes))
    }),
    (r"Permission denied \(publickey|Host key verification failed", |_| Some(Symptom::NoCredentials(Login::Ssh))),
    (r"fe_sendauth: no password supplied", |_| Some(Symptom::NoCredentials(Login::Postgres))),
    (
        r"could not read (?:Username|Password) for 'http|HTTP error 401 while getting|401 Error, Credentials not correct",
        |_| Some(Symptom::NoCredentials(Login::Https)),
    ),
    (r"pull access denied for|no basic auth credentials", |_| Some(Symptom::NoCredentials(Login::ContainerRegistry))),
    (
        r#"(?mx) (?:^|:\ ) ([A-Za-z0-9_.+-]+):\ (?:[Cc]ommand\ not\ found|command\ not\ found\.) \r?$
        | :\ [0-9]+:\ (?:exec:\ )? ([A-Za-z0-9_.+-]+):\ not\ found \r?$ | sh:\ ([A-Za-z0-9_.+-]+):\ not\ found \r?$
        | command\ not\ found:\ ([A-Za-z0-9_.+-]+) \r?$
        | (?:env|^g?make(?:\[[0-9]+\])?):\ ['‘]?([A-Za-z0-9_.+-]+)['’]?:\ No\ such\ file\ or\ directory
        | spawn(?:Sync)?\ ([A-Za-z0-9_.+-]+)\ ENOENT | exec:\ "([A-Za-z0-9_.+-]+)":\ executable\ file\ not\ found
        | Cannot\ run\ program\ "([A-Za-z0-9_.+-]+)" | Executable\ `([A-Za-z0-9_.+-]+)`\ not\ found
        | _execute_child (?s:.*?) No\ such\ file\ or\ directory:\ '([A-Za-z0-9_.+-]+)'
        | linker\ `([A-Za-z0-9_.+-]+)`\ not\ found | failed\ to\ find\ tool\ "([A-Za-z0-9_.+-]+)"
        | Failed\ to\ spawn:\ `([A-Za-z0-9_.+-]+)` | '(cargo-[a-z-]+|rustfmt)'\ is\ not\ installed
        | python[0-9.]*:\ No\ module\ named\ ([A-Za-z0-9_]+) \r?$
        | '(git-lfs)'\ was\ not\ found\ on\ your\ path | ^`(pre-commit)`\ not\ found"#,
        |found| subject(found).map(Symptom::MissingProgram),
    ),
    (r"error: no such command: `([a-z0-9-]+)`", |found| Some(Symptom::MissingProgram(format!("cargo-{}", &found[1])))),
    (
        // A header in quotes is the project's own.
        r#"(?mx) fatal\ error:\ '?([A-Za-z0-9_./+-]+)'?(?::\ No\ such\ file\ or\ directory|\ file\ not\ found)\r?\n [^\n]* include\ *<
        | (?:cannot\ find|library\ not\ found\ for|unable\ to\ find\ library)\ (-l[A-Za-z0-9_.+-]+)
        | Package\ ([A-Za-z0-9_.+-]+)\ was\ not\ found\ in\ the\ pkg-config | The\ system\ library\ `([^`]+)`\ required
        | Error\ at\ .*FindPackageHandleStandardArgs.*\n\ +Could\ NOT\ find\ ([A-Za-z0-9_]+)
        | Could\ not\ find\ directory\ of\ (OpenSSL)\ installation | fatal\ error:\ '?(Python\.h)"#,
        |found| subject(found).map(Symptom::MissingDevelopmentFile),
    ),
    (r"([A-Za-z0-9_.+-]+\.so[0-9.]*): cannot open shared object file|Library not loaded: ([!-~]+)", |found| {
        subject(found).map(Symptom::MissingSharedLibrary)
    }),
    (
        r#"(?x) Could\ not\ resolve\ (?:host|proxy):\ ([A-Za-z0-9.-]+) | getaddrinfo\ (?:ENOTFOUND|EAI_AGAIN)\ ([A-Za-z0-9.-]+)
        | dial\ tcp:\ lookup\ ([A-Za-z0-9.-]+) | UnknownHostException:\ ([A-Za-z0-9.-]+) | Unknown\ host\ ([A-Za-z0-9.-]+)
        | Failed\ to\ resolve\ '([A-Za-z0-9.-]+)' | Could\ not\ reach\ host\ ([A-Za-z0-9.-]*[a-z])
        | (?:error|ERR!)\ .*request\ to\ https?://([A-Za-z0-9.:-]+)[^\ ]*\ failed,\ reason
        | ERR_PNPM_META_FETCH_FAIL.*GET\ https?://([A-Za-z0-9.:-]+)
        | Unable\ to\ load\ the\ service\ index\ for\ source\ https?://([A-Za-z0-9.:-]+)
        | Could\ not\ transfer\ .*\(https?://([A-Za-z0-9.:-]+).*(?:Connection\ refused|timed\ out|name\ resolution)"#,
        |found| Some(Symptom::HostUnreachable(subject(found))),
    ),
    (
        r"(?x) Temporary\ failure\ in\ name\ resolution | Name\ or\ service\ not\ known | [Nn]etwork\ is\ unreachable
        | failed\ to\ lookup\ address\ information | Retrying\ .*after\ connection\ broken\ by (?s:.*) from\ versions:\ none
        | failed\ to\ download\ from\ `http[^`]*` \n+ Caused\ by: \n\ +\[(?:7|28)\]",
        |_| Some(Symptom::HostUnreachable(None)),
    ),
    (
        r"(?m)^.*(?:[Cc]onnection refused|ECONNREFUSED|Connection to [!-~]+ refused|Failed to connect to [!-~]+ port|Can't connect to (?:local )?(?:MySQL )?server|server on socket .* failed: No such file|Communications link failure).*$",
        |found| Some(service_down(&found[0])),
    ),
];

/// Well-known services, with their usual port and the word by which their clients' messages name them.
const SERVICES: &[(&str, &str, &str)] = &[
    ("PostgreSQL", "5432", "connection to server"),
    ("MySQL", "3306", "mysql"),
    ("Redis", "6379", "redis"),
    ("MongoDB", "27017", "mongo"),
    ("RabbitMQ", "5672", "amqp"),
    ("Elasticsearch", "9200", "elasticsearch"),
    ("Kafka", "9092", "kafka"),
    ("Memcached", "11211", "memcache"),
];

/// The symptoms in a failed program's output, the most telling first.
pub fn find(output: &str) -> Vec<Symptom> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern("\x1b\\[[0-9;]*[A-Za-z]"));
    static COMPILED: LazyLock<[Vec<(Regex, Reading)>; 2]> = LazyLock::new(|| {
        [DECISIVE, OTHERS].map(|table| table.iter().map(|(source, read)| (pattern(source), *read)).collect())
    });
    let output = COLOUR.replace_all(output, "");
    let matches = |table: &[(Regex, Reading)]| -> Vec<Symptom> {
        table.iter().flat_map(|(regex, read)| regex.captures_iter(&output).filter_map(|found| read(&found))).collect()
    };
    let [decisive, others] = &*COMPILED;
    let mut symptoms = matches(decisive);
    symptoms.extend(refusals::paths(&output).map(Symptom::Refused));
    symptoms.extend(matches(others));
    symptoms.dedup();
    symptoms
}

fn subject(found: &Captures) -> Option<String> {
    found.iter().skip(1).flatten().next().map(|group| group.as_str().to_owned())
}

fn service_down(line: &str) -> Symptom {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(localhost|[0-9]+(?:\.[0-9]+){3}|\[?::1\]?)[^0-9]{0,12}?(?:\([^)]*\), )?(?::|port[ =]|/)([0-9]{2,5})"#,
        )
    });
    let found = ADDRESS.captures(line);
    let port = found.as_ref().map(|found| &found[2]);
    let line = line.to_lowercase();
    let known = SERVICES.iter().find(|(_, usual_port, word)| port == Some(usual_port) || line.contains(word));
    let address = found.as_ref().map(|found| format!("{}:{}", &found[1], &found[2]));
    Symptom::ServiceDown { service: known.map(|(name, ..)| *name), address }
}

//! The shell gate's rules for well-known tools such as npm, cargo and docker: which of their subcommands publish or
//! deploy, and which download.

use super::{
    CheckResult, CommandChecker, GateRefusal,
    words::{Arg, WordKind, is_one_of},
};

/// Each row has programs and their subcommands, both separated by spaces. `a/b` means the subcommand `b` under `a`.
type Table = &'static [(&'static str, &'static str)];

const PUBLISHES: Table = &[
    ("npm pnpm yarn bun lerna", "publish unpublish deprecate deploy run/publish run/deploy run-script/publish"),
    ("npm pnpm yarn", "run-script/deploy npm/publish dist-tag/add"),
    ("cargo", "publish yank owner release"),
    ("twine", "upload"),
    ("uv poetry hatch flit pdm maturin deno jsr changeset vsce ovsx dotnet sbt dart flutter", "publish"),
    ("dotnet nuget gem pod", "push yank nuget/push trunk/push"),
    ("mix", "hex.publish"),
    ("docker podman buildah nerdctl", "push image/push manifest/push compose/push stack/deploy"),
    ("kubectl oc", "apply create delete replace patch scale set rollout/restart rollout/undo"),
    ("helm", "install upgrade uninstall rollback push"),
    ("terraform tofu terragrunt pulumi cdk", "apply destroy up deploy"),
    ("vercel netlify firebase wrangler fly flyctl serverless sls sam eb cap kamal deno", "deploy publish pages/deploy"),
    ("gcloud az", "deploy app/deploy run/deploy functions/deploy webapp/deploy webapp/up"),
    ("aws", "deploy cloudformation/deploy s3/sync lambda/update-function-code ecs/update-service"),
    ("jj", "git/push"),
    ("gt", "submit ss"),
    ("hub", "push pull-request"),
    ("mkdocs", "gh-deploy"),
    ("goreleaser", "release"),
];

const DOWNLOADS: Table = &[
    ("npm pnpm yarn bun", "install i ci add update up upgrade dlx create"),
    ("pip pipx", "install download"),
    ("uv poetry pdm pipenv", "add sync install lock update pip/install pip/sync tool/install python/install"),
    ("cargo", "install add fetch update search vendor"),
    ("rustup", "install update toolchain/install component/add target/add"),
    ("go", "get install mod/download mod/tidy"),
    ("gem bundle composer", "install update add require"),
    ("apt apt-get dnf yum apk zypper brew conda mamba micromamba", "install add update upgrade create"),
    ("docker podman", "pull image/pull compose/pull"),
    ("gh glab", "api repo pr mr issue release run search"),
];

/// Task runners. Any of their arguments may be a target such as `deploy`.
const TASK_RUNNERS: &str = "make gmake just task rake mvn mvnw gradle gradlew nx turbo";
/// Options that are known to take no value.
const SWITCHES: &str = "-q -v -s -y -r -g --quiet --verbose --silent --yes --offline --locked --frozen";

/// The arguments that may be the subcommand, each with the arguments after it. There can be several: we do not know
/// every tool's options, so an argument after an option may be that option's value or the subcommand.
pub(super) fn subcommands(args: &[Arg]) -> Vec<(&Arg, &[Arg])> {
    let mut found = Vec::new();
    let mut may_be_value = false;
    for (index, arg) in args.iter().enumerate() {
        if arg.is_option() || arg.text.starts_with('+') {
            may_be_value = arg.is_option() && !arg.text.contains('=') && !arg.is(SWITCHES);
            continue;
        }
        found.push((arg, &args[index + 1..]));
        if !may_be_value {
            break;
        }
        may_be_value = false;
    }
    found
}

/// Whether `arg` names the subcommand `verb`. Variants such as `deploy:prod` and `deploy-docs` count as `deploy`.
fn names_verb(arg: &Arg, verb: &str) -> bool {
    let variant = |part: &str| part.strip_prefix(verb).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
    arg.text == verb || (is_one_of(verb, "deploy publish") && arg.text.split(':').any(variant))
}

/// Whether `args` invoke the subcommand `path`, which is written as in a [`Table`].
fn invokes(args: &[Arg], path: &str) -> bool {
    let (verb, under) = path.split_once('/').map_or((path, None), |(verb, under)| (verb, Some(under)));
    subcommands(args).iter().any(|(arg, rest)| names_verb(arg, verb) && under.is_none_or(|under| invokes(rest, under)))
}

fn paths(table: Table, program: &str) -> impl Iterator<Item = &'static str> {
    table.iter().filter(move |row| is_one_of(program, row.0)).flat_map(|row| row.1.split(' '))
}

/// The first subcommand of `table` that the command invokes, worded for a message.
fn find(table: Table, program: &str, args: &[Arg]) -> Option<String> {
    paths(table, program).find(|path| invokes(args, path)).map(|path| format!("{program} {}", path.replace('/', " ")))
}

impl CommandChecker<'_> {
    pub(super) fn tool(self, program: &str, args: &[Arg]) -> CheckResult {
        let has = |options| args.iter().any(|arg| arg.is(options));
        if let ("yarn", [workspace, _, rest @ ..]) = (program, args)
            && workspace.is("workspace")
        {
            return self.deeper()?.tool(program, rest);
        }
        let target = || ["deploy", "publish"].into_iter().find(|verb| args.iter().any(|arg| names_verb(arg, verb)));
        let publishes = find(PUBLISHES, program, args).or_else(|| match program {
            "semantic-release" | "release-it" | "gh-pages" | "ansible-playbook" => Some(program.to_owned()),
            "vercel" if args.is_empty() || has("--prod") => Some(program.to_owned()),
            "docker" if has("--push") => Some("docker --push".to_owned()),
            _ if is_one_of(program, TASK_RUNNERS) => target().map(|verb| format!("{program} {verb}")),
            _ => None,
        });
        let is_dry_run = |what: &String| {
            self.is_lenient() && has("--dry-run") && ["npm publish", "pnpm publish", "cargo publish"].contains(&&**what)
        };
        if let Some(what) = publishes.filter(|what| !is_dry_run(what)) {
            return Err(GateRefusal::Publishes(what));
        }
        if paths(PUBLISHES, program).next().is_some()
            && subcommands(args)
                .last()
                .is_some_and(|(last, _)| last.kind == WordKind::Expanded && last.text.contains('$'))
        {
            self.refuse_unless_lenient(GateRefusal::NotLiteral("the subcommand"))?;
        }
        // `yarn` with no arguments installs.
        let bare_yarn = || if program == "yarn" && args.is_empty() { Some(program.to_owned()) } else { None };
        match find(DOWNLOADS, program, args).or_else(bare_yarn) {
            Some(what) if !has("--offline --no-index") => self.network(&what),
            _ => Ok(()),
        }
    }
}

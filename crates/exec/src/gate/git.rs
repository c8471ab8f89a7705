//! The rules for git. A subcommand that is not listed is refused, because it may be an alias.

use super::syntax::Stdin;
use super::words::{Arg, among};
use super::{Checked, Gate, Refusal};

const PUBLISHES: &str = "push send-pack http-push send-email imap-send";
const DISCARDS: &str = "reset clean stash";
const READS: &str = "annotate apply archive blame bundle cat-file check-attr check-ignore check-mailmap \
    check-ref-format cherry count-objects describe diff diff-files diff-index diff-tree for-each-ref format-patch fsck \
    grep hash-object help interpret-trailers log ls-files ls-remote ls-tree merge-base merge-file merge-tree name-rev \
    patch-id range-diff rev-list rev-parse shortlog show show-branch show-ref status stripspace var verify-commit \
    verify-pack verify-tag version whatchanged";
const WRITES: &str = "add am bisect branch checkout checkout-index cherry-pick clone commit commit-tree config fetch gc \
    init lfs merge mktree mv notes pull read-tree rebase reflog remote repack rerere restore revert rm sparse-checkout \
    stage submodule subtree switch symbolic-ref tag update-index update-ref worktree write-tree";
const OPTIONS_WITH_VALUE: &str = "-C --git-dir --work-tree --namespace --attr-source --super-prefix";
/// Settings whose value git hands to a shell end in one of these.
const COMMAND_SETTINGS: &str = "pager editor sshcommand fsmonitor external helper askpass textconv cmd command driver \
    clean smudge process program";

impl Gate<'_> {
    pub(super) fn git(self, mut args: &[Arg]) -> Checked {
        loop {
            args = match args {
                [] => return Ok(()),
                [option, setting, rest @ ..] if option.is("-c --config-env") => {
                    self.git_setting(setting).map(|()| rest)?
                }
                [option, ..] if option.text.to_ascii_lowercase().starts_with("--config-env=alias.") => {
                    return Err(Refusal::Alias);
                }
                [option, _, rest @ ..] if option.is(OPTIONS_WITH_VALUE) => rest,
                [option, rest @ ..] if option.is_option() => {
                    if !option.text.contains('=') {
                        self.literal(option, "an option of git")?;
                    }
                    rest
                }
                [subcommand, rest @ ..] => {
                    return self.git_subcommand(self.literal(subcommand, "git's subcommand")?, rest);
                }
            };
        }
    }

    fn git_setting(self, setting: &Arg) -> Checked {
        let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
        let key = key.to_ascii_lowercase();
        if key.starts_with("alias.") {
            return Err(Refusal::Alias);
        }
        if key.contains('$') || key.rsplit('.').next().is_some_and(|last| among(last, COMMAND_SETTINGS)) {
            self.literal(setting, "a setting of git")?;
            return self.script(value.trim_start_matches('!'));
        }
        Ok(())
    }

    pub(super) fn git_subcommand(self, name: &str, args: &[Arg]) -> Checked {
        let operands: Vec<&Arg> = args.iter().filter(|arg| !arg.is_option()).collect();
        let action = operands.first().map_or("", |arg| &arg.text);
        let shown = || name.chars().filter(|c| !c.is_control()).take(40).collect::<String>();
        if among(name, PUBLISHES) || (among(name, "lfs subtree") && operands.iter().any(|arg| arg.is("push"))) {
            return Err(Refusal::Publishes(format!("git {name}")));
        }
        if among(name, DISCARDS) {
            self.unless_lenient(Refusal::Discards(shown()))?;
        }
        let writes = among(name, WRITES) || among(name, DISCARDS);
        if name.contains('$') {
            return self.unless_lenient(Refusal::NotLiteral("git's subcommand"));
        }
        if !among(name, READS) && !writes {
            return Err(Refusal::UnknownGit(shown()));
        }
        if among(name, "clone fetch pull ls-remote")
            || (among(name, "submodule remote subtree lfs") && among(action, "update fetch pull"))
            || (name == "submodule" && action == "add")
        {
            self.network(&format!("git {name}"))?;
        }
        if !self.policy.git && writes && !only_lists(name, args, &operands) {
            return Err(Refusal::GitWrite(shown()));
        }
        self.commands_given_to_git(name, args)
    }

    fn commands_given_to_git(self, name: &str, args: &[Arg]) -> Checked {
        for (index, arg) in args.iter().enumerate() {
            let rest = &args[index + 1..];
            match (name, arg.text.as_str()) {
                ("submodule", "foreach") => {
                    return self.joined(&rest[rest.iter().take_while(|arg| arg.is_option()).count()..]);
                }
                ("bisect", "run") => return self.deeper()?.run(rest, &Stdin::Unknown),
                ("rebase", "-x" | "--exec") => self.joined(rest.get(..1).unwrap_or_default())?,
                ("rebase", text) if let Some(script) = text.strip_prefix("--exec=").or(text.strip_prefix("-x")) => {
                    self.literal(arg, "the command for `git rebase`")?;
                    self.script(script)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Several commands that write also have a form that only shows.
fn only_lists(name: &str, args: &[Arg], operands: &[&Arg]) -> bool {
    let has = |options| args.iter().any(|arg| arg.is(options));
    let action_is = |actions| operands.first().is_none_or(|action| action.is(actions));
    match name {
        "branch" | "tag" => operands.is_empty() || has("-l --list --contains --merged --no-merged --points-at"),
        "config" => {
            has("-l --list --get --get-all --get-regexp")
                || action_is("get list")
                || (operands.len() == 1 && !has("--unset --unset-all --remove-section"))
        }
        "symbolic-ref" => operands.len() == 1 && !has("-d --delete"),
        "stash" => operands.first().is_some_and(|action| action.is("list show")),
        "reflog" => !has("expire delete drop"),
        "remote" | "submodule" | "worktree" | "notes" | "lfs" | "sparse-checkout" => {
            action_is("list show status get-url summary ls-files")
        }
        _ => false,
    }
}

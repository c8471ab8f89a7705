//! The shell gate's rules for git commands. A subcommand that is not in these lists is refused, because it may be an
//! alias for anything. The names in each list are separated by spaces.

use super::{
    CheckResult, CommandChecker, GateRefusal,
    syntax::Stdin,
    words::{Arg, is_one_of},
};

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
/// Git runs the value of a setting in a shell if the setting's name ends in one of these.
const COMMAND_SETTINGS: &str = "pager editor sshcommand fsmonitor external helper askpass textconv cmd command driver \
    clean smudge process program";

impl CommandChecker<'_> {
    /// Checks git's own options, and then its subcommand.
    pub(super) fn git(self, mut args: &[Arg]) -> CheckResult {
        loop {
            args = match args {
                [] => return Ok(()),
                [option, setting, rest @ ..] if option.is("-c --config-env") => {
                    self.git_setting(setting).map(|()| rest)?
                }
                [option, ..] if option.text.to_ascii_lowercase().starts_with("--config-env=alias.") => {
                    return Err(GateRefusal::Alias);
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

    /// Checks the `key=value` after `git -c`, which can define an alias or hold a command.
    fn git_setting(self, setting: &Arg) -> CheckResult {
        let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
        let key = key.to_ascii_lowercase();
        if key.starts_with("alias.") {
            return Err(GateRefusal::Alias);
        }
        if key.contains('$') || key.rsplit('.').next().is_some_and(|last| is_one_of(last, COMMAND_SETTINGS)) {
            self.literal(setting, "a setting of git")?;
            return self.script(value.trim_start_matches('!'));
        }
        Ok(())
    }

    pub(super) fn git_subcommand(self, name: &str, args: &[Arg]) -> CheckResult {
        let operands: Vec<&Arg> = args.iter().filter(|arg| !arg.is_option()).collect();
        let action = operands.first().map_or("", |arg| &arg.text);
        let shown = || name.chars().filter(|c| !c.is_control()).take(40).collect::<String>();
        if is_one_of(name, PUBLISHES) || (is_one_of(name, "lfs subtree") && operands.iter().any(|arg| arg.is("push"))) {
            return Err(GateRefusal::Publishes(format!("git {name}")));
        }
        if is_one_of(name, DISCARDS) {
            self.refuse_unless_lenient(GateRefusal::Discards(shown()))?;
        }
        let writes = is_one_of(name, WRITES) || is_one_of(name, DISCARDS);
        if name.contains('$') {
            return self.refuse_unless_lenient(GateRefusal::NotLiteral("git's subcommand"));
        }
        if !is_one_of(name, READS) && !writes {
            return Err(GateRefusal::UnknownGit(shown()));
        }
        if is_one_of(name, "clone fetch pull ls-remote")
            || (is_one_of(name, "submodule remote subtree lfs") && is_one_of(action, "update fetch pull"))
            || (name == "submodule" && action == "add")
        {
            self.network(&format!("git {name}"))?;
        }
        if !self.policy.git && writes && !only_lists(name, args, &operands) {
            return Err(GateRefusal::GitWrite(shown()));
        }
        self.commands_given_to_git(name, args)
    }

    /// Checks the commands that git is asked to run, as by `rebase --exec`, `bisect run` and `submodule foreach`.
    fn commands_given_to_git(self, name: &str, args: &[Arg]) -> CheckResult {
        for (index, arg) in args.iter().enumerate() {
            let rest = &args[index + 1..];
            match (name, arg.text.as_str()) {
                ("submodule", "foreach") => {
                    return self.check_as_script(&rest[rest.iter().take_while(|arg| arg.is_option()).count()..]);
                }
                ("bisect", "run") => return self.deeper()?.run(rest, &Stdin::Unknown),
                ("rebase", "-x" | "--exec") => self.check_as_script(rest.get(..1).unwrap_or_default())?,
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

/// Whether a subcommand that can write is used in a form that only shows something, such as `git branch --list`.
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

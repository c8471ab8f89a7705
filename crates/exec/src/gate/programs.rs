//! Checks one simple command (a program and its arguments) for the shell gate, by passing it to the rules for that
//! program.

use super::{
    CheckResult, CommandChecker, GateRefusal,
    syntax::Stdin,
    words::{Arg, WordKind, is_one_of},
};

const DOWNLOADERS: &str =
    "curl wget aria2c http https xh ftp sftp scp ssh telnet nc ncat netcat socat lynx w3m yt-dlp rclone";

/// A program's name without folder or version, in lower case: `/usr/bin/Git` is `git`, and `wrangler@3` is `wrangler`.
/// macOS finds a program whatever the case.
fn program_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('@').next().unwrap_or(name).to_ascii_lowercase()
}

impl CommandChecker<'_> {
    pub(super) fn run(self, argv: &[Arg], stdin: &Stdin) -> CheckResult {
        let Some((program, args)) = argv.split_first() else { return Ok(()) };
        let name = program_name(self.literal(program, "the name of a program")?);
        let name = match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            versioned @ ("python" | "pip") => versioned,
            _ => &name,
        };
        check_script_name(program)?;
        if name == "$" {
            return self.unknown_program(args, stdin);
        }
        if let Some(subcommand) = name.strip_prefix("git-") {
            return self.git_subcommand(subcommand, args);
        }
        match name {
            "git" => self.git(args),
            "gh" | "glab" => self.check_forge_client(name, args).and_then(|()| self.tool(name, args)),
            "cd" | "pushd" | "popd" => self.change_folder(name, args),
            "pkill" if args.iter().any(|arg| arg.is("-P --parent -F --pidfile -0")) => Ok(()),
            "pkill" | "killall" => Err(GateRefusal::KillsByName(name.to_owned())),
            "rm" => self.check_rm(args),
            "rimraf" => self.recursive_delete(name, args.iter().filter(|arg| !arg.is_option())),
            "rsync" if args.iter().any(|arg| arg.text.starts_with("--del")) => {
                self.recursive_delete("rsync --delete", args.iter().rfind(|arg| !arg.is_option()))?;
                if args.iter().any(is_remote) {
                    Err(GateRefusal::Publishes("rsync --delete".to_owned()))
                } else {
                    Ok(())
                }
            }
            "rsync" if args.iter().any(is_remote) => self.network(name),
            "alias" if args.iter().any(|arg| arg.text.contains('=') || arg.kind != WordKind::Literal) => {
                self.refuse_unless_lenient(GateRefusal::Alias)?;
                for (_, text) in args.iter().filter_map(|arg| arg.text.split_once('=')) {
                    self.script(text)?;
                }
                Ok(())
            }
            _ if is_one_of(name, DOWNLOADERS) => {
                self.has_downloaded.set(true);
                self.network(name)
            }
            _ => self.tool(name, args).and_then(|()| self.check_inner_command(name, args, stdin)),
        }
    }

    /// Checks a command whose program is a variable, such as `$PYTHON` or `$SUDO`. Only the arguments hint at what it
    /// does.
    fn unknown_program(self, args: &[Arg], stdin: &Stdin) -> CheckResult {
        match args.iter().find(|arg| !arg.is_option()) {
            Some(action) if action.is("push publish deploy") => Err(GateRefusal::Publishes(action.text.clone())),
            Some(command) if command.is("pr mr issue api") => self.check_forge_client("gh", args),
            _ if args.first().is_some_and(|option| option.is("-m")) => self.deeper()?.run(&args[1..], stdin),
            _ => self.deeper()?.run(args, stdin),
        }
    }

    /// Refuses `what` unless the policy allows the network.
    pub(super) fn network(self, what: &str) -> CheckResult {
        if self.policy.network { Ok(()) } else { Err(GateRefusal::Network(what.to_owned())) }
    }
}

/// Refuses a script whose name starts with `deploy` or `publish`. The gate does not read scripts, so the name is all it
/// has.
pub(super) fn check_script_name(path: &Arg) -> CheckResult {
    let name = program_name(&path.text);
    let mut parts = name.split(['.', '-', '_']);
    let publishes = parts.next().is_some_and(|first| is_one_of(first, "deploy publish"));
    if publishes && !parts.any(|part| is_one_of(part, "test spec check")) {
        Err(GateRefusal::Publishes(name))
    } else {
        Ok(())
    }
}

fn is_remote(path: &Arg) -> bool {
    !path.is_option() && path.text.contains(':')
}

//! Judges one simple command by its program.

use super::syntax::Stdin;
use super::words::{Arg, Kind, among};
use super::{Checked, Gate, Refusal};

const DOWNLOADERS: &str =
    "curl wget aria2c http https xh ftp sftp scp ssh telnet nc ncat netcat socat lynx w3m yt-dlp rclone";

/// `/usr/bin/Git` and `wrangler@3` are `git` and `wrangler`; macOS finds a program in any case.
fn program_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('@').next().unwrap_or(name).to_ascii_lowercase()
}

impl Gate<'_> {
    pub(super) fn run(self, argv: &[Arg], stdin: &Stdin) -> Checked {
        let Some((program, args)) = argv.split_first() else { return Ok(()) };
        let name = program_name(self.literal(program, "the name of a program")?);
        let name = match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            versioned @ ("python" | "pip") => versioned,
            _ => &name,
        };
        script_file(program)?;
        if name == "$" {
            return self.unknown_program(args, stdin);
        }
        if let Some(subcommand) = name.strip_prefix("git-") {
            return self.git_subcommand(subcommand, args);
        }
        match name {
            "git" => self.git(args),
            "gh" | "glab" => self.forge_client(name, args).and_then(|()| self.tool(name, args)),
            "cd" | "pushd" | "popd" => self.change_folder(name, args),
            "pkill" if args.iter().any(|arg| arg.is("-P --parent -F --pidfile -0")) => Ok(()),
            "pkill" | "killall" => Err(Refusal::KillsByName(name.to_owned())),
            "rm" => self.remove(args),
            "rimraf" => self.recursive_delete(name, args.iter().filter(|arg| !arg.is_option())),
            "rsync" if args.iter().any(|arg| arg.text.starts_with("--del")) => {
                self.recursive_delete("rsync --delete", args.iter().rfind(|arg| !arg.is_option()))?;
                if args.iter().any(is_remote) { Err(Refusal::Publishes("rsync --delete".to_owned())) } else { Ok(()) }
            }
            "rsync" if args.iter().any(is_remote) => self.network(name),
            "alias" if args.iter().any(|arg| arg.text.contains('=') || arg.kind != Kind::Literal) => {
                self.unless_lenient(Refusal::Alias)?;
                args.iter().filter_map(|arg| arg.text.split_once('=')).try_for_each(|(_, text)| self.script(text))
            }
            _ if among(name, DOWNLOADERS) => {
                self.has_downloaded.set(true);
                self.network(name)
            }
            _ => self.tool(name, args).and_then(|()| self.wrapped(name, args, stdin)),
        }
    }

    /// A program such as `$PYTHON` or `$SUDO`, which only its arguments tell of.
    fn unknown_program(self, args: &[Arg], stdin: &Stdin) -> Checked {
        match args.iter().find(|arg| !arg.is_option()) {
            Some(action) if action.is("push publish deploy") => Err(Refusal::Publishes(action.text.clone())),
            Some(command) if command.is("pr mr issue api") => self.forge_client("gh", args),
            _ if args.first().is_some_and(|option| option.is("-m")) => self.deeper()?.run(&args[1..], stdin),
            _ => self.deeper()?.run(args, stdin),
        }
    }

    pub(super) fn network(self, what: &str) -> Checked {
        if self.policy.network { Ok(()) } else { Err(Refusal::Network(what.to_owned())) }
    }
}

/// A script is known only by its name.
pub(super) fn script_file(path: &Arg) -> Checked {
    let name = program_name(&path.text);
    let mut parts = name.split(['.', '-', '_']);
    let publishes = parts.next().is_some_and(|first| among(first, "deploy publish"));
    if publishes && !parts.any(|part| among(part, "test spec check")) { Err(Refusal::Publishes(name)) } else { Ok(()) }
}

fn is_remote(path: &Arg) -> bool {
    !path.is_option() && path.text.contains(':')
}

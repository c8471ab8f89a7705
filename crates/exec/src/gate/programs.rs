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

impl Gate {
    pub(super) fn run(self, argv: &[Arg], stdin: &Stdin) -> Checked {
        let Some((program, args)) = argv.split_first() else { return Ok(()) };
        let name = program_name(program.literal("the name of a program")?);
        let name = match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            versioned @ ("python" | "pip") => versioned,
            _ => &name,
        };
        script_file(program)?;
        if let Some(subcommand) = name.strip_prefix("git-") {
            return self.git_subcommand(subcommand, args);
        }
        match name {
            "git" => self.git(args),
            "rm" => remove(args),
            "rimraf" => Err(Refusal::RecursiveDelete(name.to_owned())),
            "rsync" if args.iter().any(|arg| arg.text.starts_with("--del")) => {
                Err(Refusal::RecursiveDelete("rsync --delete".to_owned()))
            }
            "rsync" if args.iter().any(|arg| !arg.is_option() && arg.text.contains(':')) => self.network(name),
            "alias" if args.iter().any(|arg| arg.text.contains('=') || arg.kind != Kind::Literal) => {
                Err(Refusal::Alias)
            }
            _ if among(name, DOWNLOADERS) => self.network(name),
            _ => self.tool(name, args).and_then(|()| self.wrapped(name, args, stdin)),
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

fn remove(args: &[Arg]) -> Checked {
    let before_paths = args.split(|arg| arg.text == "--").next().unwrap_or_default();
    for (index, arg) in before_paths.iter().enumerate() {
        let recursive = match arg.text.strip_prefix("--") {
            Some(long) => "recursive".starts_with(long),
            None => arg.is_option() && arg.text.contains(['r', 'R']),
        };
        if recursive {
            return Err(Refusal::RecursiveDelete("rm -r".to_owned()));
        }
        // `rm "$file"` is everyday work; `rm $flags dir` and `rm {-r,dir}` are not.
        let before_a_path = || args[index + 1..].iter().any(|next| next.kind != Kind::Expanded && !next.is_option());
        let hides_option = arg.is_option()
            || (arg.text == "$" && before_a_path())
            || (arg.text.starts_with('{') && (arg.text.contains("{-") || arg.text.contains(",-")));
        if arg.kind == Kind::Expanded && hides_option {
            return Err(Refusal::MaybeRecursive);
        }
    }
    Ok(())
}

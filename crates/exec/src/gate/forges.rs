//! The shell gate's rules for `gh` and `glab`, the command-line clients of GitHub and GitLab. They act with the user's
//! own sign-in, so only commands that are known to be read-only are allowed.

use super::{CheckResult, CommandChecker, GateRefusal, words::Arg};

/// Commands that only read, whatever follows them.
const READING_COMMANDS: &str = "search status help version completion browse";
/// Actions that only read, under a command such as `pr`. The last two write, but only to the workspace.
const READING_ACTIONS: &str =
    "view list item-list field-list ls status diff checks check get search watch trace lint verify download checkout";
const OPTIONS_WITH_VALUE: &str = "-R --repo --hostname -X --method -H --header -q --jq -t --template";
/// With any of these, `api` sends a POST unless it is told otherwise.
const BODY_OPTIONS: [&str; 6] = ["-f", "-F", "--field", "--raw-field", "--input", "--form"];

impl CommandChecker<'_> {
    pub(super) fn check_forge_client(self, program: &str, args: &[Arg]) -> CheckResult {
        let follows_option = |index: usize| index > 0 && args[index - 1].is(OPTIONS_WITH_VALUE);
        let operands = args.iter().enumerate().filter(|(index, arg)| !arg.is_option() && !follows_option(*index));
        let operands: Vec<&Arg> = operands.map(|(_, arg)| arg).collect();
        let reads = match operands[..] {
            [] => true,
            _ if args.last().is_some_and(|last| last.is("--help")) && operands.len() + 1 == args.len() => true,
            [command, ..] if command.is("api") => {
                // A variable after the endpoint may hold any option.
                api_call_reads(args) && !operands.iter().skip(2).any(|arg| arg.text == "$")
            }
            [command, action, ..] if action.is("clone") => command.is("repo gist"),
            // `auth status` can print the token.
            [command, action, ..] if command.is("auth") => {
                action.is("status")
                    && args.iter().filter(|arg| arg.is_option()).all(|arg| arg.is("-h --hostname --active"))
            }
            [command] => command.is(READING_COMMANDS),
            [command, action, ..] => command.is(READING_COMMANDS) || action.is(READING_ACTIONS),
        };
        if reads { Ok(()) } else { Err(GateRefusal::WritesToForge(program.to_owned())) }
    }
}

/// Whether a call of `gh api` or `glab api` only reads.
fn api_call_reads(args: &[Arg]) -> bool {
    // Split off `-i`. It is the only switch that can be joined to another option, as in `-iX`.
    let unclustered = |arg: &Arg| Arg {
        text: arg.text.strip_prefix("-i").map_or(arg.text.clone(), |rest| format!("-{rest}")),
        ..*arg
    };
    let args: &[Arg] = &args.iter().map(unclustered).collect::<Vec<_>>();
    let method = args.iter().enumerate().rev().find_map(|(index, arg)| match arg.text.as_str() {
        "-X" | "--method" => Some(args.get(index + 1).map_or("", |value| &value.text)),
        text => text.strip_prefix("--method=").or(text.strip_prefix("-X")),
    });
    if args.iter().any(|arg| arg.is("graphql")) {
        // A query from a file or a variable may be a mutation too.
        let hides_query =
            |arg: &Arg| arg.text.starts_with("--input") || arg.text.contains("query=$") || arg.text.contains("query=@");
        return !args.iter().any(|arg| arg.text.contains("mutation") || hides_query(arg));
    }
    match method {
        Some(method) => ["GET", "HEAD"].iter().any(|reading| method.eq_ignore_ascii_case(reading)),
        None => !args.iter().any(|arg| BODY_OPTIONS.iter().any(|option| arg.text.starts_with(option))),
    }
}

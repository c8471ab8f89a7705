//! The binary's hidden subcommands, which greenrail starts as helper processes through [`crate::self_command`].

use crate::{
    demo, log, notify,
    self_command::{ACP, BACKGROUND, COORDINATE, GATE, NOTIFY, SCRIPTED, SIGN_IN, SUPERVISE, TERMINAL},
    service::{background_work, runs::session::coordinate_detached},
    terminal,
    worker::{monitor, sign_in},
};
use greenrail_agents::adapter::{self, acp};
use greenrail_exec::{gate, open_files};
use greenrail_types::ids::RunId;
use std::{
    ffi::{OsStr, OsString},
    io::{self, Read, Write},
    path::Path,
    process::ExitCode,
};
use tracing::{debug, error};

pub use crate::self_command::PANE;

/// The most that is read of a hook's event. An event holds one shell command and little else.
const LONGEST_HOOK_EVENT: u64 = 16 << 20;
/// The one exit code by which a hook blocks a command.
const BLOCK: u8 = 2;

/// Runs a hidden subcommand, if `args` name one. They may begin with the program's own name. Call this before anything
/// else: a supervisor must start no thread and touch no state.
pub fn main(args: &[OsString]) -> Option<ExitCode> {
    greenrail_os::remember_program();
    let ([_, name, argument] | [name, argument]) = args else { return None };
    // With three arguments, the first must be the program's name. Otherwise `run __gate x` would be taken for a hidden
    // subcommand.
    if args.len() == 3 && std::env::args_os().next().as_ref() != args.first() {
        return None;
    }
    Some(match name.to_str()? {
        SUPERVISE => {
            log::init_for_helper();
            supervise(Path::new(argument))
        }
        // These two start no log. An agent reads what the gate prints, and a supervisor what the bridge prints.
        GATE => answer_hook(argument),
        ACP => acp::bridge_main(Path::new(argument)),
        COORDINATE => {
            log::init_without_stderr();
            open_files::raise();
            exit_code(coordinate_detached(&RunId::new(argument.to_str()?)))
        }
        BACKGROUND => {
            log::init_without_stderr();
            open_files::raise();
            exit_code(background_work::main())
        }
        TERMINAL => exit_code(terminal::run_on_stdin(&args[0], Path::new(argument))),
        NOTIFY => {
            log::init_for_helper();
            exit_code(notify::sender::main())
        }
        SIGN_IN => {
            log::init_for_helper();
            exit_code(sign_in::refresher::main())
        }
        SCRIPTED => exit_code(demo::agent::main()),
        _ => return None,
    })
}

fn supervise(dir: &Path) -> ExitCode {
    exit_code(greenrail_exec::supervise(dir, |spec, secrets| {
        log::add_secrets(secrets);
        log::open_helper_log(&dir.join(log::SUPERVISOR_LOG));
        debug!(program = spec.argv.first(), "supervising a program");
        monitor::for_spec(spec)
    }))
}

fn exit_code(result: Result<(), impl std::fmt::Display>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!(%error, "the process failed");
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        }
    }
}

fn answer_hook(policy: &OsStr) -> ExitCode {
    let mut event = Vec::new();
    // An event that cannot be read in full is not valid JSON, so the gate refuses the command.
    let _ = io::stdin().take(LONGEST_HOOK_EVENT).read_to_end(&mut event);
    let event = String::from_utf8_lossy(&event);
    let (code, text) = match serde_json::from_slice(policy.as_encoded_bytes()) {
        Ok(policy) => gate::hook(&event, &policy),
        Err(error) => (BLOCK, format!("greenrail refused this command: the gate cannot read its policy ({error}).")),
    };
    if code == BLOCK {
        // The command is refused even if the refusal cannot be recorded.
        let _ = adapter::record_denied_command(&event, &text);
    }
    let _ = io::stderr().write_all(text.as_bytes());
    ExitCode::from(code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{path::PathBuf, process::Command};

    /// The worker's tests start this one as their supervisor, with a call's folder as the last argument.
    #[test]
    fn a_supervisor_needs_a_call() {
        let call = std::env::args_os().next_back().map(PathBuf::from).filter(|dir| dir.is_absolute() && !dir.is_file());
        match call {
            Some(dir) => assert_eq!(supervise(&dir), ExitCode::SUCCESS),
            None => {
                let launcher = crate::self_command::supervisor().unwrap();
                let dir = tempfile::tempdir().unwrap();
                let ended = Command::new(&launcher[0]).args(&launcher[1..]).arg(dir.path()).output().unwrap();
                assert!(!ended.status.success(), "{ended:?}");
                assert!(
                    String::from_utf8_lossy(&ended.stderr).contains("cannot read from stdin the call"),
                    "{ended:?}"
                );
            }
        }
    }

    #[test]
    fn a_users_arguments_are_no_hidden_subcommand() {
        for args in [&[][..], &["status"], &["run", GATE], &["run", SUPERVISE, "x"], &["logs", "a"]] {
            assert_eq!(main(&args.iter().map(OsString::from).collect::<Vec<_>>()), None, "{args:?}");
        }
    }
}

//! Reads the user's sign-in, and runs the agent's own program to renew it.

use crate::{log::OrLog, threads};
use greenrail_agents::adapter::{Renewal, SignInStore, read_json};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};
use tracing::{debug, warn};

/// The time limit for a renewal. It is longer than the agents' programs themselves wait for a token server.
const LONGEST: Duration = Duration::from_secs(75);
/// How long a program gets to exit and release its locks after the token is saved.
const TO_EXIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// `None` if nothing can be read from there just now.
pub(super) fn read(store: &SignInStore) -> Option<Value> {
    let from_file = |path| Some(read_json(path)).filter(Value::is_object);
    match store {
        SignInStore::File(path) => from_file(path),
        SignInStore::Keychain { command, file } => {
            let (program, args) = command.split_first()?;
            let printed = Command::new(program).args(args).stdin(Stdio::null()).output().or_log("ask the keychain");
            printed.and_then(|printed| serde_json::from_slice(&printed.stdout).ok()).or_else(|| from_file(file))
        }
        SignInStore::Program => None,
    }
}

/// Runs the program until it has saved a new token, answered or ended, and gives its answer.
pub(super) fn run(renewal: &Renewal, dir: &Path, is_saved: impl Fn() -> bool) -> io::Result<Option<Value>> {
    let (program, args) = renewal.argv.split_first().ok_or(io::ErrorKind::NotFound)?;
    let piped_if = |wanted: bool| if wanted { Stdio::piped() } else { Stdio::null() };
    let mut command = Command::new(program);
    command.args(args).envs(&renewal.env).current_dir(dir).env("PWD", dir).process_group(0).stderr(Stdio::null());
    let mut child =
        command.stdin(piped_if(renewal.input.is_some())).stdout(piped_if(renewal.answer.is_some())).spawn()?;
    debug!(program, pid = child.id(), "started a program to renew the sign-in");
    if let Some((stdin, input)) = child.stdin.as_mut().zip(renewal.input.as_ref()) {
        // A program that has ended already is noticed below.
        stdin.write_all(input.as_bytes()).or_log("write to the program that renews the sign-in");
    }
    let (sender, answers) = mpsc::channel();
    if let Some((stdout, find)) = child.stdout.take().zip(renewal.answer) {
        let found = BufReader::new(stdout).lines().map_while(Result::ok).filter_map(move |line| find(&line));
        threads::spawn_or_panic("read-renewal", move || {
            for answer in found {
                // Only the first answer is wanted, so nobody may be listening any more.
                let _ = sender.send(answer);
            }
        });
    }

    let mut answer = None;
    let mut has_ended = wait(&mut child, LONGEST, || {
        answer = answers.try_recv().ok();
        answer.is_some() || is_saved()
    })?;
    drop(child.stdin.take());
    has_ended = has_ended || wait(&mut child, TO_EXIT, || false)?;
    if !has_ended {
        warn!(program, "killing the program that renews the sign-in, because it does not end");
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        child.wait()?;
    }
    Ok(answer)
}

/// Whether the child ended before `limit` passed or `is_done` held.
fn wait(child: &mut Child, limit: Duration, mut is_done: impl FnMut() -> bool) -> io::Result<bool> {
    let deadline = Instant::now() + limit;
    while !is_done() && Instant::now() < deadline {
        if child.try_wait()?.is_some() {
            return Ok(true);
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// `sh` stands in for macOS's `security`.
    #[test]
    fn the_keychain_comes_before_the_file_that_stands_in_for_it() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("sign-in.json");
        let keychain = |script: &str| {
            read(&SignInStore::Keychain { command: ["sh", "-c", script].map(String::from).into(), file: file.clone() })
        };
        assert_eq!(keychain("exit 44"), None);
        std::fs::write(&file, r#"{"from": "file"}"#).unwrap();
        assert_eq!(keychain("exit 44"), Some(json!({"from": "file"})));
        assert_eq!(keychain(r#"echo '{"from": "keychain"}'"#), Some(json!({"from": "keychain"})));
    }
}

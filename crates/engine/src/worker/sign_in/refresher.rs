//! The process that keeps one call's copy of a sign-in fresh. It has the user's environment, as the agent gets it.

use super::{Ready, RefresherRequest, renewal};
use crate::{
    environment::user_variables,
    files::create_private,
    log::{self, OrLog},
    problems::file_problem,
    threads,
};
use greenrail_agents::adapter::{self, RenewableToken, StoredSignIn};
use greenrail_exec::{CallState, SupervisedCall};
use greenrail_types::time::Millis;
use serde_json::Value;
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant, UNIX_EPOCH},
};
use tracing::warn;

/// How often the user's sign-in is read, since their own program may renew it too.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long renewal of an expired token is retried before a call. The token server may have a brief fault. Also, Codex
/// and OpenCode take no lock, so the user's own program may be renewing the token at this moment.
const TIMEOUT: Duration = Duration::from_secs(15);
const PAUSE_BEFORE_CALL: Duration = Duration::from_secs(5);
/// The pause after a renewal that did not produce a fresh token.
const PAUSE_DURING_CALL: Duration = Duration::from_secs(30);

pub(crate) fn main() -> io::Result<()> {
    rustix::process::setsid()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let RefresherRequest { request, call } = serde_json::from_str(&line)?;
    log::open_helper_log(&call.join(log::SIGN_IN_LOG));
    // The refresher of a killed coordinator may still be running. Wait for it, because it removes the copy when it
    // exits.
    let _only_refresher = lock(&request.call_dir)?;
    let Some(sign_in) = adapter::for_kind(request.agent.kind).sign_in(&request, &user_variables()) else {
        print_ready(&Ok(Vec::new()));
        return Ok(());
    };
    let copy = request.sign_in_dir().join(sign_in.copy_name());
    let mut refresher = Refresher { sign_in, copy, stored: Value::Null, copied: Value::Null };
    print_ready(&refresher.prepare());
    refresher.keep(&SupervisedCall::at(call));
    fs::remove_file(&refresher.copy)
}

fn print_ready(ready: &Ready) {
    // The coordinator may be gone.
    writeln!(io::stdout(), "{}", serde_json::json!(ready)).or_log("tell the coordinator that the sign-in is ready");
}

fn lock(dir: &Path) -> io::Result<File> {
    let file = File::open(dir)?;
    file.lock()?;
    Ok(file)
}

fn now() -> Millis {
    UNIX_EPOCH.elapsed().unwrap_or_default().into()
}

fn is_due(token: &RenewableToken) -> bool {
    token.expires < now() + token.early
}

struct Refresher {
    sign_in: Box<dyn StoredSignIn>,
    copy: PathBuf,
    /// The user's sign-in, as last read.
    stored: Value,
    /// What the copy was last made from.
    copied: Value,
}

impl Refresher {
    fn prepare(&mut self) -> Ready {
        let deadline = Instant::now() + TIMEOUT;
        self.read();
        let mut failure = self.renew(deadline).inspect_err(|error| warn!(error, "cannot renew the sign-in")).err();
        while self.has_expired() && Instant::now() + PAUSE_BEFORE_CALL < deadline {
            thread::sleep(PAUSE_BEFORE_CALL);
            failure = self.renew(deadline).inspect_err(|error| warn!(error, "cannot renew the sign-in")).err();
        }
        let written = self.write_copy();
        written.map_err(|cause| file_problem(&self.copy, &cause))?;
        // The call goes ahead even so: only the provider can say that the token is no good.
        Ok(failure.map(|cause| format!("the agent's sign-in was not renewed: {cause}")).into_iter().collect())
    }

    fn keep(&mut self, call: &SupervisedCall) {
        let (sign_in_copy, released) = mpsc::channel::<()>();
        threads::spawn_or_panic("read-stdin", move || {
            io::copy(&mut io::stdin(), &mut io::sink()).or_log("read stdin to its end");
            drop(sign_in_copy);
        });
        let is_running = || matches!(call.state(), Ok(CallState::Running));
        let mut next_try = Instant::now() + if self.due().is_empty() { Duration::ZERO } else { PAUSE_DURING_CALL };
        loop {
            if released.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Disconnected) {
                if !is_running() {
                    return;
                }
                thread::sleep(POLL_INTERVAL);
            }
            self.read();
            if Instant::now() >= next_try && self.renew(Instant::now() + TIMEOUT).or_log("renew the sign-in").is_none()
            {
                next_try = Instant::now() + PAUSE_DURING_CALL;
            }
            // If this fails, it is tried again in a moment.
            self.write_copy().or_log("write the copy of the sign-in");
        }
    }

    /// Reads the user's sign-in. While its file is being rewritten it cannot be read, and then the previous value is
    /// kept.
    fn read(&mut self) {
        if let Some(stored) = renewal::read(&self.sign_in.store()) {
            self.stored = stored;
        }
    }

    fn due(&self) -> Vec<RenewableToken> {
        self.sign_in.tokens(&self.stored).into_iter().filter(is_due).collect()
    }

    fn has_expired(&self) -> bool {
        self.due().iter().any(|token| token.expires < now())
    }

    /// Renews the tokens that are due. It does nothing if another refresher has renewed them meanwhile, or has held the
    /// lock until after `deadline`.
    fn renew(&mut self, deadline: Instant) -> Result<(), String> {
        if self.due().is_empty() {
            return Ok(());
        }
        let folder = self.sign_in.folder();
        let _lock = lock(&folder).map_err(|cause| format!("cannot lock {}: {cause}", folder.display()))?;
        self.read();
        let store = self.sign_in.store();
        // A keyring can only be read by running a renewal, so each refresher must do that once, even after the
        // deadline.
        if Instant::now() < deadline || self.stored.is_null() {
            for token in self.due() {
                let due_before = self.due().len();
                let is_saved = || {
                    let tokens = renewal::read(&store).map(|stored| self.sign_in.tokens(&stored));
                    tokens.is_some_and(|tokens| tokens.into_iter().filter(is_due).count() < due_before)
                };
                let answer = renewal::run(&token.renewal, &folder, is_saved)
                    .map_err(|cause| format!("`{}` could not be run: {cause}", token.renewal.argv.join(" ")))?;
                match answer {
                    Some(answer) if store == adapter::SignInStore::Program && !answer.is_null() => self.stored = answer,
                    _ => self.read(),
                }
            }
        }
        if self.due().is_empty() { Ok(()) } else { Err("its own program got no new token".into()) }
    }

    /// Writes the call's copy. It renames a new file into place, so that the agent never reads half of it, and no link
    /// that the agent has made is followed.
    fn write_copy(&mut self) -> io::Result<()> {
        let Some(dir) = self.copy.parent() else { return Ok(()) };
        if self.stored == self.copied {
            return Ok(());
        }
        create_private(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(self.sign_in.copy(&self.stored).to_string().as_bytes())?;
        file.persist(&self.copy)?;
        self.copied = self.stored.clone();
        Ok(())
    }
}

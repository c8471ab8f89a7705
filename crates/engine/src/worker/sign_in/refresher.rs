//! The process that keeps one call's copy of a sign-in. Its environment is the user's, as their agent gets it.

use super::{Ready, RefresherRequest, renewal};
use crate::{
    environment::user_variables,
    files::create_private,
    log::{self, OrLog},
    threads,
};
use greenrail_agents::adapter::{self, RenewableToken, StoredSignIn};
use greenrail_core::failure::next_step;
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
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Before a call, an expired token is tried for this long: its server may have a passing fault, and Codex and OpenCode
/// take no lock, so the user's own program may be renewing it just now.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE_BEFORE_CALL: Duration = Duration::from_secs(5);
/// After a renewal that left the token due.
const PAUSE_DURING_CALL: Duration = Duration::from_secs(30);

pub(crate) fn main() -> io::Result<()> {
    rustix::process::setsid()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let RefresherRequest { request, call } = serde_json::from_str(&line)?;
    log::open_helper_log(&call.join(log::SIGN_IN_LOG));
    // The keeper of a coordinator that was killed may still be here, and removes its copy as it goes.
    let _only_refresher = lock(&request.call_dir)?;
    let Some(sign_in) = adapter::for_kind(request.agent.kind).sign_in(&request, &user_variables()) else {
        say(&Ok(Vec::new()));
        return Ok(());
    };
    let copy = request.sign_in_dir().join(sign_in.copy_name());
    let mut refresher = Refresher { sign_in, copy, stored: Value::Null, lent: Value::Null };
    say(&refresher.prepare());
    refresher.keep(&SupervisedCall::at(call));
    fs::remove_file(&refresher.copy)
}

fn say(ready: &Ready) {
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
    lent: Value,
}

impl Refresher {
    fn prepare(&mut self) -> Ready {
        let deadline = Instant::now() + PATIENCE;
        self.read();
        let mut failure = self.renew(deadline).inspect_err(|error| warn!(error, "cannot renew the sign-in")).err();
        while self.has_expired() && Instant::now() + PAUSE_BEFORE_CALL < deadline {
            thread::sleep(PAUSE_BEFORE_CALL);
            failure = self.renew(deadline).inspect_err(|error| warn!(error, "cannot renew the sign-in")).err();
        }
        let written = self.write_copy();
        written.map_err(|cause| format!("cannot write {}: {cause}; {}", self.copy.display(), next_step(&cause)))?;
        // The call goes ahead even so: only the provider can say that the token is no good.
        Ok(failure.map(|cause| format!("the agent's sign-in was not renewed: {cause}")).into_iter().collect())
    }

    fn keep(&mut self, call: &SupervisedCall) {
        let (lease, released) = mpsc::channel::<()>();
        threads::spawn("read-stdin", move || {
            io::copy(&mut io::stdin(), &mut io::sink()).or_log("read stdin to its end");
            drop(lease);
        });
        let is_running = || matches!(call.state(), Ok(CallState::Running));
        let mut next_try = Instant::now() + if self.due().is_empty() { Duration::ZERO } else { PAUSE_DURING_CALL };
        loop {
            if released.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Disconnected) {
                if !is_running() {
                    return;
                }
                thread::sleep(LOOK_EVERY);
            }
            self.read();
            if Instant::now() >= next_try && self.renew(Instant::now() + PATIENCE).or_log("renew the sign-in").is_none()
            {
                next_try = Instant::now() + PAUSE_DURING_CALL;
            }
            // If this fails, it is tried again in a moment.
            self.write_copy().or_log("write the copy of the sign-in");
        }
    }

    /// A file that is being rewritten cannot be read for a moment, and then the last reading stands.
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

    /// Renews what is due, unless another keeper has done so, or has tried until past `deadline`.
    fn renew(&mut self, deadline: Instant) -> Result<(), String> {
        if self.due().is_empty() {
            return Ok(());
        }
        let folder = self.sign_in.folder();
        let _turn = lock(&folder).map_err(|cause| format!("cannot lock {}: {cause}", folder.display()))?;
        self.read();
        let store = self.sign_in.store();
        // A keyring is read by renewing, so each keeper needs a turn of its own.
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

    /// By renaming, so that the agent never reads half of it, and no link that the agent has made is followed.
    fn write_copy(&mut self) -> io::Result<()> {
        let Some(dir) = self.copy.parent() else { return Ok(()) };
        if self.stored == self.lent {
            return Ok(());
        }
        create_private(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(self.sign_in.copy(&self.stored).to_string().as_bytes())?;
        file.persist(&self.copy)?;
        self.lent = self.stored.clone();
        Ok(())
    }
}

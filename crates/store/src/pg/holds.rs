//! Who holds a run: an advisory lock, on one connection for all the runs of a process.
//!
//! A holder writes its journal through that connection, so no write can commit once the lock is gone. After a lost
//! connection the locks are taken again, and a run that another process took meanwhile is lost for good.

use super::{
    bells::{self, Hub, RUNS, Sound},
    database::{Database, LONGEST_PAUSE, Via},
    fault::Done,
    link::Link,
    lock,
};
use crate::{Awaited, Error, Result, StoreGuard};
use greenrail_types::ids::{RunId, is_valid_id};
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, Once, Weak},
    thread,
    time::{Duration, Instant, SystemTime},
};

/// A holder that dies sends nothing, so those who wait for it look this often.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
/// A busy run then takes its reports in batches: one `NOTIFY`, one read and one write of the journal for each.
const BETWEEN_WAKEUPS: Duration = Duration::from_millis(100);

pub(super) struct Holds {
    database: Arc<Database>,
    hub: Arc<Hub>,
    session: Mutex<Session>,
    /// Changed only by one who has the session. Apart from it, so that asking never waits for the server.
    runs: Mutex<HashMap<RunId, Hold>>,
    keeper: Once,
    /// Whether a thread is sending wake-ups, and those that it has yet to send.
    unsent: Mutex<(bool, HashSet<RunId>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    Kept,
    Lost,
}

#[derive(Default)]
struct Session {
    link: Option<Link>,
    /// The id and the start of the server's process that last had the locks.
    backend: Option<(i32, SystemTime)>,
}

impl Holds {
    pub(super) fn new(database: Arc<Database>) -> Arc<Self> {
        let hub = Hub::new(database.clone(), RUNS);
        let (session, runs, unsent) = Default::default();
        Arc::new(Self { database, hub, session, runs, keeper: Once::new(), unsent })
    }

    pub(super) fn hold(self: &Arc<Self>, id: &RunId) -> Result<Option<StoreGuard>> {
        require_valid(id)?;
        let wakeups = self.hub.subscribe(bells::wake(id))?;
        let take = |link: &mut Link| {
            // A session may take its own lock twice.
            let is_ours = lock(&self.runs).contains_key(id);
            let taken = !is_ours && try_lock(link, id)?;
            lock(&self.runs).extend(taken.then(|| (id.clone(), Hold::Kept)));
            Ok(taken)
        };
        if !self.database.retry(|| self.once(take))? {
            return Ok(None);
        }
        let holds = Arc::downgrade(self);
        self.keeper.call_once(|| drop(thread::spawn(move || keep(&holds))));
        Ok(Some(wakeups.into_guard(Held { holds: self.clone(), id: id.clone() }, BETWEEN_WAKEUPS)))
    }

    pub(super) fn require_not_lost(&self, id: &RunId) -> Result<()> {
        if lock(&self.runs).get(id) == Some(&Hold::Lost) { Err(Error::Lost(id.clone())) } else { Ok(()) }
    }

    /// A transaction that commits only under the run's lock, if this process took that.
    pub(super) fn write<T>(&self, id: &RunId, change: impl Fn(&mut Link) -> Done<T>) -> Result<T> {
        if !lock(&self.runs).contains_key(id) {
            return self.database.write(change);
        }
        self.database.write_via(self, |link| {
            self.require_not_lost(id)?;
            change(link)
        })
    }

    pub(super) fn is_held(&self, id: &RunId) -> Result<bool> {
        const LOCKS: &str = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND classid::bigint << 32 | objid::bigint = hashtextextended($1, 0)";
        require_valid(id)?;
        self.database.run(|link| Ok(link.execute(LOCKS, &[&id.as_str()])? > 0))
    }

    /// Blocks until `look` finds a reply, nobody holds the run, or `patience` is over.
    pub(super) fn wait_for(
        &self,
        id: &RunId,
        patience: Duration,
        look: impl Fn() -> Result<Option<String>>,
    ) -> Result<Awaited> {
        let changes = self.hub.subscribe(bells::change(id))?;
        let started =
            || self.database.run(|link| Ok(link.row("SELECT pg_postmaster_start_time()", &[])?.try_get(0)?));
        let mut known_start: SystemTime = started()?;
        let began = Instant::now();
        loop {
            // In this order, since a holder may reply and then leave.
            match (self.is_held(id)?, look()?) {
                (true, None) if began.elapsed() >= patience => return Ok(Awaited::TimedOut),
                (true, None) => drop(changes.bell.wait(LOOK_AGAIN)),
                (_, Some(reply)) => return Ok(Awaited::Reply(reply)),
                (false, None) if std::mem::replace(&mut known_start, started()?) == known_start => {
                    return Ok(Awaited::NotHeld);
                }
                // A restart has freed the run, whose holder is about to take it again.
                (false, None) => thread::sleep(LONGEST_PAUSE * 4),
            }
        }
    }

    pub(super) fn wake(self: &Arc<Self>, id: &RunId) {
        let mut unsent = lock(&self.unsent);
        unsent.1.insert(id.clone());
        if !std::mem::replace(&mut unsent.0, true) {
            let holds = self.clone();
            thread::spawn(move || holds.send_wakeups());
        }
    }

    fn send_wakeups(&self) {
        loop {
            let mut unsent = lock(&self.unsent);
            let runs = std::mem::take(&mut unsent.1);
            unsent.0 = !runs.is_empty();
            drop(unsent);
            if runs.is_empty() {
                return;
            }
            // If the server is gone, every holder is woken when it is back.
            let _ =
                self.database.once(|link| runs.iter().try_for_each(|id| bells::notify(link, RUNS, &bells::wake(id))));
        }
    }

    fn reconnect(&self, backend: &mut Option<(i32, SystemTime)>) -> Done<Link> {
        let mut link = self.database.connect()?;
        link.client.batch_execute("SET idle_session_timeout = 0")?;
        if let Some((pid, start)) = backend {
            // The server may not have noticed that the old connection is gone, and would keep its locks from us.
            let end =
                "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2";
            link.execute(end, &[pid, start])?;
        }
        let ours = link.row("SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()", &[])?;
        *backend = Some((ours.try_get(0)?, ours.try_get(1)?));
        let runs = lock(&self.runs).clone();
        for (id, _) in runs.into_iter().filter(|(_, hold)| *hold == Hold::Kept) {
            if !try_lock(&mut link, &id)? {
                lock(&self.runs).insert(id.clone(), Hold::Lost);
                self.hub.ring(&bells::wake(&id));
            }
        }
        Ok(link)
    }
}

impl Via for Holds {
    fn once<T>(&self, work: impl FnOnce(&mut Link) -> Done<T>) -> Done<T> {
        let mut session = lock(&self.session);
        let mut link = session.link.take().map_or_else(|| self.reconnect(&mut session.backend), Ok)?;
        let done = work(&mut link);
        if !done.as_ref().is_err_and(|fault| fault.is_passing()) {
            session.link = Some(link);
        }
        done
    }
}

fn require_valid(id: &RunId) -> Result<()> {
    if is_valid_id(id.as_str()) { Ok(()) } else { Err(Error::InvalidId(id.clone())) }
}

fn try_lock(link: &mut Link, id: &RunId) -> Done<bool> {
    Ok(link.row("SELECT pg_try_advisory_lock(hashtextextended($1, 0))", &[&id.as_str()])?.try_get(0)?)
}

/// Notices a lost connection while the holders have nothing to write.
fn keep(holds: &Weak<Holds>) {
    let Some(Ok(reconnections)) = holds.upgrade().map(|holds| holds.hub.subscribe(String::new())) else { return };
    while reconnections.bell.wait(LONGEST_PAUSE) != Sound::Closed {
        let Some(holds) = holds.upgrade() else { return };
        let ping = || holds.once(|link| Ok(link.client.batch_execute("")?));
        let holds_any = !lock(&holds.runs).is_empty();
        // The first finds that the connection is gone, and the second makes a new one.
        if holds_any && ping().is_err() {
            let _ = ping();
        }
    }
}

struct Held {
    holds: Arc<Holds>,
    id: RunId,
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut session = lock(&self.holds.session);
        let hold = lock(&self.holds.runs).remove(&self.id);
        let unlock = "SELECT pg_advisory_unlock(hashtextextended($1, 0)), pg_notify($2, $3)";
        if let (Some(Hold::Kept), Some(link)) = (hold, &mut session.link)
            && link.execute(unlock, &[&self.id.as_str(), &RUNS, &bells::change(&self.id)]).is_err()
        {
            session.link = None;
        }
    }
}

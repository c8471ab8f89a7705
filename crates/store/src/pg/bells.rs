//! Wake-ups by LISTEN and NOTIFY. The news itself is always in a table; a ring only says "look again".

use super::{
    database::{Database, LONGEST_PAUSE, jittered},
    fault::Done,
    link::Link,
    lock,
};
use crate::{Result, StoreGuard};
use greenrail_types::ids::RunId;
use postgres::fallible_iterator::FallibleIterator;
use std::{
    collections::HashMap,
    sync::{Arc, Condvar, Mutex, PoisonError, Weak},
    thread,
    time::{Duration, Instant},
};

/// Two channels, so that workers are not sent every reading. The schema names them and their topics too.
pub(super) const RUNS: &str = "greenrail_runs";
pub(super) const WORKERS: &str = "greenrail_workers";
pub(super) const WORK: &str = "work";

/// For a run's holder.
pub(super) fn wake(id: &RunId) -> String {
    format!("wake {id}")
}

/// For those who wait for a reply, or for the holder to leave.
pub(super) fn change(id: &RunId) -> String {
    format!("change {id}")
}

pub(super) fn signals(worker: &str) -> String {
    format!("signals {worker}")
}

pub(super) fn notify(link: &mut Link, channel: &str, topic: &str) -> Done<()> {
    link.execute("SELECT pg_notify($1, $2)", &[&channel, &topic]).map(drop)
}

#[derive(Default)]
pub(super) struct Bell {
    state: Mutex<Sound>,
    changed: Condvar,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Sound {
    #[default]
    Quiet,
    Rung,
    /// The connection was lost, and whatever was sent meanwhile.
    Reconnected,
    Closed,
}

impl Bell {
    pub(super) fn sound(&self, sound: Sound) {
        let mut state = lock(&self.state);
        if (*state as u8) < sound as u8 {
            *state = sound;
            self.changed.notify_all();
        }
    }

    pub(super) fn wait(&self, patience: Duration) -> Sound {
        let waited = self.changed.wait_timeout_while(lock(&self.state), patience, |state| *state == Sound::Quiet);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if *state == Sound::Closed { Sound::Closed } else { std::mem::take(&mut *state) }
    }
}

/// One channel, for all of this process. It connects when it is first needed.
pub(super) struct Hub {
    database: Arc<Database>,
    channel: &'static str,
    bells: Mutex<HashMap<String, Vec<Arc<Bell>>>>,
    is_listening: Mutex<bool>,
}

/// A bell that is closed when this is dropped.
pub(super) struct Subscription {
    hub: Arc<Hub>,
    topic: String,
    pub bell: Arc<Bell>,
}

impl Hub {
    pub(super) fn new(database: Arc<Database>, channel: &'static str) -> Arc<Self> {
        Arc::new(Self { database, channel, bells: Mutex::default(), is_listening: Mutex::default() })
    }

    /// Hears all that is sent after it returns.
    pub(super) fn subscribe(self: &Arc<Self>, topic: String) -> Result<Subscription> {
        let mut is_listening = lock(&self.is_listening);
        if !*is_listening {
            let link = self.database.retry(|| self.connect())?;
            let hub = Arc::downgrade(self);
            thread::spawn(move || listen(&hub, link));
            *is_listening = true;
        }
        let bell = Arc::<Bell>::default();
        lock(&self.bells).entry(topic.clone()).or_default().push(bell.clone());
        Ok(Subscription { hub: self.clone(), topic, bell })
    }

    /// In this process only.
    pub(super) fn ring(&self, topic: &str) {
        lock(&self.bells).get(topic).into_iter().flatten().for_each(|bell| bell.sound(Sound::Rung));
    }

    fn connect(&self) -> Done<Link> {
        let mut link = self.database.connect()?;
        link.client.batch_execute(&format!("SET idle_session_timeout = 0; LISTEN {}", self.channel))?;
        Ok(link)
    }
}

/// Ends a moment after the hub has.
fn listen(hub: &Weak<Hub>, first: Link) {
    let mut connected = Some(first);
    let mut pause = Duration::ZERO;
    loop {
        let heard = connected.as_mut().map(|link| link.client.notifications().timeout_iter(LONGEST_PAUSE).next());
        let Some(hub) = hub.upgrade() else { return };
        match heard {
            Some(Ok(Some(notification))) => hub.ring(notification.payload()),
            Some(Ok(None)) if connected.as_ref().is_some_and(|link| !link.client.is_closed()) => {}
            _ => {
                thread::sleep(jittered(pause));
                let link = hub.connect();
                // After a refusal too: whoever then looks gets the error.
                if !link.as_ref().is_err_and(|fault| fault.is_passing()) {
                    lock(&hub.bells).values().flatten().for_each(|bell| bell.sound(Sound::Reconnected));
                }
                connected = link.ok();
                let longer = (pause * 2).clamp(Duration::from_millis(10), LONGEST_PAUSE);
                pause = if connected.is_some() { Duration::ZERO } else { longer };
            }
        }
    }
}

impl Subscription {
    /// `held` is dropped after the bell has closed. Wake-ups come at least `spacing` apart.
    pub(super) fn into_guard(self, held: impl Send + Sync + 'static, spacing: Duration) -> StoreGuard {
        let bell = self.bell.clone();
        let due = Mutex::new(Instant::now());
        StoreGuard::new((self, held), move || {
            let pause = lock(&due).saturating_duration_since(Instant::now());
            thread::sleep(pause);
            let sound = bell.wait(Duration::MAX);
            *lock(&due) = Instant::now() + spacing;
            sound != Sound::Closed
        })
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.bell.sound(Sound::Closed);
        let mut topics = lock(&self.hub.bells);
        let bells = topics.entry(self.topic.clone()).or_default();
        bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
        if bells.is_empty() {
            topics.remove(&self.topic);
        }
    }
}

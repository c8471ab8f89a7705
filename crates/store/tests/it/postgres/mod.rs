//! The suite on a real PostgreSQL server, and what only a shared store does.

mod opening;
mod outages;
mod queue;
mod relay;
mod stored;

use crate::suite::{TestStore, store_suite};
use greenrail_store::{PgStore, Result};
use greenrail_testkit::postgres::Postgres;
use std::{path::Path, thread, time::Duration};
use tempfile::{TempDir, tempdir};

pub(crate) struct Team {
    server: Postgres,
    local: TempDir,
}

impl Team {
    fn new() -> Self {
        Self { server: Postgres::start().unwrap(), local: tempdir().unwrap() }
    }

    fn open_at(&self, address: &str) -> Result<PgStore> {
        PgStore::open(address, self.local.path())
    }

    fn sql(&self, statements: &str) -> String {
        self.server.sql(statements).unwrap()
    }
}

impl TestStore for Team {
    fn location(&self) -> (&Path, Option<String>) {
        (self.local.path(), Some(self.server.url()))
    }
}

fn until(mut is_so: impl FnMut() -> bool) {
    let has_come = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        is_so()
    });
    assert!(has_come, "waited in vain");
}

store_suite!(Team::new());

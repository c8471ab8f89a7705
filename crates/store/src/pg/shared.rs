//! What outlives a run, for every machine: model health and remembered answers.

use super::{
    fault::{Done, Fault},
    link::{Link, number, text},
};
use crate::{
    HealthMark, MemoryId, StoredAnswer,
    rows::{name, signed, variant},
};
use greenrail_types::time::Timestamp;
use postgres::Row;
use serde::de::DeserializeOwned;

pub(super) fn mark(link: &mut Link, mark: &HealthMark) -> Done<()> {
    let upsert = "INSERT INTO health (key, class, message, until) VALUES ($1, $2, $3, $4)
                  ON CONFLICT (key) DO UPDATE SET class = $2, message = $3, until = $4 WHERE health.until <= $4";
    let HealthMark { key, class, message, until } = mark;
    link.execute(upsert, &[&key.as_bytes(), &name(class), &message.as_bytes(), &signed(until.0)]).map(drop)
}

pub(super) fn health(link: &mut Link, now: Timestamp) -> Done<Vec<HealthMark>> {
    link.rows("SELECT key, class, message, until FROM health WHERE until > $1 ORDER BY key", &[&signed(now.0)], |row| {
        let key = text(row, 0)?;
        let message = text(row, 2)?;
        Ok(HealthMark { key, class: named(row, 1)?, message, until: Timestamp(number(row, 3)?) })
    })
}

pub(super) fn clear_health(link: &mut Link, keys: &[String]) -> Done<()> {
    let keys: Vec<_> = keys.iter().map(String::as_bytes).collect();
    link.execute("DELETE FROM health WHERE key = ANY ($1)", &[&keys]).map(drop)
}

pub(super) fn remember(link: &mut Link, memory: &StoredAnswer) -> Done<()> {
    put(link, memory, true).map(drop)
}

pub(super) fn remember_if_newer(link: &mut Link, memory: &StoredAnswer) -> Done<bool> {
    put(link, memory, false)
}

fn put(link: &mut Link, memory: &StoredAnswer, always: bool) -> Done<bool> {
    let upsert = "INSERT INTO memories (key, scope, scope_value, question, answer, created, expires)
                  VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (sha256(key), scope, sha256(scope_value))
                  DO UPDATE SET question = $4, answer = $5, created = $6, expires = $7
                  WHERE $8 OR memories.created < $6";
    let [key, value, question, answer] =
        [&memory.key, &memory.scope_value, &memory.question, &memory.answer].map(String::as_bytes);
    let created = signed(memory.created.0);
    let expires = memory.expires.map(|expires| signed(expires.0));
    Ok(link.execute(upsert, &[&key, &name(memory.scope), &value, &question, &answer, &created, &expires, &always])? > 0)
}

pub(super) fn memories(link: &mut Link) -> Done<Vec<(MemoryId, StoredAnswer)>> {
    let query = "SELECT id, key, question, answer, scope, scope_value, created, expires FROM memories
                 ORDER BY created, id";
    link.rows(query, &[], |row| {
        let memory = StoredAnswer {
            key: text(row, 1)?,
            question: text(row, 2)?,
            answer: text(row, 3)?,
            scope: named(row, 4)?,
            scope_value: text(row, 5)?,
            created: Timestamp(number(row, 6)?),
            expires: row.try_get::<_, Option<i64>>(7)?.map(|_| number(row, 7)).transpose()?.map(Timestamp),
        };
        Ok((MemoryId(row.try_get(0)?), memory))
    })
}

pub(super) fn forget(link: &mut Link, id: MemoryId) -> Done<bool> {
    Ok(link.execute("DELETE FROM memories WHERE id = $1", &[&id.0])? > 0)
}

fn named<T: DeserializeOwned>(row: &Row, column: usize) -> Done<T> {
    variant(row.try_get(column)?).map_err(|error| Fault::Unreadable(error.to_string()))
}

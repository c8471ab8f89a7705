//! The PostgreSQL queries for what all runs and machines share: model health and remembered answers.

use super::{
    connection::{Connection, number, text},
    query_error::{QueryError, QueryResult},
};
use crate::{
    HealthMark, MemoryId, StoredAnswer,
    rows::{name, to_signed, variant},
};
use greenrail_types::time::Timestamp;
use postgres::Row;
use serde::de::DeserializeOwned;

pub(super) fn mark(connection: &mut Connection, mark: &HealthMark) -> QueryResult<()> {
    let upsert = "INSERT INTO health (key, class, message, until) VALUES ($1, $2, $3, $4)
                  ON CONFLICT (key) DO UPDATE SET class = $2, message = $3, until = $4 WHERE health.until <= $4";
    let HealthMark { key, class, message, until } = mark;
    connection.execute(upsert, &[&key.as_bytes(), &name(class), &message.as_bytes(), &to_signed(until.0)]).map(drop)
}

pub(super) fn health(connection: &mut Connection, now: Timestamp) -> QueryResult<Vec<HealthMark>> {
    connection.rows(
        "SELECT key, class, message, until FROM health WHERE until > $1 ORDER BY key",
        &[&to_signed(now.0)],
        |row| {
            let key = text(row, 0)?;
            let message = text(row, 2)?;
            Ok(HealthMark { key, class: named(row, 1)?, message, until: Timestamp(number(row, 3)?) })
        },
    )
}

pub(super) fn clear_health(connection: &mut Connection, keys: &[String]) -> QueryResult<()> {
    let keys: Vec<_> = keys.iter().map(String::as_bytes).collect();
    connection.execute("DELETE FROM health WHERE key = ANY ($1)", &[&keys]).map(drop)
}

pub(super) fn remember(connection: &mut Connection, memory: &StoredAnswer) -> QueryResult<()> {
    put(connection, memory, Replace::Always).map(drop)
}

pub(super) fn remember_if_newer(connection: &mut Connection, memory: &StoredAnswer) -> QueryResult<bool> {
    put(connection, memory, Replace::IfOlder)
}

/// When a stored answer to the same question is replaced.
#[derive(Clone, Copy, PartialEq)]
enum Replace {
    Always,
    IfOlder,
}

/// Returns whether the answer was written.
fn put(connection: &mut Connection, memory: &StoredAnswer, replace: Replace) -> QueryResult<bool> {
    let always = replace == Replace::Always;
    let upsert = "INSERT INTO memories (key, scope, scope_value, question, answer, created, expires)
                  VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (sha256(key), scope, sha256(scope_value))
                  DO UPDATE SET question = $4, answer = $5, created = $6, expires = $7
                  WHERE $8 OR memories.created < $6";
    let [key, value, question, answer] =
        [&memory.key, &memory.scope_value, &memory.question, &memory.answer].map(String::as_bytes);
    let created = to_signed(memory.created.0);
    let expires = memory.expires.map(|expires| to_signed(expires.0));
    Ok(connection
        .execute(upsert, &[&key, &name(memory.scope), &value, &question, &answer, &created, &expires, &always])?
        > 0)
}

pub(super) fn memories(connection: &mut Connection) -> QueryResult<Vec<(MemoryId, StoredAnswer)>> {
    let query = "SELECT id, key, question, answer, scope, scope_value, created, expires FROM memories
                 ORDER BY created, id";
    connection.rows(query, &[], |row| {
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

pub(super) fn forget(connection: &mut Connection, id: MemoryId) -> QueryResult<bool> {
    Ok(connection.execute("DELETE FROM memories WHERE id = $1", &[&id.0])? > 0)
}

fn named<T: DeserializeOwned>(row: &Row, column: usize) -> QueryResult<T> {
    variant(row.try_get(column)?).map_err(|error| QueryError::Unreadable(error.to_string()))
}

//! The SQLite queries for what all runs share: model health, remembered answers, and trusted configurations.

use super::database::{QueryResult, execute, rows, unsigned};
use crate::{
    HealthMark, MemoryId, StoredAnswer,
    rows::{name, to_signed, variant},
};
use greenrail_types::time::Timestamp;
use rusqlite::{Connection, Row, params, types::Type};
use serde::de::DeserializeOwned;

pub(super) fn mark(sql: &Connection, mark: &HealthMark) -> QueryResult<()> {
    let upsert = "INSERT INTO health (key, class, message, until) VALUES (?1, ?2, ?3, ?4)
                  ON CONFLICT (key) DO UPDATE SET class = ?2, message = ?3, until = ?4 WHERE until <= ?4";
    execute(sql, upsert, params![mark.key, name(mark.class), mark.message, to_signed(mark.until.0)]).map(drop)
}

pub(super) fn health(sql: &Connection, now: Timestamp) -> QueryResult<Vec<HealthMark>> {
    rows(sql, "SELECT key, class, message, until FROM health WHERE until > ? ORDER BY key", [to_signed(now.0)], |row| {
        Ok(HealthMark {
            key: row.get(0)?,
            class: named(row, 1)?,
            message: row.get(2)?,
            until: Timestamp(unsigned(row, 3)?),
        })
    })
}

pub(super) fn clear_health(sql: &Connection, key: &str) -> QueryResult<()> {
    execute(sql, "DELETE FROM health WHERE key = ?", [key]).map(drop)
}

pub(super) fn remember(sql: &Connection, memory: &StoredAnswer) -> QueryResult<()> {
    let upsert = "INSERT INTO memories (key, scope, scope_value, question, answer, created, expires)
                  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (key, scope, scope_value)
                  DO UPDATE SET question = ?4, answer = ?5, created = ?6, expires = ?7";
    let StoredAnswer { key, question, answer, scope, scope_value, created, expires } = memory;
    let expires = expires.map(|expires| to_signed(expires.0));
    execute(sql, upsert, params![key, name(scope), scope_value, question, answer, to_signed(created.0), expires])
        .map(drop)
}

pub(super) fn memories(sql: &Connection) -> QueryResult<Vec<(MemoryId, StoredAnswer)>> {
    let query = "SELECT id, key, question, answer, scope, scope_value, created, expires FROM memories
                 ORDER BY created, id";
    rows(sql, query, [], |row| {
        let memory = StoredAnswer {
            key: row.get(1)?,
            question: row.get(2)?,
            answer: row.get(3)?,
            scope: named(row, 4)?,
            scope_value: row.get(5)?,
            created: Timestamp(unsigned(row, 6)?),
            expires: row.get::<_, Option<i64>>(7)?.map(|_| unsigned(row, 7)).transpose()?.map(Timestamp),
        };
        Ok((MemoryId(row.get(0)?), memory))
    })
}

pub(super) fn forget(sql: &Connection, id: MemoryId) -> QueryResult<bool> {
    Ok(execute(sql, "DELETE FROM memories WHERE id = ?", [id.0])? > 0)
}

pub(super) fn trust(sql: &Connection, repo: &str, digest: &str) -> QueryResult<()> {
    execute(sql, "INSERT INTO trusted (repo, digest) VALUES (?, ?) ON CONFLICT DO NOTHING", [repo, digest]).map(drop)
}

pub(super) fn trusted(sql: &Connection, repo: &str) -> QueryResult<Vec<String>> {
    rows(sql, "SELECT digest FROM trusted WHERE repo = ? ORDER BY digest", [repo], |row| row.get(0))
}

fn named<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    variant(row.get(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

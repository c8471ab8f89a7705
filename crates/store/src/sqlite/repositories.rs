//! The SQLite queries for the list of repositories that the user has registered for greenrail's servers to use.

use super::database::{QueryResult, execute, rows};
use crate::Registration;
use rusqlite::{Connection, params};

pub(super) fn register(sql: &Connection, row: &Registration) -> QueryResult<bool> {
    let insert = "INSERT INTO repositories (name, repo, path, default_branch, checks) VALUES (?, ?, ?, ?, ?)
                  ON CONFLICT DO NOTHING";
    Ok(execute(sql, insert, params![row.name, row.repo, row.path, row.default_branch, row.checks])? > 0)
}

pub(super) fn registered(sql: &Connection) -> QueryResult<Vec<Registration>> {
    rows(sql, "SELECT name, repo, path, default_branch, checks FROM repositories ORDER BY name", [], |row| {
        Ok(Registration {
            name: row.get(0)?,
            repo: row.get(1)?,
            path: row.get(2)?,
            default_branch: row.get(3)?,
            checks: row.get(4)?,
        })
    })
}

pub(super) fn unregister(sql: &Connection, name: &str) -> QueryResult<bool> {
    Ok(execute(sql, "DELETE FROM repositories WHERE name = ?", [name])? > 0)
}

//! Tests of both stores, against real SQLite files and a real PostgreSQL server.

mod postgres;
mod processes;
mod sqlite;
mod suite;

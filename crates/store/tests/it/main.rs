mod postgres;
mod processes;
mod sqlite;
mod suite;

mod processes;
mod sqlite;
mod suite;

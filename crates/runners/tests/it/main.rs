//! Runs the real test runners on small projects.

mod cargo;
mod ctest;
mod go;
mod javascript;
mod project;
mod python;
mod recorded;
mod reports;
mod rspec;

//! What greenrail knows about programming languages and build tools. Nothing here does I/O.

mod files;
pub mod infer;
mod makefile;
pub mod tamper;

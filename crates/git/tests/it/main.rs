//! Tests against the real `git` on PATH, with a throwaway HOME.

mod clones;
mod fixture;
mod history;
mod hooks;
mod interrupted;
mod landing;
mod refs;
mod repository;
mod reset;
mod snapshot;
mod warm;

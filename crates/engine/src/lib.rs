//! The coordinator, workers and service of greenrail. Every front end calls [`Service`], and nothing else.

mod ask;
mod branch_news;
mod coordinator;
pub mod demo;
mod descriptors;
mod error;
mod home;
pub mod internal;
mod journal;
mod notify;
pub mod panes;
mod pool;
mod service;
mod team;
mod worker;

pub use coordinator::{Handle, Observer};
pub use descriptors::with_advice_on_open_files;
pub use error::{Error, Result};
pub use service::*;
pub use team::crew::{WorkerHandle, WorkerProcess, WorkerState};

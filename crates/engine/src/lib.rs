//! The coordinator, workers and service of greenrail.

pub mod home;
pub mod internal;
pub mod pool;
pub mod worker;

//! The tamper guard: whether a change could make its checks pass without earning it.

mod settings;

pub use settings::TestSettings;

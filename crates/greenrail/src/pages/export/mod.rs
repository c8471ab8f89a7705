//! Exports a run in formats that other tools read: HTML, JUnit XML and Chrome's trace format.

mod chrome;
mod html;
mod junit;

pub(crate) use chrome::chrome_trace;
pub(crate) use html::html;
pub(crate) use junit::junit;

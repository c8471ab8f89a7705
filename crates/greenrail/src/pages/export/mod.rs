//! A run in the formats of other tools.

mod chrome;
mod html;
mod junit;

pub(crate) use chrome::chrome_trace;
pub(crate) use html::html;
pub(crate) use junit::junit;

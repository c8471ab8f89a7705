//! The tamper guard: looks for changes that could make checks pass by weakening them, and not by fixing the code.
//!
//! It has two kinds of findings. An *edited test* is a file whose tests, settings or script can be restored, so the
//! checks can run again with that version. A *suspicion* cannot be tested in that way, and goes to a reviewer.

mod files;
mod inspect;
mod markers;
mod merge;
mod moves;
mod nested;
mod parts;
mod read;
mod runners;
mod scripts;
#[cfg(test)]
mod tests;

pub use inspect::{inspect, tests_among};
pub use merge::{PlainMerge, inspect_merge};
pub use parts::{Part, Parts, has_tests, put_back};
pub use read::{Read, Side};

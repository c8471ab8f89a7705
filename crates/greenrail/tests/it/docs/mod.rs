//! The README, the docs, the skill and the examples, held against the binary. Every Markdown file is found by itself.

mod blocks;
mod commands;
mod editors;
mod error_codes;
mod examples;
mod links;
mod page;
mod troubleshooting;
mod tutorial;
mod walks;

pub(crate) use page::Page;

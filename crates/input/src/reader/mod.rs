//! The machinery for reading a JSON or TOML file into Rust types while collecting every problem in it.
//!
//! Reading has two steps. [`parse`] turns the bytes into a [`tree`] of values that know their position. Then [`de`]
//! fills serde structs from that tree. Both report to [`diagnostics`]. [`schema`] and [`layout`] describe which keys a
//! file may have.

pub(crate) mod de;
pub(crate) mod diagnostics;
pub(crate) mod layout;
pub(crate) mod parse;
pub(crate) mod schema;
pub(crate) mod tree;

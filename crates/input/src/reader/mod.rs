//! x

pub(crate) mod de;
pub(crate) mod diagnostics;
pub(crate) mod layout;
pub(crate) mod parse;
pub(crate) mod schema;
pub(crate) mod tree;

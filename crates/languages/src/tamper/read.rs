//! How the tamper guard reads files. The caller supplies the function, so that this crate does no I/O.

/// The tree that a file is read from: the change's base, or its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

/// Gives the text of a file on one side, or `None` if there is no such text file.
pub type Read<'a> = dyn FnMut(Side, &str) -> Option<String> + 'a;

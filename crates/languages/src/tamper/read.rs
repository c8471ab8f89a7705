//! How the tamper guard reads files. The caller supplies the function, so that this crate does no I/O.

use greenrail_types::snapshot::{Change, ChangeStatus};

/// The tree that a file is read from: the change's base, or its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

/// Gives the text of a file on one side, or `None` if there is no such text file.
pub type Read<'a> = dyn FnMut(Side, &str) -> Option<String> + 'a;

/// The texts of a changed file before and after. A side that does not have it is empty.
pub(super) fn both_sides(change: &Change, read: &mut Read) -> [String; 2] {
    [Side::Before, Side::After].map(|side| match (change.status, side) {
        (ChangeStatus::Added, Side::Before) | (ChangeStatus::Deleted, Side::After) => String::new(),
        _ => read(side, &change.path).unwrap_or_default(),
    })
}

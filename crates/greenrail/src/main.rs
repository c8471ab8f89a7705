//! Turns a goal into a verified change.

fn main() {}

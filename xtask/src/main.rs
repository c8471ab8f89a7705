//! Builds, tests and benchmarks greenrail.

fn main() {}

//! The rules of greenrail, free of I/O, clocks and randomness.

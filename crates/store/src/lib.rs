//! The journal and shared memory of greenrail.

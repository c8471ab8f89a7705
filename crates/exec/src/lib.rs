//! The supervisor, sandbox and shell gate of greenrail.

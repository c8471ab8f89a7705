//! A scripted loopback model and pinned agent programs for greenrail's tests.

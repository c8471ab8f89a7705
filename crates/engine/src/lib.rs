//! The coordinator, workers and service of greenrail.

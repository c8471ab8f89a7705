//! Agent adapters, roles and prompts for greenrail.

//! Workspaces, merges and landing for greenrail, on the git program.

//! Prepares a repository for greenrail: `init`, importing other settings, `trust` and `doctor`.

pub(crate) mod doctor;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod trust;
pub(crate) mod written_file;

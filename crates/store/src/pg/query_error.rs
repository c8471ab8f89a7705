//! The error of one PostgreSQL query: whether it is worth a retry, and which advice the user gets if it is not.

use crate::Error;
use postgres::error::SqlState;
use std::{error::Error as _, io};

pub(super) type QueryResult<T> = Result<T, QueryError>;

/// Its `Display` is for the log. [`QueryError::into_store_error`] makes the error that users see.
#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error("{}", cause_of(.0))]
    Postgres(#[from] postgres::Error),
    /// Connecting timed out. Something listens at the address, or drops what is sent to it, and does not answer.
    #[error("no answer")]
    NoAnswer,
    /// A stored value cannot be read by this greenrail.
    #[error("{0}")]
    Unreadable(String),
    /// The query worked, but one of the store's own rules refuses the operation, as for an id that is in use.
    #[error(transparent)]
    Refused(#[from] Error),
}

impl QueryError {
    /// Whether the same query may succeed later, on a new connection.
    pub(super) fn is_temporary(&self) -> bool {
        const TEMPORARY: [SqlState; 8] = [
            SqlState::ADMIN_SHUTDOWN,
            SqlState::CRASH_SHUTDOWN,
            SqlState::CANNOT_CONNECT_NOW,
            SqlState::TOO_MANY_CONNECTIONS,
            SqlState::IDLE_SESSION_TIMEOUT,
            SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
            SqlState::T_R_DEADLOCK_DETECTED,
            SqlState::T_R_SERIALIZATION_FAILURE,
        ];
        match self {
            Self::Postgres(error) => match error.code() {
                Some(code) => TEMPORARY.contains(code),
                None => error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>()),
            },
            Self::NoAnswer => true,
            Self::Unreadable(_) | Self::Refused(_) => false,
        }
    }

    /// Turns this into the error that users see, with advice. `store` is the address without its password.
    pub(super) fn into_store_error(self, store: &str) -> Error {
        const CHECK_ADDRESS: &str = "check the address, and that PostgreSQL runs there";
        let store = store.to_owned();
        let is_temporary = self.is_temporary();
        let error = match self {
            Self::Refused(error) => return error,
            Self::Unreadable(cause) => return Error::Corrupt { store, cause, source: None },
            Self::NoAnswer => {
                return Error::Unreachable { store, cause: "no answer".into(), advice: CHECK_ADDRESS, source: None };
            }
            Self::Postgres(error) => error,
        };
        let cause = cause_of(&error);
        let code = error.code().cloned();
        // The library has no kinds for errors on the client's side, so their text has to be read.
        let mentions_tls = error.to_string().contains("TLS");
        let source = Some(error.into());
        let advice = match code.as_ref() {
            Some(&SqlState::DISK_FULL) => return Error::DiskFull { store },
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => {
                return Error::Corrupt { store, cause, source };
            }
            Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                return Error::Unreachable { store, cause, advice: "raise the server's max_connections", source };
            }
            Some(&SqlState::INVALID_PASSWORD) => "check the user and the password",
            Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => "check the user, sslmode and pg_hba.conf",
            Some(&SqlState::INVALID_CATALOG_NAME) => "check its name, or create it with createdb",
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => "make the user the database's owner",
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "name the primary server",
            None if mentions_tls => "check the server's certificate, sslmode and sslrootcert",
            None if cause.contains("password") => "put one in the address or in PGPASSWORD",
            _ if is_temporary => return Error::Unreachable { store, cause, advice: CHECK_ADDRESS, source },
            _ => "see the server's log",
        };
        Error::Rejected { store, cause, advice, source }
    }
}

/// The most specific message in an error, on one line.
fn cause_of(error: &postgres::Error) -> String {
    let cause = match (error.as_db_error(), error.source()) {
        (Some(reply), _) => reply.message().to_owned(),
        (None, Some(cause)) => cause.to_string(),
        (None, None) => error.to_string(),
    };
    cause.replace(char::is_control, " ")
}

//! What can go wrong with a server, whether to try again, and how to say it.

use crate::Error;
use postgres::error::SqlState;
use std::{error::Error as _, io};

pub(super) type Done<T> = Result<T, Fault>;

pub(super) enum Fault {
    Postgres(postgres::Error),
    /// Something listens at the address, or drops what is sent to it, and does not answer.
    Silence,
    /// A stored value that this greenrail cannot read.
    Unreadable(String),
    Refused(Error),
}

impl From<postgres::Error> for Fault {
    fn from(error: postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl Fault {
    /// Whether the same may work on a new connection, in a while.
    pub(super) fn is_passing(&self) -> bool {
        const PASSING: [SqlState; 8] = [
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
                Some(code) => PASSING.contains(code),
                None => error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>()),
            },
            Self::Silence => true,
            Self::Unreadable(_) | Self::Refused(_) => false,
        }
    }

    pub(super) fn explain(self, store: &str) -> Error {
        const ADDRESS: &str = "check the address, and that PostgreSQL runs there";
        let store = store.to_owned();
        let is_passing = self.is_passing();
        let error = match self {
            Self::Refused(error) => return error,
            Self::Unreadable(cause) => return Error::Corrupt { store, cause },
            Self::Silence => return Error::Unreachable { store, cause: "no answer".into(), advice: ADDRESS },
            Self::Postgres(error) => error,
        };
        let cause = match (error.as_db_error(), error.source()) {
            (Some(reply), _) => reply.message().to_owned(),
            (None, Some(cause)) => cause.to_string(),
            (None, None) => error.to_string(),
        };
        let cause = cause.replace(char::is_control, " ");
        let advice = match error.code() {
            Some(&SqlState::DISK_FULL) => return Error::DiskFull { store },
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => return Error::Corrupt { store, cause },
            Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                return Error::Unreachable { store, cause, advice: "raise the server's max_connections" };
            }
            Some(&SqlState::INVALID_PASSWORD) => "check the user and the password",
            Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => "check the user, sslmode and pg_hba.conf",
            Some(&SqlState::INVALID_CATALOG_NAME) => "check its name, or create it with createdb",
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => "make the user the database's owner",
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "name the primary server",
            None if error.to_string().contains("TLS") => "check the server's certificate, sslmode and sslrootcert",
            None if cause.contains("password") => "put one in the address or in PGPASSWORD",
            _ if is_passing => return Error::Unreachable { store, cause, advice: ADDRESS },
            _ => "see the server's log",
        };
        Error::Rejected { store, cause, advice }
    }
}

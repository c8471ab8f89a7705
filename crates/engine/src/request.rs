//! The commands that a front end sends to the process that holds a run, and its reply.

use crate::{
    error::{Error, Kind, Result},
    journal,
};
use greenrail_core::{decisions::Scope, run::Command};
use greenrail_types::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Commands for a run, from this process or through the store from another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub commands: Vec<Command>,
    pub remember: Option<Remember>,
}

impl Request {
    pub(crate) fn encode(&self) -> Result<String> {
        journal::json(&StoredRequest { request: self, reply_format: ReplyFormat::WithCode })
    }

    pub(crate) fn aborts(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::Abort { .. }))
    }
}

/// A request as it is stored in the inbox.
#[derive(Serialize)]
struct StoredRequest<'a> {
    #[serde(flatten)]
    request: &'a Request,
    reply_format: ReplyFormat,
}

/// The form in which a sender can read a refusal.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReplyFormat {
    /// A JSON string. A greenrail that writes format 1 reads only this, and would take any other reply as an acceptance.
    #[default]
    Text,
    WithCode,
}

impl ReplyFormat {
    /// The format that a stored request asks for. It can be read even if the request's commands cannot.
    pub(crate) fn of(stored_request: &str) -> Self {
        #[derive(Deserialize)]
        struct Asked {
            reply_format: ReplyFormat,
        }
        serde_json::from_str::<Asked>(stored_request).map(|asked| asked.reply_format).unwrap_or_default()
    }
}

/// The holder's answer to a [`Request`].
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Accepted,
    Refused(Refusal),
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    code: String,
    message: String,
}

impl Reply {
    pub(crate) fn refused(error: &Error) -> Self {
        Self::Refused(Refusal { code: error.code(), message: error.to_string() })
    }

    pub(crate) fn encode(&self, format: ReplyFormat) -> Result<String> {
        match (self, format) {
            (Self::Accepted, _) => journal::json(&Value::Null),
            (Self::Refused(refusal), ReplyFormat::Text) => journal::json(&refusal.message),
            (Self::Refused(refusal), ReplyFormat::WithCode) => journal::json(refusal),
        }
    }

    pub(crate) fn decode(stored: &str) -> Result<Self> {
        let reply = serde_json::from_str(stored).and_then(|value| match value {
            Value::Null => Ok(Self::Accepted),
            Value::String(message) => Ok(Self::Refused(Refusal { code: Kind::Refused.code(), message })),
            value => serde_json::from_value(value).map(Self::Refused),
        });
        reply.map_err(|cause| {
            let message = "cannot read the reply of the process that holds the run; see greenrail status for whether \
                           it took the command, and run the same greenrail everywhere";
            Error::failed_because(Kind::NewerFormat, message, cause)
        })
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::FromHolder { code, message }
    }
}

/// Asks for an answer to be remembered: where it applies, and for how long.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Remember {
    pub scope: Scope,
    pub expires_in: Option<Millis>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply_to(stored_request: &str) -> String {
        let refusal = Reply::refused(&Error::refused(Kind::RunIsHeld, "no"));
        refusal.encode(ReplyFormat::of(stored_request)).unwrap()
    }

    fn refusal(code: &str) -> Reply {
        Reply::Refused(Refusal { code: code.into(), message: "no".into() })
    }

    #[test]
    fn a_refusal_keeps_its_code_through_the_inbox() {
        let stored = Request { commands: vec![Command::Undo], remember: None }.encode().unwrap();
        assert_eq!(serde_json::from_str::<Request>(&stored).unwrap().commands, [Command::Undo]);
        assert_eq!(Reply::decode(&reply_to(&stored)).unwrap(), refusal("run_is_held"));
    }

    #[test]
    fn the_released_version_gets_and_gives_a_string_or_null() {
        assert_eq!(reply_to(r#"{"commands":[],"remember":null}"#), r#""no""#);
        assert_eq!(Reply::Accepted.encode(ReplyFormat::Text).unwrap(), "null");
        assert_eq!(Reply::decode(r#""no""#).unwrap(), refusal("refused"));
        assert_eq!(Reply::decode("null").unwrap(), Reply::Accepted);
    }

    #[test]
    fn a_reply_that_cannot_be_read_is_no_acceptance() {
        assert_eq!(Reply::decode("[1]").unwrap_err().code(), "newer_format");
    }
}

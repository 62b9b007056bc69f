//! Errors as status codes.
//!
//! A client's library makes up `UNAVAILABLE` when a connection breaks, perhaps after the change was
//! stored. So every error after which nothing has changed has a code that no library makes up.

use tonic::{Code, Status, metadata::MetadataValue};

use super::proto::{Failure, failure::Reason};
use crate::{
    error::{Error, ErrorKind},
    records::PatchError,
};

impl Failure {
    fn new(reason: Reason, message: String) -> Self {
        let code = match reason {
            Reason::OutcomeUnknown => Code::Unknown,
            Reason::Retry => Code::Aborted,
            Reason::Invalid => Code::InvalidArgument,
            Reason::NotFound => Code::NotFound,
            Reason::Conflict => Code::AlreadyExists,
            Reason::BelowFloor | Reason::StaleVersion | Reason::Closed => Code::FailedPrecondition,
            Reason::Damaged => Code::DataLoss,
        };
        Self { reason: reason.into(), code: code.into(), message }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let reason = match error.kind() {
            ErrorKind::NotFound => Reason::NotFound,
            ErrorKind::Conflict => Reason::Conflict,
            ErrorKind::Invalid => Reason::Invalid,
            ErrorKind::Unavailable => Reason::Retry,
            ErrorKind::Closed => Reason::Closed,
            ErrorKind::Unknown => Reason::OutcomeUnknown,
            ErrorKind::Damaged => Reason::Damaged,
        };
        Self::new(reason, error.to_string())
    }
}

impl From<PatchError> for Failure {
    fn from(error: PatchError) -> Self {
        match error {
            PatchError::BelowFloor(message) => Self::new(Reason::BelowFloor, message),
            PatchError::Stale => Self::new(Reason::StaleVersion, error.to_string()),
            PatchError::Node(error) => error.into(),
        }
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        // A client drops trailers of more than 8 KiB, and a character may take 12 bytes in them.
        let mut status = Self::new(failure.code.into(), format!("{:.600}", failure.message));
        let reason = MetadataValue::from_static(failure.reason().as_str_name());
        status.metadata_mut().insert("gamenode-reason", reason);
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_is_told_from_an_unknown_outcome_and_from_a_broken_connection() {
        let code = |kind| Status::from(Failure::from(Error::new(kind, "why"))).code();
        assert_eq!(code(ErrorKind::Unavailable), Code::Aborted);
        assert_eq!(code(ErrorKind::Unknown), Code::Unknown);
    }
}

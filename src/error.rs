//! The one error type, sorted by what the caller should do next.

use std::{fmt, sync::Arc};

/// The result of a call to the node.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and so what to do about it.
///
/// Nothing has changed after any kind but [`Unknown`](Self::Unknown).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such player or board.
    NotFound,
    /// An id, an account or another unique value is taken: choose another. Or the player is in
    /// another node's hands.
    Conflict,
    /// The call, a value or a setting is wrong, or the closure panicked. The same call will fail
    /// again.
    Invalid,
    /// The node is overloaded or cannot reach a store. Try again shortly.
    Unavailable,
    /// The login has ended or the node has stopped. Log in again.
    Closed,
    /// The change may or may not have been stored. Log in again and look.
    Unknown,
    /// Stored data is damaged. An operator must look at it.
    Damaged,
}

/// An [`ErrorKind`] with a message that names the cause. It never holds a password.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

impl Error {
    /// Makes an error, for a game that reports its own failures with this type.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// What the caller should do next.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether nothing happened and the same call may succeed shortly.
    pub fn is_retryable(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn damaged(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Closed, "the node has stopped")
    }

    /// Says what was being done, keeping the kind.
    pub(crate) fn during(self, action: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{action}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `main` prints an error in this form, so it has to read well.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}

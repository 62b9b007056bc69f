//! How a command ends when it cannot do its job.

use std::{fmt, io, process::ExitCode};

use gamenode::{Error, ErrorKind};

use crate::output;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// An error of the library, or one of the command's own with the same kinds.
    #[error(transparent)]
    Node(#[from] Error),
    /// Only for standard output. An error about a file should name the file instead.
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::Node(Error::new(kind, message))
    }

    /// An argument or an input file is wrong.
    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Prints the failure, and gives the exit code that `docs/command-line.md` lists for it.
    pub(crate) fn report(self) -> ExitCode {
        let code = match &self {
            // The reader, such as `head`, has all that it wants.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Output(_) => 1,
            Self::Node(error) => match error.kind() {
                ErrorKind::Invalid => 2,
                ErrorKind::NotFound => 3,
                ErrorKind::Unavailable => 4,
                _ => 1,
            },
        };
        output::note(format_args!("error: {self}"));
        ExitCode::from(code)
    }
}

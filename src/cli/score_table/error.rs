//! What can be wrong with one row, and with a whole file.

use std::io;

/// A row that cannot be imported. The rows around it are sound.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub(crate) struct BadRow {
    /// The line of the file on which the row starts, from 1.
    pub(crate) line: u64,
    pub(crate) reason: String,
}

/// A fault that skipping a row cannot cure. The messages leave naming the file to the caller.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TableError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is a folder or a pipe; give a file, because it is read more than once")]
    NotAFile,
    #[error("the file changed while it was being read; try again once it is complete")]
    Changed,
    #[error("the file is empty")]
    Empty,
    #[error(
        "this is not a text file; save a workbook (.xlsx, .xls, .ods) as \"CSV UTF-8\", \
         and unpack an archive"
    )]
    NotText,
    #[error("line {line} is not UTF-8 text; save the file as \"CSV UTF-8\"")]
    NotUtf8 { line: u64 },
    #[error(
        "found no column {wanted} in the first {searched_rows} rows; line {line} has the columns \
         {found}"
    )]
    MissingColumn { wanted: String, searched_rows: usize, line: u64, found: String },
    #[error("line {line} has more than one column {name}; rename all but one")]
    DuplicateColumn { line: u64, name: String },
    #[error("line {line} is longer than the limit of {limit_bytes} bytes for a row")]
    RowTooLong { line: u64, limit_bytes: usize },
    #[error(
        "line {line} opens a quote (\") that is not closed at the end of a cell; close it, or if \
         it is part of the text, double it and put the cell in quotes"
    )]
    UnclosedQuote { line: u64 },
    #[error(
        "line {line}: {value} could have decimals or a thousands separator; pass \
         --decimal-mark point if decimals look like 1.5, or --decimal-mark comma if like 1,5"
    )]
    AmbiguousNumber { line: u64, value: String },
    #[error(
        "line {line}: {value} has another decimal mark than line {other_line}; correct one of \
         them, or pass --decimal-mark point or --decimal-mark comma"
    )]
    MixedDecimalMarks { line: u64, value: String, other_line: u64 },
}

/// Text from the file as a message shows it: short, in quotes, and harmless to a terminal.
pub(super) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

//! Score tables in CSV: reads them as people and spreadsheets save them, and writes them.
//!
//! `records` cuts a file into rows of cells, `header` finds the columns, and `rows` turns cells
//! into scores with the help of `number`. `walk` goes through them. `writer` exports, and
//! `text_guard` keeps its text as text.

mod error;
mod header;
mod number;
mod records;
mod rows;
#[cfg(test)]
mod tests;
mod text_guard;
mod walk;
mod writer;

pub(crate) use error::BadRow;
#[cfg(test)]
use error::TableError;
pub(crate) use header::Columns;
pub(crate) use number::DecimalMark;
pub(crate) use rows::{ScoreRow, ScoreTable};
pub(crate) use writer::{ExportColumns, ExportRow, ScoreWriter};

//! Writes a board as CSV that is safe in a spreadsheet and reads back the same.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use super::number::MAX_EXACT_INTEGER;
use super::text_guard;

/// Which of the optional columns an export has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExportColumns {
    pub(crate) subscore: bool,
    pub(crate) division: bool,
    pub(crate) metadata: bool,
}

/// One entry of a board. Text that it does not have is empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExportRow<'a> {
    pub(crate) rank: u64,
    pub(crate) id: i64,
    pub(crate) score: f64,
    pub(crate) subscore: Option<f64>,
    pub(crate) division: &'a str,
    pub(crate) nickname: &'a str,
    pub(crate) grade: &'a str,
    pub(crate) metadata: &'a str,
}

/// Streams `rank,id,score[,subscore][,division],nickname,grade[,metadata]` through its own buffer.
pub(crate) struct ScoreWriter<W: Write> {
    csv: csv::Writer<W>,
    columns: ExportColumns,
    scratch: String,
}

impl<W: Write> ScoreWriter<W> {
    /// Writes the header, after the byte-order mark by which Excel knows UTF-8.
    pub(crate) fn new(mut output: W, columns: ExportColumns) -> io::Result<Self> {
        let optional = |is_present, name| if is_present { name } else { "" };
        writeln!(
            output,
            "\u{feff}rank,id,score{}{},nickname,grade{}",
            optional(columns.subscore, ",subscore"),
            optional(columns.division, ",division"),
            optional(columns.metadata, ",metadata"),
        )?;
        Ok(Self {
            // All text is quoted, because LibreOffice also splits at a bare semicolon or tab.
            csv: csv::WriterBuilder::new()
                .quote_style(csv::QuoteStyle::NonNumeric)
                .from_writer(output),
            columns,
            scratch: String::new(),
        })
    }

    /// Adds one row.
    pub(crate) fn write(&mut self, row: &ExportRow<'_>) -> io::Result<()> {
        self.write_cells(row).map_err(|error| match error.kind() {
            // Keeps the kind, by which the caller knows a closed pipe.
            csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => error.into(),
        })
    }

    /// Writes out what is still buffered.
    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn write_cells(&mut self, row: &ExportRow<'_>) -> csv::Result<()> {
        self.number(row.rank)?;
        self.number(row.id)?;
        self.score(row.score)?;
        if self.columns.subscore {
            match row.subscore {
                Some(subscore) => self.score(subscore)?,
                None => self.text("")?,
            }
        }
        if self.columns.division {
            self.text(row.division)?;
        }
        self.text(row.nickname)?;
        self.text(row.grade)?;
        if self.columns.metadata {
            self.text(row.metadata)?;
        }
        self.csv.write_record(None::<&[u8]>)
    }

    /// A huge score gets an exponent, because written out it would claim to be exact.
    fn score(&mut self, score: f64) -> csv::Result<()> {
        if score == 0.0 || (1e-9..=MAX_EXACT_INTEGER as f64).contains(&score.abs()) {
            self.number(score)
        } else {
            self.number(format_args!("{score:e}"))
        }
    }

    fn number(&mut self, number: impl fmt::Display) -> csv::Result<()> {
        self.scratch.clear();
        write!(self.scratch, "{number}").map_err(io::Error::other)?;
        self.csv.write_field(&self.scratch)
    }

    fn text(&mut self, text: &str) -> csv::Result<()> {
        self.csv.write_field(text_guard::add(text).as_bytes())
    }
}

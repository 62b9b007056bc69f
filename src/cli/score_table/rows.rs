//! An open score table, and what its cells mean.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use csv::ByteRecord;

use super::error::{TableError, excerpt};
use super::header::{Columns, Header};
use super::number::{DecimalMark, Parse, parse_id, parse_score};
use super::records::Records;
use super::text_guard;

/// One sound row. An empty optional cell is `None`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScoreRow {
    /// The line of the file on which the row starts, from 1.
    pub(crate) line: u64,
    pub(crate) id: i64,
    pub(crate) score: f64,
    pub(crate) subscore: Option<f64>,
    pub(crate) name: Option<String>,
    pub(crate) division: Option<String>,
    pub(crate) metadata: Option<String>,
}

/// A file of scores whose header has been found.
#[derive(Debug)]
pub(crate) struct ScoreTable {
    path: PathBuf,
    file_when_opened: Metadata,
    header: Header,
    named_width: usize,
    is_from_export: bool,
    decimal_mark: Option<DecimalMark>,
    id: NumberColumn<i64>,
    score: NumberColumn<f64>,
    subscore: Option<NumberColumn<f64>>,
    name: Option<usize>,
    division: Option<usize>,
    metadata: Option<usize>,
}

#[derive(Debug)]
struct NumberColumn<T> {
    label: &'static str,
    index: usize,
    parse: Parse<T>,
    /// Sought only once a value needs it, so that a file of whole numbers costs no extra pass.
    evidence: OnceLock<Option<Evidence>>,
}

/// The first value in a column that makes sense with only one of the decimal marks.
#[derive(Clone, Copy, Debug)]
struct Evidence {
    mark: DecimalMark,
    line: u64,
}

pub(super) enum Fault {
    Row(String),
    Table(TableError),
}

impl From<TableError> for Fault {
    fn from(error: TableError) -> Self {
        Self::Table(error)
    }
}

impl ScoreTable {
    /// Finds the header. Without a `decimal_mark`, each column's own values must settle it, except
    /// that `1.234` in a comma-separated file has decimals unless its column shows otherwise.
    pub(crate) fn open(
        path: impl AsRef<Path>,
        columns: &Columns,
        decimal_mark: Option<DecimalMark>,
    ) -> Result<Self, TableError> {
        let path = path.as_ref();
        let file_when_opened = fs::metadata(path)?;
        if !file_when_opened.is_file() {
            return Err(TableError::NotAFile);
        }
        let header = Header::find(path, columns)?;
        let optional =
            |name: &Option<String>| name.as_ref().map(|n| header.index_of(n)).transpose();
        Ok(Self {
            path: path.to_owned(),
            file_when_opened,
            named_width: header.named_width(),
            is_from_export: header.is_from_export(),
            decimal_mark,
            id: NumberColumn::new("id", header.index_of(&columns.id)?, parse_id),
            score: NumberColumn::new("score", header.index_of(&columns.score)?, parse_score),
            subscore: optional(&columns.subscore)?
                .map(|index| NumberColumn::new("subscore", index, parse_score)),
            name: optional(&columns.name)?,
            division: optional(&columns.division)?,
            metadata: optional(&columns.metadata)?,
            header,
        })
    }

    /// Whether the file is an export with this column.
    pub(crate) fn exports(&self, column: &str) -> bool {
        self.is_from_export && self.header.has(column)
    }

    /// Whether a column of names was asked for.
    pub(crate) fn has_names(&self) -> bool {
        self.name.is_some()
    }

    /// The size of the file, at which a walk's `position_bytes` ends.
    pub(crate) fn size_bytes(&self) -> u64 {
        self.file_when_opened.len()
    }

    pub(super) fn check_unchanged(&self) -> Result<(), TableError> {
        let version = |file: &Metadata| (file.len(), file.modified().ok());
        if version(&fs::metadata(&self.path)?) != version(&self.file_when_opened) {
            return Err(TableError::Changed);
        }
        Ok(())
    }

    pub(super) fn records_below_header(&self) -> Result<Records, TableError> {
        self.check_unchanged()?;
        let mut records = Records::open(&self.path, self.header.delimiter)?;
        while (records.next()?).is_some_and(|(line, _)| line < self.header.line) {}
        Ok(records)
    }

    /// An unquoted delimiter, in a name or as a decimal comma, moves cells into the wrong columns.
    fn has_shifted_cells(&self, cells: &ByteRecord) -> bool {
        cells.len() != self.header.width() && !cells.iter().skip(self.named_width).all(is_blank)
    }

    pub(super) fn row(
        &self,
        line: u64,
        cells: &ByteRecord,
        scratch: &mut String,
    ) -> Result<ScoreRow, Fault> {
        if self.has_shifted_cells(cells) {
            return Err(Fault::Row(format!(
                "the row has {} cells and the header {}; put a cell that holds {:?} in quotes",
                cells.len(),
                self.header.width(),
                char::from(self.header.delimiter),
            )));
        }
        let missing = |label| Fault::Row(format!("the {label} is missing"));
        let id = self.number(&self.id, line, cells, scratch)?;
        let score = self.number(&self.score, line, cells, scratch)?;
        Ok(ScoreRow {
            line,
            id: id.ok_or_else(|| missing(self.id.label))?,
            score: score.ok_or_else(|| missing(self.score.label))?,
            subscore: match &self.subscore {
                Some(column) => self.number(column, line, cells, scratch)?,
                None => None,
            },
            name: self.text(self.name, line, cells)?,
            division: self.text(self.division, line, cells)?,
            metadata: self.text(self.metadata, line, cells)?,
        })
    }

    fn text(
        &self,
        index: Option<usize>,
        line: u64,
        cells: &ByteRecord,
    ) -> Result<Option<String>, TableError> {
        let Some(index) = index else { return Ok(None) };
        let cell = cell(cells, index, line)?;
        let unguarded = self.is_from_export.then(|| text_guard::remove(cell));
        let text = unguarded.flatten().unwrap_or(cell.trim());
        Ok((!text.is_empty()).then(|| text.to_owned()))
    }

    fn number<T>(
        &self,
        column: &NumberColumn<T>,
        line: u64,
        cells: &ByteRecord,
        scratch: &mut String,
    ) -> Result<Option<T>, Fault> {
        let text = cell(cells, column.index, line)?.trim();
        if text.is_empty() {
            return Ok(None);
        }
        let mut parse = |mark| (column.parse)(text, mark, scratch);
        let parsed = if let Some(mark) = self.decimal_mark {
            parse(mark)
        } else if !text.bytes().any(|byte| matches!(byte, b'.' | b',')) {
            parse(DecimalMark::Point)
        } else if let Some(evidence) = self.evidence(column)? {
            let parsed = parse(evidence.mark);
            if parsed.is_err() && parse(evidence.mark.other()).is_ok() {
                return Err(Fault::Table(TableError::MixedDecimalMarks {
                    line,
                    value: excerpt(text),
                    other_line: evidence.line,
                }));
            }
            parsed
        } else {
            // With no evidence in the column, what one mark can read, both can.
            let parsed = parse(DecimalMark::Point);
            let is_conventional = self.header.delimiter == b',' && !text.contains(',');
            if parsed.is_ok() && !is_conventional {
                let value = excerpt(text);
                return Err(TableError::AmbiguousNumber { line, value }.into());
            }
            parsed
        };
        parsed
            .map(Some)
            .map_err(|flaw| Fault::Row(format!("the {} {} {flaw}", column.label, excerpt(text))))
    }

    fn evidence<T>(&self, column: &NumberColumn<T>) -> Result<Option<Evidence>, TableError> {
        if let Some(&evidence) = column.evidence.get() {
            return Ok(evidence);
        }
        let mut records = self.records_below_header()?;
        let mut scratch = String::new();
        let mut evidence = None;
        while evidence.is_none()
            && let Some((line, cells)) = records.next()?
        {
            let Some(cells) = cells.filter(|cells| !self.has_shifted_cells(cells)) else {
                continue;
            };
            let text = cell(cells, column.index, line)?.trim();
            let mut fits = |mark| (column.parse)(text, mark, &mut scratch).is_ok();
            let mark = match (fits(DecimalMark::Point), fits(DecimalMark::Comma)) {
                (true, false) => DecimalMark::Point,
                (false, true) => DecimalMark::Comma,
                _ => continue,
            };
            evidence = Some(Evidence { mark, line });
        }
        Ok(*column.evidence.get_or_init(|| evidence))
    }
}

impl<T> NumberColumn<T> {
    fn new(label: &'static str, index: usize, parse: Parse<T>) -> Self {
        Self { label, index, parse, evidence: OnceLock::new() }
    }
}

/// A cell past the end of the row is empty, because Excel leaves out some trailing delimiters.
fn cell(cells: &ByteRecord, index: usize, line: u64) -> Result<&str, TableError> {
    str::from_utf8(cells.get(index).unwrap_or_default()).map_err(|_| TableError::NotUtf8 { line })
}

pub(super) fn is_blank(cell: &[u8]) -> bool {
    str::from_utf8(cell).is_ok_and(|text| text.trim().is_empty())
}

//! Finds the header row, and with it the delimiter and the places of the columns.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::{TableError, excerpt};
use super::records::{Records, decode};

/// The header must be among this many rows at the top, not counting empty lines.
pub(super) const MAX_HEADER_ROW: usize = 100;
const MAX_COLUMNS_SHOWN: usize = 50;

/// A file that has all of these columns came from an export.
const EXPORT_COLUMNS: [&str; 5] = ["rank", "id", "score", "nickname", "grade"];

/// The columns to read, by name. Case, spaces, `_` and `-` matter only to tell two columns apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Columns {
    pub(crate) id: String,
    pub(crate) score: String,
    pub(crate) name: Option<String>,
    pub(crate) subscore: Option<String>,
    pub(crate) division: Option<String>,
    pub(crate) metadata: Option<String>,
}

impl Columns {
    fn names(&self) -> impl Iterator<Item = &String> {
        let optional = [&self.name, &self.subscore, &self.division, &self.metadata];
        [&self.id, &self.score].into_iter().chain(optional.into_iter().flatten())
    }
}

/// A row near the top of the file, taken as column names.
#[derive(Debug)]
pub(super) struct Header {
    pub(super) line: u64,
    pub(super) delimiter: u8,
    names: Vec<String>,
}

impl Header {
    /// The first row that, cut at one of the usual delimiters, has all of `columns`.
    pub(super) fn find(path: &Path, columns: &Columns) -> Result<Self, TableError> {
        let missing_count = |header: &Self| header.missing(columns).count();
        // A near miss is kept for the error message, and there the widest row is the likeliest.
        let distance = |header: &Self| match missing_count(header) {
            0 => (0, Reverse(0), header.line),
            count => (count, Reverse(header.named_width()), header.line),
        };
        let mut best: Option<Self> = None;
        let mut fault = None;
        for delimiter in possible_delimiters(path)? {
            let mut records = Records::open(path, delimiter)?;
            for _ in 0..MAX_HEADER_ROW {
                let (line, cells) = match records.next() {
                    Ok(Some((line, Some(cells)))) => (line, cells),
                    Ok(Some((_, None))) => continue,
                    Ok(None) => break,
                    Err(error @ TableError::Io(_)) => return Err(error),
                    // The fault may come only from trying the wrong delimiter.
                    Err(error) => {
                        fault.get_or_insert(error);
                        break;
                    }
                };
                if (best.as_ref()).is_some_and(|best| best.line <= line && missing_count(best) == 0)
                {
                    break;
                }
                let names = (cells.iter())
                    .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                    .collect();
                let header = Self { line, delimiter, names };
                if header.named_width() > 0 {
                    best = best.into_iter().chain([header]).min_by_key(distance);
                }
            }
        }
        match (best, fault) {
            (Some(header), _) if missing_count(&header) == 0 => Ok(header),
            (Some(header), None) => Err(header.missing_column_error(columns)),
            (Some(header), _) if header.named_width() > 1 => {
                Err(header.missing_column_error(columns))
            }
            (_, fault) => Err(fault.unwrap_or(TableError::Empty)),
        }
    }

    /// The place of a column that [`Header::find`] was asked for.
    pub(super) fn index_of(&self, name: &str) -> Result<usize, TableError> {
        match self.matches(name)[..] {
            [index] => Ok(index),
            _ => Err(TableError::DuplicateColumn { line: self.line, name: excerpt(name) }),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// The width without the unnamed columns at the end.
    pub(super) fn named_width(&self) -> usize {
        let last = self.names.iter().rposition(|name| !name.is_empty());
        last.map_or(0, |index| index + 1)
    }

    pub(super) fn is_from_export(&self) -> bool {
        EXPORT_COLUMNS.iter().all(|name| self.has(name))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        !self.matches(name).is_empty()
    }

    fn matches(&self, wanted: &str) -> Vec<usize> {
        let mut indexes: Vec<usize> = (0..self.width())
            .filter(|&index| folded(&self.names[index]).eq(folded(wanted)))
            .collect();
        if indexes.iter().any(|&index| self.names[index] == wanted) {
            indexes.retain(|&index| self.names[index] == wanted);
        }
        indexes
    }

    fn missing<'a>(&self, columns: &'a Columns) -> impl Iterator<Item = &'a String> {
        columns.names().filter(|name| !self.has(name))
    }

    fn missing_column_error(&self, columns: &Columns) -> TableError {
        if (self.names.iter()).any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return TableError::NotUtf8 { line: self.line };
        }
        let wanted: Vec<_> = self.missing(columns).map(|name| excerpt(name)).collect();
        let shown = self.named_width().min(MAX_COLUMNS_SHOWN);
        let mut found: Vec<_> = self.names[..shown].iter().map(|n| excerpt(n)).collect();
        if shown < self.named_width() {
            found.push("...".to_owned());
        }
        TableError::MissingColumn {
            wanted: wanted.join(" or "),
            searched_rows: MAX_HEADER_ROW,
            line: self.line,
            found: found.join(", "),
        }
    }
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|&c| !c.is_whitespace() && c != '_' && c != '-')
        .flat_map(char::to_lowercase)
}

/// The delimiter that Excel's `sep=` line names, or else the usual ones.
fn possible_delimiters(path: &Path) -> Result<Vec<u8>, TableError> {
    let mut start = Vec::new();
    let mut text = decode(File::open(path)?).take(1024);
    text.read_to_end(&mut start)?;
    let first_line = start.split(|byte| b"\r\n".contains(byte)).next();
    match first_line.unwrap_or_default() {
        line if line.contains(&0) || line.starts_with(b"%PDF") => Err(TableError::NotText),
        &[b's', b'e', b'p', b'=', mark] if mark.is_ascii_punctuation() && mark != b'"' => {
            Ok(vec![mark])
        }
        _ => Ok(b",;\t|".to_vec()),
    }
}

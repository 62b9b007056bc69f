//! Cuts a file into rows of cells, each with its true line number.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::TableError;

/// Bounds the memory that a file without line ends, or with an unclosed quote, can take.
pub(super) const MAX_ROW_BYTES: usize = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// A row's cells, or `None` if text follows a closing quote, as in `"Big" Al`.
pub(super) type Cells<'a> = Option<&'a ByteRecord>;

/// The rows of a file, without its empty lines.
///
/// The `csv` crate splits and unquotes the cells, but gets one checked row at a time: by itself it
/// has no limit on a row, reads past a stray quote, and miscounts empty lines and CR line ends.
pub(super) struct Records {
    input: BufReader<Box<dyn Read + Send>>,
    position_bytes: Arc<AtomicU64>,
    delimiter: u8,
    line: u64,
    previous_byte: u8,
    parser: csv::Reader<Cursor<Vec<u8>>>,
    cells: ByteRecord,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    CellStart,
    BareCell,
    Quotes,
    /// Right after a quote that closes the cell, unless a second one follows.
    ClosingQuote,
    Padding,
}

impl Records {
    pub(super) fn open(path: &Path, delimiter: u8) -> io::Result<Self> {
        let position_bytes = Arc::<AtomicU64>::default();
        let file = CountedFile(File::open(path)?, Arc::clone(&position_bytes));
        Ok(Self {
            input: BufReader::with_capacity(BUFFER_BYTES, Box::new(decode(file))),
            position_bytes,
            delimiter,
            line: 1,
            previous_byte: 0,
            parser: csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(Cursor::default()),
            cells: ByteRecord::new(),
        })
    }

    /// How much of the file has been read.
    pub(super) fn position_bytes(&self) -> u64 {
        self.position_bytes.load(Ordering::Relaxed)
    }

    /// The next row, with the line on which it starts.
    pub(super) fn next(&mut self) -> Result<Option<(u64, Cells<'_>)>, TableError> {
        let row = self.parser.get_mut();
        row.set_position(0);
        let row = row.get_mut();
        row.clear();

        let mut line = self.line;
        let mut within = Within::CellStart;
        let (mut has_stray_quote, mut spans_lines) = (false, false);
        for byte in self.input.by_ref().bytes() {
            let byte = byte?;
            let ends_line = matches!(byte, b'\r' | b'\n');
            self.line += u64::from(ends_line && (self.previous_byte, byte) != (b'\r', b'\n'));
            self.previous_byte = byte;
            within = match (within, byte) {
                (Within::Quotes, b'"') => Within::ClosingQuote,
                (Within::Quotes, _) => {
                    spans_lines |= ends_line;
                    Within::Quotes
                }
                _ if ends_line && row.is_empty() => {
                    line = self.line;
                    continue;
                }
                _ if ends_line => break,
                _ if byte == self.delimiter => Within::CellStart,
                (Within::BareCell, _) | (Within::CellStart, b' ') => within,
                (Within::CellStart | Within::ClosingQuote, b'"') => {
                    // After padding, the parser would take an opening quote for text.
                    while row.pop_if(|last| *last == b' ').is_some() {}
                    Within::Quotes
                }
                (Within::CellStart, _) => Within::BareCell,
                (Within::ClosingQuote | Within::Padding, b' ') => Within::Padding,
                (Within::ClosingQuote | Within::Padding, _) => {
                    has_stray_quote = true;
                    Within::BareCell
                }
            };
            row.push(byte);
            if row.len() > MAX_ROW_BYTES {
                break;
            }
        }

        let is_too_long = row.len() > MAX_ROW_BYTES;
        if (within == Within::Quotes && (spans_lines || !is_too_long))
            || (has_stray_quote && spans_lines)
        {
            return Err(TableError::UnclosedQuote { line });
        }
        if is_too_long {
            let limit_bytes = MAX_ROW_BYTES;
            return Err(TableError::RowTooLong { line, limit_bytes });
        }
        if row.is_empty() {
            return Ok(None);
        }
        if has_stray_quote {
            return Ok(Some((line, None)));
        }
        row.push(b'\n');
        match self.parser.read_byte_record(&mut self.cells) {
            Ok(true) => Ok(Some((line, Some(&self.cells)))),
            // The parser disagrees about where a row ends, which takes a second byte-order mark.
            _ => Err(TableError::NotUtf8 { line }),
        }
    }
}

/// Drops a byte-order mark, and turns UTF-16 that has one into UTF-8. Other bytes pass unchanged.
pub(super) fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Counts below the decoder, so that the count compares with the file's size.
struct CountedFile(File, Arc<AtomicU64>);

impl Read for CountedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

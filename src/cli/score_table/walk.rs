//! The walk over the rows of a score table.

use super::{
    error::{BadRow, TableError},
    records::Records,
    rows::{Fault, ScoreRow, ScoreTable, is_blank},
};

impl ScoreTable {
    /// Starts a walk over the rows, in constant memory. Every walk gives the same rows.
    pub(crate) fn rows(&self) -> Result<Rows<'_>, TableError> {
        Ok(Rows {
            table: self,
            records: self.records_below_header()?,
            scratch: String::new(),
            has_ended: false,
        })
    }
}

/// A walk over a table. The inner error is one bad row, and the outer one ends the walk.
pub(crate) struct Rows<'a> {
    table: &'a ScoreTable,
    records: Records,
    scratch: String,
    has_ended: bool,
}

impl Rows<'_> {
    /// How much of the file has been read. It is cheap enough to ask after every row.
    pub(crate) fn position_bytes(&self) -> u64 {
        self.records.position_bytes()
    }

    fn advance(&mut self) -> Result<Option<Result<ScoreRow, BadRow>>, TableError> {
        while let Some((line, cells)) = self.records.next()? {
            let reason = match cells {
                Some(cells) => match self.table.row(line, cells, &mut self.scratch) {
                    Ok(row) => return Ok(Some(Ok(row))),
                    Err(Fault::Table(error)) => return Err(error),
                    Err(Fault::Row(_)) if cells.iter().all(is_blank) => continue,
                    Err(Fault::Row(reason)) => reason,
                },
                None => "text follows a closing quote; double the quotes that are part of the \
                         text and put the whole cell in quotes"
                    .to_owned(),
            };
            return Ok(Some(Err(BadRow { line, reason })));
        }
        self.table.check_unchanged()?;
        Ok(None)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Result<ScoreRow, BadRow>, TableError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let item = self.advance().transpose();
        self.has_ended = !matches!(item, Some(Ok(_)));
        item
    }
}

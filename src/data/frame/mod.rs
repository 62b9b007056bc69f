//! The journal's format. See `docs/formats.md`.

mod op;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::op::EncodedOp;
use super::{RowOp, Table, TableId, codec::take_length, decode, encode};
use crate::error::{Error, Result};

const FORMAT_VERSION: u8 = 1;
const CHECKSUM_BYTES: usize = 4;

/// Changes that are journaled and acknowledged together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    /// Counts from 1 within an epoch.
    pub(crate) number: u64,
    pub(crate) bytes: Arc<Vec<u8>>,
}

/// Collects changes for the next frame.
#[derive(Default)]
pub(crate) struct FrameBuilder {
    tables: SmallVec<[TableId; 8]>,
    layouts: Vec<u8>,
    changes: Vec<u8>,
}

/// A frame that has passed its checks.
pub(crate) struct FrameContents<'a> {
    /// The encoded [`Layout`](super::Layout) of each table that the changes touch.
    pub(crate) layouts: Vec<(TableId, &'a [u8])>,
    changes: &'a [u8],
}

impl FrameBuilder {
    /// Adds a change to `tables`.
    pub(crate) fn push(&mut self, tables: &[Table], ops: &[RowOp]) {
        self.describe(tables, ops);
        op::encode_change(ops, &mut self.changes);
    }

    /// Has the frame carry the layouts of those of `tables` that `ops` touch.
    #[inline]
    pub(crate) fn describe(&mut self, tables: &[Table], ops: &[RowOp]) {
        for op in ops {
            if !self.tables.contains(&op.table)
                && let Some(table) = tables.iter().find(|table| table.id == op.table)
            {
                self.tables.push(op.table);
                encode(&(table.id, &table.encoded_layout), &mut self.layouts);
            }
        }
    }

    pub(crate) fn size_bytes(&self) -> usize {
        self.layouts.len() + self.changes.len()
    }

    /// Makes the frame and starts over.
    pub(crate) fn finish(&mut self, number: u64) -> Frame {
        let mut bytes = Vec::with_capacity(self.size_bytes() + 24);
        encode(&(FORMAT_VERSION, number, self.tables.len()), &mut bytes);
        bytes.append(&mut self.layouts);
        bytes.append(&mut self.changes);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        self.tables.clear();
        Frame { number, bytes: Arc::new(bytes) }
    }
}

impl Frame {
    /// The number of a frame that holds one change and belongs to no journal.
    pub(crate) const SINGLE: u64 = 0;

    pub(crate) fn open(&self) -> Result<FrameContents<'_>> {
        let damaged = |why: &str| Error::damaged(format_args!("frame {} {why}", self.number));
        let mut rest = match self.bytes.split_last_chunk::<CHECKSUM_BYTES>() {
            Some((body, sum)) if crc32fast::hash(body).to_le_bytes() == *sum => body,
            _ => return Err(damaged("fails its checksum")),
        };
        if decode::<u8>(&mut rest)? != FORMAT_VERSION {
            return Err(damaged("was written by a newer gamenode; start that version"));
        }
        if decode::<u64>(&mut rest)? != self.number {
            return Err(damaged("is stored under the wrong number"));
        }
        Ok(FrameContents { layouts: decode(&mut rest)?, changes: rest })
    }
}

impl<'a> FrameContents<'a> {
    /// Hands each change to `take`, which may keep its keys and edits.
    pub(crate) fn for_each_change(
        &self,
        mut take: impl FnMut(&mut [RowOp]) -> Result<()>,
    ) -> Result<()> {
        let mut change = Vec::new();
        self.for_each_encoded(|ops| {
            change.clear();
            for op in ops {
                change.push(op.decode()?);
            }
            take(&mut change)
        })
    }

    /// Hands `take` the ops of each change without decoding them.
    #[inline]
    pub(crate) fn for_each_encoded(
        &self,
        mut take: impl FnMut(&[EncodedOp<'a>]) -> Result<()>,
    ) -> Result<()> {
        let (mut rest, mut ops) = (self.changes, SmallVec::<[_; 8]>::new());
        while !rest.is_empty() {
            ops.clear();
            for _ in 0..take_length(&mut rest)? {
                ops.push(EncodedOp::take(&mut rest)?);
            }
            take(&ops)?;
        }
        Ok(())
    }

    /// One of the changes as a frame of its own.
    pub(crate) fn single(&self, change: &[RowOp]) -> Frame {
        let mut builder = FrameBuilder::default();
        for layout in &self.layouts {
            if change.iter().any(|op| op.table == layout.0) {
                builder.tables.push(layout.0);
                encode(layout, &mut builder.layouts);
            }
        }
        op::encode_change(change, &mut builder.changes);
        builder.finish(Frame::SINGLE)
    }
}

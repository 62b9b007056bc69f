//! The journal's format, and the only module that calls bincode. See `docs/formats.md`.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use bincode::{
    BorrowDecode, Encode,
    config::{Configuration, Limit, LittleEndian, Varint},
    de::{Decode, Decoder, DecoderImpl, read::Reader},
    enc::{Encoder, write::Writer},
    error::{DecodeError, EncodeError},
};
use smallvec::SmallVec;

use super::{Cells, Edit, Key, RowOp, Table, TableId};
use crate::error::{Error, Result};

const FORMAT_VERSION: u8 = 1;
const CHANGES_PER_RUN: usize = 32;
const CHECKSUM_BYTES: usize = 4;

/// Far above the largest change, and a bound on what a damaged length can make us allocate.
const MAX_DECODED_BYTES: usize = 256 << 20;
const BINCODE: Configuration<LittleEndian, Varint, Limit<MAX_DECODED_BYTES>> =
    bincode::config::standard().with_limit();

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
        encode(&ops, &mut self.changes);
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

impl FrameContents<'_> {
    /// Hands each of the remaining changes to `take`, which may keep its keys and edits.
    #[inline]
    pub(crate) fn for_each_change(
        &self,
        mut take: impl FnMut(&mut [RowOp]) -> Result<()>,
    ) -> Result<()> {
        self.for_each_run(&mut Vec::new(), |mut ops, lengths| {
            lengths
                .iter()
                .try_for_each(|&length| take(ops.split_off_mut(..length).unwrap_or_default()))
        })
    }

    /// Hands `take` the ops of a few changes at a time, with the number that each change has.
    /// `buffer` only saves allocating.
    #[inline]
    pub(crate) fn for_each_run(
        &self,
        buffer: &mut Vec<RowOp>,
        mut take: impl FnMut(&mut [RowOp], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.changes;
        while !rest.is_empty() {
            let (mut lengths, mut end) = (SmallVec::<[usize; CHANGES_PER_RUN]>::new(), 0);
            while !rest.is_empty() && lengths.len() < CHANGES_PER_RUN {
                let length = decode::<usize>(&mut rest)?;
                let mut decoder = DecoderImpl::new(Cursor(&mut rest), BINCODE, ());
                for _ in 0..length {
                    if end == buffer.len() {
                        buffer.push(RowOp {
                            table: 0,
                            owner: 0,
                            key: Key::new(),
                            edit: Edit::Delete,
                        });
                    }
                    buffer[end].decode_over(&mut decoder).map_err(undecodable)?;
                    end += 1;
                }
                lengths.push(length);
            }
            take(&mut buffer[..end], &lengths)?;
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
        encode(&change, &mut builder.changes);
        builder.finish(Frame::SINGLE)
    }
}

/// Takes bytes off the front of a slice.
struct Cursor<'a, 'b>(&'a mut &'b [u8]);

impl Reader for Cursor<'_, '_> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> Result<(), DecodeError> {
        let bytes = self.0.split_off(..out.len());
        out.copy_from_slice(bytes.ok_or(DecodeError::UnexpectedEnd { additional: out.len() })?);
        Ok(())
    }

    #[inline]
    fn peek_read(&mut self, length: usize) -> Option<&[u8]> {
        self.0.get(..length)
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        *self.0 = self.0.get(length..).unwrap_or_default();
    }
}

/// Appends `value` to `out`.
pub(crate) fn encode(value: &impl Encode, out: &mut Vec<u8>) {
    struct Append<'a>(&'a mut Vec<u8>);
    impl Writer for Append<'_> {
        #[inline]
        fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
            self.0.extend_from_slice(bytes);
            Ok(())
        }
    }
    bincode::encode_into_writer(value, Append(out), BINCODE)
        .expect("writing to memory cannot fail");
}

/// Takes a value off the front of `bytes`.
pub(crate) fn decode<'a, T: BorrowDecode<'a, ()>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (value, length) = bincode::borrow_decode_from_slice(bytes, BINCODE).map_err(undecodable)?;
    *bytes = &bytes[length..];
    Ok(value)
}

impl Encode for RowOp {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        (self.table, self.owner, self.key.as_slice()).encode(encoder)?;
        match &self.edit {
            Edit::Insert(row) => (0u8, row).encode(encoder),
            Edit::Update(cells) => (1u8, cells.as_slice()).encode(encoder),
            Edit::Delete => 2u8.encode(encoder),
            Edit::Put(row) => (3u8, row).encode(encoder),
        }
    }
}

impl RowOp {
    /// An op is large, and filling one in costs much less than making and moving another.
    #[inline]
    fn decode_over<D: Decoder<Context = ()>>(
        &mut self,
        decoder: &mut D,
    ) -> Result<(), DecodeError> {
        (self.table, self.owner) = Decode::decode(decoder)?;
        decode_list(decoder, &mut self.key)?;
        match (u8::decode(decoder)?, &mut self.edit) {
            (0, edit) => *edit = Edit::Insert(Decode::decode(decoder)?),
            (1, Edit::Update(cells)) => decode_list(decoder, cells)?,
            (1, edit) => {
                let mut cells = Cells::new();
                decode_list(decoder, &mut cells)?;
                *edit = Edit::Update(cells);
            }
            (2, edit) => *edit = Edit::Delete,
            (3, edit) => *edit = Edit::Put(Decode::decode(decoder)?),
            _ => return Err(DecodeError::Other("unknown kind of edit")),
        }
        Ok(())
    }
}

fn undecodable(error: DecodeError) -> Error {
    Error::damaged(format_args!("stored data does not decode: {error}"))
}

/// bincode has no decoder for `SmallVec`.
#[inline]
fn decode_list<A, D>(decoder: &mut D, list: &mut SmallVec<A>) -> Result<(), DecodeError>
where
    A: smallvec::Array<Item: Decode<()>>,
    D: Decoder<Context = ()>,
{
    list.clear();
    for _ in 0..u64::decode(decoder)? {
        list.push(Decode::decode(decoder)?);
    }
    Ok(())
}

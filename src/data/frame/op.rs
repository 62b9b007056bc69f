//! One op within a frame: a head, which says what it writes, and then the values.

use crate::{
    data::{
        Cells, Edit, Key, RowOp, TableId,
        codec::{encode_sized, take_length, take_sized, undecodable},
        decode, encode,
    },
    error::Result,
};

const INSERT: u8 = 0;
const UPDATE: u8 = 1;
const DELETE: u8 = 2;
const PUT: u8 = 3;

/// An op as a frame holds it.
#[derive(Clone, Copy)]
pub(crate) struct EncodedOp<'a> {
    /// All of it, which [`take`](Self::take) would read again.
    pub(crate) bytes: &'a [u8],
    /// The same for two ops that do the same to the same columns of one row.
    pub(crate) head: &'a [u8],
    values: &'a [u8],
}

#[inline]
pub(super) fn encode_change(ops: &[RowOp], out: &mut Vec<u8>) {
    encode(&ops.len(), out);
    for op in ops {
        let (sort, cells, row): (_, &[_], &[_]) = match &op.edit {
            Edit::Insert(row) => (INSERT, &[], row),
            Edit::Update(cells) => (UPDATE, cells, &[]),
            Edit::Delete => (DELETE, &[], &[]),
            Edit::Put(row) => (PUT, &[], row),
        };
        encode_sized(out, |out| {
            encode(&(sort, op.table, op.owner, op.key.as_slice()), out);
            cells.iter().for_each(|(column, _)| encode(column, out));
        });
        encode_sized(out, |out| {
            cells.iter().map(|(_, value)| value).chain(row).for_each(|value| encode(value, out));
        });
    }
}

impl<'a> EncodedOp<'a> {
    /// Takes an op off the front of `rest`.
    #[inline]
    pub(crate) fn take(rest: &mut &'a [u8]) -> Result<Self> {
        let (before, head, values) = (*rest, take_sized(rest)?, take_sized(rest)?);
        Ok(Self { bytes: &before[..before.len() - rest.len()], head, values })
    }

    /// Whether it leaves no trace of an earlier op with the same head.
    #[inline]
    pub(crate) fn overwrites(&self) -> bool {
        matches!(self.head, [UPDATE | PUT, ..])
    }

    /// The table of an op with this head.
    pub(crate) fn table_of(head: &[u8]) -> Option<TableId> {
        take_length(&mut head.get(1..)?).ok()?.try_into().ok()
    }

    pub(crate) fn decode(&self) -> Result<RowOp> {
        let Self { mut head, mut values, .. } = *self;
        let ((sort, table, owner), mut key) = (decode(&mut head)?, Key::new());
        for _ in 0..take_length(&mut head)? {
            key.push(decode(&mut head)?);
        }
        let (mut cells, mut row) = (Cells::new(), Vec::new());
        while !head.is_empty() {
            cells.push((decode(&mut head)?, decode(&mut values)?));
        }
        while !values.is_empty() {
            row.push(decode(&mut values)?);
        }
        let edit = match (sort, cells.is_empty(), row.is_empty()) {
            (INSERT, true, _) => Edit::Insert(row),
            (UPDATE, _, true) => Edit::Update(cells),
            (DELETE, true, true) => Edit::Delete,
            (PUT, true, _) => Edit::Put(row),
            _ => return Err(undecodable("an op is of no known sort")),
        };
        Ok(RowOp { table, owner, key, edit })
    }
}

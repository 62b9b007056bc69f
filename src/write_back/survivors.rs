//! Picks out of frames the ops that no later one overwrites, without decoding any. No I/O.
//!
//! A busy player writes the same columns many times between two commits, and only the last counts.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::edits::Edits;
use crate::{
    data::{EncodedOp, Frame, RowOp},
    error::Result,
};

/// The ops of some frames that SQL needs.
#[derive(Default)]
pub(super) struct Survivors {
    pub(super) frames: Vec<Frame>,
    /// Knows the frames' tables, and has no rows.
    tables: Edits,
    /// By its head, the last of the ops that only overwrite.
    last_writes: HashMap<SmallVec<[u8; 32]>, Span>,
    /// Changes that add or delete rows. They stay whole, because a row may change hands in one.
    whole_changes: Vec<Span>,
    ops_in_whole_changes: usize,
}

/// Some ops that follow each other in a frame. Sorting puts these in the order of the journal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    frame: u32,
    start: u32,
    ops: u32,
}

impl Survivors {
    /// At least as many as the rows that they touch.
    pub(super) fn len(&self) -> usize {
        self.last_writes.len() + self.ops_in_whole_changes
    }

    /// Adds the next frame. After an error they are of no use.
    pub(super) fn add(&mut self, frame: &Frame) -> Result<()> {
        let span = |first: &EncodedOp<'_>, ops: usize| Span {
            frame: self.frames.len() as u32,
            start: (first.bytes.as_ptr().addr() - frame.bytes.as_ptr().addr()) as u32,
            ops: ops as u32,
        };
        self.tables.open(frame)?.for_each_encoded(|ops| {
            if !ops.iter().all(EncodedOp::overwrites) {
                self.whole_changes.push(span(&ops[0], ops.len()));
                self.ops_in_whole_changes += ops.len();
                return Ok(());
            }
            for op in ops {
                match self.last_writes.get_mut(op.head) {
                    Some(last) => *last = span(op, 1),
                    None => _ = self.last_writes.insert(SmallVec::from_slice(op.head), span(op, 1)),
                }
            }
            Ok(())
        })?;
        self.frames.push(frame.clone());
        Ok(())
    }

    /// Decodes them, and finds what they come to.
    pub(super) fn coalesce(&self) -> Result<Edits> {
        let mut rows = HashMap::<_, usize>::default();
        for table in self.last_writes.keys().filter_map(|head| EncodedOp::table_of(head)) {
            *rows.entry(table).or_default() += 1;
        }
        let mut edits = self.tables.with_room(|table| rows.get(&table).copied().unwrap_or(0));
        let mut change = Vec::<RowOp>::new();
        for span in self.last_writes.values().chain(&self.whole_changes).copied().sorted_unstable()
        {
            let mut rest = &self.frames[span.frame as usize].bytes[span.start as usize..];
            change.clear();
            for _ in 0..span.ops {
                change.push(EncodedOp::take(&mut rest)?.decode()?);
            }
            edits.add(&mut change)?;
        }
        Ok(edits)
    }
}

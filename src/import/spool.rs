//! Sorts the rows of an import by player, in bounded memory.
//!
//! In that order every index of the database fills from left to right, whatever the order of the
//! file, and each player is written once.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque, binary_heap::PeekMut},
    env,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    vec,
};

use bincode::{Decode, Encode};

use super::ImportRow;
use crate::{
    data::{PlayerId, decode, encode},
    error::{Error, Result},
};

/// Rows are sorted in memory until they take this much.
pub(super) const RUN_BYTES: usize = 64 << 20;
/// A merge holds one block of each run.
const BLOCK_BYTES: usize = 64 << 10;

/// A row, and how many came before it.
#[derive(Debug, Encode, Decode)]
pub(super) struct Numbered {
    pub(super) number: u64,
    pub(super) row: ImportRow,
}

pub(super) struct Spool {
    run_bytes: usize,
    unsorted: Vec<Numbered>,
    unsorted_bytes: usize,
    /// It has no name, so it goes with the process.
    file: File,
    file_bytes: u64,
    runs: Vec<Vec<Block>>,
}

#[derive(Clone, Copy)]
struct Block {
    offset: u64,
    size_bytes: usize,
    last_id: PlayerId,
}

/// A walk over a spool, by player and then in the order of the file.
pub(super) struct Merge<'a> {
    file: &'a File,
    runs: Vec<Run>,
    /// The next row of each run that has one.
    next: BinaryHeap<Reverse<(PlayerId, u64, usize)>>,
}

struct Run {
    rows: vec::IntoIter<Numbered>,
    blocks: VecDeque<Block>,
}

impl Spool {
    pub(super) fn new(run_bytes: usize) -> Result<Self> {
        let file = tempfile::tempfile().map_err(failed)?;
        let (unsorted, runs) = Default::default();
        Ok(Self { run_bytes, unsorted, unsorted_bytes: 0, file, file_bytes: 0, runs })
    }

    pub(super) fn push(&mut self, row: Numbered) -> Result<()> {
        self.unsorted_bytes += size_of::<Numbered>() + row.text_bytes();
        self.unsorted.push(row);
        if self.unsorted_bytes >= self.run_bytes { self.write_run() } else { Ok(()) }
    }

    /// Comes after the last row.
    pub(super) fn seal(&mut self) -> Result<()> {
        self.write_run()?;
        self.unsorted = Vec::new();
        Ok(())
    }

    /// Starts a walk, at the first player past `after`.
    pub(super) fn merge(&self, after: Option<PlayerId>) -> Result<Merge<'_>> {
        let mut merge = Merge { file: &self.file, runs: Vec::new(), next: BinaryHeap::new() };
        for (index, blocks) in self.runs.iter().enumerate() {
            let blocks =
                blocks.iter().filter(|block| Some(block.last_id) > after).copied().collect();
            let mut run = Run { rows: vec::IntoIter::default(), blocks };
            merge.next.extend(run.peek(&self.file)?.map(|(id, n)| Reverse((id, n, index))));
            merge.runs.push(run);
        }
        while merge.next_if(|id| Some(id) <= after)?.is_some() {}
        Ok(merge)
    }

    fn write_run(&mut self) -> Result<()> {
        self.unsorted.sort_unstable_by_key(Numbered::order);
        self.unsorted_bytes = 0;
        self.file.seek(SeekFrom::Start(self.file_bytes)).map_err(failed)?;
        let (mut blocks, mut bytes) = (Vec::new(), Vec::new());
        let mut rows = self.unsorted.drain(..);
        while let Some(row) = rows.next() {
            encode(&row, &mut bytes);
            if bytes.len() >= BLOCK_BYTES || rows.len() == 0 {
                self.file.write_all(&bytes).map_err(failed)?;
                let (offset, size_bytes) = (self.file_bytes, bytes.len());
                blocks.push(Block { offset, size_bytes, last_id: row.row.id });
                self.file_bytes += bytes.len() as u64;
                bytes.clear();
            }
        }
        self.runs.push(blocks);
        Ok(())
    }
}

impl Merge<'_> {
    /// Takes the next row if its player is wanted.
    pub(super) fn next_if(
        &mut self,
        wanted: impl FnOnce(PlayerId) -> bool,
    ) -> Result<Option<Numbered>> {
        let Some(mut first) = self.next.peek_mut().filter(|first| wanted(first.0.0)) else {
            return Ok(None);
        };
        let index = first.0.2;
        let run = &mut self.runs[index];
        let row = run.rows.next();
        match run.peek(self.file)? {
            Some((id, number)) => *first = Reverse((id, number, index)),
            None => drop(PeekMut::pop(first)),
        }
        Ok(row)
    }
}

impl Run {
    fn peek(&mut self, mut file: &File) -> Result<Option<(PlayerId, u64)>> {
        if self.rows.len() == 0
            && let Some(block) = self.blocks.pop_front()
        {
            let mut bytes = vec![0; block.size_bytes];
            file.seek(SeekFrom::Start(block.offset)).map_err(failed)?;
            file.read_exact(&mut bytes).map_err(failed)?;
            let (mut rows, mut rest) = (Vec::new(), &bytes[..]);
            while !rest.is_empty() {
                rows.push(decode(&mut rest)?);
            }
            self.rows = rows.into_iter();
        }
        Ok(self.rows.as_slice().first().map(Numbered::order))
    }
}

impl Numbered {
    /// Roughly what its text takes in memory.
    pub(super) fn text_bytes(&self) -> usize {
        let ImportRow { nickname, division, metadata, .. } = &self.row;
        let texts = [nickname, division, metadata].into_iter().flatten();
        texts.map(|text| text.len() + 16).sum()
    }

    fn order(&self) -> (PlayerId, u64) {
        (self.row.id, self.number)
    }
}

fn failed(error: io::Error) -> Error {
    Error::unavailable(format_args!(
        "cannot keep the rows in a temporary file in {}: {error}; point TMPDIR at a folder with \
         room for about as much as the rows take as text",
        env::temp_dir().display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_by_player_and_then_in_order_however_many_runs_they_fill() {
        for (seed, count, run_bytes) in [(1, 0, 1), (2, 50, 1), (3, 9000, 500_000), (4, 99, 9000)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut spool, mut expected) = (Spool::new(run_bytes).unwrap(), Vec::new());
            for number in 0..count {
                let mut row = ImportRow::new(random.i64(-500..500), random.f64());
                row.nickname = random.bool().then(|| "é".repeat(random.usize(..60)));
                expected.push((number, row.clone()));
                spool.push(Numbered { number, row }).unwrap();
            }
            expected.sort_by_key(|(_, row)| row.id);
            spool.seal().unwrap();
            for after in [None, Some(17)] {
                expected.retain(|(_, row)| Some(row.id) > after);
                let mut merge = spool.merge(after).unwrap();
                let found = std::iter::from_fn(|| merge.next_if(|_| true).unwrap());
                assert!(found.map(|n| (n.number, n.row)).eq(expected.clone()), "seed {seed}");
            }
        }
    }
}

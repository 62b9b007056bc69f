//! The frames that go to SQL in one transaction.

use super::{
    edits::Edits,
    parked,
    plan::{Plan, is_rejection},
    sieve::Sieve,
};
use crate::{
    data::{Frame, RowOp},
    error::{Error, Result},
    seat::{Counter, Seat},
    store::Txn,
};

/// Keeps a transaction to a few seconds when a backlog drains.
const FULL_ROWS: usize = 250_000;
const FULL_BYTES: usize = 128 << 20;

/// The frames after `position`. They are of one epoch, and so of one schema.
pub(crate) struct Batch {
    position: u64,
    /// Only read again if SQL rejects what they come to.
    frames: Vec<Frame>,
    frame_bytes: usize,
    edits: Edits,
    buffer: Vec<RowOp>,
}

impl Batch {
    /// An empty batch that follows the frame `position`.
    pub(crate) fn after(position: u64) -> Self {
        Self {
            position,
            frames: Vec::new(),
            frame_bytes: 0,
            edits: Edits::default(),
            buffer: Vec::new(),
        }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn last_frame(&self) -> u64 {
        self.position + self.frames.len() as u64
    }

    pub(crate) fn rows(&self) -> usize {
        self.edits.rows()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.rows() >= FULL_ROWS || self.frame_bytes >= FULL_BYTES
    }

    /// Adds the next frame. After an error the batch must not be committed.
    pub(crate) fn add(&mut self, frame: &Frame) -> Result<()> {
        let (number, last) = (frame.number, self.last_frame());
        if number != last + 1 {
            return Err(Error::damaged(format_args!("frame {number} cannot follow frame {last}")));
        }
        let contents = self.edits.open(frame)?;
        contents.for_each_run(&mut self.buffer, |ops, lengths| self.edits.add_run(ops, lengths))?;
        self.frames.push(frame.clone());
        self.frame_bytes += frame.bytes.len();
        Ok(())
    }

    /// Writes the rows, the changes that must be parked and the journal's position in one
    /// transaction, so a frame applies once. Returns whether it may have frozen anybody.
    pub(crate) async fn commit(&self, seat: &Seat) -> Result<bool> {
        let (txn, sifted) = match self.write_whole(seat).await? {
            Some(txn) => (txn, false),
            None => (self.write_sifted(seat).await?, true),
        };
        seat.commit_counted(txn, Counter::Position, self.position, self.last_frame()).await?;
        Ok(sifted)
    }

    /// Gives `None` if some of the changes may have to be parked.
    async fn write_whole(&self, seat: &Seat) -> Result<Option<Txn>> {
        let txn = seat.sql.begin().await?;
        if !parked::freezing(&txn, seat.number).await?.is_empty() {
            return Ok(None);
        }
        match async { Plan::new(&seat.sql, &self.edits).await?.write(&txn).await }.await {
            Ok(()) => Ok(Some(txn)),
            Err(error) if is_rejection(&error) => {
                tracing::debug!(%error, "a batch was rejected, and is now written in parts");
                seat.sql.forget_constraints();
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn write_sifted(&self, seat: &Seat) -> Result<Txn> {
        let txn = seat.sql.begin().await?;
        let mut sieve = Sieve::new(parked::freezing(&txn, seat.number).await?);
        sieve.write(&seat.sql, &txn, self.frames.clone()).await?;
        parked::store(&txn, seat.number, sieve).await?;
        Ok(txn)
    }
}

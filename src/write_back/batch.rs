//! The frames that go to SQL in one transaction.

use super::{
    edits::Edits,
    parked,
    plan::{Plan, is_rejection},
    sieve::Sieve,
    survivors::Survivors,
};
use crate::{
    data::Frame,
    error::{Error, Result},
    seat::{Counter, Seat},
    store::Txn,
};

/// Keeps a transaction to a few seconds when a backlog drains.
const FULL_OPS: usize = 250_000;
const FULL_BYTES: usize = 128 << 20;

/// The frames after `position`. They are of one epoch, and so of one schema.
pub(crate) struct Batch {
    position: u64,
    survivors: Survivors,
    frame_bytes: usize,
}

impl Batch {
    /// An empty batch that follows the frame `position`.
    pub(crate) fn after(position: u64) -> Self {
        Self { position, survivors: Survivors::default(), frame_bytes: 0 }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn last_frame(&self) -> u64 {
        self.position + self.survivors.frames.len() as u64
    }

    pub(crate) fn is_full(&self) -> bool {
        self.survivors.len() >= FULL_OPS || self.frame_bytes >= FULL_BYTES
    }

    /// Adds the next frame. After an error the batch must not be committed.
    pub(crate) fn add(&mut self, frame: &Frame) -> Result<()> {
        let (number, last) = (frame.number, self.last_frame());
        if number != last + 1 {
            return Err(Error::damaged(format_args!("frame {number} cannot follow frame {last}")));
        }
        self.survivors.add(frame)?;
        self.frame_bytes += frame.bytes.len();
        Ok(())
    }

    /// Writes the rows, the changes that must be parked and the journal's position in one
    /// transaction, so a frame applies once. Returns whether it may have frozen anybody.
    pub(crate) async fn commit(&self, seat: &Seat) -> Result<bool> {
        let edits = self.survivors.coalesce()?;
        let (txn, sifted) = match Self::write_whole(seat, &edits).await? {
            Some(txn) => (txn, false),
            None => (self.write_sifted(seat).await?, true),
        };
        seat.commit_counted(txn, Counter::Position, self.position, self.last_frame()).await?;
        metrics::counter!("gamenode_write_back_rows_total").increment(edits.rows() as u64);
        Ok(sifted)
    }

    /// Gives `None` if some of the changes may have to be parked.
    async fn write_whole(seat: &Seat, edits: &Edits) -> Result<Option<Txn>> {
        let txn = seat.sql.begin().await?;
        if !parked::freezing(&txn, seat.number).await?.is_empty() {
            return Ok(None);
        }
        match async { Plan::new(&seat.sql, edits).await?.write(&txn).await }.await {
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
        seat.may_have_parked.set(()).ok();
        let txn = seat.sql.begin().await?;
        let mut sieve = Sieve::new(parked::freezing(&txn, seat.number).await?);
        sieve.write(&seat.sql, &txn, self.survivors.frames.clone()).await?;
        parked::store(&txn, seat.number, sieve).await?;
        Ok(txn)
    }
}

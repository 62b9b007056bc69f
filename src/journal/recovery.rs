//! Applies the journal of a node that did not shut down, with the normal write-back code.

use super::Stream;
use crate::{
    error::{Error, Result},
    seat::{LeftJournal, Seat},
    write_back::Batch,
};

/// Brings SQL up to date with `left`, and makes `stream` the seat's journal.
pub(crate) async fn recover(
    seat: &Seat,
    left: Option<LeftJournal>,
    stream: Option<&Stream>,
) -> Result<()> {
    if let Some(left) = left {
        let Some(stream) = stream.filter(|stream| stream.key() == left.key) else {
            return Err(Error::invalid(format_args!(
                "the last node did not shut down, and its journal {:?} in Redis may hold updates \
                 that SQL lacks; start once with the redis_url and realm that it had",
                left.key
            )));
        };
        let replayed = replay(seat, &left, stream).await;
        replayed.map_err(|error| {
            error.during(format_args!("cannot recover the journal {:?}", left.key))
        })?;
    }
    seat.start_journal(stream.map(Stream::key)).await
}

async fn replay(seat: &Seat, left: &LeftJournal, stream: &Stream) -> Result<()> {
    // The node before may only be paused. After this, nothing that it appends is acknowledged.
    stream.fence().await?;
    let mut batch = Batch::after(left.position);
    'journal: loop {
        let frames = stream.read(left.epoch, batch.last_frame()).await?;
        if frames.is_empty() {
            break;
        }
        for frame in &frames {
            // Redis lost frames while the node lived. What comes after them was not acknowledged.
            if frame.number != batch.last_frame() + 1 {
                tracing::warn!(
                    after = batch.last_frame(),
                    "recovery stops at a hole in the journal"
                );
                break 'journal;
            }
            batch.add(frame)?;
            if batch.is_full() {
                batch.commit(seat).await?;
                batch = Batch::after(frame.number);
            }
        }
    }
    batch.commit(seat).await?;
    let frames = batch.last_frame() - left.position;
    metrics::counter!("gamenode_recovered_frames_total").increment(frames);
    tracing::info!(frames, "recovered the journal of a node that did not shut down");
    Ok(())
}

//! Applies the journal of a node that did not shut down, with the normal write-back code.

use super::Stream;
use crate::{error::Result, seat::Seat, write_back::Batch};

/// Applies the frames of `epoch` that come after `position`.
pub(super) async fn replay(seat: &Seat, epoch: i64, position: u64, stream: &Stream) -> Result<()> {
    // The node before may only be paused. After this, nothing that it appends is acknowledged.
    stream.fence().await?;
    let mut batch = Batch::after(position);
    'journal: loop {
        let frames = stream.read(epoch, batch.last_frame()).await?;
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
            if let Err(damage) = frame.open() {
                // An operator who gives the journal up then loses only this frame and later ones.
                batch.commit(seat).await?;
                return Err(damage);
            }
            batch.add(frame)?;
            if batch.is_full() {
                batch.commit(seat).await?;
                batch = Batch::after(frame.number);
            }
        }
    }
    batch.commit(seat).await?;
    let frames = batch.last_frame() - position;
    metrics::counter!("gamenode_recovered_frames_total").increment(frames);
    tracing::info!(frames, "recovered the journal of a node that did not shut down");
    Ok(())
}

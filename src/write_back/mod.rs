//! Deferred writes: frames become coalesced, batched SQL transactions.
//!
//! A change that SQL rejects is parked, and its players are frozen. See `docs/durability.md`.

mod actor;
mod batch;
mod describe;
mod edits;
mod parked;
mod parking;
mod personal;
mod plan;
mod sieve;
mod survivors;
#[cfg(test)]
mod tests;

pub use self::parking::{FrozenPlayer, ParkedGroup, Parking};
pub(crate) use self::{
    actor::{Frames, MySqlWriterActor},
    batch::Batch,
    describe::describe_changes,
    edits::Edits,
    parked::{Frozen, Stage},
    personal::{parked_rows_of, unpark_player},
    plan::Plan,
};

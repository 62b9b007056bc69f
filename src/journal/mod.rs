//! Immediate writes: changes are grouped into frames, journaled, and then acknowledged.

mod actor;
mod hash_queue;
mod intake;
mod ledger;
mod reaper;
mod recovery;
mod stream;
#[cfg(test)]
mod tests;

pub(crate) use self::{
    actor::{FlushHashes, Neighbours, RedisActor, SealHashes},
    intake::{Intake, Submission},
    reaper::Reaper,
    stream::Stream,
};

//! Deferred writes: frames become coalesced, batched SQL transactions.

mod actor;
mod batch;
#[cfg(test)]
mod tests;

pub(crate) use self::{
    actor::{Frames, MySqlWriterActor},
    batch::Batch,
};

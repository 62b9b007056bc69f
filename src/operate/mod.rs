//! Looking after a realm from outside its nodes. `docs/operating.md` is the manual.
//!
//! Nothing here takes a seat or needs the game's types, so it works whether nodes run or not.

mod edits;
mod migrate;
mod status;

use std::sync::Arc;

pub use self::{
    edits::{Edit, EditLog},
    migrate::{Migrate, migrate},
    status::{SeatStatus, Status, status},
};
use crate::{config::Config, error::Result, pending::Pending, threads::Threads};

/// Runs `job` on a thread of its own.
fn run<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    config: &Config,
    job: impl FnOnce(Config) -> F,
) -> Pending<T> {
    let threads = match config.check().and_then(|()| Threads::start(0)) {
        Ok(threads) => Arc::new(threads),
        Err(error) => return Pending::ready(Err(error)),
    };
    let job = job(config.clone());
    Pending::spawn(&threads.store.clone(), async move {
        let _running = threads;
        job.await
    })
}

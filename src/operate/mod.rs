//! Looking after a realm from outside its nodes. `docs/operating.md` is the manual.
//!
//! Nothing here takes a seat or needs the game's types, so it works whether nodes run or not.

mod check;
mod drain;
mod edits;
mod migrate;
mod status;

pub use self::{
    check::{Check, Checked, check},
    drain::{Drain, Drained, drain},
    edits::{Edit, EditLog},
    migrate::{Migrate, migrate},
    status::{SeatStatus, Status, status},
};
pub use crate::{board::BoardChecked, tier::HashesChecked};
use crate::{config::Config, error::Result, pending::Pending, threads::Threads};

/// Runs `job` on a thread of its own.
fn run<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    config: &Config,
    job: impl FnOnce(Config) -> F,
) -> Pending<T> {
    Threads::launch(config.clone(), 0, |config, _| job(config))
}

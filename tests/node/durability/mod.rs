//! No acknowledged update is lost when a node or a store fails.

mod check;
mod crashes;
mod deadlocks;
mod drain;
mod outages;
#[cfg(feature = "cli")]
mod parking;
mod restore;

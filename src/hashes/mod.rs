//! The `table:id` hashes: a cache of players in Redis, which counts only at the version in SQL.

mod compare;
mod fields;
#[cfg(test)]
mod fuzz;
mod log;
mod store;
#[cfg(test)]
mod tests;

use std::{fmt, str::FromStr};

pub(crate) use self::{
    compare::Likeness,
    log::HashLog,
    store::{HashStore, HashWrite},
};
use crate::data::{Key, PlayerId, Root, Row, Value};

/// Names one state of a player's hashes. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    epoch: i64,
    serial: u64,
}

/// A player in memory whose hashes follow him.
pub(crate) trait Cached: Send + Sync {
    fn id(&self) -> PlayerId;
    fn root(&self) -> &Root;
    fn log(&self) -> &parking_lot::Mutex<HashLog>;
    /// His rows in the table at `position` of his root.
    fn rows(&self, position: usize) -> Vec<Row>;
    /// One of them, by its primary key without the owner.
    fn row(&self, position: usize, own_key: &Key) -> Option<Row>;
    /// A column of a one-row table.
    fn cell(&self, position: usize, column: u16) -> Value;
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.epoch, self.serial)
    }
}

impl FromStr for Version {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (epoch, serial) = text.split_once('.').unwrap_or_default();
        Ok(Self { epoch: epoch.parse()?, serial: serial.parse()? })
    }
}

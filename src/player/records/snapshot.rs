//! All of a player's rows at one instant, and their version.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Value;
use crate::{
    data::{PlayerId, Root, encode},
    state::PlayerState,
};

/// A copy of a player's rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// His id.
    pub id: PlayerId,
    /// His rows of each of [`Records::tables`](super::Records::tables), in the order of their keys.
    pub tables: Vec<Vec<Vec<Value>>>,
}

/// A digest of a player's rows.
///
/// It depends on nothing else, so it holds across logins, nodes and restarts, and it notices what
/// another program has written. Rows that have been changed back have their old version again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version(pub [u8; 16]);

impl Snapshot {
    pub(super) fn of(root: &Root, id: PlayerId, state: &impl PlayerState) -> Self {
        let tables = (0..root.game_tables().len()).map(|index| state.part(index).rows());
        Self { id, tables: tables.collect() }
    }

    /// The version of these rows.
    pub fn version(&self) -> Version {
        let mut encoded = Vec::new();
        encode(&self.tables, &mut encoded);
        let digest = Sha256::digest(encoded);
        Version(std::array::from_fn(|index| digest[index]))
    }
}

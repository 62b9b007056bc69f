//! A game's own tables: the generator, the checks at start, values and ids.

#[cfg(feature = "cli")]
mod awkward;
mod bags;
mod changes;
#[cfg(feature = "cli")]
mod generator;
mod ids;
mod mismatches;
mod sqlite_values;

use gamenode::{Node, PlayerState};

use crate::{entity::entity, realm::Realm};

/// Starts a node for `S` whose changes stay in the journal until it is flushed.
fn start<S: PlayerState>(realm: &Realm) -> gamenode::Result<Node> {
    let mut config = realm.config.clone();
    config.roots.clear();
    config.boards.clear();
    let an_hour = std::time::Duration::from_secs(3600);
    (config.write_back.quiet_delay, config.write_back.max_delay) = (an_hour, an_hour);
    Node::builder(config).players::<S>().start().wait()
}

//! For a game's own tests: the real node on a temporary embedded store.
//!
//! ```
//! use gamenode::{starter::Hero, testkit::TestNode};
//!
//! # fn main() -> gamenode::Result<()> {
//! let mut node = TestNode::of::<Hero>();
//! let ada = node.join(Hero::new("ada", "Ada"));
//! ada.update(|hero| hero.profile.gold += 5).wait()?;
//!
//! node.restart();
//! let ada = node.players::<Hero>().login(ada.id()).wait()?;
//! assert_eq!(ada.read(|hero| hero.profile.gold), 5);
//! # Ok(())
//! # }
//! ```
//!
//! Its calls block, on any runtime or none, and panic where the node would return an error.

mod lone_actor;
mod node;
mod store;

pub use self::{
    lone_actor::LoneActor,
    node::{TestNode, eventually},
    store::TestStore,
};
pub use crate::{config::faults::Fault, player::TierRequest};

//! A starter game: players with a level and gold, and their items.
//!
//! A node makes these tables when a player's struct uses [`player::Model`].

pub use gamenode_entities::{item, player};

use crate::{PlayerState, Rows};

/// A player of the starter game.
#[derive(Clone, Debug, PartialEq, PlayerState)]
pub struct Hero {
    /// His row of `player`.
    pub profile: player::Model,
    /// His rows of `item`, by `item_id`.
    pub items: Rows<item::Model>,
}

impl Hero {
    /// A newcomer at level 1, whose id the database will choose.
    pub fn new(account: impl Into<String>, nickname: impl Into<String>) -> Self {
        let (account, nickname) = (account.into(), nickname.into());
        let profile = player::Model { account, nickname, level: 1, ..Default::default() };
        Self { profile, items: Rows::new() }
    }

    /// The same newcomer with an id of the game's choosing.
    #[must_use]
    pub fn with_id(mut self, id: crate::PlayerId) -> Self {
        self.profile.id = id;
        self
    }
}

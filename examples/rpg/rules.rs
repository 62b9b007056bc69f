//! The rules of the game: plain functions on its state, and the commands that travel by mail.

use gamenode::{
    Command, PlayerId, Tx,
    starter::{Hero, item},
};
use serde::{Deserialize, Serialize};

use crate::tables::{Guild, member};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum GameError {
    #[error("not enough gold")]
    TooPoor,
    #[error("no such item in the bag")]
    NoItem,
    #[error(transparent)]
    Node(#[from] gamenode::Error),
}

pub(crate) type GameResult<T> = Result<T, GameError>;

pub(crate) fn pay(hero: &mut Hero, price: u32) -> GameResult<()> {
    hero.profile.gold -= i64::from(price);
    // An error undoes the whole update, so the check may come last.
    if hero.profile.gold < 0 { Err(GameError::TooPoor) } else { Ok(()) }
}

pub(crate) fn give_item(hero: &mut Hero, item_id: i32) {
    hero.items.get_or_insert(item::Model::new(item_id, 0)).count += 1;
}

pub(crate) fn take_item(hero: &mut Hero, item_id: i32) -> GameResult<()> {
    let stack = hero.items.get_mut(item_id).ok_or(GameError::NoItem)?;
    stack.count -= 1;
    if stack.count == 0 {
        hero.items.remove(item_id);
    }
    Ok(())
}

/// Gold for a hero, wherever he is.
#[derive(Serialize, Deserialize)]
pub(crate) struct Gift {
    pub(crate) gold: u32,
}

impl Command for Gift {
    const NAME: &str = "gift";
    type Target = Hero;
    type Reply = ();

    fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> gamenode::Result<()> {
        hero.profile.gold += i64::from(self.gold);
        Ok(())
    }
}

/// Gold for a guild, whichever node holds it. The reply is its treasury.
#[derive(Serialize, Deserialize)]
pub(crate) struct Donation {
    pub(crate) from: PlayerId,
    pub(crate) gold: u32,
}

impl Command for Donation {
    const NAME: &str = "donation";
    type Target = Guild;
    type Reply = i64;

    fn apply(self, guild: &mut Guild, _: &mut Tx<'_>) -> gamenode::Result<i64> {
        let newcomer = member::Model { hero: self.from, ..Default::default() };
        guild.members.get_or_insert(newcomer).donated += i64::from(self.gold);
        guild.hall.treasury += i64::from(self.gold);
        Ok(guild.hall.treasury)
    }
}

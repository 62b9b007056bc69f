//! Online players: an actor for each, and the handles that the game holds.

mod actor;
mod cell;
mod departures;
mod handle;
mod home;
mod players;
mod turn;
mod update;

pub(crate) use self::{
    departures::Departures,
    home::{AnyHome, Home, Services},
};
pub use self::{
    handle::{LoginEnd, Player},
    players::Players,
    update::{Outcome, Tx},
};

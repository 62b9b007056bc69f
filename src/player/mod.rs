//! Online players: an actor for each, and the handles that the game holds.

mod actor;
mod cell;
mod departures;
mod freeze;
mod handle;
mod home;
mod players;
mod policy;
pub mod records;
mod residence;
#[cfg(test)]
mod tests;
mod tiering;
mod turn;
mod update;

pub(crate) use self::{
    departures::Departures,
    home::{AnyHome, Home, Services},
    policy::Policy,
};
pub use self::{
    handle::{LoginEnd, Player},
    players::Players,
    policy::TierPolicy,
    update::{Outcome, Tx},
};

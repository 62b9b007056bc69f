//! Online players: an actor for each, and the handles that the game holds.

mod actor;
mod cell;
mod commit;
mod departures;
mod find;
mod freeze;
mod handle;
mod home;
mod once;
mod pin;
mod players;
mod policy;
pub mod records;
mod residence;
#[cfg(test)]
mod tests;
mod tiering;
mod trade;
mod turn;
mod update;

pub(crate) use self::{
    departures::Departures,
    home::{AnyHome, Home, Services},
    policy::Policy,
    trade::{Each, States, trade},
};
pub use self::{
    handle::{LoginEnd, Player},
    players::Players,
    policy::TierPolicy,
    trade::{IntoParty, Parties, Party},
    update::{Outcome, Tx},
};

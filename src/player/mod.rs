//! Online players: an actor for each, and the handles that the game holds.

mod actor;
mod cell;
mod command;
mod commit;
mod departures;
mod find;
mod freeze;
mod handle;
mod home;
mod letters;
mod log;
mod once;
mod pin;
mod players;
mod policy;
mod probes;
pub mod records;
mod residence;
#[cfg(test)]
mod tests;
mod tiering;
mod trade;
mod turn;
mod update;

pub use self::{
    command::{Command, Sent},
    handle::{LoginEnd, Player},
    players::Players,
    policy::TierPolicy,
    probes::TierRequest,
    trade::{IntoParty, Parties, Party},
    update::{Outcome, Tx},
};
pub(crate) use self::{
    command::{CommandType, Post, from_json},
    departures::Departures,
    home::{AnyHome, Home, Services},
    letters::{Delivery, Moment},
    policy::Policy,
    probes::Probes,
    trade::{Each, States, trade},
};

//! Online players: an actor for each, and the handles that the game holds.
//!
//! | Modules | Job |
//! |---|---|
//! | `players`, `find`, `handle`, `policy` | What the game calls, and its say in the tiers |
//! | `update`, `once`, `log`, `command` | What the closure of an update can do |
//! | `records` | The same by the names of tables and columns |
//! | `trade`, `pin` | One change over several players |
//! | `home`, `tiering`, `departures` | The one actor of each player, and sweeps over them all |
//! | `actor`, `residence`, `letters`, `freeze` | The `PlayerActor` and its messages |
//! | `turn`, `cell` | A player's state, and who may change it now |
//! | `services`, `commit`, `post` | What the actors share |
//! | `probes` | Stand-ins for an actor's neighbours |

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
mod post;
mod probes;
pub mod records;
mod residence;
mod services;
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
    command::{CommandType, from_json},
    departures::Departures,
    home::{AnyHome, Home},
    letters::{Delivery, Moment},
    policy::Policy,
    post::Post,
    probes::Probes,
    services::Services,
    trade::{Each, States, trade},
};

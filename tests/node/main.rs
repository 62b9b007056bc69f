//! The node through its public API, on real stores. One binary, because linking is slow.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod actix_web_host;
mod bags;
mod boards;
#[cfg(feature = "cli")]
mod chaos;
mod check;
#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "cli", feature = "serve"))]
mod console;
mod crashes;
mod deadlocks;
mod drain;
mod import;
mod kit;
mod load_order;
mod mail;
#[cfg(feature = "cli")]
mod operating;
mod operations;
mod outages;
#[cfg(feature = "cli")]
mod parking;
mod players;
mod realm;
mod records;
mod restore;
mod schema;
#[cfg(all(feature = "cli", feature = "serve"))]
mod serve;
#[path = "../support/servers.rs"]
mod servers;
mod start_errors;
mod tiers;
#[cfg(feature = "cli")]
mod tiers_command;
mod tiers_holds;
mod tiers_nodes;
mod topologies;
mod updates;
mod workload;

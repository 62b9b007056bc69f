//! The node through its public API, on real stores. One binary, because linking is slow.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod alone;
mod boards;
#[cfg(feature = "cli")]
mod chaos;
#[cfg(feature = "cli")]
mod cli;
mod durability;
mod entity;
mod hosts;
mod layers;
mod mail;
mod manual;
mod operations;
mod players;
mod realm;
mod schema;
#[cfg(all(feature = "cli", feature = "serve"))]
mod serve;
#[path = "../support/servers.rs"]
mod servers;
mod tiers;
mod workload;

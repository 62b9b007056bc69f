//! The node through its public API, on real stores. One binary, because linking is slow.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod players;
mod realm;
#[path = "../support/servers.rs"]
mod servers;

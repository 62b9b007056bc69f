//! The node in its surroundings: other runtimes, a game's tests, and the stores' topologies.

mod actix_web;
mod start_errors;
mod testkit;
mod topologies;

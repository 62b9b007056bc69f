//! What the listener serves.

mod browser;
mod console;
mod grpc;
mod probes;

//! What the listener serves.

mod console;
mod grpc;

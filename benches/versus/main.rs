//! The node against the best alternative, in one run: `cargo bench --bench versus -- [NAME]...`.
//!
//! Each case prints `NAME ours=X baseline=Y ratio=R`. A ratio above 1 means that the node wins.
//! The surveys `grpc-shapes` and `commands` have no baseline, and print a line for each operation.
//! `GAMENODE_BENCH_ROWS` sets the number of players, and `GAMENODE_BENCH_TIME` multiplies the time
//! of a load, in the cases that read them.

#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod boards;
#[cfg(feature = "cli")]
mod commands;
mod faults;
mod footprint;
#[cfg(feature = "serve")]
mod grpc;
mod harness;
mod idle;
mod import;
mod logins;
mod pipeline;
mod ranking;
mod reads;
mod scale;
#[path = "../../tests/support/servers.rs"]
mod servers;
mod shapes;
mod steady;
mod stores;
mod trades;
mod updates;
mod write_back;

use std::process::ExitCode;

/// For the node and its baselines alike.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A case is given its name, to print.
type Case = (&'static str, fn(&str));

/// One line for each area.
const AREAS: &[&[Case]] = &[
    // Acknowledged updates.
    updates::CASES,
    // Latency under an open-loop load.
    steady::CASES,
    // Reads of online players.
    reads::CASES,
    // Rows on their way to SQL.
    write_back::CASES,
    // Trades, and updates of large players.
    trades::CASES,
    // Ranks among 10 million.
    boards::CASES,
    // The top and the own line, with names.
    ranking::CASES,
    // What an online player takes.
    idle::CASES,
    // What a player takes in each tier.
    footprint::CASES,
    // Logins and the warm-up.
    logins::CASES,
    // Bulk loads.
    import::CASES,
    // Every operation, briefly.
    shapes::CASES,
    // The command line.
    #[cfg(feature = "cli")]
    commands::CASES,
    // Outages and overload.
    faults::CASES,
    // Through the gRPC server.
    #[cfg(feature = "serve")]
    grpc::CASES,
];

fn main() -> ExitCode {
    let usual = AREAS.concat();
    // These take a quarter of an hour and most of the machine, so they run only by name.
    let cases = [&usual, scale::CASES].concat();
    // Cargo passes `--bench`.
    let names: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = names.iter().find(|name| cases.iter().all(|case| case.0 != *name)) {
        let known: Vec<_> = cases.iter().map(|case| case.0).collect();
        eprintln!("no case is named {unknown}; there are: {}", known.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, run) in if names.is_empty() { usual } else { cases } {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            run(name);
        }
    }
    ExitCode::SUCCESS
}

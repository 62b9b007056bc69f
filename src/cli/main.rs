//! The `gamenode` command. It uses only the library's public API.
//!
//! Each subcommand is a file with an `Args` struct whose doc comments are its help.

mod board_choice;
mod bounds;
mod check;
mod close_season;
mod demo;
mod drain;
mod entries;
mod export;
mod failure;
mod generate;
mod hold;
mod import;
mod migrate;
mod output;
mod parked;
mod player;
mod progress;
mod rank;
mod runtime;
mod score_table;
#[cfg(feature = "serve")]
mod serve;
mod settings;
mod status;
mod top;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};
use tracing::Level;

use self::{failure::Failure, settings::Settings};

/// Serves gRPC about a third faster than glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Loads, shows and looks after the players and leaderboards of a game.
#[derive(Parser)]
#[command(name = "gamenode", version)]
struct Cli {
    #[command(flatten)]
    settings: Settings,
    /// Show more of what the library does; twice for more still
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 101)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    Import(import::Args),
    Top(top::Args),
    Rank(rank::Args),
    Export(export::Args),
    Bounds(bounds::Args),
    CloseSeason(close_season::Args),
    Generate(generate::Args),
    Status(status::Args),
    Migrate(migrate::Args),
    Player(player::Args),
    Hold(hold::HoldArgs),
    Evict(hold::EvictArgs),
    Check(check::Args),
    Drain(drain::Args),
    Parked(parked::Args),
}

fn main() -> ExitCode {
    let Cli { settings, verbose, command } = Cli::parse();
    let level = match verbose {
        0 => Level::WARN,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).init();
    run(command, &settings).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(command: Command, settings: &Settings) -> Result<(), Failure> {
    match command {
        Command::Generate(args) => args.run(settings),
        Command::Status(args) => args.run(&settings.load()?),
        Command::Migrate(args) => args.run(&settings.load()?),
        Command::Player(args) => args.run(&settings.load()?),
        Command::Hold(args) => args.run(&settings.load()?),
        Command::Parked(args) => args.run(settings),
        Command::Evict(args) => args.run(&settings.load()?),
        Command::Check(args) => args.run(&settings.load()?),
        Command::Drain(args) => args.run(&settings.load()?),
        Command::Demo(args) => args.run(),
        #[cfg(feature = "serve")]
        Command::Serve(args) => args.run(settings.load()?),
        Command::Import(args) => args.run(settings),
        Command::Top(args) => args.run(settings),
        Command::Rank(args) => args.run(settings),
        Command::Export(args) => args.run(settings),
        Command::Bounds(args) => args.run(settings),
        Command::CloseSeason(args) => args.run(settings),
    }
}

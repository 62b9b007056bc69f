//! `gamenode demo`: a small simulated game.
//!
//! It reads no settings and no variable that names a store, so it cannot touch a real game's data.

mod check;
#[cfg(feature = "serve")]
mod console;
mod crowd;
mod game;

use std::time::{Duration, Instant};

use clap::value_parser;
use futures_executor::block_on;
use futures_util::{StreamExt, TryStreamExt, stream};
use gamenode::{Census, Config, ErrorKind, Node, PlayerId, starter::Hero};
use indicatif::HumanCount;
use serde_json::json;

use self::crowd::History;
use crate::{
    entries,
    failure::Failure,
    output::{self, counted},
    progress,
};

const CALLS_IN_FLIGHT: usize = 4096;
const DEFAULT_LENGTH: Duration = Duration::from_secs(5);

/// Play a small simulated game, in a temporary store of its own
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many players sign up
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = value_parser!(i64).range(1..=10_000_000))]
    players: i64,
    /// How long they play [default: 5, or until Ctrl-C with --console]
    #[arg(long, value_name = "S", value_parser = parse_seconds)]
    seconds: Option<Duration>,
    /// Serve the operators' console on a free port of this machine, and print its address
    #[cfg(feature = "serve")]
    #[arg(long, conflicts_with = "json")]
    console: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let folder =
            tempfile::Builder::new().prefix("gamenode-demo-").tempdir().map_err(|error| {
                let message = format_args!("cannot make a temporary folder: {error}; check TMPDIR");
                Failure::new(ErrorKind::Invalid, message)
            })?;
        let config = Config::embedded(folder.path().join("demo.db"));
        let start = || Node::builder(config.clone()).players::<Hero>().start().wait();
        #[cfg(feature = "serve")]
        if self.console {
            return console::run(&self, config, folder.path());
        }
        let length = self.seconds.unwrap_or(DEFAULT_LENGTH);
        self.say(format_args!(
            "A game of {} for {} s, on a temporary SQLite file of its own.\n",
            counted(self.players.cast_unsigned(), "player"),
            length.as_secs_f64()
        ))?;

        let node = start()?;
        let sign_up_time = self.sign_up(&node)?;
        let bar = progress::bar("Playing", length.as_millis() as u64);
        let (players, started) = (node.players::<Hero>(), Instant::now());
        let is_over = || started.elapsed() >= length;
        let history = block_on(crowd::play(&players, self.players, is_over, &bar))?;
        let play_time = started.elapsed();
        bar.finish_and_clear();

        let (level, started) = (node.board("level")?, Instant::now());
        let rank = |id| Ok(level.place(id).wait()?.map(|place| place.rank));
        let ranks: Vec<_> = (1..=self.players).map(rank).collect::<gamenode::Result<_>>()?;
        let rank_time = started.elapsed();

        let population = self.players.cast_unsigned();
        let work = [
            ("sign-ups", population, sign_up_time),
            ("updates, each on disk before its answer", history.updates, play_time),
            ("exact ranks looked up", population, rank_time),
        ];
        if self.json {
            print_json(&node, &work)?;
        } else {
            show_board(&node, &history)?;
            show_tiers(&node)?;
            show_rates(&work)?;
        }

        node.shutdown().wait()?;
        let bar = progress::bar("Checking", population);
        let node = start()?;
        block_on(check::check(&node, &history, &ranks, &bar))?;
        node.shutdown().wait()?;
        bar.finish_and_clear();
        Ok(self.say(format_args!(
            "\nReopened the store: all {} players have their rows, items, scores and ranks.",
            HumanCount(population)
        ))?)
    }

    /// Prose is no part of a result in JSON.
    fn say(&self, text: impl std::fmt::Display) -> std::io::Result<()> {
        if self.json {
            output::note(text);
            return Ok(());
        }
        output::line(text)
    }

    fn sign_up(&self, node: &Node) -> Result<Duration, Failure> {
        let bar = progress::bar("Signing up", self.players.cast_unsigned());
        let (players, started) = (node.players::<Hero>(), Instant::now());
        let created = stream::iter(1..=self.players).map(|id| players.create(game::newcomer(id)));
        block_on(created.buffered(CALLS_IN_FLIGHT).map_ok(|_| bar.inc(1)).try_collect::<()>())?;
        bar.finish_and_clear();
        Ok(started.elapsed())
    }
}

fn print_json(node: &Node, work: &[(&str, u64, Duration)]) -> Result<(), Failure> {
    let top = node.board("level")?.top(10).wait()?.entries;
    let top: Vec<_> = top.iter().map(entries::EntryJson::from).collect();
    let done = |(what, count, time): &(&str, u64, Duration)| json!({"work": what, "count": count, "seconds": time.as_secs_f64()});
    let work: Vec<_> = work.iter().map(done).collect();
    Ok(output::json(&json!({"top": top, "tiers": census(node)?, "work": work}))?)
}

fn census(node: &Node) -> gamenode::Result<Census> {
    // Those who have logged out stay in memory until SQL has their changes.
    node.flush().wait()?;
    node.players::<Hero>().census().wait()
}

fn show_board(node: &Node, history: &History) -> Result<(), Failure> {
    let id: PlayerId = history.records.keys().next().copied().unwrap_or(1);
    let level = node.board("level")?;
    let ranking = level.ranking(id, 10).wait()?;
    output::line(format_args!("Top 10 of {} by level, then exp", HumanCount(ranking.total)))?;
    entries::print_table(level.config(), &ranking.top)?;
    output::line("\nOne player's own place")?;
    Ok(entries::print_table(level.config(), &[ranking.own])?)
}

fn show_tiers(node: &Node) -> Result<(), Failure> {
    let census = census(node)?;
    let tiers = [
        ("online", census.online, "in memory"),
        ("active", census.active, "seen lately: in Redis, when a game has one"),
        ("inactive", census.inactive, "only in SQL"),
    ];
    let row = |(tier, count, home): (&str, u64, &str)| {
        vec![tier.into(), HumanCount(count).to_string(), home.into()]
    };
    output::line("")?;
    Ok(output::table(&["Tier", "Players", "Where"], &tiers.map(row))?)
}

fn show_rates(counts: &[(&str, u64, Duration)]) -> Result<(), Failure> {
    let row = |&(what, count, time): &(&str, u64, Duration)| {
        let rate = (count as f64 / time.as_secs_f64()) as u64;
        vec![what.into(), HumanCount(count).to_string(), HumanCount(rate).to_string()]
    };
    output::line("")?;
    output::table(&["Work", "Count", "Per second"], &counts.iter().map(row).collect::<Vec<_>>())?;
    if cfg!(debug_assertions) {
        output::line("This is a debug build. Add --release to see the real rates.")?;
    }
    Ok(())
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0 to 86400")
}

//! What each of a million idle online players takes beyond his rows, the game's handle included.
//!
//! The baseline is the budget of 1,500 bytes. A new process measures, so that no earlier case has
//! left it free memory, and what the logins leave behind in the allocator counts too.

use std::{hint::black_box, process::Command};

use gamenode::{Config, Node, PlayerId, starter::Hero};

use crate::{
    Case,
    harness::{Servers, hero, log_in, populate, report_costs, resident_bytes, row_count},
    servers::run,
};

pub(crate) const CASES: &[Case] = &[("idle-memory", idle_memory)];

const BUDGET_BYTES: f64 = 1500.0;
/// Makes this program log in that many players and print what they take.
const LOGINS_VARIABLE: &str = "GAMENODE_BENCH_LOGINS";

fn idle_memory(name: &str) {
    if let Ok(players) = std::env::var(LOGINS_VARIABLE) {
        return measure(name, players.parse().unwrap());
    }
    let (players, servers) = (row_count(1_000_000), Servers::start());
    let node = start(servers.config());
    populate(&node.players(), players, hero);
    node.shutdown().wait().unwrap();

    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg(name).env(LOGINS_VARIABLE, players.to_string()).env_remove("GAMENODE_CONFIG");
    child.env("GAMENODE_DATABASE_URL", servers.mysql.url());
    print!("{}", run(child.env("GAMENODE_REDIS_URL", servers.redis.url())));
}

fn start(config: Config) -> Node {
    Node::builder(config).players::<Hero>().start().wait().unwrap()
}

fn measure(name: &str, players: PlayerId) {
    let each_since = |before: f64| (resident_bytes() - before) / players as f64;
    let before = resident_bytes();
    let rows: Vec<_> = black_box((1..=players).map(hero).collect());
    let row_bytes = each_since(before);

    let node = start(Config::from_env().unwrap());
    node.board("level").unwrap().loaded().wait().unwrap();
    node.warmed().wait().unwrap();
    node.flush().wait().unwrap();
    let before = resident_bytes();
    let online = log_in::<Hero>(&node, players);
    let bytes = each_since(before);

    for (player, row) in online.iter().zip(&rows) {
        assert!(player.end_reason().is_none() && player.read(|hero| hero == row));
    }
    println!("  {players} players take {bytes:.0}B each, of which {row_bytes:.0}B are rows");
    report_costs(name, "B", bytes - row_bytes, BUDGET_BYTES);
}

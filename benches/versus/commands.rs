//! The wall time of the `gamenode` command, on each store, on a usual board and a tenfold one.

use std::{fs, process::Command, time::Instant};

use gamenode::PlayerId;
use serde_json::Value;

use crate::{Case, harness::row_count, servers, stores::Stores};

pub(crate) const CASES: &[Case] = &[("commands", run)];

const USUAL_ROWS: PlayerId = 100_000;

fn run(name: &str) {
    println!("{name}");
    for kind in Stores::KINDS {
        for rows in [1, 10].map(|size| size * row_count(USUAL_ROWS)) {
            survey(&Stores::start(kind), &format!("{kind} {rows}"), rows);
        }
    }
}

fn survey(stores: &Stores, label: &str, rows: PlayerId) {
    // Prints a line, and returns what the command printed.
    let time = |name: &str, arguments: &str| {
        let (mut command, started) = (command(stores), Instant::now());
        let output = servers::run(command.args(name.split(' ')).args(arguments.split_whitespace()));
        println!("  {label:<16} {name:<13} {:>7}ms", started.elapsed().as_millis());
        output
    };
    let json = |name, arguments: &str| -> Value {
        serde_json::from_str(&time(name, &format!("{arguments} --json"))).unwrap()
    };
    let ranked = write_scores(stores, rows);
    let middle = ranked.len() / 2;
    let id = ranked[middle];

    let summary = time("import", "points scores.csv --name name");
    assert!(summary.contains("Imported"), "{summary}");
    let export = time("export", "points");
    let id_in = |line: &str| line.split(',').nth(1).unwrap().parse::<PlayerId>().unwrap();
    assert!(export.lines().skip(1).map(id_in).eq(ranked.iter().copied()));

    let top = json("top", "points -n 100");
    let ids = top["entries"].as_array().unwrap().iter().map(|entry| entry["id"].as_i64().unwrap());
    assert!(ids.eq(ranked.iter().copied().take(100)), "{top}");
    assert_eq!(json("rank", &format!("points {id}"))["rank"], middle + 1);

    let status = json("status", "");
    assert_eq!(status["boards"][1]["entries"], rows, "{status}");
    // Without Redis there is nothing to compare.
    if stores.servers.is_some() {
        let checked = time("check", "");
        assert!(checked.contains(&format!("points: scores={rows} missing=0")), "{checked}");
    }

    for name in ["player show", "player export"] {
        let player = time(name, &id.to_string());
        assert!(player.contains(&format!("Hero {id}")), "{player}");
    }
}

/// The command on these stores, whatever the environment says.
fn command(stores: &Stores) -> Command {
    let redis_url = stores.servers.as_ref().map(|servers| servers.redis.url());
    let mut command = Command::new(env!("CARGO_BIN_EXE_gamenode"));
    command.current_dir(&stores.folder).env_remove("GAMENODE_CONFIG");
    command.env("GAMENODE_DATABASE_URL", stores.database_url());
    command.env("GAMENODE_REDIS_URL", redis_url.unwrap_or_default());
    command
}

/// Writes `scores.csv` in no order, and returns its ids, the best first.
fn write_scores(stores: &Stores, rows: PlayerId) -> Vec<PlayerId> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut scores: Vec<_> = (1..=rows).map(|id| (id, random.u32(..1_000_000))).collect();
    random.shuffle(&mut scores);
    let mut text = String::from("id,score,name\n");
    text.extend(scores.iter().map(|(id, score)| format!("{id},{score},Hero {id}\n")));
    fs::write(stores.folder.path().join("scores.csv"), text).unwrap();
    // The sort is stable, and among equal scores the earlier row ranks first.
    scores.sort_by_key(|&(_, score)| std::cmp::Reverse(score));
    scores.into_iter().map(|(id, _)| id).collect()
}

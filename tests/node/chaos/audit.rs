//! Compares SQL, the hashes and every board with the ledger and with each other.

use std::{
    thread,
    time::{Duration, Instant},
};

use gamenode::{
    Viewer,
    operate::{self, Check},
};

use super::{
    cluster::Cluster,
    game::{BOARDS, items_after, ranks},
    ledger::{Stored, Verdict},
};

/// Far above the write-back window and a second, for a busy machine.
const BOARDS_AGREE_WITHIN: Duration = Duration::from_secs(20);

/// Stops play, and counts the places on which a node or the zsets go on disagreeing with SQL.
pub(super) fn wrong_ranks(cluster: &mut Cluster) -> usize {
    let in_play = differences_in_redis(cluster);
    cluster.ask_all("rest");
    let viewer = Viewer::open(cluster.realm.config.clone()).wait().unwrap();
    let deadline = Instant::now() + BOARDS_AGREE_WITHIN;
    let wrong = loop {
        let differences: Vec<_> =
            BOARDS.iter().flat_map(|board| differences(cluster, &viewer, board)).collect();
        if differences.is_empty() || Instant::now() > deadline {
            break differences;
        }
        thread::sleep(Duration::from_millis(100));
    };
    wrong.iter().take(10).for_each(|difference| println!("{difference}"));
    cluster.ask_all("play");
    wrong.len() + in_play
}

/// What `gamenode check` finds in the hashes and the zsets.
fn differences_in_redis(cluster: &Cluster) -> usize {
    let checked = operate::check(&cluster.realm.config, Check::Report).wait().unwrap();
    if checked.differences() > 0 {
        println!("{checked:?}");
    }
    checked.differences() as usize
}

fn differences(cluster: &Cluster, viewer: &Viewer, board: &str) -> Vec<String> {
    let rows: Vec<(i64, f64)> = cluster.realm.query(&format!(
        "SELECT player, score FROM game_ranking WHERE board = '{board}' \
         ORDER BY score DESC, subscore DESC, reached, player"
    ));
    let line = |(rank, (id, score)): (u64, &(i64, f64))| format!("{rank}:{id}:{score}");
    let expected: Vec<_> = (1..).zip(&rows).map(line).collect();
    let mut answers = cluster.ask_all(&format!("ranks {board}"));
    answers.push(ranks(&viewer.board(board).unwrap()));
    let mut differences = Vec::new();
    for (source, answer) in ["node 0", "node 1", "node 2", "the zsets"].iter().zip(answers) {
        let places: Vec<_> = answer.split_terminator(',').collect();
        for index in 0..places.len().max(expected.len()) {
            let (found, wanted) = (places.get(index).copied(), expected.get(index).map(|s| &**s));
            if found != wanted {
                differences.push(format!("{board} in {source}: {found:?}, not {wanted:?}"));
            }
        }
    }
    differences
}

/// For a realm whose nodes have shut down.
pub(super) fn stores(cluster: &Cluster) -> Verdict {
    let realm = &cluster.realm;
    let rows: Vec<(i64, i64, i32, i64)> = realm.query("SELECT id, exp, level, gold FROM player");
    let stored =
        |(id, last_run, level, gold)| Stored { id, last_run, steps: i64::from(level) - 1, gold };
    let players: Vec<_> = rows.into_iter().map(stored).collect();
    let mut verdict = cluster.ledger.lock().unwrap().judge(&players);

    for Stored { id, last_run, steps, gold } in players {
        let items: Vec<(i32, i64)> = realm
            .query(&format!("SELECT item_id, count FROM item WHERE player_id = {id} ORDER BY 1"));
        let scores: Vec<(f64, f64)> = realm.query(&format!(
            "SELECT score, subscore FROM game_ranking WHERE player = {id} ORDER BY board"
        ));
        let mut expected = vec![((steps + 1) as f64, last_run as f64)];
        expected.extend((steps > 0).then_some((gold as f64, 0.0)));
        if items != items_after(steps) || scores != expected {
            println!("player {id} has {items:?} and {scores:?} after {steps} steps");
            verdict.torn += 1;
        }
    }
    let frozen: Vec<String> = realm.query("SELECT reason FROM gamenode_frozen");
    frozen.iter().for_each(|reason| println!("frozen: {reason}"));
    verdict.torn += frozen.len() + differences_in_redis(cluster);
    verdict
}

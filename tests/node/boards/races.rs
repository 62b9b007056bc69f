//! Readers and rebuilds that race with writers.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use gamenode::{Board, Clock, Score};

use super::{everybody, ids, sign_up, submit_all};
use crate::realm::Realm;

const PLAYERS: i64 = 200;

/// Stops the other threads however this one ends.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

fn busy_realm(settings: &str) -> Realm {
    let mut realm = Realm::with_redis().with_arena(settings);
    realm.config.write_back.quiet_delay = Duration::from_millis(20);
    realm
}

fn assert_whole(board: &Board, id: i64) {
    let ranking = board.ranking(id, Board::MAX_PAGE).wait().unwrap();
    let seen: BTreeSet<_> = ranking.top.iter().map(|entry| entry.id).collect();
    assert_eq!([ranking.total, ranking.top.len() as u64, seen.len() as u64], [PLAYERS as u64; 3]);
    assert!(ranking.top.is_sorted_by(|upper, lower| upper.score >= lower.score));
    assert_eq!(ranking.top[ranking.own.rank.unwrap() as usize - 1], ranking.own);
}

#[test]
fn readers_never_see_a_player_twice_or_missing_while_buckets_split_and_merge() {
    let realm = busy_realm("bucket_size = 30");
    let (node, board) = realm.start_arena(&Clock::default());
    let players = sign_up(&node, PLAYERS);
    submit_all(&players, |_| 0);
    node.flush().wait().unwrap();

    let (done, viewed) = (&AtomicBool::new(false), realm.view_arena());
    thread::scope(|scope| {
        let _finish = Finish(done);
        for board in [&board, &viewed] {
            scope.spawn(move || {
                while !done.load(Relaxed) {
                    assert_whole(board, fastrand::i64(1..=PLAYERS));
                }
            });
        }
        // Scores drift upward, so the top bucket keeps splitting and the others merging.
        for round in 0..40 {
            submit_all(&players, |id| round * 40 + (id * 31 + round * 17) % 100);
            if round % 2 == 0 {
                node.flush().wait().unwrap();
            }
        }
    });
    node.flush().wait().unwrap();
    assert_eq!(everybody(&viewed), everybody(&board));
}

#[test]
fn zsets_that_are_rebuilt_under_updates_come_out_exact() {
    for indexed in [true, false] {
        let realm = busy_realm(&format!("bucket_size = 3000\nindex = {indexed}"));
        let clock = Clock::default();
        realm.start_arena(&clock).0.shutdown().wait().unwrap();
        realm.execute(
            "WITH RECURSIVE ids(id) AS (SELECT 1001 UNION ALL SELECT id + 1 FROM ids LIMIT 9000) \
             INSERT INTO game_ranking (board, season, player, score, reached) \
             SELECT 'arena', 1, id, id % 100, 1 FROM ids",
        );
        let (node, board) = realm.start_arena(&clock);
        let (players, done) = (sign_up(&node, 50), AtomicBool::new(false));
        thread::scope(|scope| {
            let _finish = Finish(&done);
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    submit_all(&players, |_| fastrand::i64(0..100));
                }
            });
            for _ in 0..2 {
                realm.redis_cli(&["DEL", "game:board:{arena}:head"]);
                node.flush().wait().unwrap();
            }
        });
        node.flush().wait().unwrap();
        let sorted = "SELECT player FROM game_ranking ORDER BY score DESC, reached, player";
        assert!(ids(&realm.view_arena()) == realm.query::<i64>(sorted), "index = {indexed}");
        assert!(board.buckets().wait().unwrap().len() > 3);
    }
}

#[test]
fn a_score_that_races_with_a_close_is_counted_once_or_refused() {
    let realm = busy_realm("operator = 'add'");
    let (node, board) = realm.start_arena(&Clock::default());
    let (players, done) = (sign_up(&node, 20), AtomicBool::new(false));
    let accepted = thread::scope(|scope| {
        let finish = Finish(&done);
        let scoring = scope.spawn(|| {
            let mut accepted = 0;
            while !done.load(Relaxed) {
                let season = board.open_season().wait().unwrap();
                let point = || Score::new(1).season(season);
                let calls: Vec<_> =
                    players.iter().map(|hero| hero.submit("arena", point())).collect();
                accepted += calls.into_iter().filter_map(|call| call.wait().ok()).count();
            }
            accepted
        });
        for season in 1..=4 {
            super::eventually(|| board.size().wait().unwrap() > 0);
            assert_eq!(board.close_season().wait(), Ok(season));
        }
        drop(finish);
        scoring.join().unwrap()
    });
    let entries = (1..=5).flat_map(|season| everybody(&board.season(season)));
    assert_eq!(entries.filter_map(|entry| entry.score).sum::<f64>(), accepted as f64);
}

//! The buckets in Redis.

use std::{process::Command, thread, time::Duration};

use gamenode::{Board, Clock, Node};

use super::{eventually, ids, log_in, sign_up, submit_all};
use crate::{realm::Realm, servers::run};

fn sizes(board: &Board) -> Vec<u64> {
    board.buckets().wait().unwrap().iter().map(|bucket| bucket.size).collect()
}

/// Players 1 to 30, each with 100 times his id.
fn filled(realm: &Realm) -> (Node, Board) {
    let (node, board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 30), |id| id * 100);
    node.flush().wait().unwrap();
    (node, board)
}

/// Reads the ids out of Redis itself, since a viewer would fall back on SQL.
fn in_redis(realm: &Realm) -> Vec<i64> {
    let client = redis::Client::open(realm.redis.as_ref().unwrap().url()).unwrap();
    let mut redis = client.get_connection().unwrap();
    let mut all = |command, key: &[u8]| -> Vec<Vec<u8>> {
        redis::cmd(command).arg(key).arg(0).arg(-1).query(&mut redis).unwrap()
    };
    let buckets = all("LRANGE", b"game:board:{arena}:buckets");
    let members = buckets.iter().flat_map(|bucket| all("ZRANGE", bucket));
    members.map(|member| member[8].into()).collect()
}

#[test]
fn bounds_come_from_the_settings_and_then_from_an_operator() {
    let realm = Realm::with_redis().with_arena("bounds = ['[200,1000)', '[1000,2500)', '[2500,)']");
    let (node, board) = filled(&realm);
    assert_eq!(sizes(&board), [6, 15, 9]);

    realm.view_arena().set_bounds("[0,3000), [3000,)".parse().unwrap()).wait().unwrap();
    eventually(|| sizes(&board) == [1, 29]);
    node.flush().wait().unwrap();
    assert_eq!(realm.redis_cli(&["KEYS", "*:bucket:*"]).lines().count(), 2);
    assert!(in_redis(&realm).into_iter().eq((1..=30).rev()));
}

#[test]
fn players_who_are_all_tied_split_like_any_others() {
    let realm = Realm::with_redis().with_arena("bucket_size = 8");
    let (node, board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 30), |_| 0);
    node.flush().wait().unwrap();
    assert!(sizes(&board).iter().all(|size| *size <= 8));
    assert_eq!(in_redis(&realm), ids(&board));
}

#[test]
fn zsets_that_redis_lost_or_rewound_are_rebuilt() {
    for indexed in [true, false] {
        let mut realm =
            Realm::with_redis().with_arena(&format!("bucket_size = 8\nindex = {indexed}"));
        let (node, board) = filled(&realm);
        let mut expected: Vec<_> = (1..=30).rev().collect();
        let repaired = |realm: &Realm, expected: &[i64]| {
            eventually(|| node.flush().wait().is_ok() && in_redis(realm) == expected);
            // The first call on a connection to a Redis that has restarted fails.
            eventually(|| board.buckets().wait().is_ok());
            assert_eq!(ids(&board), expected);
            let keys = realm.redis_cli(&["KEYS", "*:bucket:*"]);
            assert_eq!(keys.lines().count(), sizes(&board).len(), "no bucket is left behind");
        };

        realm.redis_cli(&["DEL", &board.buckets().wait().unwrap()[1].key]);
        assert_eq!(ids(&realm.view_arena()), expected);
        repaired(&realm, &expected);
        realm.redis_cli(&["DEL", "game:board:{arena}:buckets"]);
        repaired(&realm, &expected);
        realm.redis_cli(&["FLUSHALL"]);
        repaired(&realm, &expected);

        // A swap leaves every bucket's size as it was.
        realm.redis_cli(&["SAVE"]);
        let players = log_in(&node, 30);
        players[28].submit("arena", 9000).wait().unwrap();
        expected.swap(0, 1);
        repaired(&realm, &expected);
        realm.redis.as_mut().unwrap().kill();
        node.flush().wait().unwrap();
        realm.redis.as_mut().unwrap().restart();
        repaired(&realm, &expected);
    }
}

#[test]
fn a_clean_restart_keeps_the_zsets_and_a_run_without_redis_does_not() {
    let (mut realm, clock) = (Realm::with_redis().with_arena("bucket_size = 8"), Clock::default());
    let (node, board) = filled(&realm);
    let buckets = board.buckets().wait().unwrap();
    node.shutdown().wait().unwrap();
    let (node, board) = realm.start_arena(&clock);
    node.flush().wait().unwrap();
    assert_eq!(board.buckets().wait().unwrap(), buckets);
    node.shutdown().wait().unwrap();

    let redis_url = realm.config.redis_url.take();
    let (node, _) = realm.start_arena(&clock);
    submit_all(&log_in(&node, 1), |_| 9000);
    node.shutdown().wait().unwrap();
    realm.config.redis_url = redis_url;
    assert_eq!((in_redis(&realm)[0], ids(&realm.view_arena())[0]), (30, 1));
    let (node, board) = realm.start_arena(&clock);
    node.flush().wait().unwrap();
    assert_eq!(in_redis(&realm), ids(&board));
}

#[test]
fn a_viewer_asks_the_zsets_and_does_not_read_the_board() {
    let realm = Realm::with_redis().with_arena("bucket_size = 8");
    filled(&realm).0.shutdown().wait().unwrap();
    realm.execute("DELETE FROM game_ranking WHERE player <> 11");
    let ranking = realm.view_arena().ranking(11, 2).wait().unwrap();
    assert_eq!((ranking.total, ranking.top[1].id, ranking.own.rank), (30, 29, Some(20)));
}

#[test]
fn the_redis_cli_example_of_the_manual_prints_what_it_says() {
    let realm = Realm::with_redis().with_arena("bounds = ['[0,2900)', '[2900,)']");
    let _running = filled(&realm);
    let manual = include_str!("../../../docs/boards.md");
    let example = manual.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let (commands, output): (Vec<_>, Vec<_>) =
        example.lines().partition(|line| line.starts_with(['$', '>']));
    let port = realm.redis.as_ref().unwrap().port();
    let script = commands.iter().map(|line| &line[2..]).collect::<Vec<_>>().join("\n");
    let script = script.replace("redis-cli", &format!("redis-cli -p {port}"));
    assert_eq!(run(Command::new("sh").args(["-ec", &script])).trim(), output.join("\n"));
}

#[test]
fn a_player_is_not_ranked_behind_another_score_of_his_own() {
    let mut realm = Realm::with_redis().with_arena("");
    let write_back = &mut realm.config.write_back;
    [write_back.quiet_delay, write_back.max_delay] = [Duration::from_millis(200); 2];
    let (node, _board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 2), |id| id * 10);
    node.flush().wait().unwrap();
    let viewed = realm.view_arena();

    realm.execute("UPDATE game_ranking SET score = 15 WHERE player = 2");
    eventually(|| realm.redis_cli(&["KEYS", "*:recent:*"]).is_empty());
    assert!(viewed.place(2).wait().unwrap_err().is_retryable());
    assert_eq!(viewed.place(3).wait(), Ok(None));
    realm.config.write_back.max_delay = Duration::from_secs(60);
    let patient = realm.view_arena();
    let asked = patient.place(2);
    realm.execute("UPDATE game_ranking SET score = 20 WHERE player = 2");
    assert_eq!(asked.wait().unwrap().unwrap().rank, 1);
}

#[test]
fn a_player_who_scores_without_pause_gets_an_answer_though_sql_never_agrees() {
    for indexed in [true, false] {
        let mut realm = Realm::with_redis().with_arena(&format!("index = {indexed}"));
        realm.config.write_back.quiet_delay = Duration::from_millis(100);
        let (node, _board) = realm.start_arena(&Clock::default());
        let players = sign_up(&node, 30);
        submit_all(&players, |id| id * 100);
        node.flush().wait().unwrap();
        realm.execute(
            "CREATE TRIGGER stale BEFORE UPDATE ON game_ranking BEGIN SELECT RAISE(IGNORE); END",
        );
        let viewed = realm.view_arena();
        thread::scope(|scope| {
            let asking = scope.spawn(|| {
                let mut seen = vec![100.0];
                eventually(|| {
                    let ranking = viewed.ranking(1, 30).wait().unwrap();
                    let (score, rank) = (ranking.own.score.unwrap(), ranking.own.rank.unwrap());
                    let ahead = (2..=30).filter(|id| f64::from(id * 100) >= score).count();
                    assert_eq!((rank, ranking.total), (ahead as u64 + 1, 30));
                    assert_eq!(viewed.place(2).wait().unwrap().unwrap().score, 200.0);
                    seen.extend(Some(score).filter(|score| Some(score) != seen.last()));
                    seen.len() > 5
                });
                assert!(seen.is_sorted(), "{seen:?}");
            });
            for score in (101..).take_while(|_| !asking.is_finished()) {
                players[0].submit("arena", score).wait().unwrap();
            }
        });
    }
}

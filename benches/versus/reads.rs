//! One column of a random one of 100,000 online players, against pipelined `HGET`.

use gamenode::{Config, PlayerId, starter::Hero};
use redis::Pipeline;

use crate::{
    Case,
    boards::{PIPELINE, rate},
    harness::{log_in, report_rates, start_node},
    servers::RedisServer,
    updates::PLAYERS,
};

pub(crate) const CASES: &[Case] = &[("read", |name| report_rates(name, ours(), by_hand()))];

fn gold(place: usize) -> i64 {
    3 * place as i64 + 1
}

/// A read touches no store, so any will do.
fn ours() -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let node = start_node(Config::embedded(folder.path().join("game.db")), *PLAYERS);
    let online = log_in::<Hero>(&node, *PLAYERS);
    for (place, player) in online.iter().enumerate() {
        let update = player.update(move |hero| hero.profile.gold = gold(place));
        // Stays within the limit of updates in flight.
        if place % 10_000 == 0 {
            update.wait().unwrap();
        }
    }
    node.flush().wait().unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let reads = rate(|| {
        for _ in 0..PIPELINE {
            let place = random.usize(..online.len());
            assert_eq!(online[place].read(|hero| hero.profile.gold), gold(place));
        }
    });
    node.shutdown().wait().unwrap();
    reads
}

fn by_hand() -> f64 {
    let server = RedisServer::start();
    let mut redis = redis::Client::open(server.url()).unwrap().get_connection().unwrap();
    let keys: Vec<_> = (1..=*PLAYERS).map(|id: PlayerId| format!("player:{id}")).collect();
    let mut fill = redis::pipe();
    for (place, key) in keys.iter().enumerate() {
        fill.hset(key, "gold", gold(place)).ignore();
    }
    fill.exec(&mut redis).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let mut reads = Pipeline::with_capacity(PIPELINE as usize);
    rate(|| {
        let places: Vec<_> = (0..PIPELINE).map(|_| random.usize(..keys.len())).collect();
        reads.clear();
        places.iter().for_each(|place| _ = reads.hget(&keys[*place], "gold"));
        let found: Vec<i64> = reads.query(&mut redis).unwrap();
        assert!(found.into_iter().eq(places.into_iter().map(gold)));
    })
}

//! Every question against a sorted list, through updates, splits, merges, hiding, seasons and
//! restarts. `GAMENODE_TEST_SEED` tries other histories.

use fastrand::Rng;
use gamenode::Clock;

use super::{
    log_in,
    model::{Model, PLAYERS},
    sign_up,
};
use crate::realm::Realm;

const ROUNDS: usize = 12;

fn play(realm: Realm, seed: u64, indexed: bool) {
    let seed = seed + 100 * std::env::var("GAMENODE_TEST_SEED").map_or(0, |n| n.parse().unwrap());
    let (random, clock) = (&mut Rng::with_seed(seed), Clock::default());
    let divided = seed & 2 != 0;
    let mut model = Model::new(random, seed & 1 != 0, divided);
    println!("seed {seed}\n{}", model.settings());
    let realm = realm.with_arena(&format!("{}index = {indexed}", model.settings()));
    let (mut node, mut board) = realm.start_arena(&clock);
    let (mut players, viewed) = (sign_up(&node, PLAYERS), realm.view_arena());
    let mut closed = Vec::new();

    for round in 0..ROUNDS {
        // Every fourth round mostly empties the board, so that buckets merge.
        let removals = if round % 4 == 3 { 16 } else { 1 };
        for _ in 0..50 {
            let id = random.i64(1..=PLAYERS);
            let call = match random.u32(..20) {
                0 if model.hidden.insert(id) => board.hide(id),
                0..3 if model.hidden.remove(&id) => board.restore(id),
                dice if dice >= 20 - removals => {
                    model.remove(id);
                    board.remove(id)
                }
                _ => players[id as usize - 1].submit("arena", model.submit(id, random)),
            };
            call.wait().unwrap();
        }
        if indexed {
            model.check(&board, random);
        }
        match round % 6 {
            1 if !divided => {
                let cut = random.i32(-2..3);
                board.set_bounds(format!("[,{cut}) [{cut},)").parse().unwrap()).wait().unwrap();
            }
            2 | 4 => {
                if random.bool() {
                    node.shutdown().wait().unwrap();
                }
                drop((node, board, players));
                (node, board) = realm.start_arena(&clock);
                players = log_in(&node, PLAYERS);
            }
            5 => {
                closed.push(model.close_season());
                assert_eq!(board.close_season().wait().unwrap() as usize, closed.len());
            }
            _ => {}
        }
        node.flush().wait().unwrap();
        model.check(&board, random);
        model.check(&viewed, random);
        if let Some(season) = random.choice(0..closed.len()) {
            closed[season].check(&board.season(season as u32 + 1), random);
        }
        if realm.redis.is_some() {
            let sizes: Vec<_> = board.buckets().wait().unwrap().iter().map(|at| at.size).collect();
            assert_eq!(sizes.iter().sum::<u64>(), model.size());
            assert!(sizes.iter().all(|size| *size <= 6), "{sizes:?}");
            let mergeable = sizes.windows(2).filter(|pair| pair[0] + pair[1] <= 3);
            assert!(mergeable.count() <= 1, "only the bound may keep buckets apart: {sizes:?}");
        }
    }
    closed[0].check(&viewed.season(1), random);
    node.shutdown().wait().unwrap();
}

#[test]
fn the_index_and_the_zsets_agree_with_a_sorted_list() {
    (0..4).for_each(|seed| play(Realm::with_redis(), seed, true));
}

#[test]
fn a_node_without_the_index_agrees_with_a_sorted_list() {
    [4, 7].into_iter().for_each(|seed| play(Realm::with_redis(), seed, false));
}

#[test]
fn an_embedded_board_agrees_with_a_sorted_list() {
    play(Realm::embedded(), 9, true);
}

#[test]
fn a_board_on_mysql_agrees_with_a_sorted_list() {
    play(Realm::with_servers(), 11, true);
}

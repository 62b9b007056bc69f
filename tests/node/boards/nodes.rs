//! Several nodes on one board.

use std::time::Duration;

use fastrand::Rng;
use gamenode::{Board, Clock, Node, starter::Hero};

use super::{
    eventually, everybody, ids,
    model::{Model, PLAYERS},
    sign_up, submit_all,
};
use crate::realm::Realm;

/// The seats of dead nodes have been closed, and one of the living writes the zsets.
fn settle(realm: &Realm, nodes: &[(Node, Board)]) {
    let count = |rows: &str| realm.query::<i64>(&format!("SELECT COUNT(*) FROM {rows}"))[0];
    eventually(|| count("gamenode_seat_season") == nodes.len() as i64);
    eventually(|| count("gamenode_board WHERE zsets_writer IS NOT NULL") == 1);
    // The second pass reads what the first has written.
    nodes.iter().chain(nodes).for_each(|(node, _)| node.flush().wait().unwrap());
}

fn play(realm: Realm, seed: u64) {
    let (random, clock) = (&mut Rng::with_seed(seed), Clock::default());
    let mut model = Model::new(random, true, false);
    println!("seed {seed}\n{}", model.settings());
    let realm = realm.with_arena(&model.settings());
    let mut nodes = vec![realm.start_arena(&clock), realm.start_arena(&clock)];
    sign_up(&nodes[0].0, PLAYERS);
    let viewed = realm.view_arena();
    for round in 0..5 {
        for _ in 0..30 {
            // The low ids change hands often.
            let id = random.i64(1..=PLAYERS).min(random.i64(1..=PLAYERS));
            let (node, board) = &nodes[random.usize(..nodes.len())];
            let hero = node.players::<Hero>().login(id).wait().unwrap();
            if random.u8(..8) == 0 {
                model.remove(id);
                board.remove(id).wait().unwrap();
            } else {
                hero.submit("arena", model.submit(id, random)).wait().unwrap();
            }
        }
        match round {
            0 | 2 => nodes.push(realm.start_arena(&clock)),
            // The first node writes the zsets, and dies with scores in its journal.
            1 => drop(nodes.remove(0)),
            3 => nodes.remove(0).0.shutdown().wait().unwrap(),
            _ => {
                let closed = model.close_season();
                nodes[0].1.close_season().wait().unwrap();
                closed.check(&nodes[1].1.season(1), random);
            }
        }
        settle(&realm, &nodes);
        nodes.iter().for_each(|(_, board)| model.check(board, random));
        let buckets = viewed.buckets().wait().unwrap();
        assert_eq!(buckets.iter().map(|bucket| bucket.size).sum::<u64>(), model.size());
        assert_eq!(realm.redis_cli(&["KEYS", "*:bucket:*"]).lines().count() > 0, model.size() > 0);
        model.check(&viewed, random);
    }
}

#[test]
fn nodes_agree_with_a_sorted_list_through_hand_overs_and_crashes() {
    play(Realm::with_servers(), 1);
}

#[test]
fn a_node_hears_of_sign_ups_scores_and_renames_without_being_asked() {
    let realm = Realm::with_servers().with_arena("score = 'player.level'");
    let [(here, _), (_there, board)] = [(); 2].map(|()| realm.start_arena(&Clock::default()));
    let players = sign_up(&here, 2);
    eventually(|| ids(&board) == [1, 2]);
    players[1].update(|hero| hero.profile.level = 9).wait().unwrap();
    eventually(|| ids(&board) == [2, 1]);
    players[1].update(|hero| hero.profile.nickname = "Ada".into()).wait().unwrap();
    eventually(|| &*everybody(&board)[0].nickname == "Ada");
    eventually(|| realm.query::<i64>("SELECT id FROM gamenode_score_notice").is_empty());
}

#[test]
fn a_notice_does_not_undo_the_score_of_a_player_who_has_moved_here() {
    let mut realm = Realm::with_servers().with_arena("");
    let hour = Duration::from_secs(3600);
    (realm.config.write_back.quiet_delay, realm.config.write_back.max_delay) = (hour, hour);
    let [(here, _), (there, board)] = [(); 2].map(|()| realm.start_arena(&Clock::default()));
    submit_all(&sign_up(&here, 1), |_| 1);
    submit_all(&super::log_in(&there, 1), |_| 2);
    eventually(|| realm.query::<i64>("SELECT id FROM gamenode_score_notice").is_empty());
    assert_eq!(board.entry(1).wait().unwrap().score, Some(2.0));
}

#[test]
fn nodes_without_the_index_share_one_set_of_zsets() {
    let (realm, clock) = (Realm::with_servers().with_arena("index = false"), Clock::default());
    let mut nodes = vec![realm.start_arena(&clock), realm.start_arena(&clock)];
    sign_up(&nodes[0].0, 3);
    for (node, sign) in [(0, 1), (1, -1)] {
        submit_all(&super::log_in(&nodes[node].0, 3), |id| sign * id);
    }
    let best =
        |board: &Board| Some(board.top(9).wait().ok()?.entries.iter().map(|at| at.id).collect());
    eventually(|| nodes.iter().all(|(_, board)| best(board) == Some(vec![1, 2, 3])));

    // The survivor leaves the duty to a newcomer with the index.
    nodes.remove(0).0.shutdown().wait().unwrap();
    settle(&realm, &nodes);
    let realm = realm.with_arena("");
    let _newcomer = realm.start_arena(&clock);
    eventually(|| {
        realm.query::<Option<i32>>("SELECT zsets_writer FROM gamenode_board") == [Some(0)]
    });
    submit_all(&super::log_in(&nodes[0].0, 3), |id| id);
    eventually(|| best(&nodes[0].1) == Some(vec![3, 2, 1]));
}

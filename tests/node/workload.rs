//! A game in which a player's whole state follows from the number of updates that he has had, so
//! that a lost, repeated or torn update shows.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use gamenode::{
    Node, Pending, Player, PlayerId,
    starter::{Hero, item},
};

use crate::realm::Realm;

pub(crate) const PLAYERS: std::ops::RangeInclusive<PlayerId> = 1..=6;
/// How many updates of one player are under way at once.
pub(crate) const IN_FLIGHT: i64 = 8;
/// The items that the last few updates added are kept.
const KEPT_ITEMS: i64 = 3;

pub(crate) fn create_players(node: &Node) {
    let create = |id| Hero::new(format!("account-{id}"), "0").with_id(id);
    let created: Vec<_> = PLAYERS.map(|id| node.players().create(create(id))).collect();
    for pending in created {
        pending.wait().unwrap();
    }
}

/// Changes his row, his items and two boards. Answers with the number of updates so far.
pub(crate) fn step(player: &Player<Hero>) -> Pending<i64> {
    player.update_with(|hero, tx| {
        hero.profile.gold += 1;
        hero.profile.level += 1;
        let count = hero.profile.gold;
        hero.items.get_or_insert(item::Model::new(0, 0)).count += 1;
        hero.items.insert(item::Model::new(count as i32, -count));
        if count > KEPT_ITEMS {
            hero.items.remove((count - KEPT_ITEMS) as i32);
        }
        tx.submit("points", count).map(|()| count)
    })
}

/// Checks that SQL has a whole number of updates of each player, and returns those numbers.
pub(crate) fn stored_counts(realm: &Realm) -> Vec<i64> {
    let players: Vec<(i64, i32, i64)> =
        realm.query("SELECT id, level, gold FROM player ORDER BY id");
    let (mut items, mut scores) = (Vec::new(), Vec::new());
    for &(id, level, count) in &players {
        assert_eq!(i64::from(level), count + 1, "player {id}");
        scores.push((id, "level".to_owned(), f64::from(level)));
        if count > 0 {
            items.push((id, 0, count));
            items.extend(((count - KEPT_ITEMS).max(0) + 1..=count).map(|n| (id, n as i32, -n)));
            scores.push((id, "points".to_owned(), count as f64));
        }
    }
    let stored: Vec<(i64, i32, i64)> =
        realm.query("SELECT player_id, item_id, count FROM item ORDER BY 1, 2");
    assert_eq!(stored, items);
    let stored: Vec<(i64, String, f64)> =
        realm.query("SELECT player, board, score FROM game_ranking ORDER BY 1, 2");
    assert_eq!(stored, scores);
    players.into_iter().map(|(_, _, count)| count).collect()
}

/// Players who are updated without pause. A refused update is retried, and any other error fails.
pub(crate) struct Load {
    stop: Arc<AtomicBool>,
    players: Vec<(Arc<AtomicI64>, JoinHandle<()>)>,
}

impl Load {
    pub(crate) fn start(node: &Node) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let play = |id| {
            let player = node.players::<Hero>().login(id).wait().unwrap();
            let acknowledged = Arc::new(AtomicI64::new(player.read(|hero| hero.profile.gold)));
            let (stop, last) = (stop.clone(), acknowledged.clone());
            let thread = thread::spawn(move || {
                while !stop.load(Relaxed) {
                    match step(&player).wait() {
                        Ok(count) => assert_eq!(last.swap(count, Relaxed), count - 1),
                        Err(error) => assert!(error.is_retryable(), "{error:?}"),
                    }
                    thread::sleep(Duration::from_millis(2));
                }
            });
            (acknowledged, thread)
        };
        Self { players: PLAYERS.map(play).collect(), stop }
    }

    /// Waits until every player has had some more updates acknowledged.
    pub(crate) fn progress(&self) {
        let before: Vec<_> = self.players.iter().map(|(last, _)| last.load(Relaxed)).collect();
        for ((last, _), before) in self.players.iter().zip(before) {
            wait_until("updates are acknowledged", || last.load(Relaxed) >= before + 10);
        }
    }

    /// Returns each player's number of acknowledged updates.
    pub(crate) fn stop(self) -> Vec<i64> {
        self.stop.store(true, Relaxed);
        let finish = |(last, thread): (Arc<AtomicI64>, JoinHandle<()>)| {
            thread.join().unwrap();
            last.load(Relaxed)
        };
        self.players.into_iter().map(finish).collect()
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

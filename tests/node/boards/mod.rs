//! Leaderboards.

mod import;
mod model;
mod nodes;
mod properties;
mod races;
mod rules;
mod seasons;
mod zsets;

use std::time::{Duration, Instant};

use gamenode::{Board, Clock, Config, Entry, Node, Player, PlayerId, Viewer, starter::Hero};

use crate::realm::Realm;

impl Realm {
    /// Replaces the boards with one named `arena`.
    fn with_arena(mut self, settings: &str) -> Self {
        self.config.boards =
            format!("[boards.arena]\n{settings}").parse::<Config>().unwrap().boards;
        self
    }

    fn start_arena(&self, clock: &Clock) -> (Node, Board) {
        let builder = Node::builder(self.config.clone()).players::<Hero>().clock(clock.clone());
        let node = builder.start().wait().unwrap();
        let board = node.board("arena").unwrap();
        board.loaded().wait().unwrap();
        (node, board)
    }

    fn view_arena(&self) -> Board {
        Viewer::open(self.config.clone()).wait().unwrap().board("arena").unwrap()
    }

    fn redis_cli(&self, words: &[&str]) -> String {
        self.redis.as_ref().unwrap().cli(words).trim().into()
    }
}

/// Creates the players 1 to `count`, named `p1` and so on, and logs them in.
fn sign_up(node: &Node, count: PlayerId) -> Vec<Player<Hero>> {
    let hero = |id| Hero::new(format!("a{id}"), format!("p{id}")).with_id(id);
    let players = node.players::<Hero>();
    let created: Vec<_> = (1..=count).map(|id| players.create(hero(id))).collect();
    created.into_iter().for_each(|created| _ = created.wait().unwrap());
    log_in(node, count)
}

fn log_in(node: &Node, count: PlayerId) -> Vec<Player<Hero>> {
    let logins: Vec<_> = (1..=count).map(|id| node.players::<Hero>().login(id)).collect();
    logins.into_iter().map(|login| login.wait().unwrap()).collect()
}

fn submit_all(players: &[Player<Hero>], score: impl Fn(PlayerId) -> i64) {
    let calls: Vec<_> = players.iter().map(|hero| hero.submit("arena", score(hero.id()))).collect();
    calls.into_iter().for_each(|call| call.wait().unwrap());
}

fn everybody(board: &Board) -> Vec<Entry> {
    let mut walk = board.walk();
    let pages = std::iter::repeat_with(|| walk.next_page().wait().unwrap());
    pages.take_while(|page| !page.is_empty()).flatten().collect()
}

fn ids(board: &Board) -> Vec<PlayerId> {
    everybody(board).iter().map(|entry| entry.id).collect()
}

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

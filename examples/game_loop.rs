//! A game loop at 30 Hz with no async runtime. No frame waits for a store: calls are submitted in
//! one frame, and their results are picked up in a later one.
//!
//! `cargo run --example game_loop`

use std::{
    collections::VecDeque,
    error::Error,
    thread::sleep,
    time::{Duration, Instant},
};

use gamenode::{Config, Node, Pending, Player, Players, starter::Hero};

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 30);
const MONSTERS: i64 = 30;

enum Session {
    LoggingIn(Pending<Player<Hero>>),
    Playing { hero: Player<Hero>, slain: i64, loot: VecDeque<Pending<i64>> },
    Over,
}

impl Session {
    fn begin(heroes: &Players<Hero>, name: &'static str) -> Self {
        Self::LoggingIn(heroes.login_or_create(name, move || Hero::new(name, name)))
    }

    fn tick(&mut self) -> gamenode::Result<()> {
        match self {
            Self::LoggingIn(login) => {
                if let Some(hero) = login.try_take().transpose()? {
                    *self = Self::Playing { hero, slain: 0, loot: VecDeque::new() };
                }
            }
            Self::Playing { hero, slain, loot } => {
                if *slain < MONSTERS {
                    *slain += 1;
                    loot.push_back(hero.update(|hero| {
                        hero.profile.gold += 10;
                        hero.profile.gold
                    }));
                }
                // Results come in order. Each would survive a crash, so the client may be told.
                while let Some(gold) = loot.front_mut().and_then(Pending::try_take).transpose()? {
                    loot.pop_front();
                    if gold == 10 * MONSTERS {
                        drop(hero.logout());
                    }
                }
                if let Some(reason) = hero.end_reason() {
                    let profile = hero.read(|hero| hero.profile.clone());
                    println!("{} left with {} gold: {reason:?}", profile.nickname, profile.gold);
                    assert_eq!(profile.gold, 10 * MONSTERS);
                    *self = Self::Over;
                }
            }
            Self::Over => {}
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let config = Config::embedded(folder.path().join("game.db"));
    let node = Node::builder(config).players::<Hero>().start().wait()?;
    let mut sessions = ["Ada", "Bo", "Cy"].map(|name| Session::begin(&node.players(), name));

    let mut next_frame = Instant::now();
    while !sessions.iter().all(|session| matches!(session, Session::Over)) {
        sessions.iter_mut().try_for_each(Session::tick)?;
        next_frame += FRAME;
        sleep(next_frame.saturating_duration_since(Instant::now()));
    }
    Ok(node.shutdown().wait()?)
}

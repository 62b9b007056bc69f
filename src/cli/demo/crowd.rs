//! Simulated clients. Each keeps its own record of what the node has acknowledged.

use std::{cell::RefCell, collections::HashMap, time::Instant};

use fastrand::Rng;
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use gamenode::{Player, PlayerId, Players, Result, starter::Hero};
use indicatif::{HumanCount, ProgressBar};

use super::game::Action;

const MAX_CLIENTS: i64 = 1000;
const UPDATES_PER_REDRAW: u64 = 256;

/// What a player should be, by the answers that his client got.
pub(super) struct Record {
    pub(super) hero: Hero,
    pub(super) points: Option<i64>,
}

/// What the clients did.
#[derive(Default)]
pub(super) struct History {
    /// Everybody who has played.
    pub(super) records: HashMap<PlayerId, Record>,
    pub(super) logins: u64,
    pub(super) updates: u64,
}

/// Plays until it `is_over`, and `bar` counts the milliseconds. Each client's last player stays online.
pub(super) async fn play(
    players: &Players<Hero>,
    population: i64,
    is_over: impl Fn() -> bool,
    bar: &ProgressBar,
) -> Result<History> {
    // The other players signed up and never came back.
    let regulars = (population * 3 / 5).max(1);
    let clients = (regulars / 6).clamp(1, MAX_CLIENTS);
    let (started, history) = (Instant::now(), RefCell::new(History::default()));
    let client = async |first: i64| -> Result<()> {
        let mut dice = Rng::new();
        loop {
            // No two clients share a player.
            let id = first + clients * dice.i64(0..=(regulars - first) / clients);
            let player = players.login(id).await?;
            history.borrow_mut().note_login(&player);
            for _ in 0..dice.u32(5..200) {
                let action = Action::choose(&mut dice);
                if act(&player, action).await? {
                    history.borrow_mut().note(id, action, bar, started);
                }
                if is_over() {
                    return Ok(());
                }
            }
            player.logout().await?;
        }
    };
    (1..=clients).map(client).collect::<FuturesUnordered<_>>().try_collect::<()>().await?;
    Ok(history.take())
}

/// Says whether the rules allowed the action. If they did, it is durable now.
fn act(player: &Player<Hero>, action: Action) -> gamenode::Pending<bool> {
    player.update_with(move |hero, tx| {
        if let Action::FinishRace { points } = action {
            tx.submit("points", points)?;
        }
        Ok(action.apply(hero))
    })
}

impl History {
    fn note_login(&mut self, player: &Player<Hero>) {
        let first = || Record { hero: player.read(Hero::clone), points: None };
        self.records.entry(player.id()).or_insert_with(first);
        self.logins += 1;
    }

    fn note(&mut self, id: PlayerId, action: Action, bar: &ProgressBar, started: Instant) {
        let Some(record) = self.records.get_mut(&id) else { return };
        action.apply(&mut record.hero);
        if let Action::FinishRace { points } = action {
            record.points = Some(points);
        }
        self.updates += 1;
        if self.updates.is_multiple_of(UPDATES_PER_REDRAW) {
            let (updates, logins) = (HumanCount(self.updates), HumanCount(self.logins));
            bar.set_message(format!("{updates} updates, {logins} logins"));
            bar.set_position(started.elapsed().as_millis() as u64);
        }
    }
}

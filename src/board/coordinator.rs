//! The actor that applies acknowledged scores to the boards.

use std::sync::Arc;

use actix::prelude::*;

use super::{BoardEvent, details::Nicknames, live::Live, moves::Move, scores::News};
use crate::pending::Ack;

/// Changes that are safe. Their callers are answered once the boards show them.
#[derive(Default)]
pub(crate) struct Publish {
    pub(crate) events: Vec<BoardEvent>,
    pub(crate) acks: Vec<Ack>,
}

impl Publish {
    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.acks.is_empty()
    }
}

impl Message for Publish {
    type Result = ();
}

/// Moves players in each board's index, and queues the moves for the buckets' `RankActor`s.
///
/// It shares a thread with the journal, so it does no I/O. Each board's `Mirror` takes the queue
/// to the buckets from the store thread.
pub(super) struct RankCoordinator {
    /// In the order of their ids.
    pub(super) boards: Vec<(Arc<Live>, Arc<Nicknames>)>,
}

impl Actor for RankCoordinator {
    type Context = Context<Self>;
}

impl Handler<Publish> for RankCoordinator {
    type Result = ();

    fn handle(&mut self, Publish { events, acks }: Publish, _: &mut Context<Self>) {
        for (board, (live, nicknames)) in (0..).zip(&self.boards) {
            let own = events.iter().filter(|event| event.board == board);
            live.apply(own.filter_map(|&BoardEvent { player, ref news, .. }| match news {
                News::Scored { season, old, new } => {
                    if live.rules.config.metadata {
                        let metadata = new.as_ref().and_then(|new| new.metadata.clone());
                        live.metadata.note(season.number, player, metadata);
                    }
                    let new = new.as_ref().and_then(|new| live.rules.key(player, new));
                    Some((season.number, player, Move { old: *old, new }))
                }
                News::Renamed => {
                    nicknames.forget(player);
                    None
                }
                News::Hidden(_) => None,
            }));
        }
        // A season must not count as in use by a score whose caller has his answer.
        drop(events);
        acks.into_iter().for_each(Ack::release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Config,
        board::{
            Standing,
            calendar::Season,
            live::{Memory, Open},
            ranks::Ranks,
            rules::BoardRules,
        },
        config::Bounds,
        pending::Pending,
    };

    #[test]
    fn scores_are_shown_and_queued_before_they_are_acknowledged() {
        let rules = Arc::new(BoardRules::from_config(&Config::default(), "points").unwrap());
        rules.calendar.advance_to(1, 0);
        let first = rules.calendar.season_at(0);
        let open = Open::new(1, Memory::Ready(Ranks::new(rules.scale)));
        let live = Arc::new(Live::new(rules.clone(), open, Bounds::default()));
        *live.moves.lock() = Default::default();
        let scored = |season: &Arc<Season>, player, score| {
            let new = Some(Standing { score, ..Standing::default() });
            BoardEvent {
                board: 0,
                player,
                news: News::Scored { season: season.clone(), old: None, new },
            }
        };
        let shown = || {
            let keys = live.open.read().ranks().unwrap().keys(0, 10);
            keys.into_iter().map(|key| key.player()).collect::<Vec<_>>()
        };
        System::new().block_on(async {
            let coordinator =
                RankCoordinator { boards: vec![(live.clone(), Arc::default())] }.start();
            let publish = |events| {
                let (reply, acknowledged) = Pending::<()>::channel();
                coordinator.do_send(Publish { events, acks: vec![reply.hold(Ok(()))] });
                acknowledged
            };
            let events =
                [(1, 5.0), (2, 7.0), (1, 9.0)].map(|(id, score)| scored(&first, id, score));
            publish(events.into()).await.unwrap();
            assert_eq!(shown(), [1, 2]);
            let moves = live.moves.lock().take().players;
            assert_eq!((moves.len(), moves[&1].old), (2, None));
            assert_eq!(rules.scale.score(moves[&1].new.unwrap()), 9.0);

            rules.calendar.advance_to(2, 0);
            let second = rules.calendar.season_at(0);
            publish(vec![scored(&second, 3, 1.0), scored(&first, 4, 1.0)]).await.unwrap();
            assert_eq!(shown(), [3], "a straggler of the closed season stays out of the open one");
        });
    }
}

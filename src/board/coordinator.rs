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

//! What all the players' actors share.

use std::sync::Arc;

use actix::{ArbiterHandle, Recipient};

use super::{Departures, Post, cell::Judge};
use crate::{
    board::Rules,
    clock::Clock,
    config::TiersConfig,
    error::{Error, Result},
    journal::{Intake, SealHashes},
    pending::Reply,
    seat::Seat,
    tier::Request,
};

/// What a player's actor works with.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) intake: Arc<Intake>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) clock: Clock,
    pub(crate) post: Arc<Post>,
    pub(crate) tiers: TiersConfig,
    pub(crate) seat: Arc<Seat>,
    pub(crate) tier: Recipient<Request>,
    /// Absent without Redis.
    pub(crate) hashes: Option<Recipient<SealHashes>>,
    pub(crate) play_threads: Vec<ArbiterHandle>,
    pub(crate) departures: Departures,
}

impl Services {
    pub(super) fn judge(&self) -> Judge<'_> {
        Judge {
            rules: &self.rules,
            clock: &self.clock,
            post: &self.post,
            limits: self.intake.limits(),
        }
    }

    /// Answers an admitted update that never ran. It saw nothing, so it need not wait its turn.
    pub(super) fn refuse<T: Send, E: From<Error> + Send>(&self, reply: Reply<T, E>, error: Error) {
        self.intake.answered(1);
        reply.send(Err(error.into()));
    }

    /// Refuses new work once the node is shutting down or has been replaced.
    pub(super) fn check_running(&self) -> Result<()> {
        if self.seat.is_lost() { Err(Seat::replaced()) } else { self.intake.check_open() }
    }
}

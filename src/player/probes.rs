//! Stand-ins for the neighbours of a player's actor, for the test kit.

use std::{
    mem,
    sync::{Arc, mpsc},
};

use actix::{Actor, ArbiterHandle, Context, Handler};
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Departures, Home, Player, Players, Policy, Services};
use crate::{
    config::LimitsConfig,
    data::{Frame, Row},
    error::{Error, Result},
    journal::Intake,
    pending::{Ack, Pending},
    state::PlayerState,
    tier::{Loaded, Request, SqlFirst},
    write_back::describe_changes,
};

/// Each lets every task of the actor's thread run once. An errand takes only a few.
const ROUNDS_TO_SETTLE: usize = 32;

/// What a player's actor asks of the tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TierRequest {
    /// To load him.
    Load,
    /// To have SQL judge a change before it applies, such as a new unique name.
    Judge,
    /// To let him go.
    Release,
}

/// The far ends of one actor's connections.
pub(crate) struct Probes {
    /// Runs the actor and the probe of the tiers.
    thread: ArbiterHandle,
    refusal: Arc<Mutex<Option<Error>>>,
    intake: Arc<Intake>,
    committed: watch::Sender<u64>,
    tier_requests: mpsc::Receiver<TierRequest>,
    frames: Vec<Frame>,
    acks: Vec<Ack>,
}

struct TierProbe {
    rows: Vec<Vec<Row>>,
    requests: mpsc::Sender<TierRequest>,
    refusal: Arc<Mutex<Option<Error>>>,
}

impl<S: PlayerState> Players<S> {
    /// Logs `state` in to a home of its own, whose neighbours are probes.
    pub(crate) fn login_alone(&self, state: &S) -> (Pending<Player<S>>, Probes) {
        let Home { root, services, .. } = self.home();
        let rows = (0..root.game_tables().len()).map(|table| state.part(table).rows()).collect();
        let id = state.part(0).cell(root.tables[0].layout.owner).as_int().unwrap_or_default();
        let ((requests, tier_requests), (committed, commits)) =
            (mpsc::channel(), watch::channel(0));
        let intake = Arc::new(Intake::new(LimitsConfig::default(), commits));
        let (thread, refusal) = (services.play_threads[0].clone(), Arc::default());
        let tier = TierProbe { rows, requests, refusal: Arc::clone(&refusal) };
        let services = Services {
            intake: intake.clone(),
            tier: TierProbe::start_in_arbiter(&thread, |_| tier).recipient(),
            play_threads: vec![thread.clone()],
            hashes: None,
            departures: Departures::default(),
            ..(**services).clone()
        };
        let home = Home::new(root.clone(), Arc::new(services), Policy(None), None);
        let (frames, acks) = Default::default();
        let probes = Probes { thread, refusal, intake, committed, tier_requests, frames, acks };
        (self.with_home(Arc::new(home)).login(id), probes)
    }
}

impl Probes {
    pub(crate) fn changes(&mut self) -> Result<Vec<Vec<String>>> {
        self.collect();
        mem::take(&mut self.frames).iter().map(describe_changes).flatten_ok().collect()
    }

    pub(crate) fn tier_requests(&self) -> Vec<TierRequest> {
        self.settle();
        self.tier_requests.try_iter().collect()
    }

    pub(crate) fn refuse_next(&self, error: Error) {
        self.settle();
        *self.refusal.lock() = Some(error);
    }

    pub(crate) fn acknowledge(&mut self) {
        self.collect();
        self.acks.drain(..).for_each(Ack::release);
    }

    pub(crate) fn commit(&mut self) {
        self.settle();
        let last_frame = self.intake.last_frame();
        self.acknowledge();
        self.committed.send_replace(last_frame);
        self.settle();
    }

    /// Returns when the actor has done all that it can without the test. A message would not do
    /// for this, since the actor's mailbox may be waiting for a commit.
    fn settle(&self) {
        let rounds = Pending::<()>::spawn(&self.thread, async {
            for _ in 0..ROUNDS_TO_SETTLE {
                tokio::task::yield_now().await;
            }
            Ok(())
        });
        // It fails if the node has stopped, and the actor with it.
        rounds.wait().ok();
    }

    fn collect(&mut self) {
        self.settle();
        let (frames, acks) = self.intake.divert();
        self.frames.extend(frames);
        self.acks.extend(acks);
    }
}

impl Actor for TierProbe {
    type Context = Context<Self>;
}

impl Handler<Request> for TierProbe {
    type Result = ();

    fn handle(&mut self, request: Request, _: &mut Context<Self>) {
        let note = |request| self.requests.send(request).unwrap_or_default();
        match request {
            Request::Claim(claim) => {
                note(TierRequest::Load);
                claim.reply.send(Ok(Loaded { rows: self.rows.clone(), ..Loaded::default() }));
            }
            Request::SqlFirst(SqlFirst::Change { reply, .. }) => {
                note(TierRequest::Judge);
                reply.send(self.refusal.lock().take().map_or(Ok(()), Err));
            }
            Request::Release(release) => {
                note(TierRequest::Release);
                release.reply.into_iter().for_each(|reply| reply.send(Ok(())));
            }
            _ => {}
        }
    }
}

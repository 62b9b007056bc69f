//! Takes due letters to the players whom this node holds, and lets the rest wait for a login.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use itertools::{
    Either::{Left, Right},
    Itertools,
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use super::{counter::Posting, replies::Waiter};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    inbox::{self, Envelope, PAGE, Stage},
    pending::Pending,
    player::{AnyHome, Delivery, Moment, Post},
    store::racing,
    tier::{Tiers, Tombstone, Whereabouts},
    write_back::Frozen,
};

/// An idle node asks SQL one indexed question this often.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// While somebody awaits a reply.
const EAGER_POLL_INTERVAL: Duration = Duration::from_millis(20);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// One player whose actor is waiting for something holds up the others' mail this long at most.
const DELIVERY_PATIENCE: Duration = Duration::from_millis(250);
/// Letters past this many at the counter are refused.
pub(super) const MAX_POSTINGS: usize = 1 << 16;

pub(crate) struct Postman {
    pub(super) post: Arc<Post>,
    pub(super) tiers: Arc<Tiers>,
    pub(super) homes: Vec<Arc<dyn AnyHome>>,
    pub(super) counter: mpsc::Sender<Posting>,
    /// Begins a round at once.
    pub(super) bell: Notify,
    pub(super) waiters: Mutex<Vec<Waiter>>,
}

impl Postman {
    /// Runs on this thread until the node stops.
    pub(crate) fn start(
        post: Arc<Post>,
        tiers: Arc<Tiers>,
        homes: Vec<Arc<dyn AnyHome>>,
    ) -> Arc<Self> {
        let ((counter, queue), (bell, waiters)) = (mpsc::channel(MAX_POSTINGS), Default::default());
        let postman = Arc::new(Self { post, tiers, homes, counter, bell, waiters });
        let working = postman.clone();
        actix::spawn(async move {
            tokio::select! {
                () = working.serve_counter(queue) => {}
                () = working.make_rounds() => {}
                () = working.sweep() => {}
            }
        });
        postman
    }

    pub(super) fn home(&self, root: &str) -> Option<&Arc<dyn AnyHome>> {
        self.homes.iter().find(|home| home.root().name() == root)
    }

    async fn make_rounds(&self) {
        loop {
            let idle = self.waiters.lock().is_empty();
            let interval = if idle { POLL_INTERVAL } else { EAGER_POLL_INTERVAL };
            timeout(interval, self.bell.notified()).await.ok();
            if self.tiers.intake.check_open().is_ok() {
                report(self.follow_updates().await);
                report(self.deliver().await);
                report(self.answer_waiters().await);
            }
        }
    }

    /// Hurries the letters of this node's updates into SQL, and learns which inboxes are full.
    async fn follow_updates(&self) -> Result<()> {
        let mut inboxes = self.post.take_written_to();
        if !inboxes.is_empty() {
            self.commit().await?;
        }
        inboxes.extend(self.post.full());
        for (root, ids) in inboxes.into_iter().into_group_map() {
            let sizes = inbox::sizes(&self.tiers.seat.sql, &root, &ids).await?;
            for id in ids {
                self.post.note_size((root.clone(), id), sizes.get(&id).copied().unwrap_or(0));
            }
        }
        Ok(())
    }

    async fn deliver(&self) -> Result<()> {
        let mut after = 0;
        loop {
            let due = inbox::due(&self.tiers.seat.sql, after).await?;
            for home in &self.homes {
                let letters = due.iter().filter(|(_, root, _)| root == home.root().name());
                let letters = letters.map(|&(number, _, id)| (id, number)).collect_vec();
                let ids = targets(&letters);
                let places = self.tiers.locate(home.root(), &ids).await?;
                let is_here = |id: &PlayerId| places[id] == Whereabouts::Here;
                self.hand_out(&**home, ids.into_iter().filter(is_here).collect()).await?;
                let unheld =
                    letters.into_iter().filter(|(id, _)| places[id] == Whereabouts::Nowhere);
                self.rest(home.root(), &unheld.collect_vec(), Whereabouts::Nowhere).await?;
            }
            match due.get(PAGE - 1) {
                Some((number, ..)) => after = *number,
                None => return Ok(()),
            }
        }
    }

    async fn hand_out(&self, home: &dyn AnyHome, ids: Vec<PlayerId>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let (sql, root) = (&self.tiers.seat.sql, home.root());
        let read = Moment { at: Instant::now(), frame: *self.tiers.intake.commits().borrow() };
        // The letters that a parked change has applied still look due.
        let frozen = Frozen::among(sql, root.name(), &ids).await?;
        let ids = ids.into_iter().filter(|id| frozen.iter().all(|him| him.who.1 != *id));
        let letters = Envelope::of(sql, root.name(), &ids.collect_vec(), Stage::Due).await?;
        let (known, unknown): (Vec<_>, Vec<_>) =
            letters.into_iter().partition(|letter| self.post.knows(letter));
        let opened = inbox::by_target(known).into_iter().map(|(id, letters)| {
            let (reply, opened) = Pending::channel();
            home.deliver(id, Delivery { letters, read, reply });
            opened
        });
        timeout(DELIVERY_PATIENCE, join_all(opened)).await.ok();
        self.commit().await?;
        let unknown = unknown.iter().map(|letter| (letter.address.id, letter.number)).collect_vec();
        self.rest(root, &unknown, Whereabouts::Here).await
    }

    /// Takes letters, each a target and a number, out of the poll if the target is still `at`.
    /// Those that were on their way when he was erased are deleted.
    async fn rest(&self, root: &Root, letters: &[(PlayerId, i64)], at: Whereabouts) -> Result<()> {
        if letters.is_empty() {
            return Ok(());
        }
        racing(|| async {
            let txn = self.tiers.seat.sql.begin().await?;
            let places = self.tiers.pin(&txn, root, &targets(letters)).await?;
            let erased = Tombstone::among(&txn, root, &targets(letters)).await?;
            let (late, resting): (Vec<_>, Vec<_>) = (letters.iter())
                .filter(|(id, _)| places[id] == at)
                .partition_map(|&(id, it)| if erased.contains(&id) { Left(it) } else { Right(it) });
            inbox::delete(&txn, &late).await?;
            inbox::advance(&txn, &resting, Stage::Due, Stage::Resting, 0).await?;
            txn.commit().await
        })
        .await
    }

    /// Resolves when SQL has this node's changes so far.
    pub(super) async fn commit(&self) -> Result<()> {
        self.tiers.intake.commit_all().await
    }

    async fn sweep(&self) {
        let mut jumps = self.tiers.clock.jumps();
        loop {
            timeout(SWEEP_INTERVAL, jumps.changed()).await.ok();
            report(self.forget_expired().await);
        }
    }

    async fn forget_expired(&self) -> Result<()> {
        let sql = &self.tiers.seat.sql;
        loop {
            let numbers = inbox::expired(sql, self.tiers.clock.now_seconds()).await?;
            if numbers.is_empty() {
                return Ok(());
            }
            let txn = sql.begin().await?;
            inbox::delete(&txn, &numbers).await?;
            txn.commit().await?;
        }
    }
}

/// In order, and each once.
fn targets(letters: &[(PlayerId, i64)]) -> Vec<PlayerId> {
    letters.iter().map(|(id, _)| *id).sorted_unstable().dedup().collect()
}

fn report(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!(%error, "the mail failed and will be tried again");
    }
}

//! Takes players into memory, by a compare-and-set of their holder.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Tiers,
    load::read_players,
    presence::{Holder, Presence, SWEPT, UNSWEPT, Wanted},
};
use crate::{
    data::{PlayerId, Root, Row},
    error::{Error, ErrorKind, Result},
    hashes::Version,
    inbox::Envelope,
    pending::Reply,
    store::{Txn, racing},
    write_back::Frozen,
};

/// Asks for a player's rows, which the asker then holds until he sends a `Release`.
pub(crate) struct Claim {
    pub(crate) root: Arc<Root>,
    pub(crate) id: PlayerId,
    /// Whether he is logging in, and not just being worked on.
    pub(crate) seen: bool,
    pub(crate) reply: Reply<Loaded>,
}

#[derive(Default)]
pub(crate) struct Loaded {
    /// For each of the game's tables.
    pub(crate) rows: Vec<Vec<Row>>,
    pub(crate) scores: Vec<Row>,
    /// Those that wait for him, in order.
    pub(crate) letters: Vec<Envelope>,
    pub(crate) once_keys: Vec<Row>,
    /// The version of his hashes, if he came from them.
    pub(crate) version: Option<Version>,
    /// As it was before the claim.
    pub(crate) active_until: i64,
}

/// One try at a [`Claim`].
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub(super) seen: bool,
    /// Whether an earlier try has asked the holder, so that an answer is to this claim.
    pub(super) asked: bool,
}

pub(super) enum Claimed {
    Settled(Result<Loaded>),
    /// Somebody else has him.
    Held(Holder),
}

impl Tiers {
    /// Leaves out those who do not exist. After an error of the kind `Unknown` this node may hold
    /// any of them.
    pub(super) async fn claim(
        &self,
        root: &Root,
        attempts: &HashMap<PlayerId, Attempt>,
    ) -> Result<HashMap<PlayerId, Claimed>> {
        racing(|| self.try_claim(root, attempts)).await
    }

    async fn try_claim(
        &self,
        root: &Root,
        attempts: &HashMap<PlayerId, Attempt>,
    ) -> Result<HashMap<PlayerId, Claimed>> {
        let mut ids: Vec<PlayerId> = attempts.keys().copied().sorted_unstable().collect();
        let txn = self.seat.sql.begin().await?;
        let known = Presence::lock(&txn, root.name(), &ids).await?;
        let me = Holder::Node { epoch: self.seat.epoch };
        let (free, held): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|player| player.holder.is_none_or(|holder| holder == me));
        let mut outcomes = ask_holders(&txn, root, &held, attempts).await?;
        let held_ids = held.iter().map(|player| player.id).collect_vec();
        for frozen in Frozen::among(&txn, root.name(), &held_ids).await? {
            outcomes.insert(frozen.who.1, Claimed::Settled(Err(frozen.refusal())));
        }
        ids.retain(|id| !outcomes.contains_key(id));

        let loaded = self.load(&txn, root, &ids, &free).await?;
        let known: foldhash::HashSet<PlayerId> = free.iter().map(|player| player.id).collect();
        let (mut logins, mut borrowed, mut new) = (Vec::new(), Vec::new(), Vec::new());
        let window_end = self.window_end_seconds();
        for (id, _) in loaded.iter().filter(|(_, player)| player.is_ok()) {
            match (known.contains(id), attempts[id].seen) {
                (true, true) => logins.push(*id),
                (true, false) => borrowed.push(*id),
                (false, seen) => {
                    let active_until = if seen { window_end } else { UNSWEPT };
                    new.push(Presence { holder: Some(me), ..Presence::free(*id, active_until) });
                }
            }
        }
        // Should this node die, `active_until` leads the sweep to whatever hashes it has written.
        self.hold_until(&txn, root, &logins, window_end).await?;
        self.hold_until(&txn, root, &borrowed, UNSWEPT).await?;
        Presence::insert(&txn, root.name(), &new).await?;
        if !(loaded.is_empty() && held.is_empty()) {
            self.seat.commit(txn).await?;
        }
        outcomes.extend(loaded.into_iter().map(|(id, player)| (id, Claimed::Settled(player))));
        Ok(outcomes)
    }

    /// Makes this node the holder of locked rows, which stay active at least until then.
    async fn hold_until(&self, txn: &Txn, root: &Root, ids: &[PlayerId], until: i64) -> Result<()> {
        let assignments = "holder = ?, wanted = 0, version = NULL, \
                           active_until = CASE WHEN active_until < ? THEN ? ELSE active_until END";
        let values = [self.seat.epoch, until, until].map(Into::into);
        Presence::set(txn, root.name(), ids, assignments, &values).await
    }

    /// Has the next login of each of `ids`, which are in order, read him from SQL.
    pub(crate) async fn distrust_hashes(txn: &Txn, root: &Root, ids: &[PlayerId]) -> Result<()> {
        Presence::set(txn, root.name(), ids, "version = NULL", &[]).await
    }

    /// Notes that players are still logged in, so that they stay active if this node dies.
    pub(super) async fn renew(&self, root: &Root, ids: &[PlayerId]) -> Result<()> {
        let txn = self.seat.sql.begin().await?;
        let (me, until) = (Holder::Node { epoch: self.seat.epoch }, self.window_end_seconds());
        let players = Presence::lock(&txn, root.name(), ids).await?.into_iter();
        let due = players.filter(|player| player.holder == Some(me) && player.active_until < until);
        let ids = due.map(|player| player.id).collect_vec();
        Presence::set(&txn, root.name(), &ids, "active_until = ?", &[until.into()]).await?;
        txn.commit().await
    }

    /// Reads those of `ids` who exist, in order, from their hashes if `known` has their version.
    async fn load(
        &self,
        txn: &Txn,
        root: &Root,
        ids: &[PlayerId],
        known: &[Presence],
    ) -> Result<Vec<(PlayerId, Result<Loaded>)>> {
        let (mut cached, extras) =
            tokio::join!(self.read_hashes(root, known), self.read_extras(txn, root, ids));
        let mut extras = extras?;
        let uncached: Vec<_> = ids.iter().copied().filter(|id| !cached.contains_key(id)).collect();
        let mut stored = read_players(txn, root, &uncached).await?;
        metrics::counter!("gamenode_loads_total", "from" => "redis").increment(cached.len() as u64);
        metrics::counter!("gamenode_loads_total", "from" => "sql").increment(stored.len() as u64);

        let known: HashMap<_, _> = known.iter().map(|player| (player.id, player)).collect();
        let assemble = |&id: &PlayerId| {
            if let Some(frozen) = extras.frozen.iter().find(|frozen| frozen.who.1 == id) {
                return Some((id, Err(frozen.refusal())));
            }
            let before = known.get(&id);
            let (rows, version) = match cached.remove(&id) {
                Some(rows) => (Ok(rows), before.and_then(|before| before.version)),
                None => (stored.remove(&id)?, None),
            };
            let active_until = before.map_or(SWEPT, |before| before.active_until);
            let letters = extras.letters.remove(&id).unwrap_or_default();
            let loaded = |rows| {
                let (scores, once_keys) = (extras.scores.take(id)?, extras.once_keys.take(id)?);
                Ok(Loaded { rows, scores, letters, once_keys, version, active_until })
            };
            Some((id, rows.and_then(loaded)))
        };
        Ok(ids.iter().filter_map(assemble).collect())
    }
}

/// Asks the nodes that hold players to let go.
async fn ask_holders(
    txn: &Txn,
    root: &Root,
    held: &[Presence],
    attempts: &HashMap<PlayerId, Attempt>,
) -> Result<HashMap<PlayerId, Claimed>> {
    let (mut outcomes, mut asks) = (HashMap::default(), Vec::new());
    for &Presence { id, holder, wanted, .. } in held {
        let (Some(holder), Attempt { seen, asked }) = (holder, attempts[&id]) else { continue };
        let ask = if seen { Wanted::ForLogin } else { Wanted::ForUpdate };
        if !seen && asked && wanted == Some(Wanted::Refused) {
            let message =
                format_args!("{} {id} is logged in on another node; update him there", root.name());
            outcomes.insert(id, Claimed::Settled(Err(Error::new(ErrorKind::Conflict, message))));
            continue;
        }
        if matches!(holder, Holder::Node { .. }) && wanted < Some(ask) {
            asks.push((ask, id));
        }
        outcomes.insert(id, Claimed::Held(holder));
    }
    for ask in [Wanted::ForUpdate, Wanted::ForLogin] {
        let ids = asks.iter().filter(|(other, _)| *other == ask).map(|(_, id)| *id).collect_vec();
        ask.store(txn, root.name(), &ids).await?;
    }
    Ok(outcomes)
}

pub(crate) fn not_found(root: &str, id: PlayerId) -> Error {
    Error::new(ErrorKind::NotFound, format_args!("there is no {root} {id}"))
}

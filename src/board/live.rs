//! What a node holds of one board's open season.

use std::{
    mem,
    sync::{Arc, OnceLock},
};

use foldhash::{HashMap, HashSet};
use futures_util::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use tokio::sync::SetOnce;

use super::{
    ScoreEdit, Standing,
    details::RecentMetadata,
    key::{Key, Scale},
    moves::{Move, Moves},
    ranks::Ranks,
    rounds::Rounds,
    rules::BoardRules,
};
use crate::{
    config::Bounds,
    data::PlayerId,
    error::{Error, Result},
    pending::Pending,
};

/// A load ends under the lock with at most this many of the scores that came meanwhile.
const MAX_CATCH_UP: usize = 1024;

/// The rest of the node, as its boards need it.
pub(crate) trait Host: Send + Sync {
    /// Resolves when the boards show every change so far.
    fn shown(&self) -> Pending<()>;
    /// Whether any of these players of this root table is in memory.
    fn holds_any(&self, root: &str, ids: &[PlayerId]) -> bool;
    /// The nickname of a player of this root table, if he is in memory.
    fn nickname(&self, root: &str, id: PlayerId) -> Option<Arc<str>>;
    /// Resolves when SQL has, and the boards show, every change so far.
    fn settle(&self, urgent: bool) -> BoxFuture<'static, Result<()>>;
    /// Changes the scores of a player of this root table, online or not.
    fn edit_scores(&self, root: &str, id: PlayerId, edit: ScoreEdit) -> Pending<()>;
}

pub(super) struct Live {
    pub(super) rules: Arc<BoardRules>,
    pub(super) open: RwLock<Open>,
    /// Broken unless this node writes the zsets. Locked after `open`.
    pub(super) moves: Mutex<Moves>,
    /// Players who are being read from SQL, until they score here. Locked after `open`.
    watched: Mutex<HashSet<PlayerId>>,
    one_watch: tokio::sync::Mutex<()>,
    pub(super) metadata: RecentMetadata,
    pub(super) bounds: Mutex<Bounds>,
    /// Set when the board first answers.
    pub(super) loaded: SetOnce<()>,
    /// Set when another node has taken the seat.
    pub(super) replaced: SetOnce<()>,
    pub(super) keeper: Rounds,
    pub(super) follower: Rounds,
    pub(super) mirror: Arc<Rounds>,
    pub(super) host: OnceLock<Arc<dyn Host>>,
}

/// Notices which of some players score on this node, since SQL's word on them is then out of date.
pub(super) struct Watch<'a> {
    live: &'a Live,
    _only: tokio::sync::MutexGuard<'a, ()>,
}

pub(super) struct Open {
    pub(super) season: u32,
    pub(super) index: Memory,
    /// Nothing updates it any more. Kept here, where every question looks anyway.
    pub(super) abandoned: bool,
}

pub(super) enum Memory {
    /// The zsets answer.
    Unindexed,
    /// With the scores that have come since the load began.
    Loading(HashMap<PlayerId, Option<Key>>),
    Ready(Ranks),
}

impl Live {
    pub(super) fn new(rules: Arc<BoardRules>, open: Open, bounds: Bounds) -> Self {
        Self {
            rules,
            open: RwLock::new(open),
            moves: Mutex::new(Moves { broken: true, ..Moves::default() }),
            watched: Mutex::default(),
            one_watch: Default::default(),
            follower: Rounds::default(),
            metadata: RecentMetadata::default(),
            bounds: Mutex::new(bounds),
            loaded: SetOnce::new(),
            replaced: SetOnce::new(),
            keeper: Rounds::default(),
            mirror: Arc::default(),
            host: OnceLock::new(),
        }
    }

    /// Shows this node's own scores, each with its season. Readers see all of them or none.
    pub(super) fn apply(&self, scores: impl IntoIterator<Item = (u32, PlayerId, Move)>) {
        let mut scores = scores.into_iter().peekable();
        if scores.peek().is_none() {
            return;
        }
        let mut open = self.open.write();
        let (mut moves, mut watched) = (self.moves.lock(), self.watched.lock());
        for (season, player, step) in scores {
            open.advance_to(season, self.rules.scale, &mut moves);
            if season == open.season {
                watched.remove(&player);
                open.set(player, step, &mut moves);
            }
        }
    }

    pub(super) async fn watch(&self, ids: &[PlayerId]) -> Watch<'_> {
        let only = self.one_watch.lock().await;
        let ids = ids.iter().copied().collect();
        *self.watched.lock() = ids;
        Watch { live: self, _only: only }
    }

    /// Empties the board for this season, unless a score has done so.
    pub(super) fn begin_season(&self, season: u32) {
        if season > self.season() {
            let mut open = self.open.write();
            open.advance_to(season, self.rules.scale, &mut self.moves.lock());
        }
    }

    /// For a board without the index. Returns the season to load.
    pub(super) fn begin_loading(&self) -> u32 {
        let mut open = self.open.write();
        open.index = Memory::Loading(HashMap::default());
        self.moves.lock().give_up();
        open.season
    }

    /// Brings what SQL had up to date, and serves from it.
    pub(super) fn finish_loading(&self, mut ranks: Ranks) {
        loop {
            let mut open = self.open.write();
            // The season has closed meanwhile.
            let Memory::Loading(later) = &mut open.index else { break };
            let later = mem::take(later);
            let last_round = (later.len() <= MAX_CATCH_UP).then_some(open);
            for (player, key) in later {
                ranks.set(player, key);
            }
            if let Some(mut open) = last_round {
                open.index = Memory::Ready(ranks);
                break;
            }
        }
        self.loaded.set(()).ok();
    }

    /// Refuses all questions from now on, since another node has the seat.
    pub(super) fn abandon(&self) {
        self.open.write().abandoned = true;
        self.replaced.set(()).ok();
    }

    pub(super) fn season(&self) -> u32 {
        self.open.read().season
    }

    pub(super) fn is_indexed(&self) -> bool {
        !matches!(self.open.read().index, Memory::Unindexed)
    }

    pub(super) fn is_loading(&self) -> bool {
        matches!(self.open.read().index, Memory::Loading(_))
    }

    pub(super) fn host(&self) -> Result<&dyn Host> {
        self.host.get().map(|host| &**host).ok_or_else(Error::stopped)
    }
}

impl Watch<'_> {
    /// Shows what SQL has of the players who have not scored here since the watch began.
    pub(super) fn apply<'a>(
        &self,
        season: u32,
        stored: impl Iterator<Item = (PlayerId, Option<&'a Standing>)>,
    ) {
        let (live, mut open) = (self.live, self.live.open.write());
        let (mut moves, mut watched) = (live.moves.lock(), live.watched.lock());
        if season != open.season {
            return;
        }
        if open.ranks().is_none() {
            // Only the index knows which keys the zsets have for them.
            moves.give_up();
        }
        for (player, standing) in stored.filter(|(player, _)| watched.remove(player)) {
            if live.rules.config.metadata {
                live.metadata.note(season, player, standing.and_then(|new| new.metadata.clone()));
            }
            let new = standing.and_then(|standing| live.rules.key(player, standing));
            open.set(player, Move { old: None, new }, &mut moves);
        }
    }
}

impl Open {
    pub(super) fn new(season: u32, index: Memory) -> Self {
        Self { season, index, abandoned: false }
    }

    pub(super) fn ranks(&self) -> Option<&Ranks> {
        if let Memory::Ready(ranks) = &self.index { Some(ranks) } else { None }
    }

    /// The one way into the index and the zsets. `step.old` counts only without the index.
    fn set(&mut self, player: PlayerId, mut step: Move, moves: &mut Moves) {
        match &mut self.index {
            Memory::Ready(ranks) => step.old = ranks.set(player, step.new),
            Memory::Loading(later) => drop(later.insert(player, step.new)),
            Memory::Unindexed => {}
        }
        moves.record(player, step);
    }

    fn advance_to(&mut self, season: u32, scale: Scale, moves: &mut Moves) {
        if season <= self.season {
            return;
        }
        self.season = season;
        moves.give_up();
        if !matches!(self.index, Memory::Unindexed) {
            let closed = mem::replace(&mut self.index, Memory::Ready(Ranks::new(scale)));
            // Freeing gigabytes would hold up the acknowledgements.
            tokio::task::spawn_blocking(move || drop(closed));
        }
    }
}

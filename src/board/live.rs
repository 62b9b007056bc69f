//! What a node holds of one board's open season.

use std::{
    mem,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use tokio::sync::SetOnce;

use super::{
    ScoreEdit,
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
    /// Resolves when SQL has, and the boards show, every change so far.
    fn settle(&self, urgent: bool) -> BoxFuture<'static, Result<()>>;
    /// Changes the scores of a player of this root table, online or not.
    fn edit_scores(&self, root: &str, id: PlayerId, edit: ScoreEdit) -> Pending<()>;
}

pub(super) struct Live {
    pub(super) rules: Arc<BoardRules>,
    pub(super) open: RwLock<Open>,
    /// Absent without Redis. Locked after `open`.
    pub(super) moves: Option<Mutex<Moves>>,
    pub(super) metadata: RecentMetadata,
    pub(super) bounds: Mutex<Bounds>,
    /// Set when the board first answers.
    pub(super) loaded: SetOnce<()>,
    pub(super) keeper: Rounds,
    pub(super) mirror: Arc<Rounds>,
    pub(super) host: OnceLock<Arc<dyn Host>>,
}

pub(super) struct Open {
    pub(super) season: u32,
    pub(super) index: Memory,
}

pub(super) enum Memory {
    /// The zsets answer.
    Unindexed,
    /// With the scores that have come since the load began.
    Loading(HashMap<PlayerId, Option<Key>>),
    Ready(Ranks),
}

impl Live {
    pub(super) fn new(rules: Arc<BoardRules>, open: Open, mirrored: bool, bounds: Bounds) -> Self {
        Self {
            rules,
            open: RwLock::new(open),
            moves: mirrored.then(Mutex::default),
            metadata: RecentMetadata::default(),
            bounds: Mutex::new(bounds),
            loaded: SetOnce::new(),
            keeper: Rounds::default(),
            mirror: Arc::default(),
            host: OnceLock::new(),
        }
    }

    /// The one way into the index and the zsets. Readers see all of `scores` or none.
    ///
    /// Each comes with its season. `old` matters only where the index cannot tell it.
    pub(super) fn apply(&self, scores: impl IntoIterator<Item = (u32, PlayerId, Move)>) {
        let mut scores = scores.into_iter().peekable();
        if scores.peek().is_none() {
            return;
        }
        let mut open = self.open.write();
        let mut moves = self.moves.as_ref().map(Mutex::lock);
        for (season, player, mut step) in scores {
            if season > open.season {
                open.begin(season, self.rules.scale, moves.as_deref_mut());
            } else if season < open.season {
                continue;
            }
            match &mut open.index {
                Memory::Ready(ranks) => step.old = ranks.set(player, step.new),
                Memory::Loading(later) => drop(later.insert(player, step.new)),
                Memory::Unindexed => {}
            }
            if let Some(moves) = &mut moves {
                moves.record(player, step);
            }
        }
    }

    /// Empties the board for this season, unless a score has done so.
    pub(super) fn begin_season(&self, season: u32) {
        if season > self.season() {
            let mut open = self.open.write();
            let mut moves = self.moves.as_ref().map(Mutex::lock);
            if season > open.season {
                open.begin(season, self.rules.scale, moves.as_deref_mut());
            }
        }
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

    pub(super) fn season(&self) -> u32 {
        self.open.read().season
    }

    pub(super) fn is_indexed(&self) -> bool {
        !matches!(self.open.read().index, Memory::Unindexed)
    }

    pub(super) fn host(&self) -> Result<&dyn Host> {
        self.host.get().map(|host| &**host).ok_or_else(Error::stopped)
    }
}

impl Open {
    pub(super) fn ranks(&self) -> Option<&Ranks> {
        if let Memory::Ready(ranks) = &self.index { Some(ranks) } else { None }
    }

    fn begin(&mut self, season: u32, scale: Scale, moves: Option<&mut Moves>) {
        self.season = season;
        if let Some(moves) = moves {
            moves.give_up();
        }
        if !matches!(self.index, Memory::Unindexed) {
            let closed = mem::replace(&mut self.index, Memory::Ready(Ranks::new(scale)));
            // Freeing gigabytes would hold up the acknowledgements.
            tokio::task::spawn_blocking(move || drop(closed));
        }
    }
}

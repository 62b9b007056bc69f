//! What entries show besides their places: nicknames and metadata. No I/O.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use super::{Entry, Place, rules::BoardRules};
use crate::data::PlayerId;

const MAX_CACHED_NICKNAMES: usize = 100_000;
/// How long a name that was changed outside this node can still be shown.
const NICKNAME_LIFETIME: Duration = Duration::from_secs(1);

pub(super) type Texts = HashMap<PlayerId, Arc<str>>;

/// The nicknames that a board has shown lately.
#[derive(Default)]
pub(super) struct Nicknames(RwLock<Cache>);

#[derive(Default)]
pub(super) struct Cache {
    names: Texts,
    since: Option<Instant>,
    renames: u64,
}

/// The metadata of scores that SQL may not have yet, by season and player.
#[derive(Default)]
pub(super) struct RecentMetadata(Mutex<[Generation; 2]>);

type Generation = HashMap<(u32, PlayerId), Option<Arc<str>>>;

impl Nicknames {
    /// The name of each player who is cached.
    pub(super) fn look_up(&self, ids: &[PlayerId]) -> Vec<Option<Arc<str>>> {
        let cache = self.0.read();
        let names = cache.is_fresh().then_some(&cache.names);
        ids.iter().map(|id| names?.get(id).cloned()).collect()
    }

    /// Taken before names are read, to [`remember`](Self::remember) them by.
    pub(super) fn mark(&self) -> u64 {
        self.0.read().renames
    }

    /// Ignores names that a rename may have overtaken since `mark`.
    pub(super) fn remember(&self, names: &Texts, mark: u64) {
        let mut cache = self.0.write();
        if cache.renames == mark {
            if !cache.is_fresh() || cache.names.len() + names.len() > MAX_CACHED_NICKNAMES {
                cache.names.clear();
                cache.since = Some(Instant::now());
            }
            cache.names.extend(names.iter().map(|(id, name)| (*id, name.clone())));
        }
    }

    pub(super) fn forget(&self, id: PlayerId) {
        let mut cache = self.0.write();
        cache.names.remove(&id);
        cache.renames += 1;
    }
}

impl Cache {
    fn is_fresh(&self) -> bool {
        self.since.is_some_and(|since| since.elapsed() < NICKNAME_LIFETIME)
    }
}

impl RecentMetadata {
    pub(super) fn note(&self, season: u32, id: PlayerId, metadata: Option<Arc<str>>) {
        self.0.lock()[0].insert((season, id), metadata);
    }

    pub(super) fn look_up(
        &self,
        season: u32,
        ids: &[PlayerId],
    ) -> Vec<(PlayerId, Option<Arc<str>>)> {
        let generations = self.0.lock();
        let find = |id| generations.iter().find_map(|noted| noted.get(&(season, id)).cloned());
        ids.iter().filter_map(|&id| Some((id, find(id)?))).collect()
    }

    /// Forgets what was noted before the last call. SQL must have that by now.
    pub(super) fn age(&self) {
        let mut generations = self.0.lock();
        generations.swap(0, 1);
        let oldest = mem::take(&mut generations[0]);
        drop((generations, oldest));
    }
}

impl BoardRules {
    pub(super) fn entry(&self, place: &Place, nickname: Arc<str>, metadata: &Texts) -> Entry {
        Entry {
            rank: Some(place.rank),
            id: place.id,
            score: Some(place.score),
            subscore: self.scale.subscore_order.map(|_| place.subscore),
            division: self.scale.divided.then_some(place.division),
            percentile: Some(place.percentile()),
            nickname,
            grade: self.grade(place),
            metadata: metadata.get(&place.id).cloned(),
        }
    }
}

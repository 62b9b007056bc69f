//! Takes a question to whatever can answer it, and puts names to the answer.

use std::{sync::Arc, time::Duration};

use actix::ArbiterHandle;
use futures_util::FutureExt;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Entry,
    details::{Nicknames, Texts},
    live::{Live, Memory},
    meter::Meter,
    query::{Answer, Question, answer},
    ranks::Ranks,
    rules::BoardRules,
    sql::{ERASED, FinalStandings, Record, SeasonRows},
    zset::{Zsets, ZsetsAt},
};
use crate::{
    clock::Clock,
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    lookups::Lookups,
    seat::Seat,
    store::Sql,
};

/// A viewer reads a board up to this size from SQL while its zsets cannot be used.
const MAX_FALLBACK_ROWS: u64 = 1_000_000;
/// A question takes several calls to Redis, and is asked again if a write came between them.
const ZSET_ATTEMPTS: u32 = 500;
const ZSET_RETRY_DELAY: Duration = Duration::from_millis(10);
/// What writing a score to SQL and to the zsets may take once it is due.
const WRITE_ALLOWANCE: Duration = Duration::from_secs(1);

/// What the handles of one board share.
pub(super) struct BoardContext {
    pub(super) rules: Arc<BoardRules>,
    pub(super) sql: Sql,
    pub(super) zsets: Option<Zsets>,
    pub(super) clock: Clock,
    pub(super) meter: Meter,
    /// How long a score may wait before it is written.
    pub(super) write_back_window: Duration,
    pub(super) store_thread: ArbiterHandle,
    /// A viewer has neither.
    pub(super) live: Option<(Arc<Live>, Arc<Nicknames>)>,
    pub(super) lookups: Lookups<PlayerId, Arc<str>>,
    /// Lets a viewer read the whole board only once at a time.
    pub(super) reading: Mutex<()>,
}

/// The season that an answer is of, with the whole of it if that had to be read from SQL.
#[derive(Clone)]
pub(super) struct Seen {
    pub(super) season: u32,
    /// Whether the final standings answered.
    pub(super) frozen: bool,
    pub(super) ranks: Option<Arc<Ranks>>,
}

/// An answer with nicknames, grades and metadata.
pub(super) struct Lines {
    pub(super) total: u64,
    pub(super) entries: Vec<Entry>,
    pub(super) own: Option<Entry>,
}

impl BoardContext {
    /// Answers from the index on this thread, if the season is in it. `None` is the open season.
    #[inline]
    pub(super) fn ask_index(
        &self,
        season: Option<u32>,
        question: &Question,
    ) -> Option<Result<(Answer, u32)>> {
        let open = self.live.as_ref()?.0.open.read();
        match &open.index {
            _ if open.abandoned => Some(Err(Seat::replaced())),
            _ if season.is_some_and(|season| season != open.season) => None,
            Memory::Ready(ranks) => {
                let answer = answer(ranks, &self.rules, question).now_or_never()?;
                Some(answer.map(|answer| (answer, open.season)))
            }
            Memory::Loading(_) => Some(Err(self.not_yet("is still loading"))),
            Memory::Unindexed => None,
        }
    }

    /// Answers from anywhere. Runs on the store thread.
    pub(super) async fn ask(
        &self,
        season: Option<u32>,
        question: &Question,
    ) -> Result<(Answer, Seen)> {
        if let Some(answered) = self.ask_index(season, question) {
            return answered
                .map(|(answer, season)| (answer, Seen { season, frozen: false, ranks: None }));
        }
        let record = Record::read(&self.sql, &self.rules).await?;
        let open = self.live.as_ref().map_or(record.season, |(live, _)| live.season());
        let season = season.unwrap_or(open);
        let seen = Seen { season, frozen: (1..=record.frozen).contains(&season), ranks: None };
        if seen.frozen {
            let standings = FinalStandings::open(self.rows(season)).await?;
            let mut answer = answer(&standings, &self.rules, question).await?;
            answer.places.retain(|place| place.id != ERASED);
            Ok((answer, seen))
        } else if season == 0 || season > open.max(record.season) {
            let rule = format_args!("has seasons 1 to {open}, not {season}");
            Err(self.rules.error(ErrorKind::NotFound, rule))
        } else if season != open {
            Err(self.still_freezing(season))
        } else if let Some(answer) = self.ask_zsets(&record, season, question).await? {
            Ok((answer, seen))
        } else {
            let ranks = Arc::new(self.read_whole(season).await?);
            let answer = answer(&*ranks, &self.rules, question).await?;
            Ok((answer, Seen { ranks: Some(ranks), ..seen }))
        }
    }

    /// Puts names to an answer without I/O, if they are all known. `own` is the caller.
    pub(super) fn cached_lines(&self, answer: &Answer, own: Option<PlayerId>) -> Option<Lines> {
        let names =
            (!self.rules.config.metadata).then(|| self.known_names(&players(answer, own), own))?;
        names.iter().all(Option::is_some).then(|| self.join(answer, own, names, &Texts::default()))
    }

    /// Puts names to an answer with one look-up for all who are not known.
    pub(super) async fn lines(
        &self,
        answer: &Answer,
        season: u32,
        own: Option<PlayerId>,
    ) -> Result<Lines> {
        let ids = players(answer, own);
        let mut names = self.known_names(&ids, own);
        if names.contains(&None) {
            let unknown = ids.iter().zip(&names).filter(|(_, name)| name.is_none());
            let fetch = |ids| self.fetch_names(season, ids).boxed();
            let found = self.lookups.share(unknown.map(|(id, _)| *id).collect(), fetch).await?;
            for (id, name) in ids.iter().zip(&mut names).filter(|(_, name)| name.is_none()) {
                *name = found.get(id).cloned();
            }
        }
        if let (Some(id), Some(None)) = (own, names.last()) {
            let root = &self.rules.root.table;
            return Err(Error::new(ErrorKind::NotFound, format_args!("there is no {root} {id}")));
        }
        Ok(self.join(answer, own, names, &self.metadata(season, &ids).await?))
    }

    pub(super) fn rows(&self, season: u32) -> SeasonRows<'_> {
        SeasonRows { sql: &self.sql, rules: &self.rules, season }
    }

    pub(super) fn not_yet(&self, state: impl std::fmt::Display) -> Error {
        self.rules.error(ErrorKind::Unavailable, format_args!("{state}; try again shortly"))
    }

    pub(super) fn still_freezing(&self, season: u32) -> Error {
        self.not_yet(format_args!("is still freezing the standings of season {season}"))
    }

    /// Gives `None` if there are no zsets that follow this season's scores.
    async fn ask_zsets(
        &self,
        record: &Record,
        season: u32,
        question: &Question,
    ) -> Result<Option<Answer>> {
        let Some(zsets) = &self.zsets else { return Ok(None) };
        let (started, mut attempts) = (Instant::now(), 0);
        while attempts < ZSET_ATTEMPTS {
            let instant = ZsetsAt::now(zsets, self.rows(season)).await?;
            let Some(instant) = instant.filter(|at| record.is_followed_by(at.build, at.sequence))
            else {
                return Ok(None);
            };
            let answered = answer(&instant, &self.rules, question).await;
            if instant.has_passed() {
                attempts += 1;
            } else if !instant.differs_from_sql()
                || started.elapsed() > self.write_back_window.saturating_add(WRITE_ALLOWANCE)
            {
                return answered.map(Some);
            }
            tokio::time::sleep(ZSET_RETRY_DELAY).await;
        }
        Err(self.not_yet("is being written to Redis without a pause"))
    }

    async fn read_whole(&self, season: u32) -> Result<Ranks> {
        let rebuilding =
            || self.not_yet("has no zsets in Redis until a running node has built them");
        if self.live.is_some() {
            return Err(rebuilding());
        }
        let _one_at_a_time = self.reading.lock().await;
        if self.zsets.is_some() && self.rows(season).exceed(MAX_FALLBACK_ROWS).await? {
            return Err(rebuilding());
        }
        self.rows(season).load(&self.clock, |_| ()).await
    }

    /// The names of the [`players`] that need no I/O. Callers are too many to stay in the cache,
    /// but they are mostly in memory.
    fn known_names(&self, ids: &[PlayerId], own: Option<PlayerId>) -> Vec<Option<Arc<str>>> {
        let Some((live, nicknames)) = &self.live else { return vec![None; ids.len()] };
        let mut names = nicknames.look_up(ids);
        if let (Some(id), Some(name @ None), Ok(host)) = (own, names.last_mut(), live.host()) {
            *name = host.nickname(&self.rules.root.table, id);
        }
        names
    }

    async fn fetch_names(&self, season: u32, ids: Vec<PlayerId>) -> Result<Texts> {
        let cache = self.live.as_ref().map(|(_, nicknames)| (nicknames, nicknames.mark()));
        let found = self.rows(season).nicknames(&ids).await?;
        if let Some((nicknames, mark)) = cache {
            nicknames.remember(&found, mark);
        }
        Ok(found)
    }

    async fn metadata(&self, season: u32, ids: &[PlayerId]) -> Result<Texts> {
        if !self.rules.config.metadata {
            return Ok(Texts::default());
        }
        // In this order, what is no longer recent is in SQL.
        let open = self.live.as_ref().filter(|(live, _)| live.season() == season);
        let recent = open.map(|(live, _)| live.metadata.look_up(season, ids));
        let stored = self.rows(season).standings(&self.sql, ids).await?;
        let stored = stored.into_iter().map(|(id, standing)| (id, standing.metadata));
        let latest: foldhash::HashMap<_, _> = stored.chain(recent.into_iter().flatten()).collect();
        Ok(latest.into_iter().filter_map(|(id, text)| Some((id, text?))).collect())
    }

    /// `names` are in the order of [`players`].
    fn join(
        &self,
        answer: &Answer,
        own: Option<PlayerId>,
        names: Vec<Option<Arc<str>>>,
        metadata: &Texts,
    ) -> Lines {
        let mut names = names.into_iter().map(Option::unwrap_or_default);
        let entries = answer.places.iter().zip(&mut names);
        let entries =
            entries.map(|(place, name)| self.rules.entry(place, name, metadata)).collect();
        let own = own.zip(names.next()).map(|(id, nickname)| {
            // Without the index his own score comes from SQL, which may be ahead of the list.
            match answer.places.iter().find(|place| place.id == id).or(answer.own.as_ref()) {
                Some(place) => self.rules.entry(place, nickname, metadata),
                None => Entry { id, nickname, ..Entry::default() },
            }
        });
        Lines { total: answer.total, entries, own }
    }
}

fn players(answer: &Answer, own: Option<PlayerId>) -> Vec<PlayerId> {
    answer.places.iter().map(|place| place.id).chain(own).collect()
}

//! Opens the boards of a node or a viewer.

use std::{sync::Arc, time::Duration};

use actix::{Actor, ArbiterHandle, Recipient};
use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{
    Board, Host, Publish, Rules,
    context::BoardContext,
    coordinator::RankCoordinator,
    keeper::Keeper,
    live::{Live, Memory, Open},
    moves::Move,
    rules::{Binding, BoardRules, no_board},
    sql::{Record, SeasonRows, fill},
    zset::{Head, Mirror, Zsets},
};
use crate::{
    clock::Clock,
    config::{Config, WriteBackConfig},
    data::PlayerId,
    error::Result,
    seat::Seat,
    store::{Redis, Sql},
    threads::Threads,
};

/// A shut-down leaves a longer rebuild or freeze to the next start.
const CLOSE_PATIENCE: Duration = Duration::from_secs(10);

/// What the boards need from the node.
pub(crate) struct BoardsSetup {
    pub(crate) rules: Arc<Rules>,
    pub(crate) seat: Arc<Seat>,
    pub(crate) redis: Option<Redis>,
    pub(crate) clock: Clock,
    pub(crate) write_back: WriteBackConfig,
    pub(crate) play_thread: ArbiterHandle,
    pub(crate) store_thread: ArbiterHandle,
}

/// The running boards of a node.
pub(crate) struct Boards {
    pub(crate) coordinator: Recipient<Publish>,
    seat: Arc<Seat>,
    boards: Vec<Kept>,
    viewed: ViewedBoards,
}

/// Boards that can be asked.
pub(crate) struct ViewedBoards(Vec<Arc<BoardContext>>);

struct Kept {
    keeper: Keeper,
    /// The season that SQL was told this seat begins in.
    flushed: u32,
    head: Option<Arc<Head>>,
    /// Until it starts, with the build and the sequence at which the last node left the zsets.
    mirror: Mutex<Option<(Mirror, Option<(i64, i64)>)>>,
}

impl Boards {
    /// Runs on the store thread, after recovery and before any player is loaded.
    pub(crate) async fn start(setup: BoardsSetup) -> Result<Self> {
        let (mut boards, mut contexts) = (Vec::new(), Vec::new());
        for binding in &setup.rules.boards {
            let kept = Kept::open(&setup, binding).await?;
            let (rules, redis) = (binding.rules.clone(), setup.redis.as_ref());
            let mut context =
                context(rules, &setup.seat.sql, redis, &setup.clock, &setup.store_thread);
            context.live = Some((kept.keeper.live.clone(), Arc::default()));
            contexts.push(Arc::new(context));
            boards.push(kept);
        }
        let actor = RankCoordinator {
            boards: contexts.iter().filter_map(|board| board.live.clone()).collect(),
        };
        let coordinator =
            RankCoordinator::start_in_arbiter(&setup.play_thread, |_| actor).recipient();
        Ok(Self { coordinator, seat: setup.seat, boards, viewed: ViewedBoards(contexts) })
    }

    /// Starts the boards' tasks on this thread, and waits a while for them to load.
    pub(crate) async fn serve(&self, host: Arc<dyn Host>) {
        join_all(self.boards.iter().map(|board| board.serve(host.clone()))).await;
    }

    pub(crate) fn board(&self, name: &str, running: Arc<Threads>) -> Result<Board> {
        self.viewed.board(name, running)
    }

    /// Makes the boards agree with SQL about these players, whose scores nobody is changing.
    pub(crate) async fn reread(&self, root: &str, ids: &[PlayerId]) -> Result<()> {
        let boards = self.boards.iter().map(|board| &board.keeper.live);
        for live in boards.filter(|live| live.rules.root.table == root).collect::<Vec<_>>() {
            let (sql, rules, season) = (&self.seat.sql, &*live.rules, live.season());
            let stored = SeasonRows { sql, rules, season }.standings(sql, ids).await?;
            let new = |id| stored.get(&id).and_then(|standing| rules.key(id, standing));
            live.apply(ids.iter().map(|&id| (season, id, Move { old: None, new: new(id) })));
            // Only the index knows which keys the zsets have for them.
            if let (None, Some(moves)) = (live.open.read().ranks(), &live.moves) {
                moves.lock().give_up();
            }
        }
        Ok(())
    }

    /// Brings the seasons and, if Redis is up, the zsets up to date.
    pub(crate) async fn flush(&self) -> Result<()> {
        tokio::select! {
            biased;
            () = self.seat.lost() => Err(Seat::replaced()),
            _ = join_all(self.boards.iter().map(Kept::flush)) => Ok(()),
        }
    }

    /// Records that the zsets are complete, so that the next start keeps them. SQL has everything.
    pub(crate) async fn close(&self) -> Result<()> {
        let closed = self.boards.iter().map(|board| async {
            let rules = &board.keeper.live.rules;
            if let (Ok(Ok(())), Some(head)) =
                (timeout(CLOSE_PATIENCE, board.flush()).await, &board.head)
            {
                head.seal(&self.seat, rules).await?;
            }
            Record::set_seat_season(&self.seat, rules, None).await
        });
        try_join_all(closed).await.map(drop)
    }
}

impl Kept {
    async fn open(setup: &BoardsSetup, binding: &Binding) -> Result<Self> {
        let (BoardsSetup { seat, clock, redis, .. }, rules) = (setup, &binding.rules);
        let record = Record::open(&seat.sql, rules, clock).await?;
        let rows = SeasonRows { sql: &seat.sql, rules, season: record.season };
        fill(rows, &record, Some(&binding.root), seat, clock).await?;
        let flushed = record.season;
        Record::set_seat_season(seat, rules, Some(flushed)).await?;
        // Another node may have closed the season before it could see this seat.
        let record = Record::follow(&seat.sql, rules, clock).await?;

        // Scores are about to change, so whatever becomes of this node, the zsets are not sealed.
        let sealed = record.zsets_build.zip(record.zsets_sequence).filter(|_| redis.is_some());
        Record::set_zsets(seat, rules, sealed.map(|(build, _)| build), None).await?;

        let indexed = rules.config.index || redis.is_none();
        let index = if indexed { Memory::Loading(Default::default()) } else { Memory::Unindexed };
        let open = Open { season: record.season, index };
        let live = Arc::new(Live::new(rules.clone(), open, redis.is_some(), record.bounds));
        let mirror = redis.as_ref().map(|redis| {
            Mirror::new(live.clone(), redis, seat.clone(), clock.clone(), setup.write_back)
        });
        Ok(Self {
            keeper: Keeper { live, seat: seat.clone(), clock: clock.clone() },
            flushed,
            head: mirror.as_ref().map(Mirror::head),
            mirror: Mutex::new(mirror.map(|mirror| (mirror, sealed))),
        })
    }

    async fn serve(&self, host: Arc<dyn Host>) {
        let live = &self.keeper.live;
        live.host.get_or_init(|| host);
        if live.is_indexed() {
            tokio::spawn(self.keeper.clone().load(live.season()));
        }
        if live.rules.config.metadata {
            tokio::spawn(self.keeper.clone().age_metadata());
        }
        tokio::spawn(self.keeper.clone().keep(self.flushed));
        if let Some((mirror, sealed)) = self.mirror.lock().take() {
            actix::spawn(mirror.run(sealed));
        }
        let ready = async {
            drop(live.keeper.request().await);
            live.loaded.wait().await;
        };
        drop(timeout(live.rules.config.start_wait, ready).await);
    }

    /// Fails if the zsets could not be written.
    async fn flush(&self) -> Result<()> {
        let live = &self.keeper.live;
        drop(live.keeper.request().await);
        if self.head.is_some() { live.mirror.request().await } else { Ok(()) }
    }
}

impl ViewedBoards {
    /// For a process that holds no seat.
    pub(crate) fn open(
        config: &Config,
        sql: &Sql,
        redis: Option<&Redis>,
        thread: &ArbiterHandle,
    ) -> Result<Self> {
        let boards = config.boards.keys().map(|name| {
            let rules = Arc::new(BoardRules::from_config(config, name)?);
            Ok(Arc::new(context(rules, sql, redis, &Clock::default(), thread)))
        });
        boards.collect::<Result<_>>().map(Self)
    }

    pub(crate) fn board(&self, name: &str, running: Arc<Threads>) -> Result<Board> {
        let found = self.0.iter().find(|board| board.rules.name == name).cloned();
        let context =
            found.ok_or_else(|| no_board(name, self.0.iter().map(|board| &board.rules.name)))?;
        Ok(Board { context, division: None, season: None, _running: running })
    }
}

fn context(
    rules: Arc<BoardRules>,
    sql: &Sql,
    redis: Option<&Redis>,
    clock: &Clock,
    thread: &ArbiterHandle,
) -> BoardContext {
    BoardContext {
        zsets: redis.map(|redis| Zsets::new(redis, &rules)),
        rules,
        sql: sql.clone(),
        clock: clock.clone(),
        store_thread: thread.clone(),
        live: None,
        reading: Default::default(),
    }
}

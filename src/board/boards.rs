//! Opens the boards of a node or a viewer.

use std::{sync::Arc, time::Duration};

use actix::{Actor, ArbiterHandle, Recipient};
use futures_util::future::{join_all, try_join_all};
use tokio::time::timeout;

use super::{
    Board, Host, Publish, Rules,
    context::BoardContext,
    coordinator::RankCoordinator,
    duty::Duty,
    keeper::Keeper,
    live::{Live, Memory, Open},
    meter::Meter,
    rules::{Binding, BoardRules, no_board},
    sql::{Membership, Record, SeasonRows, fill},
    zset::Zsets,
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
    /// Who wrote the zsets when this node came, and where they stopped if they are complete.
    zsets: (Option<i32>, Option<(i64, i64)>),
}

impl Boards {
    /// Runs on the store thread, after recovery and before any player is loaded.
    pub(crate) async fn start(setup: BoardsSetup) -> Result<Self> {
        let (mut boards, mut contexts) = (Vec::new(), Vec::new());
        for binding in &setup.rules.boards {
            let kept = Kept::open(&setup, binding).await?;
            let (rules, redis) = (binding.rules.clone(), setup.redis.as_ref());
            let mut context = context(
                rules,
                &setup.seat.sql,
                redis,
                &setup.clock,
                setup.write_back,
                &setup.store_thread,
            );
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
        for Kept { keeper, .. } in &self.boards {
            if keeper.live.rules.root.table == root {
                // An index that has loaded their new scores cannot tell which old ones the zsets have.
                if keeper.live.is_loading() {
                    keeper.live.moves.lock().give_up();
                }
                keeper.reread(ids, async { Ok(()) }).await?;
            }
        }
        Ok(())
    }

    /// Brings the seasons, other nodes' scores and, if Redis is up, the zsets up to date.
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
            let duty = &board.keeper.duty;
            let alone = duty.member().others(&self.seat.sql).await?.is_empty();
            match timeout(CLOSE_PATIENCE, board.flush()).await {
                Ok(Ok(())) if alone => duty.seal().await,
                _ => Ok(()),
            }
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
        let (flushed, member) = (record.season, Membership { seat, rules });
        member.join(flushed, rules.config.index && redis.is_some()).await?;
        // Another node may have closed the season before it could see this seat.
        let record = Record::follow(&seat.sql, rules, clock).await?;
        Record::unseal(seat, rules).await?;

        let indexed = rules.config.index || redis.is_none();
        let index = if indexed { Memory::Loading(Default::default()) } else { Memory::Unindexed };
        let open = Open::new(record.season, index);
        let live = Arc::new(Live::new(rules.clone(), open, record.bounds));
        let duty = Arc::new(Duty {
            live: live.clone(),
            seat: seat.clone(),
            clock: clock.clone(),
            redis: redis.clone(),
            pace: setup.write_back,
            held: Default::default(),
        });
        Ok(Self {
            keeper: Keeper { live, seat: seat.clone(), clock: clock.clone(), duty },
            flushed,
            zsets: (record.zsets_writer, record.zsets_build.zip(record.zsets_sequence)),
        })
    }

    async fn serve(&self, host: Arc<dyn Host>) {
        let (live, (writer, sealed)) = (&self.keeper.live, self.zsets);
        live.host.get_or_init(|| host);
        let keeper = self.keeper.clone();
        tokio::spawn(async move {
            keeper.seat.lost().await;
            keeper.live.abandon();
        });
        // Only now can sealed zsets be kept. After a failure the keeper has them rebuilt.
        drop(self.keeper.duty.review(writer, sealed).await);
        if live.is_indexed() {
            tokio::spawn(self.keeper.clone().load(live.season()));
        }
        if live.rules.config.metadata {
            tokio::spawn(self.keeper.clone().age_metadata());
        }
        actix::spawn(self.keeper.clone().keep(self.flushed));
        tokio::spawn(self.keeper.clone().follow());
        let ready = async {
            drop(live.keeper.request().await);
            live.loaded.wait().await;
        };
        drop(timeout(live.rules.config.start_wait, ready).await);
    }

    /// Fails if a store kept it from finishing.
    async fn flush(&self) -> Result<()> {
        let live = &self.keeper.live;
        let followed = live.keeper.request().await.and(live.follower.request().await);
        self.keeper.duty.flush().await.and(followed)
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
            Ok(Arc::new(context(rules, sql, redis, &Clock::default(), config.write_back, thread)))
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
    write_back: WriteBackConfig,
    thread: &ArbiterHandle,
) -> BoardContext {
    BoardContext {
        meter: Meter::new(&rules.name),
        zsets: redis.map(|redis| Zsets::new(redis, &rules)),
        rules,
        sql: sql.clone(),
        clock: clock.clone(),
        write_back_window: write_back.max_delay,
        store_thread: thread.clone(),
        live: None,
        lookups: Default::default(),
        reading: Default::default(),
    }
}

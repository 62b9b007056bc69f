//! The actors of a node: how they start, flush and stop.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{Actor, Addr};
use itertools::{Itertools, izip};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    NodeBuilder, board_host::BoardHost, freezer::Freezer, stores::Stores, undertaker::Undertaker,
};
use crate::{
    board::{Boards, BoardsSetup, Rules},
    error::{Error, Result},
    hashes::HashStore,
    journal::{FlushHashes, Intake, Neighbours, RedisActor},
    mail::Postman,
    pending::Pending,
    player::{AnyHome, Departures, LoginEnd, Post, Services},
    privacy::record_places,
    schema,
    seat::{Seat, with_schema_lock},
    threads::Threads,
    tier::{Barrier, Bulk, LastLogin, TierActor, Tiers},
    write_back::MySqlWriterActor,
};

/// A shut-down gives up when it has made no progress for this long.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Running {
    pub(super) homes: Vec<Arc<dyn AnyHome>>,
    pub(super) boards: Arc<Boards>,
    pub(super) intake: Arc<Intake>,
    pub(super) tiers: Arc<Tiers>,
    pub(super) postman: Arc<Postman>,
    stores: Stores,
    freezer: Arc<Freezer>,
    pub(super) services: Arc<Services>,
    redis_actor: Addr<RedisActor>,
    tier_actor: Addr<TierActor>,
}

impl Running {
    /// Runs on the store thread.
    pub(super) async fn start(builder: NodeBuilder, threads: &Threads) -> Result<Arc<Self>> {
        let NodeBuilder { config, states, logs, commands, create_tables, clock } = builder;
        let types = states.iter().map(|state| state.id).collect_vec();
        let (tables, makers): (Vec<_>, Vec<_>) =
            states.into_iter().map(|state| (state.tables, state.make_home)).unzip();
        let described = tables.into_iter().chain(logs).try_collect()?;
        let stores = Stores::open(&config, &clock).await?;
        let roots = schema::resolve(&stores.sql, &config, &clock, described, create_tables);
        let roots = with_schema_lock(&stores.sql, roots).await?;
        let last_logins: Vec<_> =
            roots.iter().map(|root| LastLogin::find(&config, root)).try_collect()?;
        let rules = Arc::new(Rules::new(&config, &roots)?);
        let seat = stores.seat.clone();
        record_places(&stores.sql, &roots, &rules.roots_and_names()).await?;
        let typed_roots = types.into_iter().zip(roots.clone()).collect();
        let post =
            Arc::new(Post::new(config.mail, seat.epoch, clock.clone(), typed_roots, commands)?);

        let boards = Boards::start(BoardsSetup {
            rules: rules.clone(),
            seat: seat.clone(),
            write_back: config.write_back,
            redis: stores.redis.clone(),
            clock: clock.clone(),
            play_thread: threads.play[0].clone(),
            store_thread: threads.store.clone(),
        });
        let boards = Arc::new(boards.await?);

        let (committed, commits) = watch::channel(0);
        let intake = Arc::new(Intake::new(config.limits, commits));
        let writer = MySqlWriterActor::new(seat.clone(), config.write_back, committed);
        let parked = writer.parked.clone();
        let hashes = stores.redis.as_ref().map(|redis| Arc::new(HashStore::new(redis, seat.epoch)));
        let neighbours = Neighbours {
            seat: seat.clone(),
            redis: stores.stream.clone().zip(hashes.clone()),
            store_thread: threads.store.clone(),
            writer: MySqlWriterActor::start_in_arbiter(&threads.store, |_| writer).recipient(),
            coordinator: boards.coordinator.clone(),
        };
        let redis_actor =
            RedisActor::start_on(&threads.play[0], intake.clone(), config.write_back, neighbours);

        let tiers = Arc::new(Tiers {
            seat: seat.clone(),
            hashes,
            intake: intake.clone(),
            rules: rules.clone(),
            clock: clock.clone(),
            config: config.tiers,
            bulk: Bulk::default(),
        });
        let tier_actor = TierActor::new(tiers.clone(), threads.store.clone());
        let tier_actor = TierActor::start_in_arbiter(&threads.play[0], |_| tier_actor);

        let services = Arc::new(Services {
            intake: intake.clone(),
            rules,
            clock,
            post: post.clone(),
            tiers: config.tiers,
            seat,
            tier: tier_actor.clone().recipient(),
            hashes: stores.redis.is_some().then(|| redis_actor.clone().recipient()),
            play_threads: threads.play.clone(),
            departures: Departures::default(),
        });
        let root_names = roots.iter().map(|root| root.name().to_owned()).collect_vec();
        let undertaker = Undertaker::new(roots.clone(), boards.clone(), tiers.clone());
        let homes = izip!(makers, roots, last_logins)
            .map(|(make_home, root, last_login)| make_home(root, services.clone(), last_login))
            .collect_vec();
        actix::spawn(tiers.clone().keep_up(homes.iter().map(|home| home.clone() as _).collect()));
        threads.store.spawn(tiers.clone().sweep_once_keys());
        threads.store.spawn(super::health::sample_gauges(tiers.clone()));
        let freezer = Arc::new(Freezer::new(homes.clone(), boards.clone(), tiers.clone()));
        freezer.settle().await?;
        actix::spawn(freezer.clone().run(parked));
        let postman = Postman::start(post, tiers.clone(), homes.clone());
        let running = Self {
            postman,
            homes,
            boards,
            intake,
            tiers,
            stores,
            freezer,
            services,
            redis_actor,
            tier_actor,
        };
        let running = Arc::new(running);
        tokio::spawn(Supervisor(running.clone()).watch());
        let homes = root_names.into_iter().zip(running.homes.clone()).collect();
        running.boards.serve(Arc::new(BoardHost { intake: running.intake.clone(), homes })).await;
        actix::spawn(undertaker.run());
        Ok(running)
    }

    pub(super) async fn flush(&self) -> Result<()> {
        let flush = async {
            self.intake.commit_all().await?;
            self.freezer.settle().await?;
            self.services.departures.wait().await;
            let (reply, written) = Pending::channel();
            self.redis_actor.do_send(FlushHashes(reply));
            written.await
        };
        tokio::select! {
            biased;
            () = self.stores.seat.lost() => Err(Seat::replaced()),
            flushed = flush => flushed,
        }
    }

    pub(super) async fn shut_down(&self) -> Result<()> {
        let stalled = || {
            Error::unavailable(
                "the database did not take the last changes in time; the next start recovers every \
                 acknowledged update from the journal",
            )
        };
        self.homes.iter().for_each(|home| home.end_logins(LoginEnd::ShutDown));
        let progress = || {
            (
                self.homes.iter().map(|home| home.len()).sum::<usize>(),
                *self.intake.commits().borrow(),
            )
        };
        let (mut last, mut since) = (progress(), Instant::now());
        while last.0 > 0 && !self.stores.seat.is_lost() {
            drop(self.intake.commit_all());
            sleep(Duration::from_millis(2)).await;
            if progress() != last {
                (last, since) = (progress(), Instant::now());
            } else if since.elapsed() > SHUTDOWN_PATIENCE {
                return Err(stalled());
            }
        }
        let (reply, idle) = Pending::channel();
        self.tier_actor.do_send(Barrier(reply));
        let finish = async {
            idle.await?;
            self.flush().await
        };
        timeout(SHUTDOWN_PATIENCE, finish).await.map_err(|_| stalled())??;
        self.boards.close().await?;
        self.stores.close().await
    }
}

/// Lives on the store thread, and so ends when the node does, however that comes about.
struct Supervisor(Arc<Running>);

impl Supervisor {
    async fn watch(self) {
        self.0.stores.seat.lost().await;
        self.0.intake.close();
        self.0.homes.iter().for_each(|home| home.end_logins(LoginEnd::NodeReplaced));
        std::future::pending().await
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.0.intake.abandon();
        self.0.homes.iter().for_each(|home| home.clear());
    }
}

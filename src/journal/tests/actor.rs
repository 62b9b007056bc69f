//! The `RedisActor` alone on a real Redis. The test plays the writer and the coordinator.

use std::{sync::Arc, time::Duration};

use actix::Arbiter;
use tokio::{sync::watch, time::timeout};

use crate::{
    board::Publish,
    config::Config,
    data::{Edit, Kind, RowOp, Shape},
    error::ErrorKind,
    fixtures::{Database, Inbox, in_system, servers::RedisServer, table},
    hashes::HashStore,
    journal::{Intake, Neighbours, RedisActor, Stream, Submission},
    pending::{Ack, Pending},
    store::Redis,
    write_back::Frames,
};

const JOURNAL: &str = "game:journal.0";
/// Long enough for an acknowledgement that must not come to show itself.
const A_WHILE: Duration = Duration::from_millis(100);

struct Rig {
    database: Database,
    redis: RedisServer,
    intake: Arc<Intake>,
    committed: watch::Sender<u64>,
    writer: Inbox<Frames>,
    coordinator: Inbox<Publish>,
}

impl Rig {
    /// Returns once the journal is in use.
    async fn start() -> Self {
        let (database, server) = (Database::sqlite().await, RedisServer::start());
        let (config, seat) = (Config::default(), database.seat.clone());
        let redis = Redis::open(&server.url().parse().unwrap(), "game", 1).await.unwrap();
        let hashes = Arc::new(HashStore::new(&redis, seat.epoch));
        let (committed, commits) = watch::channel(0);
        let intake = Arc::new(Intake::new(config.limits, commits));
        let (writer, coordinator) = (Inbox::new(), Inbox::new());
        let neighbours = Neighbours {
            redis: Some((Stream::new(&redis, seat.clone()), hashes)),
            seat,
            store_thread: Arbiter::current(),
            writer: writer.recipient(),
            coordinator: coordinator.recipient(),
        };
        RedisActor::start_on(&Arbiter::current(), intake.clone(), config.write_back, neighbours);
        let mut rig = Self { database, redis: server, intake, committed, writer, coordinator };
        let first = rig.submit();
        rig.acknowledge(1).await;
        first.await.unwrap();
        rig
    }

    fn submit(&self) -> Pending<()> {
        let tables = [table(0, "hero", Shape::One, &[("id", Kind::Int)], &[0], 0)];
        let key = [1i64.into()].into_iter().collect();
        let ops = [RowOp { table: 0, owner: 1, key, edit: Edit::Delete }];
        let (reply, pending) = Pending::channel();
        let ack = Some(reply.hold(Ok(())));
        self.intake.submit(Submission { tables: &tables, ops: &ops, ack, ..Submission::default() });
        pending
    }

    async fn acknowledge(&mut self, updates: usize) {
        let publish = self.coordinator.next().await;
        assert_eq!(publish.acks.len(), updates);
        publish.acks.into_iter().for_each(Ack::release);
    }

    fn journal_length(&self) -> String {
        self.redis.cli(&["XLEN", JOURNAL])
    }

    /// Waits until the writer is given `frame`, and says whether it was urgent.
    async fn forwarded(&mut self, frame: u64) -> bool {
        loop {
            let Frames { frames, urgent } = self.writer.next().await;
            if frames.iter().any(|found| found.number == frame) {
                return urgent;
            }
        }
    }
}

#[test]
fn waiting_changes_share_a_frame_which_is_journaled_first_and_trimmed_behind_sql() {
    in_system(async {
        let mut rig = Rig::start().await;
        let updates = [(); 50].map(|()| rig.submit());
        rig.acknowledge(updates.len()).await;
        assert_eq!(rig.journal_length(), "2");
        assert!(!rig.forwarded(2).await);

        rig.committed.send_replace(2);
        while rig.journal_length() != "0" {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    });
}

#[test]
fn without_redis_sql_acknowledges_and_an_empty_redis_is_refilled() {
    in_system(async {
        let mut rig = Rig::start().await;
        rig.redis.kill();
        let _update = rig.submit();
        rig.forwarded(2).await;
        assert!(timeout(A_WHILE, rig.coordinator.next()).await.is_err());
        rig.committed.send_replace(2);
        rig.acknowledge(1).await;

        let _update = rig.submit();
        assert!(rig.forwarded(3).await);
        rig.redis.restart();
        rig.acknowledge(1).await;
        assert_eq!(rig.journal_length(), "1");
    });
}

#[test]
fn a_replaced_node_acknowledges_nothing_even_if_redis_forgets_the_fence() {
    in_system(async {
        for forgets in [false, true] {
            let mut rig = Rig::start().await;
            rig.database.execute("UPDATE gamenode_seat SET epoch = epoch + 1").await;
            let fence = format!("{}-0", rig.database.seat.epoch + 1);
            assert_eq!(rig.redis.cli(&["XADD", JOURNAL, &fence, "fence", ""]), fence);
            if forgets {
                rig.redis.restart();
            }
            assert_eq!(rig.submit().await.unwrap_err().kind(), ErrorKind::Unknown);
            assert_eq!(rig.journal_length(), if forgets { "0" } else { "2" });
        }
    });
}

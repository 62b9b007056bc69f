//! The `TierActor` alone on a real database, through its mailbox.

use std::sync::Arc;

use actix::{Actor, Addr, Arbiter};
use tokio::sync::watch;

use super::*;
use crate::{
    data::{Edit, PlayerId, Root, RowOp, Value},
    error::{ErrorKind, Result},
    fixtures::{Database, in_system},
    pending::Pending,
};

struct Rig {
    database: Database,
    root: Arc<Root>,
    actor: Addr<TierActor>,
}

impl Rig {
    /// With the players 1 and 2.
    async fn start() -> Self {
        let database = Database::sqlite().await;
        let (root, rules) = database.starter_game().await;
        let players =
            "INSERT INTO player (id, account, nickname) VALUES (1, 'a', ''), (2, 'b', '')";
        database.execute(players).await;
        database.execute("INSERT INTO item VALUES (2, 5, 50)").await;
        let tiers = Tiers {
            seat: database.seat.clone(),
            hashes: None,
            intake: Arc::new(Intake::new(database.config.limits, watch::channel(0).1)),
            rules,
            clock: Clock::default(),
            config: database.config.tiers,
            bulk: Bulk::default(),
        };
        Self { database, root, actor: TierActor::new(Arc::new(tiers), Arbiter::current()).start() }
    }

    fn claim(&self, id: PlayerId) -> Pending<Loaded> {
        let (reply, loaded) = Pending::channel();
        let claim = Claim { root: self.root.clone(), id, seen: true, reply };
        self.actor.do_send(Request::Claim(claim));
        loaded
    }

    fn set_account(&self, id: PlayerId, account: &str) -> Pending<()> {
        let edit = Edit::Update([(1, account.into())].into_iter().collect());
        let ops = vec![RowOp { table: 0, owner: id, key: [id.into()].into_iter().collect(), edit }];
        let (reply, committed) = Pending::channel();
        let change = SqlFirst::Change { roots: vec![self.root.clone()], ops, reply };
        self.actor.do_send(Request::SqlFirst(change));
        committed
    }

    async fn idle(&self) {
        let (reply, idle) = Pending::channel();
        self.actor.do_send(Barrier(reply));
        idle.await.unwrap();
    }

    async fn held(&self) -> Vec<i64> {
        self.database
            .numbers("SELECT id FROM gamenode_presence WHERE holder <> 0 ORDER BY id")
            .await
    }
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn each_claim_of_a_batch_gets_its_own_player_who_is_held_until_his_release() {
    in_system(async {
        let rig = Rig::start().await;
        let [first, missing, second] = [1, 3, 2].map(|id| rig.claim(id));
        assert!(first.await.unwrap().rows[1].is_empty());
        assert_eq!(kind(missing.await), Some(ErrorKind::NotFound));
        assert_eq!(second.await.unwrap().rows[1], [[2, 5, 50].map(Value::Int)]);
        assert_eq!(rig.held().await, [1, 2]);

        let (root, version, active_until, reply) = (rig.root.clone(), None, None, None);
        rig.actor.do_send(Request::Release(Release { root, id: 1, version, active_until, reply }));
        rig.idle().await;
        assert_eq!(rig.held().await, [2]);
    });
}

#[test]
fn a_taken_name_fails_its_own_change_and_no_other_of_the_batch() {
    in_system(async {
        let rig = Rig::start().await;
        let (_renamed, clash) = (rig.set_account(1, "new"), rig.set_account(2, "new"));
        assert_eq!(kind(clash.await), Some(ErrorKind::Conflict));
        rig.idle().await;
        assert_eq!(rig.database.numbers("SELECT id FROM player WHERE account = 'new'").await, [1]);
    });
}

#[test]
fn a_replaced_node_can_neither_claim_nor_commit() {
    in_system(async {
        let rig = Rig::start().await;
        rig.database.execute("UPDATE gamenode_seat SET epoch = epoch + 1").await;
        assert_eq!(kind(rig.claim(1).await), Some(ErrorKind::Closed));
        assert_eq!(kind(rig.set_account(2, "new").await), Some(ErrorKind::Closed));
        assert_eq!(rig.held().await, [0; 0]);
        assert_eq!(rig.database.numbers("SELECT id FROM player WHERE account = 'b'").await, [2]);
    });
}

//! The actor that owns one bucket's zset.

use std::sync::Arc;

use actix::prelude::*;
use redis::Cmd;

use super::{Head, member::encode};
use crate::{board::key::Key, error::Result};

/// Makes every command that writes one zset, and knows how many entries it must have.
pub(super) struct RankActor {
    head: Arc<Head>,
    zset: String,
    size: u64,
}

/// Asks for the bucket's part of a transaction. A player who changes buckets must leave one and
/// enter the other at the same instant, so the caller sends all parts together.
#[derive(Default)]
pub(super) struct Stage {
    pub(super) leaving: Vec<Key>,
    pub(super) arriving: Vec<Key>,
}

/// Writes keys into a zset that is being built.
pub(super) struct Fill(pub(super) Vec<Key>);

/// Compares the size of the zset with what it must be.
pub(super) struct Audit {
    /// Whether the zset has just been built, so that its size is right whatever it is.
    pub(super) accept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Audited {
    pub(super) size: u64,
    pub(super) intact: bool,
}

/// Deletes the zset, and stops the actor.
pub(super) struct Retire;

impl RankActor {
    pub(super) fn new(head: Arc<Head>, zset: String) -> Self {
        Self { head, zset, size: 0 }
    }

    fn command(&self, name: &str, keys: &[Key], with_scores: bool) -> Option<Cmd> {
        let mut command = Cmd::with_capacity(2 + 2 * keys.len(), 32 * keys.len());
        command.arg(name).arg(&self.zset);
        for key in keys {
            let (score, member) = encode(self.head.zsets.scale, *key);
            // Redis reads an integer faster than a float.
            match with_scores {
                true if score == score as i32 as f64 => command.arg(score as i32),
                true => command.arg(score),
                false => &mut command,
            }
            .arg(&member[..]);
        }
        (!keys.is_empty()).then_some(command)
    }
}

impl Actor for RankActor {
    type Context = Context<Self>;
}

impl Message for Stage {
    type Result = Vec<Cmd>;
}

impl Message for Fill {
    type Result = Result<()>;
}

impl Message for Audit {
    type Result = Audited;
}

impl Message for Retire {
    type Result = Result<()>;
}

impl Handler<Stage> for RankActor {
    type Result = MessageResult<Stage>;

    fn handle(
        &mut self,
        Stage { leaving, arriving }: Stage,
        _: &mut Context<Self>,
    ) -> Self::Result {
        self.size = (self.size + arriving.len() as u64).saturating_sub(leaving.len() as u64);
        let commands =
            [self.command("ZREM", &leaving, false), self.command("ZADD", &arriving, true)];
        MessageResult(commands.into_iter().flatten().collect())
    }
}

impl Handler<Fill> for RankActor {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, Fill(keys): Fill, _: &mut Context<Self>) -> Self::Result {
        let (head, mut commands) = (self.head.clone(), redis::pipe());
        if let Some(command) = self.command("ZADD", &keys, true) {
            commands.add_command(command).ignore();
        }
        Box::pin(async move { head.commit(commands).await })
    }
}

impl Handler<Audit> for RankActor {
    type Result = ResponseActFuture<Self, Audited>;

    fn handle(&mut self, Audit { accept }: Audit, _: &mut Context<Self>) -> Self::Result {
        let (head, zset) = (self.head.clone(), self.zset.clone());
        let count = async move { head.ask::<(u64,)>(redis::pipe().zcard(zset)).await };
        Box::pin(count.into_actor(self).map(move |(found,), actor, _| {
            if accept {
                actor.size = found;
            }
            Audited { size: actor.size, intact: actor.size == found }
        }))
    }
}

impl Handler<Retire> for RankActor {
    type Result = ResponseFuture<Result<()>>;

    fn handle(&mut self, _: Retire, context: &mut Context<Self>) -> Self::Result {
        let (head, mut commands) = (self.head.clone(), redis::pipe());
        commands.unlink(&self.zset).ignore().srem(head.zsets.register(), &self.zset).ignore();
        context.stop();
        Box::pin(async move { head.commit(commands).await })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Config,
        board::{Division, rules::BoardRules, zset::Zsets},
        fixtures::{in_system, servers::RedisServer},
        store::Redis,
    };

    #[test]
    fn an_actor_fills_moves_audits_and_deletes_its_zset() {
        let server = RedisServer::start();
        let rules = BoardRules::from_config(&Config::default(), "points").unwrap();
        let key = |id, score| rules.scale.key(id, Division::default(), (score, 0.0), 1);
        in_system(async {
            let redis = Redis::open(&server.url().parse().unwrap(), "game", 1).await.unwrap();
            let head = Arc::new(Head::new(Zsets::new(&redis, &rules), Arc::default()));
            head.reset(100).await.unwrap();
            let actor = RankActor::new(head.clone(), "bucket".into()).start();
            let audit = async |accept| actor.send(Audit { accept }).await.unwrap();

            actor.send(Fill(vec![key(1, 5.0), key(2, 7.5)])).await.unwrap().unwrap();
            assert_eq!(audit(true).await, Audited { size: 2, intact: true });
            let stage =
                Stage { leaving: vec![key(1, 5.0)], arriving: vec![key(1, 9.0), key(3, 0.0)] };
            let mut commands = redis::pipe();
            for command in actor.send(stage).await.unwrap() {
                commands.add_command(command).ignore();
            }
            head.commit(commands).await.unwrap();
            assert_eq!(audit(false).await, Audited { size: 3, intact: true });
            assert_eq!(server.cli(&["ZREMRANGEBYSCORE", "bucket", "-9", "-7.5"]).trim(), "2");
            assert_eq!(audit(false).await, Audited { size: 3, intact: false });

            server.cli(&["HINCRBY", &head.zsets.head(), "sequence", "-1"]);
            assert!(actor.send(Retire).await.unwrap().is_err(), "a rewound Redis is noticed");
            assert_eq!(server.cli(&["EXISTS", "bucket"]).trim(), "0");
        });
    }
}

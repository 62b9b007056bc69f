//! The mirror's messages to the buckets' actors.

use std::collections::BTreeMap;

use actix::{Actor, Addr, Handler, Message};
use futures_util::future::try_join_all;
use redis::Pipeline;

use crate::{
    board::{
        key::Key,
        moves::Move,
        zset::{
            actor::{Audit, Audited, RankActor, Stage},
            directory::Directory,
        },
    },
    error::{Error, Result},
};

pub(super) struct Bucket {
    pub(super) zset: String,
    pub(super) actor: Addr<RankActor>,
}

/// Adds each bucket's part of `moves` to `commands`, and returns by how much they grow.
pub(super) async fn stage(
    directory: &Directory<Bucket>,
    moves: &[Move],
    commands: &mut Pipeline,
) -> Result<i64> {
    let (mut parts, mut growth) = (BTreeMap::<usize, Stage>::new(), 0);
    let route = |key: Option<Key>| Some((directory.route(key?)?, key?));
    for step in moves {
        if let Some((bucket, key)) = route(step.old) {
            parts.entry(bucket).or_default().leaving.push(key);
            growth -= 1;
        }
        if let Some((bucket, key)) = route(step.new) {
            parts.entry(bucket).or_default().arriving.push(key);
            growth += 1;
        }
    }
    let parts = parts.into_iter().map(|(bucket, part)| send(&directory.buckets[bucket], part));
    for command in try_join_all(parts).await?.into_iter().flatten() {
        commands.add_command(command).ignore();
    }
    Ok(growth)
}

pub(super) async fn audit(directory: &Directory<Bucket>, accept: bool) -> Result<Vec<Audited>> {
    try_join_all(directory.buckets.iter().map(|bucket| send(bucket, Audit { accept }))).await
}

pub(super) async fn send<M: Message<Result: Send> + Send + 'static>(
    bucket: &Bucket,
    message: M,
) -> Result<M::Result>
where
    RankActor: Handler<M> + Actor<Context = actix::Context<RankActor>>,
{
    bucket.actor.send(message).await.map_err(|_| Error::stopped())
}

//! One connection to a server or to a cluster, on which any pipeline works.

use foldhash::HashMap;
use futures_util::future::try_join_all;
use redis::{
    Arg, Cmd, InfoDict, Pipeline, RedisFuture, RedisResult, Value,
    aio::{ConnectionLike, MultiplexedConnection},
    cluster_async::ClusterConnection,
    cluster_routing::Slot,
};

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    /// What each server that takes writes says of itself.
    pub(super) async fn info(&mut self) -> RedisResult<Vec<InfoDict>> {
        // Managed services often disable CONFIG, but not INFO.
        let info = redis::cmd("INFO");
        Ok(match self {
            Self::Single(connection) => vec![info.query_async(connection).await?],
            Self::Cluster(connection) => {
                let by_address: Vec<(String, InfoDict)> = info.query_async(connection).await?;
                by_address.into_iter().map(|(_, info)| info).collect()
            }
        })
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::Single(connection) => connection.req_packed_command(command),
            Self::Cluster(connection) => connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::Single(connection) => connection.req_packed_commands(commands, offset, count),

            Self::Cluster(connection) => {
                if commands.is_transaction() {
                    connection.req_packed_commands(commands, offset, count)
                } else {
                    Box::pin(run_by_slot(connection, commands))
                }
            }
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::Single(connection) => connection.get_db(),
            Self::Cluster(connection) => connection.get_db(),
        }
    }
}

/// The cluster's client takes only a pipeline that stays in one slot. Order holds within a slot.
async fn run_by_slot(cluster: &ClusterConnection, commands: &Pipeline) -> RedisResult<Vec<Value>> {
    let mut parts = HashMap::<Option<Slot>, (Pipeline, Vec<usize>)>::default();
    let mut slot = None;
    for (place, command) in commands.cmd_iter().enumerate() {
        // A command without a key, such as WAIT, is about the one before it.
        slot = first_key(command).map(Slot::for_key).or(slot);
        let (part, places) = parts.entry(slot).or_default();
        part.add_command(command.clone());
        places.push(place);
    }
    let calls: Vec<_> = parts
        .into_values()
        .map(|(part, places)| {
            let mut cluster = cluster.clone();
            async move {
                cluster
                    .req_packed_commands(&part, 0, part.len())
                    .await
                    .map(|replies| (places, replies))
            }
        })
        .collect();
    let mut all = vec![Value::Nil; commands.len()];
    for (places, replies) in try_join_all(calls).await? {
        places.into_iter().zip(replies).for_each(|(place, reply)| all[place] = reply);
    }
    Ok(all)
}

/// Knows only the commands that the node sends.
fn first_key(command: &Cmd) -> Option<&[u8]> {
    let word = |index| match command.args_iter().nth(index)? {
        Arg::Simple(word) => Some(word),
        _ => None,
    };
    match word(0)? {
        b"WAIT" | b"INFO" | b"PING" => None,
        b"XINFO" => word(2),
        b"EVAL" | b"EVAL_RO" => word(3),
        _ => word(1),
    }
}

//! Connections to Redis, each checked before it is trusted.

mod connection;
mod topology;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{FromRedisValue, InfoDict, Pipeline, RedisError};
use tokio::sync::Mutex;

use self::{connection::Connection, topology::Topology};
use crate::{
    config::ServerUrl,
    error::{Error, Result},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// After a failure, calls fail at once for this long, so that nobody queues behind a dead server.
const REST_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// Enough to follow a key through a cluster's resharding.
const REDIRECTS: u32 = 4;
const OLDEST_MAJOR_VERSION: u32 = 7;

/// A realm's Redis.
#[derive(Clone)]
pub(crate) struct Redis(Arc<Server>);

struct Server {
    topology: Topology,
    url: ServerUrl,
    realm: String,
    /// The identity of the database that the realm's keys must come from.
    identity: i64,
}

/// A connection that is made when needed, and made anew after any failure.
///
/// Clones share it. It runs on the thread that first uses it.
#[derive(Clone)]
pub(crate) struct Link {
    redis: Redis,
    timeout: Duration,
    redirects: u32,
    state: Arc<Mutex<LinkState>>,
}

enum LinkState {
    Unused,
    /// With the name of the server, which changes when it restarts or another takes its place.
    Up(Connection, Option<String>),
    Failed {
        at: Instant,
        error: Error,
    },
}

impl Redis {
    /// Checks that the server answers and can be trusted with the journal.
    pub(crate) async fn open(url: &ServerUrl, realm: &str, identity: i64) -> Result<Self> {
        let (topology, url, realm) = (Topology::parse(url)?, url.clone(), realm.into());
        let redis = Self(Arc::new(Server { topology, url, realm, identity }));
        redis.connect(CONNECT_TIMEOUT, REDIRECTS).await?;
        Ok(redis)
    }

    /// A new connection, whose calls fail after `timeout`. They may have run all the same.
    pub(crate) fn link(&self, timeout: Duration) -> Link {
        Link {
            redis: self.clone(),
            timeout,
            redirects: REDIRECTS,
            state: Arc::new(Mutex::new(LinkState::Unused)),
        }
    }

    /// Like [`link`](Self::link), but it never moves to another server without a failure.
    pub(crate) fn pinned_link(&self, timeout: Duration) -> Link {
        Link { redirects: 0, ..self.link(timeout) }
    }

    /// Whether the keys of one script or transaction must share a hash tag.
    pub(crate) fn is_cluster(&self) -> bool {
        self.0.topology.is_cluster()
    }

    /// How many replicas must have a frame before it is acknowledged.
    pub(crate) fn wait_for_replicas(&self) -> u32 {
        self.0.topology.wait_for_replicas
    }

    /// A key of this realm.
    pub(crate) fn key(&self, name: impl fmt::Display) -> String {
        format!("{}:{name}", self.0.realm)
    }

    async fn connect(
        &self,
        timeout: Duration,
        redirects: u32,
    ) -> Result<(Connection, Option<String>)> {
        let Server { topology, url, realm, identity } = &*self.0;
        let unreachable = |error: RedisError| {
            Error::unavailable(format_args!(
                "cannot use Redis at {url}: {error}; check that it is running and that redis_url \
                 (or GAMENODE_REDIS_URL) has its address and password"
            ))
        };
        let mut connection = topology.connect(timeout, redirects).await.map_err(unreachable)?;
        let servers = connection.info().await.map_err(unreachable)?;
        servers
            .iter()
            .try_for_each(check_server)
            .map_err(|error| error.during(format_args!("Redis at {url}")))?;
        let run_id =
            servers.first().filter(|_| !topology.is_cluster()).and_then(|info| info.get("run_id"));

        let key = self.key("database");
        let owner = redis::cmd("GET").arg(&key).query_async(&mut connection).await;
        let mut owner: Option<i64> = owner.map_err(unreachable)?;
        if owner.is_none() {
            let mut claim = redis::cmd("SET");
            claim.arg(&key).arg(identity).arg("NX").arg("GET");
            owner = claim.query_async(&mut connection).await.map_err(unreachable)?;
        }
        if owner.is_some_and(|owner| owner != *identity) {
            return Err(Error::invalid(format_args!(
                "the realm {realm:?} in Redis at {url} belongs to another database; set `realm` to \
                 another name or, if that database is gone for good, run `redis-cli DEL {key}`"
            )));
        }
        Ok((connection, run_id))
    }
}

fn check_server(info: &InfoDict) -> Result<()> {
    let version: String = info.get("redis_version").unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    if major.is_some_and(|major| major < OLDEST_MAJOR_VERSION) {
        return Err(Error::invalid(format_args!(
            "version {version} is too old; use Redis {OLDEST_MAJOR_VERSION} or later, or Valkey"
        )));
    }
    let policy: String = info.get("maxmemory_policy").unwrap_or_default();
    if policy.starts_with("allkeys") {
        return Err(Error::invalid(format_args!(
            "maxmemory-policy is {policy}, which may evict the journal; set it to noeviction, or \
             to volatile-lru, which evicts only the players' cached hashes"
        )));
    }
    Ok(())
}

impl Link {
    pub(crate) fn redis(&self) -> &Redis {
        &self.redis
    }

    /// Sends the commands. After an error, any of them may have run.
    pub(crate) async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T> {
        let (mut connection, _) = self.connection(|_| ()).await?;
        match commands.query_async(&mut connection).await {
            Ok(replies) => Ok(replies),
            Err(error) => {
                metrics::counter!("gamenode_redis_errors_total").increment(1);
                let url = &self.redis.0.url;
                let error = Error::unavailable(format_args!("Redis at {url} failed: {error}"));
                // The client stays on a connection that has timed out or become a replica's.
                let failed = LinkState::Failed { at: Instant::now(), error: error.clone() };
                *self.state.lock().await = failed;
                Err(error)
            }
        }
    }

    /// The name of the server, which changes when it restarts or another takes its place. A cluster
    /// has none.
    pub(crate) async fn run_id(&self) -> Result<Option<String>> {
        Ok(self.connection(Option::clone).await?.1)
    }

    async fn connection<T>(
        &self,
        look: impl FnOnce(&Option<String>) -> T,
    ) -> Result<(Connection, T)> {
        let mut state = self.state.lock().await;
        match &*state {
            LinkState::Up(connection, run_id) => return Ok((connection.clone(), look(run_id))),
            LinkState::Failed { at, error } if at.elapsed() < REST_AFTER_FAILURE => {
                return Err(error.clone());
            }
            _ => {}
        }
        let connected = self.redis.connect(self.timeout, self.redirects).await;
        *state = match &connected {
            Ok((connection, run_id)) => LinkState::Up(connection.clone(), run_id.clone()),
            Err(error) => LinkState::Failed { at: Instant::now(), error: error.clone() },
        };
        connected.map(|(connection, run_id)| (connection, look(&run_id)))
    }
}

//! Connections to Redis, each checked before it is trusted.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, InfoDict, IntoConnectionInfo, Pipeline,
    RedisError, aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use tokio::sync::Mutex;

use crate::{
    config::ServerUrl,
    error::{Error, Result},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// After a failure, calls fail at once for this long, so that nobody queues behind a dead server.
const REST_AFTER_FAILURE: Duration = Duration::from_millis(250);
const OLDEST_MAJOR_VERSION: u32 = 7;

/// A realm's Redis.
#[derive(Clone)]
pub(crate) struct Redis(Arc<Server>);

struct Server {
    client: Client,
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
    state: Arc<Mutex<LinkState>>,
}

enum LinkState {
    Unused,
    Up(MultiplexedConnection),
    Failed { at: Instant, error: Error },
}

impl Redis {
    /// Checks that the server answers and can be trusted with the journal.
    pub(crate) async fn open(url: &ServerUrl, realm: &str, identity: i64) -> Result<Self> {
        let client = url
            .expose()
            .into_connection_info()
            .map(|info| info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
            .and_then(Client::open)
            .map_err(|_| {
                Error::invalid(format_args!("redis_url {url} is not like redis://host:6379/0"))
            })?;
        let redis =
            Self(Arc::new(Server { client, url: url.clone(), realm: realm.into(), identity }));
        redis.connect(CONNECT_TIMEOUT).await?;
        Ok(redis)
    }

    /// A new connection, whose calls fail after `timeout`. They may have run all the same.
    pub(crate) fn link(&self, timeout: Duration) -> Link {
        Link { redis: self.clone(), timeout, state: Arc::new(Mutex::new(LinkState::Unused)) }
    }

    /// A key of this realm.
    pub(crate) fn key(&self, name: impl fmt::Display) -> String {
        format!("{}:{name}", self.0.realm)
    }

    async fn connect(&self, timeout: Duration) -> Result<MultiplexedConnection> {
        let Server { client, url, realm, identity } = &*self.0;
        let unreachable = |error: RedisError| {
            Error::unavailable(format_args!(
                "cannot use Redis at {url}: {error}; check that it is running and that redis_url \
                 (or GAMENODE_REDIS_URL) has its address and password"
            ))
        };
        let settings = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(timeout));
        let connection = client.get_multiplexed_async_connection_with_config(&settings).await;
        let mut connection = connection.map_err(unreachable)?;

        // Managed services often disable CONFIG, but not INFO.
        let info = redis::cmd("INFO").query_async(&mut connection).await.map_err(unreachable)?;
        check_server(&info).map_err(|error| error.during(format_args!("Redis at {url}")))?;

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
        Ok(connection)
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
        let mut connection = self.connection().await?;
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

    async fn connection(&self) -> Result<MultiplexedConnection> {
        let mut state = self.state.lock().await;
        match &*state {
            LinkState::Up(connection) => return Ok(connection.clone()),
            LinkState::Failed { at, error } if at.elapsed() < REST_AFTER_FAILURE => {
                return Err(error.clone());
            }
            _ => {}
        }
        let connection = self.redis.connect(self.timeout).await;
        *state = match &connection {
            Ok(connection) => LinkState::Up(connection.clone()),
            Err(error) => LinkState::Failed { at: Instant::now(), error: error.clone() },
        };
        connection
    }
}

//! Reads a Redis URL, and finds the server that takes writes. See `docs/configuration.md`.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult,
    cluster::ClusterClient,
    io::tcp::TcpSettings,
    sentinel::{SentinelClientBuilder, SentinelServerType},
};
use url::Url;

use super::{CONNECT_TIMEOUT, connection::Connection};
use crate::{
    config::ServerUrl,
    error::{Error, Result},
};

const OPTIONS: &str = "also, ca, primary, sentinel_password, wait_for_replicas";

pub(super) struct Topology {
    kind: Kind,
    /// The server, the sentinels, or some members of the cluster. Never empty.
    seeds: Vec<ConnectionInfo>,
    /// In PEM, in place of the system's.
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    authority: Option<Vec<u8>>,
    pub(super) wait_for_replicas: u32,
}

enum Kind {
    Single,
    Sentinel { primary: String, password: Option<String> },
    Cluster,
}

impl Topology {
    pub(super) fn parse(url: &ServerUrl) -> Result<Self> {
        let wrong =
            |why: &dyn std::fmt::Display| Error::invalid(format_args!("redis_url {url} {why}"));
        let malformed = || {
            wrong(
                &"is not like redis://host:6379/0, redis+sentinel://host:26379?primary=name or redis+cluster://host:6379",
            )
        };
        let (scheme, rest) = url.expose().split_once(':').ok_or_else(malformed)?;
        let (scheme, kind) = match scheme.rsplit_once('+') {
            Some((scheme, kind @ ("sentinel" | "cluster"))) => (scheme, kind),
            _ => (scheme, ""),
        };
        let first = Url::parse(&format!("{scheme}:{rest}")).map_err(|_| malformed())?;

        let mut seeds = vec![first.clone()];
        let (mut primary, mut password, mut authority, mut wait_for_replicas) =
            (None, None, None, 0);
        for (name, value) in first.query_pairs() {
            match &*name {
                "also" if !kind.is_empty() => {
                    seeds.push(with_address(&first, &value).ok_or_else(malformed)?)
                }
                "primary" if kind == "sentinel" => primary = Some(value.into_owned()),
                "sentinel_password" if kind == "sentinel" => password = Some(value.into_owned()),
                "ca" if scheme.ends_with("ss") || scheme == "valkeys" => {
                    let read = std::fs::read(&*value);
                    authority = Some(
                        read.map_err(|error| wrong(&format_args!("names ca={value}: {error}")))?,
                    );
                }
                "wait_for_replicas" => {
                    wait_for_replicas = value
                        .parse()
                        .map_err(|_| wrong(&"needs a number for wait_for_replicas"))?;
                }
                // The client's own, for a socket file.
                "db" | "user" | "pass" if first.host().is_none() => {}
                // It may be the rest of the password.
                _ if first.query_pairs().any(|(name, _)| name.contains("pass")) => {
                    return Err(wrong(&format_args!(
                        "has an unknown option; write a `&` in a password as %26; there are: {OPTIONS}"
                    )));
                }
                _ => {
                    return Err(wrong(&format_args!(
                        "has an option {name:?} that is unknown or does not suit its scheme; there are: {OPTIONS}"
                    )));
                }
            }
        }
        let kind = match kind {
            "sentinel" => Kind::Sentinel { primary: primary.ok_or_else(malformed)?, password },
            "cluster" => Kind::Cluster,
            _ => Kind::Single,
        };
        if matches!(scheme, "rediss" | "valkeys") {
            prepare_tls().map_err(|why| wrong(&why))?;
        }
        let info = |seed: Url| seed.into_connection_info().map(|info| info.set_tcp_settings(tcp()));
        let seeds =
            seeds.into_iter().map(info).collect::<RedisResult<_>>().map_err(|_| malformed())?;
        Ok(Self { kind, seeds, authority, wait_for_replicas })
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.kind, Kind::Cluster)
    }

    /// In a cluster, a call follows up to `redirects` moves of its keys without failing.
    pub(super) async fn connect(
        &self,
        timeout: Duration,
        redirects: u32,
    ) -> RedisResult<Connection> {
        let client = match &self.kind {
            Kind::Cluster => {
                let builder = ClusterClient::builder(self.seeds.clone())
                    .tcp_settings(tcp())
                    .connection_timeout(CONNECT_TIMEOUT)
                    .response_timeout(timeout)
                    .retries(redirects);
                #[cfg(feature = "tls")]
                let builder = self
                    .certificates()
                    .into_iter()
                    .fold(builder, |builder, certificates| builder.certs(certificates));
                return builder.build()?.get_async_connection().await.map(Connection::Cluster);
            }
            Kind::Sentinel { primary, password } => {
                self.ask_sentinels(primary, password.as_deref()).await?
            }
            Kind::Single => self.client()?,
        };
        let settings = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(timeout));
        client.get_multiplexed_async_connection_with_config(&settings).await.map(Connection::Single)
    }

    fn client(&self) -> RedisResult<Client> {
        #[cfg(feature = "tls")]
        if let Some(certificates) = self.certificates() {
            return Client::build_with_tls(self.seeds[0].clone(), certificates);
        }
        Client::open(self.seeds[0].clone())
    }

    /// The URL's user, password and database are the primary's.
    async fn ask_sentinels(&self, primary: &str, password: Option<&str>) -> RedisResult<Client> {
        let addresses = self.seeds.iter().map(|seed| seed.addr().clone());
        let login = self.seeds[0].redis_settings();
        let mut builder =
            SentinelClientBuilder::new(addresses, primary, SentinelServerType::Master)?
                .set_client_to_redis_db(login.db())
                .set_client_to_redis_tcp_settings(tcp());
        if let Some(user) = login.username() {
            builder = builder.set_client_to_redis_username(user);
        }
        if let Some(password) = login.password() {
            builder = builder.set_client_to_redis_password(password);
        }
        if let Some(password) = password {
            builder = builder.set_client_to_sentinel_password(password);
        }
        if matches!(self.seeds[0].addr(), ConnectionAddr::TcpTls { .. }) {
            builder = builder
                .set_client_to_redis_tls_mode(redis::TlsMode::Secure)
                .set_client_to_sentinel_tls_mode(redis::TlsMode::Secure);
        }
        #[cfg(feature = "tls")]
        if let Some(certificates) = self.certificates() {
            builder = builder
                .set_client_to_redis_certificates(certificates.clone())
                .set_client_to_sentinel_certificates(certificates);
        }
        builder.build()?.async_get_client().await
    }

    #[cfg(feature = "tls")]
    fn certificates(&self) -> Option<redis::TlsCertificates> {
        Some(redis::TlsCertificates { client_tls: None, root_cert: Some(self.authority.clone()?) })
    }
}

fn tcp() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

fn with_address(url: &Url, address: &str) -> Option<Url> {
    let (host, port) = address.rsplit_once(':')?;
    let mut url = url.clone();
    url.set_host(Some(host)).ok()?;
    url.set_port(Some(port.parse().ok()?)).ok()?;
    Some(url)
}

#[cfg(feature = "tls")]
fn prepare_tls() -> Result<(), &'static str> {
    // The client panics if the host has linked two providers and chosen neither.
    #[allow(deprecated, reason = "the other provider needs CMake to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    Ok(())
}

#[cfg(not(feature = "tls"))]
fn prepare_tls() -> Result<(), &'static str> {
    Err("needs gamenode's `tls` feature")
}

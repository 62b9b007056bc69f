//! A node's listener: gRPC for logic servers in any language. `docs/grpc.md` is its manual.
//!
//! ```no_run
//! use gamenode::{Config, Node, serve::Server, starter::Hero};
//!
//! # async fn run() -> gamenode::Result<()> {
//! let config = Config::from_env()?;
//! let node = Node::builder(config.clone()).players::<Hero>().start().await?;
//! let server = Server::start(&node, &config)?;
//! // Play.
//! server.drain().await?;
//! node.shutdown().await
//! # }
//! ```

mod boards;
mod calls;
mod console;
mod convert;
mod failure;
mod logins;
mod probes;
mod prometheus;
mod routes;
mod service;
mod started;
mod stream;
mod token;

use std::{
    fmt, fs,
    net::{SocketAddr, TcpListener},
    path::Path,
    time::Duration,
};

use futures_util::future::join_all;
use tokio::{sync::watch, time::timeout};
use tonic::transport::{self, Identity, ServerTlsConfig, server::TcpIncoming};

pub use self::{prometheus::record_metrics, token::Token};
use crate::{
    Node,
    config::{Config, ServeConfig},
    error::{Error, Result},
    pending::Pending,
};

/// The messages of `proto/gamenode.proto`, and a client.
#[allow(missing_docs, clippy::all, reason = "generated")]
pub mod proto {
    tonic::include_proto!("gamenode.v1");
}

/// Streams and single calls at a time on one connection. A client's library queues the rest.
const MAX_CALLS_PER_CONNECTION: u32 = 1024;
/// How long a drain waits for clients to take their last replies.
const DRAIN_PATIENCE: Duration = Duration::from_secs(10);

/// A listener that serves a node on the node's own threads. Dropping it begins a drain.
#[must_use = "dropping it stops it"]
pub struct Server {
    address: SocketAddr,
    token: Token,
    node: Node,
    /// Closed to begin the drain.
    serving: watch::Sender<()>,
    listeners: Vec<Pending<()>>,
}

/// Tells that the server has begun to drain.
#[derive(Clone)]
struct Draining(watch::Receiver<()>);

impl Server {
    /// Listens as `config.serve` says, for every root and board of the node.
    pub fn start(node: &Node, config: &Config) -> Result<Self> {
        config.check()?;
        let ServeConfig { listen, token_file, tls_key, .. } = &config.serve;
        let cannot_listen = |error| {
            let cure = "stop what listens there, or change `listen` under [serve]";
            Error::invalid(format_args!("cannot listen on {listen}: {error}; {cure}"))
        };
        let transport = transport(&config.serve)?;
        let listener = TcpListener::bind(listen).map_err(cannot_listen)?;
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        if tls_key.is_none() && !address.ip().is_loopback() {
            tracing::warn!(%address, "without TLS, the token crosses the network in the clear");
        }
        let token = Token::read_or_make(token_file)?;
        let (serving, draining) = watch::channel(());
        let draining = Draining(draining);
        let routes = routes::all(node, config, &token, &draining)?;

        // Each thread serves the connections that it accepts, so a request never changes threads.
        let mut listeners = Vec::new();
        for thread in &node.threads().play {
            let listener = listener.try_clone().map_err(cannot_listen)?;
            let (transport, routes, draining) =
                (transport.clone(), routes.clone(), draining.clone());
            listeners.push(Pending::spawn(thread, async move {
                let listener =
                    tokio::net::TcpListener::from_std(listener).map_err(Error::unavailable)?;
                let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
                let served =
                    transport.serve_with_incoming_shutdown(routes, incoming, draining.begun());
                served.await.map_err(Error::unavailable)
            }));
        }
        Ok(Self { address, token, node: node.clone(), serving, listeners })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What its clients need.
    pub fn token(&self) -> &Token {
        &self.token
    }

    /// Takes no more requests, answers those under way, and logs out its clients' players.
    ///
    /// It waits up to 10 seconds for the clients. The node goes on running.
    pub fn drain(self) -> Pending<()> {
        let Self { node, serving, listeners, .. } = self;
        drop(serving);
        Pending::spawn(&node.threads().store, async move {
            match timeout(DRAIN_PATIENCE, join_all(listeners)).await {
                Ok(ends) => ends.into_iter().collect(),
                Err(_) => {
                    tracing::warn!("some clients have not taken their last replies");
                    Ok(())
                }
            }
        })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

impl Draining {
    async fn begun(mut self) {
        while self.0.changed().await.is_ok() {}
    }
}

fn transport(config: &ServeConfig) -> Result<transport::Server> {
    let transport = transport::Server::builder()
        .accept_http1(true)
        .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
        .http2_keepalive_interval(Some(config.keep_alive))
        .http2_keepalive_timeout(Some(config.keep_alive));
    let (Some(certificate), Some(key)) = (&config.tls_certificate, &config.tls_key) else {
        return Ok(transport);
    };
    let read = |path: &Path| {
        let unreadable =
            |error| Error::invalid(format_args!("cannot read {}: {error}", path.display()));
        fs::read(path).map_err(unreadable)
    };
    let identity = Identity::from_pem(read(certificate)?, read(key)?);
    let tls = ServerTlsConfig::new().identity(identity).timeout(config.keep_alive);
    transport.tls_config(tls).map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        let (certificate, key) = (certificate.display(), key.display());
        Error::invalid(format_args!(
            "{certificate} and {key} must be a certificate chain and its key, in PEM: {cause}"
        ))
    })
}

//! The settings of the listener.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use serde::Deserialize;

use crate::error::{Error, Result};

/// Where and how a node serves other programs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServeConfig {
    /// The address of the listener. Port 0 takes a free one.
    pub listen: SocketAddr,
    /// Holds the token that every client needs, unless `GAMENODE_TOKEN` does. Made if it is missing.
    pub token_file: PathBuf,
    /// A PEM certificate chain. With it and `tls_key`, the listener speaks only TLS.
    pub tls_certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    pub tls_key: Option<PathBuf>,
    /// A client that is silent this long is pinged, and given as long again to answer.
    #[serde(with = "humantime_serde")]
    pub keep_alive: Duration,
}

impl ServeConfig {
    pub(super) fn check(&self) -> Result<()> {
        if self.tls_certificate.is_some() != self.tls_key.is_some() {
            return Err(Error::invalid("serve.tls_certificate and serve.tls_key go together"));
        }
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&self.keep_alive) {
            return Err(Error::invalid("serve.keep_alive must lie between 100ms and an hour"));
        }
        Ok(())
    }
}

impl Default for ServeConfig {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 7420).into(),
            token_file: "gamenode.token".into(),
            tls_certificate: None,
            tls_key: None,
            keep_alive: Duration::from_secs(10),
        }
    }
}

//! The settings under `[mail]`.

use std::time::Duration;

use serde::Deserialize;

use super::TiersConfig;
use crate::error::{Error, Result};

/// How much mail may wait, and for how long it is remembered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MailConfig {
    /// The most letters that may wait for one player.
    pub inbox_limit: u32,
    /// How long the key of a letter counts after it has been applied.
    #[serde(with = "humantime_serde")]
    pub key_time: Duration,
    /// How long a sender waits for a reply.
    #[serde(with = "humantime_serde")]
    pub reply_timeout: Duration,
}

impl MailConfig {
    pub(super) fn check(&self) -> Result<()> {
        if self.inbox_limit == 0 {
            return Err(Error::invalid("mail.inbox_limit must be at least 1"));
        }
        TiersConfig::check_time("mail.key_time", self.key_time)?;
        TiersConfig::check_time("mail.reply_timeout", self.reply_timeout)
    }
}

impl Default for MailConfig {
    fn default() -> Self {
        Self {
            inbox_limit: 10_000,
            key_time: Duration::from_secs(90 * 86_400),
            reply_timeout: Duration::from_secs(30),
        }
    }
}

//! The settings under `[tiers]`.

use std::time::Duration;

use serde::Deserialize;

use crate::error::{Error, Result};

/// When players move between tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TiersConfig {
    /// How long a player stays in Redis after he was last seen.
    #[serde(with = "humantime_serde")]
    pub active_window: Duration,
    /// A login ends when the game has neither read nor updated through it for this long.
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
    /// How long a login waits for a player whom another node or program holds.
    #[serde(with = "humantime_serde")]
    pub handover_timeout: Duration,
    /// The most logins of one root on this node. The least recently used are ended.
    pub max_online: Option<u64>,
    /// The most active players of one root in the realm. The least recently seen are demoted.
    pub max_active: Option<u64>,
}

impl TiersConfig {
    /// Keeps every time far from an overflow, here and in Redis.
    pub(crate) const LONGEST_TIME: Duration = Duration::from_secs(36_500 * 86_400);

    pub(super) fn check(&self) -> Result<()> {
        Self::check_time("tiers.active_window", self.active_window)?;
        Self::check_time("tiers.idle_timeout", self.idle_timeout)?;
        Self::check_time("tiers.handover_timeout", self.handover_timeout)?;
        if self.max_online == Some(0) || self.max_active == Some(0) {
            return Err(Error::invalid(
                "a cap under [tiers] must be at least 1; leave it out to have none",
            ));
        }
        Ok(())
    }

    pub(crate) fn check_time(name: &str, time: Duration) -> Result<()> {
        if (Duration::from_secs(1)..=Self::LONGEST_TIME).contains(&time) {
            return Ok(());
        }
        Err(Error::invalid(format_args!("{name} must lie between 1s and 100 years")))
    }
}

impl Default for TiersConfig {
    fn default() -> Self {
        Self {
            active_window: Duration::from_secs(7 * 86_400),
            idle_timeout: Duration::from_secs(30 * 60),
            handover_timeout: Duration::from_secs(20),
            max_online: None,
            max_active: None,
        }
    }
}

//! What the upkeep of the tiers asks of a [`Home`]: sweeps over its logins, and reports.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use metrics::Counter;

use super::{
    Home, LoginEnd,
    actor::{End, Login},
    residence::LetGo,
    turn::Busy,
};
use crate::{
    data::{PlayerId, Root, Row},
    state::{Load, PlayerState},
    tier::{LastLogin, Residents, Tier, Wanted},
};

/// A long login is noted in SQL this many times in an active window.
const RENEWALS_PER_WINDOW: i64 = 16;

/// Counts the moves between tiers, without looking a counter up for each.
pub(super) struct MoveCounters([[Counter; 3]; 3]);

impl MoveCounters {
    pub(super) fn new() -> Self {
        let tiers = [Tier::Online, Tier::Active, Tier::Inactive];
        let counter = |from: Tier, to: Tier| {
            if from == to {
                return Counter::noop();
            }
            metrics::counter!("gamenode_tier_moves_total", "from" => from.name(), "to" => to.name())
        };
        Self(tiers.map(|from| tiers.map(|to| counter(from, to))))
    }
}

impl<S: PlayerState> Home<S> {
    pub(super) fn report_move(&self, id: PlayerId, from: Tier, to: Tier) {
        self.moves.0[from as usize][to as usize].increment(1);
        self.policy.call(|policy| policy.moved(id, from, to));
    }
}

impl<S: PlayerState> Residents for Home<S> {
    fn root(&self) -> &Root {
        &self.root
    }

    fn last_login(&self) -> Option<LastLogin> {
        self.last_login
    }

    fn let_go(&self, id: PlayerId, wanted: Wanted, asked_at: Instant) -> bool {
        let residents = self.residents.lock();
        // Without an actor, his release is already on its way.
        let Some(resident) = residents.get(&id) else { return true };
        let reason = match wanted {
            Wanted::ForLogin => Some(LoginEnd::SecondLogin),
            Wanted::ByProgram => Some(LoginEnd::Evicted),
            _ if resident.login.is_some() => return false,
            _ => None,
        };
        resident.address.do_send(LetGo { reason, asked_at });
        true
    }

    fn end_unused_logins(&self) {
        let (config, now) = (&self.services.tiers, self.services.clock.coarse_micros());
        let cap = config.max_online.map_or(usize::MAX, |cap| cap as usize);
        let idle_since = now - config.idle_timeout.as_micros() as i64;
        let residents = self.residents.lock();
        if self.least_used_micros.load(Relaxed) > idle_since && self.logins.load(Relaxed) <= cap {
            return;
        }
        let end = |login: &Login<S>, reason| {
            login.address.do_send(End {
                login: Some((login.number, Busy::new(&login.cell))),
                reason,
                reply: None,
            });
        };
        let (mut in_use, mut least_used) = (Vec::new(), now);
        for login in residents.values().filter_map(|resident| resident.login.as_ref()) {
            let used = login.cell.used_micros.load(Relaxed);
            if used <= idle_since {
                end(login, LoginEnd::Idle);
            } else {
                in_use.push((used, login));
                least_used = least_used.min(used);
            }
        }
        self.least_used_micros.store(least_used, Relaxed);
        if let Some(excess @ 1..) = in_use.len().checked_sub(cap) {
            let (oldest, ..) = in_use.select_nth_unstable_by_key(excess, |(used, _)| *used);
            oldest.iter().for_each(|(_, login)| end(login, LoginEnd::CrowdedOut));
        }
    }

    fn take_renewals(&self) -> Vec<PlayerId> {
        let now = self.services.clock.now_seconds();
        let interval = self.services.tiers.active_window.as_secs().cast_signed();
        let mut due = std::mem::take(&mut *self.unnoted_logins.lock());
        if now >= self.renewed_seconds.load(Relaxed) + interval / RENEWALS_PER_WINDOW {
            self.renewed_seconds.store(now, Relaxed);
            let residents = self.residents.lock();
            let logged_in = residents.iter().filter(|(_, resident)| resident.login.is_some());
            due = logged_in.map(|(id, _)| *id).collect();
        }
        due
    }

    fn has_policy(&self) -> bool {
        self.policy.0.is_some()
    }

    fn warmed(&self, id: PlayerId, rows: Vec<Vec<Row>>) {
        self.policy.call(|policy| match Load::state(self.root.game_tables(), id, rows) {
            Ok(state) => policy.warmed(id, &state),
            Err(error) => tracing::warn!(id, %error, "the warm-up cannot read a player"),
        });
    }

    fn moved(&self, ids: &[PlayerId], from: Tier, to: Tier) {
        ids.iter().for_each(|&id| self.report_move(id, from, to));
    }
}

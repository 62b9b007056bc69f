//! Which season of a board is open. No I/O.

use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use crate::config::Schedule;

/// Every score holds its season until the boards show it, which tells when the last has arrived.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Season {
    pub(super) number: u32,
    pub(super) opened_micros: i64,
    closes_micros: Option<i64>,
}

pub(super) struct Calendar {
    schedule: Option<Schedule>,
    seasons: RwLock<Seasons>,
}

#[derive(Default)]
struct Seasons {
    open: Arc<Season>,
    closed: Vec<Weak<Season>>,
}

impl Calendar {
    /// It is in season 0 until it learns what SQL says.
    pub(super) fn new(schedule: Option<Schedule>) -> Self {
        Self { schedule, seasons: RwLock::default() }
    }

    /// The season that takes a score at this time. It closes on the dot, without waiting for SQL:
    /// every node comes to the same number, and so does the next start.
    pub(super) fn season_at(&self, now_micros: i64) -> Arc<Season> {
        let open = self.seasons.read().open.clone();
        if open.closes_micros.is_none_or(|closes| now_micros < closes) {
            return open;
        }
        self.advance_to(open.number + 1, now_micros);
        self.seasons.read().open.clone()
    }

    /// The open season when the time was last looked at.
    pub(super) fn number(&self) -> u32 {
        self.seasons.read().open.number
    }

    /// Opens this season, unless it or a later one has opened.
    pub(super) fn advance_to(&self, number: u32, opened_micros: i64) {
        let mut seasons = self.seasons.write();
        if number > seasons.open.number {
            let closes_micros = self.schedule.as_ref().and_then(|at| at.next_micros(opened_micros));
            let open = Arc::new(Season { number, opened_micros, closes_micros });
            let closed = std::mem::replace(&mut seasons.open, open);
            seasons.closed.retain(|season| season.strong_count() > 0);
            seasons.closed.push(Arc::downgrade(&closed));
        }
    }

    /// The oldest season for which a score may still be on its way.
    pub(super) fn oldest_in_use(&self) -> u32 {
        let seasons = self.seasons.read();
        seasons.closed.iter().find_map(Weak::upgrade).map_or(seasons.open.number, |old| old.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_season_is_in_use_until_its_last_score_has_arrived() {
        let hour = 3_600_000_000;
        let calendar = Calendar::new(Some(Schedule::new("0 * * * *", "UTC").unwrap()));
        calendar.advance_to(1, 0);
        let last_score = calendar.season_at(hour - 1);
        assert_eq!((last_score.number, calendar.season_at(hour).number), (1, 2));
        assert_eq!(calendar.oldest_in_use(), 1);
        drop(last_score);
        assert_eq!(calendar.oldest_in_use(), 2);
        assert_eq!(calendar.season_at(50 * hour).number, 3, "missed closes make no empty seasons");
    }
}

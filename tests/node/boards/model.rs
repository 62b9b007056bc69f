//! A board as a plain sorted list, and every question put to both.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Bound, RangeBounds},
};

use fastrand::Rng;
use gamenode::{Board, Division, Entry, PlayerId, Score};

pub(super) const PLAYERS: PlayerId = 40;

#[derive(Clone, Debug)]
pub(super) struct Model {
    ascending: [bool; 2],
    has_subscore: bool,
    operator: &'static str,
    shared: bool,
    divided: bool,
    rows: BTreeMap<PlayerId, Row>,
    pub(super) hidden: BTreeSet<PlayerId>,
    time: u64,
}

#[derive(Clone, Debug)]
struct Row {
    id: PlayerId,
    division: u32,
    pair: [i32; 2],
    reached: u64,
    note: String,
}

/// Rank, id, score, subscore, division, percentile and metadata.
type Line = (u64, PlayerId, f64, Option<f64>, Option<Division>, f64, String);

impl Model {
    pub(super) fn new(random: &mut Rng, has_subscore: bool, divided: bool) -> Self {
        Self {
            ascending: [random.bool(), random.bool()],
            has_subscore,
            operator: random.choice(["latest", "best", "add"]).unwrap(),
            shared: random.bool(),
            divided,
            rows: BTreeMap::new(),
            hidden: BTreeSet::new(),
            time: 0,
        }
    }

    pub(super) fn settings(&self) -> String {
        let [order, subscore] =
            self.ascending.map(|up| if up { "ascending" } else { "descending" });
        let (ties, comment) = (
            if self.shared { "shared" } else { "first" },
            if self.has_subscore { "" } else { "#" },
        );
        format!(
            "order = '{order}'\n{comment}subscore_order = '{subscore}'\noperator = '{}'\n\
             ties = '{ties}'\ndivided = {}\nmetadata = true\nbucket_size = 6\n",
            self.operator, self.divided
        )
    }

    /// Takes a random score, and returns it for the real board.
    pub(super) fn submit(&mut self, id: PlayerId, random: &mut Rng) -> Score {
        self.time += 1;
        let (division, mut pair, score) = self.any_score(random);
        let mut row = Row { id, division, pair, reached: self.time, note: self.time.to_string() };
        if let Some(old) = self.rows.get(&id) {
            if self.operator == "add" {
                pair = [old.pair[0] + pair[0], old.pair[1] + pair[1]];
            }
            row = Row {
                pair,
                reached: if pair == old.pair { old.reached } else { self.time },
                ..row
            };
            if self.operator == "best" && self.order(pair) >= self.order(old.pair) {
                row = Row { division, ..old.clone() };
            }
        }
        self.rows.insert(id, row);
        score.metadata(&self.time.to_string())
    }

    pub(super) fn remove(&mut self, id: PlayerId) {
        self.rows.remove(&id);
    }

    /// Returns the closed season.
    pub(super) fn close_season(&mut self) -> Self {
        let closed = self.clone();
        self.rows.clear();
        closed
    }

    pub(super) fn size(&self) -> u64 {
        self.all().len() as u64
    }

    pub(super) fn check(&self, board: &Board, random: &mut Rng) {
        let all = self.all();
        assert_eq!(lines(&super::everybody(board)), all);

        let (id, count) = (random.i64(1..=PLAYERS), random.usize(..12));
        let own = all.iter().find(|line| line.1 == id);
        let place = board.place(id).wait().unwrap();
        assert_eq!(place.map(|at| (at.rank, at.percentile())), own.map(|line| (line.0, line.5)));
        let peers: Vec<_> =
            all.iter().filter(|line| line.4 == own.and_then(|own| own.4)).cloned().collect();
        let ranking = board.ranking(id, count).wait().unwrap();
        assert_eq!((ranking.total, lines(&ranking.top)), page(&peers, 0, count));
        assert_eq!(ranking.own.rank.map(|_| line(&ranking.own)).as_ref(), own);
        assert_eq!(board.entry(id).wait().unwrap(), ranking.own);
        let at = peers.iter().position(|line| line.1 == id);
        let around = at.map(|at| peers[at.saturating_sub(3)..peers.len().min(at + 4)].to_vec());
        assert_eq!(lines(&board.around(id, 3).wait().unwrap().entries), around.unwrap_or_default());

        let friends: Vec<_> = (0..6).map(|_| random.i64(0..=PLAYERS)).collect();
        let among = self.sorted().into_iter().filter(|row| friends.contains(&row.id));
        let among: Vec<_> = among.map(|row| self.line(row)).collect();
        assert_eq!(lines(&board.among(&friends).wait().unwrap().entries), among);

        let (division, pair, score) = self.any_score(random);
        let ahead =
            self.sorted().into_iter().filter(|row| row.division == division).filter(|row| {
                self.order(row.pair) < self.order(pair) || (row.pair == pair && !self.shared)
            });
        assert_eq!(board.rank_of(score).wait().unwrap(), ahead.count() as u64 + 1);

        let board = if self.divided { board.division(division) } else { board.clone() };
        let mut list = all;
        list.retain(|line| line.4.is_none_or(|found| found == division.into()));
        let offset = random.usize(..list.len() + 2);
        assert_eq!(board.size().wait().unwrap(), list.len() as u64);
        assert_eq!(lines(&super::everybody(&board)), list);
        let found = board.page(offset as u64, count).wait().unwrap();
        assert_eq!((found.total, lines(&found.entries)), page(&list, offset, count));
        let places = board.places(offset as u64, count).wait().unwrap();
        assert!(places.iter().map(|at| Some(at.rank)).eq(found.entries.iter().map(|at| at.rank)));

        let scores = [(); 2].map(|()| {
            let score = random.i32(-3..4).into();
            random
                .choice([Bound::Included(score), Bound::Excluded(score), Bound::Unbounded])
                .unwrap()
        });
        let scores: (Bound<f64>, _) = scores.into();
        list.retain(|line| scores.contains(&line.2));
        let found = board.between(scores, 1, count).wait().unwrap();
        assert_eq!((found.total, lines(&found.entries)), page(&list, 1, count), "{scores:?}");
    }

    fn any_score(&self, random: &mut Rng) -> (u32, [i32; 2], Score) {
        let (mut division, mut pair) = (0, [random.i32(-3..4), 0]);
        let mut score = Score::new(pair[0]);
        if self.has_subscore {
            pair[1] = random.i32(-1..2);
            score = score.subscore(pair[1]);
        }
        if self.divided {
            division = random.u32(..3);
            score = score.division(division);
        }
        (division, pair, score)
    }

    fn order(&self, pair: [i32; 2]) -> [i32; 2] {
        [0, 1].map(|part| if self.ascending[part] { pair[part] } else { -pair[part] })
    }

    fn sorted(&self) -> Vec<&Row> {
        let mut rows: Vec<_> =
            self.rows.values().filter(|row| !self.hidden.contains(&row.id)).collect();
        rows.sort_by_key(|row| (self.order(row.pair), row.reached));
        rows
    }

    fn all(&self) -> Vec<Line> {
        let mut all: Vec<_> = self.sorted().into_iter().map(|row| self.line(row)).collect();
        all.sort_by_key(|line| line.4);
        all
    }

    fn line(&self, row: &Row) -> Line {
        let mut peers = self.sorted();
        peers.retain(|peer| peer.division == row.division);
        let ranks_as = |peer: &&Row| peer.id == row.id || (self.shared && peer.pair == row.pair);
        let rank = peers.iter().position(ranks_as).unwrap() as u64 + 1;
        (
            rank,
            row.id,
            row.pair[0].into(),
            self.has_subscore.then_some(row.pair[1].into()),
            self.divided.then_some(row.division.into()),
            100.0 * rank as f64 / peers.len() as f64,
            row.note.clone(),
        )
    }
}

fn page(list: &[Line], offset: usize, count: usize) -> (u64, Vec<Line>) {
    (list.len() as u64, list.iter().skip(offset).take(count).cloned().collect())
}

fn lines(entries: &[Entry]) -> Vec<Line> {
    entries.iter().map(line).collect()
}

fn line(entry: &Entry) -> Line {
    assert_eq!(*entry.nickname, format!("p{}", entry.id));
    let Entry { rank, id, score, subscore, division, percentile, .. } = *entry;
    let note = entry.metadata.as_deref().unwrap().into();
    (rank.unwrap(), id, score.unwrap(), subscore, division, percentile.unwrap(), note)
}

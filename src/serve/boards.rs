//! The questions to a board.

use std::ops::Bound;

use super::{
    convert::{each, required, score},
    proto::{self, Answer, QueryRequest, query_request::Question, reply::Outcome},
    started::Started,
};
use crate::{Board, Division, Entry, Page, Place, error::Result, pending::Pending};

pub(super) fn query(board: &Board, request: QueryRequest) -> Result<Started> {
    let division = request.division.map(|text| text.parse::<Division>()).transpose()?;
    let in_division = division.map(|division| board.division(division));
    let board = in_division.as_ref().unwrap_or(board);
    let in_season = request.season.map(|season| board.season(season));
    let board = in_season.as_ref().unwrap_or(board);

    let lines =
        |page: Page| Answer { total: page.total, entries: each(page.entries), ..Answer::default() };
    Ok(match required(request.question, "question")? {
        Question::Place(id) => answer(board.place(id), move |place| Answer {
            total: place.map_or(0, |place| place.total),
            own: Some(place.map_or_else(|| proto::Entry { id, ..Default::default() }, Into::into)),
            ..Answer::default()
        }),
        Question::Entry(id) => {
            answer(board.entry(id), |own| Answer { own: Some(own.into()), ..Answer::default() })
        }
        Question::Ranking(near) => {
            answer(board.ranking(near.id, near.count as usize), |ranking| Answer {
                total: ranking.total,
                entries: each(ranking.top),
                own: Some(ranking.own.into()),
                ..Answer::default()
            })
        }
        Question::Page(page) => answer(board.page(page.offset, page.count as usize), lines),
        Question::Around(near) => answer(board.around(near.id, near.count as usize), lines),
        Question::Among(among) => answer(board.among(&among.ids), lines),
        Question::Between(range) => {
            let bound = |score: Option<f64>| score.map_or(Bound::Unbounded, Bound::Included);
            let scores = (bound(range.lowest), bound(range.highest));
            answer(board.between(scores, range.offset, range.count as usize), lines)
        }
        Question::Places(page) => {
            answer(board.places(page.offset, page.count as usize), |places| Answer {
                entries: each(places),
                ..Answer::default()
            })
        }
        Question::Size(_) => answer(board.size(), |total| Answer { total, ..Answer::default() }),
        Question::RankOf(given) => {
            answer(board.rank_of(score(given.score, given.subscore)), |rank| Answer {
                rank,
                ..Answer::default()
            })
        }
        Question::OpenSeason(_) => {
            answer(board.open_season(), |season| Answer { season, ..Answer::default() })
        }
    })
}

fn answer<T: Send + 'static>(
    pending: Pending<T>,
    convert: impl FnOnce(T) -> Answer + Send + 'static,
) -> Started {
    Started::from_pending(pending, |found| Outcome::Answer(convert(found)))
}

impl From<Place> for proto::Entry {
    fn from(place: Place) -> Self {
        let Place { id, rank, score, subscore, division, .. } = place;
        let division =
            if division == Division::default() { String::new() } else { division.to_string() };
        Self {
            id,
            rank,
            score,
            subscore,
            division,
            percentile: place.percentile(),
            ..Self::default()
        }
    }
}

impl From<Entry> for proto::Entry {
    fn from(entry: Entry) -> Self {
        Self {
            id: entry.id,
            rank: entry.rank.unwrap_or_default(),
            score: entry.score.unwrap_or_default(),
            subscore: entry.subscore.unwrap_or_default(),
            percentile: entry.percentile.unwrap_or_default(),
            division: entry.division.map(|division| division.to_string()).unwrap_or_default(),
            nickname: (*entry.nickname).into(),
            grade: entry.grade.as_deref().unwrap_or_default().into(),
            metadata: entry.metadata.as_deref().unwrap_or_default().into(),
        }
    }
}

//! Reading a whole board, a page at a time.

use std::{fmt, sync::Arc};

use tokio::sync::Mutex;

use super::{
    Board, Entry,
    context::{BoardContext, Seen},
    query::{Cursor, Question, Window, answer},
    sql::Record,
};
use crate::{
    error::{Error, ErrorKind, Result},
    pending::Pending,
};

const MAX_JOB_CHARS: usize = 64;

/// Goes through a board from the best down, one division after another.
///
/// In an open season each page describes its own instant, so a player who moves across the point
/// that the walk has reached is met twice or not at all. A closed season holds still.
pub struct Walk {
    board: Board,
    progress: Arc<Mutex<Progress>>,
}

struct Progress {
    /// The name of the bookmark in SQL.
    job: Option<String>,
    season: Option<u32>,
    /// Both are unknown until the first page.
    seen: Option<Seen>,
    cursor: Option<Cursor>,
}

impl Board {
    /// Begins a walk at the top.
    pub fn walk(&self) -> Walk {
        self.begin_walk(None)
    }

    /// Walks a closed [`season`](Self::season) from where the job of this name stopped.
    ///
    /// Asking for a page records in SQL that the one before is done. So after a crash the last
    /// page comes again, and nobody is left out. Until the standings are final, a page is
    /// [`Unavailable`](ErrorKind::Unavailable).
    pub fn resume_walk(&self, job: &str) -> Walk {
        self.begin_walk(Some(job.into()))
    }

    fn begin_walk(&self, job: Option<String>) -> Walk {
        let progress = Progress { job, season: self.season, seen: None, cursor: None };
        Walk { board: self.clone(), progress: Arc::new(Mutex::new(progress)) }
    }
}

impl Walk {
    /// Up to [`Board::MAX_PAGE`] more lines, or none at the end. After an error, ask again.
    pub fn next_page(&mut self) -> Pending<Vec<Entry>> {
        let (question, progress) =
            (self.board.question(None, Ok(Window::Nothing)), self.progress.clone());
        self.board
            .spawn(|board| async move { progress.lock().await.advance(&board, question?).await })
    }
}

impl Progress {
    async fn advance(
        &mut self,
        board: &BoardContext,
        mut question: Question,
    ) -> Result<Vec<Entry>> {
        let mut from = match &self.job {
            Some(job) => Cursor::Position(self.bookmark(board, job, &question).await?),
            None => self.cursor.unwrap_or(Cursor::Position(0)),
        };
        loop {
            question.window = Window::Onward { from, count: Board::MAX_PAGE as u64 };
            let (answer, seen) = match &self.seen {
                Some(seen @ Seen { ranks: Some(ranks), .. }) => {
                    (answer(&**ranks, &board.rules, &question).await?, seen.clone())
                }
                _ => board.ask(self.season, &question).await?,
            };
            let entries = board.lines(&answer, seen.season, None).await?.entries;
            if let Some((position, key)) = answer.last {
                // Erased players have no id to sort ties by, but final positions hold still.
                from =
                    if seen.frozen { Cursor::Position(position + 1) } else { Cursor::After(key) };
            }
            // A page is also empty if all of its players have been erased.
            if !entries.is_empty() || answer.last.is_none() {
                (self.season, self.seen, self.cursor) = (Some(seen.season), Some(seen), Some(from));
                return Ok(entries);
            }
        }
    }

    /// Stores how far this walk has got, or at first finds how far the last one did.
    async fn bookmark(&self, board: &BoardContext, job: &str, question: &Question) -> Result<u64> {
        if !(1..=MAX_JOB_CHARS).contains(&job.chars().count()) {
            return Err(Error::invalid(format_args!(
                "a job's name has 1 to {MAX_JOB_CHARS} characters"
            )));
        }
        let record = Record::read(&board.sql, &board.rules).await?;
        let open = record.season.max(board.rules.calendar.number());
        let season = self.season.filter(|season| *season < open && question.division.is_none());
        let rows = board.rows(season.ok_or_else(|| {
            board
                .rules
                .error(ErrorKind::Invalid, "resumes walks only through a whole closed season")
        })?);
        if rows.season > record.frozen {
            return Err(board.still_freezing(rows.season));
        }
        match self.cursor {
            Some(Cursor::Position(position)) => {
                rows.set_bookmark(job, position).await.map(|()| position)
            }
            _ => rows.bookmark(job).await,
        }
    }
}

impl fmt::Debug for Walk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").field("board", &self.board).finish_non_exhaustive()
    }
}

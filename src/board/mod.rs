//! Leaderboards. A score is a row of its player, and a board is an index over such rows.
//!
//! | Modules | Job |
//! |---|---|
//! | `handle`, `admin`, `walk`, `entry` | What the game calls, and what it gets |
//! | `boards`, `import` | Opening boards for a node, a viewer or a bulk import |
//! | `context`, `query`, `details`, `meter` | Answering from the index, the zsets or a closed season |
//! | `keeper`, `calendar` | Loading, and seasons |
//! | `follower`, `duty` | Other nodes' scores, and which node writes the zsets |
//! | `coordinator`, `live`, `moves` | Acknowledged scores on their way to the index and the zsets |
//! | `zset` | The buckets in Redis, each with its `RankActor` |
//! | `sql` | The boards' tables |
//! | `scores`, `standing`, `score`, `division` | What an update does to one player's scores |
//! | `rules`, `key`, `ranks`, `index` | The order, and the counted B+tree that keeps it |

mod admin;
mod boards;
mod calendar;
mod context;
mod coordinator;
mod details;
mod division;
mod duty;
mod entry;
mod follower;
mod handle;
mod import;
mod index;
mod keeper;
mod key;
mod live;
mod meter;
mod moves;
mod query;
mod ranks;
mod rounds;
mod rules;
mod score;
mod scores;
mod sql;
mod standing;
mod walk;
mod zset;

pub(crate) use self::{
    boards::{Boards, BoardsSetup, ViewedBoards},
    coordinator::Publish,
    import::{BoardImport, BuildProgress, fill_bound_boards, rebuild_zsets},
    live::Host,
    rules::Rules,
    scores::{BoardEvent, BoardEvents, ScoreDraft, ScoreEdit, Scores},
    standing::Standing,
    zset::check_board,
};
pub use self::{
    division::Division,
    entry::{Bucket, Entry, Page, Place, Ranking},
    handle::Board,
    score::{IntoScore, Score},
    walk::Walk,
    zset::BoardChecked,
};

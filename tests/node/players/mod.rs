//! Creating, logging in and updating players.

mod life;
mod records;
mod updates;

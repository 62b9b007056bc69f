//! SeaORM entities: a starter game ([`player`], [`item`]) and the node's own tables.

pub mod board;
pub mod edit;
pub mod import;
pub mod item;
pub mod mail;
pub mod once;
pub mod player;
pub mod presence;
pub mod ranking;
pub mod realm;
pub mod receipt;
pub mod score_notice;
pub mod seat;
pub mod seat_season;
pub mod standing;
pub mod walk;

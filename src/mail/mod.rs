//! Durable commands to players and guilds. See `docs/mail.md`.

mod counter;
mod handle;
mod postman;
mod replies;

pub use self::handle::{Letter, Mail};
pub(crate) use self::postman::Postman;

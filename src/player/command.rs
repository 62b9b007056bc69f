//! Commands, as a game defines and sends them.

use std::{
    any::{Any, TypeId},
    fmt,
    marker::PhantomData,
};

use serde::{Serialize, de::DeserializeOwned};

use super::Tx;
use crate::{
    data::{Edit, PlayerId},
    error::{Error, Result},
    inbox::{self, Address},
    state::PlayerState,
};

/// Of a command or a reply as JSON.
const MAX_JSON_BYTES: usize = 32 << 10;

/// Something to be done to a player or a guild by whichever node holds him. See [`Mail`](crate::Mail).
///
/// ```
/// use gamenode::{Command, Result, Tx, starter::Hero};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Gift {
///     gold: i64,
/// }
///
/// impl Command for Gift {
///     const NAME: &str = "gift";
///     type Target = Hero;
///     type Reply = i64;
///
///     fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> Result<i64> {
///         hero.profile.gold += self.gold;
///         Ok(hero.profile.gold)
///     }
/// }
/// ```
pub trait Command: Serialize + DeserializeOwned + 'static {
    /// What it is stored under: 1 to 64 characters. Keep it, and keep reading the old JSON, for as
    /// long as a letter may wait.
    const NAME: &str;
    /// Whom it is for.
    type Target: PlayerState;
    /// What the sender can await. An everyday refusal, such as a full guild, belongs in here.
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Runs as an update of the target.
    ///
    /// After `Err` or a panic nothing has changed, and the letter is kept as a failed one. An
    /// [`Unavailable`](ErrorKind::Unavailable) error is the exception: the letter is tried again
    /// shortly, and the later ones wait for it.
    fn apply(self, target: &mut Self::Target, tx: &mut Tx<'_>) -> Result<Self::Reply>;
}

/// A letter that has been sent, whose reply [`Mail::reply`](crate::Mail::reply) awaits.
pub struct Sent<C> {
    pub(crate) address: Address,
    pub(crate) repeat: bool,
    command: PhantomData<fn() -> C>,
}

/// Takes a command as JSON, and gives the reply as JSON.
pub(super) type Handler<S> = fn(&str, &mut S, &mut Tx<'_>) -> Result<String>;

/// A [`Command`] without its type.
pub(crate) struct CommandType {
    pub(super) name: &'static str,
    pub(super) target: TypeId,
    pub(super) handler: Box<dyn Any + Send + Sync>,
}

impl Tx<'_> {
    /// Sends a command to a player or guild, if and only if this update stands.
    ///
    /// It does not check that the target exists. It is a [`Conflict`](ErrorKind::Conflict) if this
    /// node has found his inbox full.
    pub fn send<C: Command>(&mut self, id: PlayerId, command: C) -> Result<Sent<C>> {
        let post = self.judge.post;
        let letter = post.seal(id, None, &command)?;
        post.check_room(&letter.address)?;
        self.write_row(self.root.side_table(inbox::TABLE)?, letter.row(), Edit::Insert)?;
        post.note_written_to(&letter.address);
        Ok(Sent::new(letter.address, false))
    }
}

impl<C> Sent<C> {
    pub(crate) fn new(address: Address, repeat: bool) -> Self {
        Self { address, repeat, command: PhantomData }
    }

    /// Whether the key had been used for this target, so that this stands for the earlier letter.
    pub fn is_repeat(&self) -> bool {
        self.repeat
    }
}

impl<C> fmt::Debug for Sent<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sent").field("to", &self.address.id).finish_non_exhaustive()
    }
}

impl CommandType {
    pub(crate) fn of<C: Command>() -> Self {
        let handler: Handler<C::Target> = |body, target, tx| {
            to_json("the reply", &from_json::<C>(C::NAME, body)?.apply(target, tx)?)
        };
        Self { name: C::NAME, target: TypeId::of::<C::Target>(), handler: Box::new(handler) }
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(what: &str, json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::invalid(format_args!("{what} cannot be read from JSON: {error}")))
}

pub(super) fn to_json<T: Serialize + DeserializeOwned>(what: &str, value: &T) -> Result<String> {
    let json = serde_json::to_string(value).map_err(|error| {
        Error::invalid(format_args!("{what} cannot be stored as JSON: {error}"))
    })?;
    if json.len() > MAX_JSON_BYTES {
        let (bytes, limit) = (json.len(), MAX_JSON_BYTES >> 10);
        return Err(Error::invalid(format_args!(
            "{what} takes {bytes} bytes as JSON, and the limit is {limit} KiB"
        )));
    }
    // Some values, such as NaN, are written and cannot be read again.
    from_json::<T>(what, &json).map(|_| json)
}

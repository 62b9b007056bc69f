//! Commands: how a game defines them, and how they are put into envelopes.

use std::{
    any::{Any, TypeId, type_name},
    fmt,
    marker::PhantomData,
    mem,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Tx,
    records::{self, Step},
};
use crate::{
    clock::Clock,
    config::MailConfig,
    data::{Edit, PlayerId, Root},
    error::{Error, ErrorKind, Result},
    inbox::{self, Address, Envelope},
    state::PlayerState,
};

/// The command that every node knows for every root: the steps of a patch.
const PATCH: &str = "gamenode.patch";
const MAX_NAME_CHARS: usize = 64;
const MAX_KEY_CHARS: usize = 128;
/// Of a command or a reply as JSON.
const MAX_JSON_BYTES: usize = 32 << 10;
/// How long the reply to a letter without a key is kept.
const REPLY_SECONDS: i64 = 600;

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
    name: &'static str,
    target: TypeId,
    handler: Box<dyn Any + Send + Sync>,
}

/// A root table and an id.
type Inbox = (String, PlayerId);

/// What a node needs to send and open letters. No I/O.
pub(crate) struct Post {
    pub(crate) config: MailConfig,
    epoch: i64,
    clock: Clock,
    roots: HashMap<TypeId, Arc<Root>>,
    commands: HashMap<String, HashMap<&'static str, CommandType>>,
    /// Those that updates have written to since the postman last looked.
    written_to: Mutex<HashSet<Inbox>>,
    full: Mutex<HashSet<Inbox>>,
}

impl Tx<'_> {
    /// Sends a command to a player or guild, if and only if this update stands.
    ///
    /// It does not check that the target exists. It is a [`Conflict`](ErrorKind::Conflict) if this
    /// node has found his inbox full.
    pub fn send<C: Command>(&mut self, id: PlayerId, command: C) -> Result<Sent<C>> {
        let post = self.judge.post;
        let letter = post.seal(id, None, &command)?;
        let inbox = (letter.address.root.clone(), id);
        if post.full.lock().contains(&inbox) {
            return Err(post.overflow(&letter.address));
        }
        self.write_row(self.root.side_table(inbox::TABLE)?, letter.row(), Edit::Insert)?;
        post.written_to.lock().insert(inbox);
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

impl Post {
    /// `roots` are by the type of their state.
    pub(crate) fn new(
        config: MailConfig,
        epoch: i64,
        clock: Clock,
        roots: HashMap<TypeId, Arc<Root>>,
        types: Vec<CommandType>,
    ) -> Result<Self> {
        let mut commands = HashMap::<_, HashMap<_, _>>::default();
        for command in types {
            let name = command.name;
            check_length("the name of a command", name, MAX_NAME_CHARS)?;
            if name == PATCH {
                return Err(Error::invalid(format_args!("the name {name:?} is the node's own")));
            }
            let root = roots.get(&command.target).ok_or_else(|| {
                Error::invalid(format_args!(
                    "the node was built without `.players()` for the target of the command {name:?}"
                ))
            })?;
            if commands.entry(root.name().to_owned()).or_default().insert(name, command).is_some() {
                let root = root.name();
                return Err(Error::invalid(format_args!(
                    "two commands for {root} are named {name:?}"
                )));
            }
        }
        let (written_to, full) = Default::default();
        Ok(Self { config, epoch, clock, roots, commands, written_to, full })
    }

    pub(crate) fn root_of<S: PlayerState>(&self) -> Result<&Arc<Root>> {
        self.roots.get(&TypeId::of::<S>()).ok_or_else(|| {
            let state = type_name::<S>();
            Error::invalid(format_args!("the node was built without `.players::<{state}>()`"))
        })
    }

    pub(crate) fn seal<C: Command>(
        &self,
        id: PlayerId,
        key: Option<&str>,
        command: &C,
    ) -> Result<Envelope> {
        check_length("the name of a command", C::NAME, MAX_NAME_CHARS)?;
        key.map_or(Ok(()), |key| check_length("the key of a letter", key, MAX_KEY_CHARS))?;
        let to = self.address(self.root_of::<C::Target>()?.name(), id, key);
        Ok(Envelope::new(to, C::NAME, to_json(C::NAME, command)?))
    }

    pub(crate) fn seal_patch(
        &self,
        root: &str,
        id: PlayerId,
        steps: Vec<Step>,
    ) -> Result<Envelope> {
        Ok(Envelope::new(self.address(root, id, None), PATCH, to_json("the patch", &steps)?))
    }

    pub(crate) fn knows(&self, letter: &Envelope) -> bool {
        letter.command == PATCH || self.command(letter).is_some()
    }

    pub(super) fn handler<S: PlayerState>(&self, letter: &Envelope) -> Option<Handler<S>> {
        if letter.command == PATCH {
            return Some(|body, target, tx| {
                to_json("the reply", &records::run_steps(target, tx, from_json(PATCH, body)?)?)
            });
        }
        self.command(letter)?.handler.downcast_ref().copied()
    }

    /// When a letter that ends now may be forgotten.
    pub(crate) fn expiry_seconds(&self, address: &Address) -> i64 {
        let for_key = address.senders_key().map_or(0, |_| self.config.key_time.as_secs());
        self.clock.now_seconds() + REPLY_SECONDS.max(for_key.cast_signed())
    }

    pub(crate) fn overflow(&self, Address { root, id, .. }: &Address) -> Error {
        let limit = self.config.inbox_limit;
        let message = format!("{limit} letters wait for {root} {id} already (mail.inbox_limit)");
        Error::new(ErrorKind::Conflict, message)
    }

    /// The inboxes that updates have written to since the last call.
    pub(crate) fn take_written_to(&self) -> HashSet<Inbox> {
        mem::take(&mut self.written_to.lock())
    }

    pub(crate) fn full(&self) -> HashSet<Inbox> {
        self.full.lock().clone()
    }

    pub(crate) fn note_size(&self, inbox: Inbox, letters: i64) {
        let (mut full, limit) = (self.full.lock(), self.config.inbox_limit.into());
        if letters >= limit {
            full.insert(inbox)
        } else {
            full.remove(&inbox)
        };
    }

    fn address(&self, root: &str, id: PlayerId, key: Option<&str>) -> Address {
        // A batch is inserted in the order of these tokens, which keeps a sender's letters in order.
        let stamp = || format!("{:016x}.{}", self.clock.stamp_micros(), self.epoch);
        Address { token: key.map_or_else(stamp, Address::token_of_key), root: root.into(), id }
    }

    fn command(&self, letter: &Envelope) -> Option<&CommandType> {
        self.commands.get(&letter.address.root)?.get(letter.command.as_str())
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(what: &str, json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::invalid(format_args!("{what} cannot be read from JSON: {error}")))
}

fn to_json<T: Serialize + DeserializeOwned>(what: &str, value: &T) -> Result<String> {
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

fn check_length(what: &str, text: &str, max_chars: usize) -> Result<()> {
    if (1..=max_chars).contains(&text.chars().take(max_chars + 1).count()) {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{what} must have 1 to {max_chars} characters")))
}

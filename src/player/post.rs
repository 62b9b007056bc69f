//! Puts commands into envelopes, and finds the code that opens one. No I/O.

use std::{
    any::{TypeId, type_name},
    mem,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::{
    command::{Command, CommandType, Handler, from_json, to_json},
    records::{self, Step},
};
use crate::{
    clock::Clock,
    config::MailConfig,
    data::{PlayerId, Root},
    error::{Error, ErrorKind, Result},
    inbox::{Address, Envelope},
    state::PlayerState,
};

/// The command that every node knows for every root: the steps of a patch.
pub(super) const PATCH: &str = "gamenode.patch";
const MAX_NAME_CHARS: usize = 64;
const MAX_KEY_CHARS: usize = 128;
/// How long the reply to a letter without a key is kept.
const REPLY_SECONDS: i64 = 600;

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

    /// Refuses a letter to an inbox that was full at the postman's last look.
    pub(super) fn check_room(&self, to: &Address) -> Result<()> {
        let is_full = self.full.lock().contains(&(to.root.clone(), to.id));
        if is_full { Err(self.overflow(to)) } else { Ok(()) }
    }

    pub(super) fn note_written_to(&self, to: &Address) {
        self.written_to.lock().insert((to.root.clone(), to.id));
    }

    fn command(&self, letter: &Envelope) -> Option<&CommandType> {
        self.commands.get(&letter.address.root)?.get(letter.command.as_str())
    }
}

fn check_length(what: &str, text: &str, max_chars: usize) -> Result<()> {
    if (1..=max_chars).contains(&text.chars().take(max_chars + 1).count()) {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{what} must have 1 to {max_chars} characters")))
}

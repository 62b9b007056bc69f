//! Finds the one actor of each player.

use std::{
    any::Any,
    collections::hash_map::Entry,
    sync::{
        Arc,
        atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed},
    },
};

use actix::Actor;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    Delivery, LoginEnd, Outcome, Players, Policy, Services, Tx,
    actor::{Address, Arrival, End, Host, Login, PlayerActor, Visit},
    cell::Cell,
    freeze::Freeze,
    records::Records,
    tiering::MoveCounters,
    turn::Busy,
};
use crate::{
    board::ScoreEdit,
    data::{PlayerId, Root, Row},
    error::{Error, ErrorKind, Result},
    lookups::Lookups,
    pending::Pending,
    state::PlayerState,
    threads::Threads,
    tier::{LastLogin, Residents, Tiers},
};

/// The players of one root who are in memory, or on their way in or out.
pub(crate) struct Home<S: PlayerState> {
    pub(super) root: Arc<Root>,
    pub(super) services: Arc<Services>,
    pub(super) residents: Mutex<HashMap<PlayerId, Resident<S>>>,
    pub(super) policy: Policy<S>,
    pub(super) last_login: Option<LastLogin>,
    pub(super) moves: MoveCounters,
    pub(super) login_seconds: metrics::Histogram,
    /// How many residents are logged in.
    pub(super) logins: AtomicUsize,
    /// No login was last used before this, so most sweeps need not look at any.
    pub(super) least_used_micros: AtomicI64,
    /// When SQL was last told who is logged in.
    pub(super) renewed_seconds: AtomicI64,
    /// Those who have logged in while they were in memory for an update.
    pub(super) unnoted_logins: Mutex<Vec<PlayerId>>,
    /// The ids of accounts.
    pub(super) finds: Lookups<String, Result<PlayerId>>,
    /// The rows of players who are not in memory, by table.
    pub(super) looks: Lookups<PlayerId, Result<Vec<Vec<Row>>>>,
}

pub(super) struct Resident<S: PlayerState> {
    pub(super) address: Address<S>,
    /// An actor may leave only when it has seen this many.
    visits_sent: u32,
    pub(super) login: Option<Arc<Login<S>>>,
    /// While it is newer than SQL, or may become so.
    cell: Option<Arc<Cell<S>>>,
}

/// A [`Home`] of any type of state.
pub(crate) trait AnyHome: Any + Residents {
    /// Ends every login, after the updates that are already queued.
    fn end_logins(&self, reason: LoginEnd);
    /// Changes the scores of a player, online or not.
    fn edit_scores(self: Arc<Self>, id: PlayerId, edit: ScoreEdit) -> Pending<()>;
    /// Resolves once the player can change no more, and the boards show all that he has done.
    fn freeze(&self, id: PlayerId, refusal: Error) -> Pending<()>;
    /// Its players by name.
    fn records(self: Arc<Self>, tiers: Arc<Tiers>, threads: Arc<Threads>) -> Records;
    /// Whether any of these players is in memory.
    fn holds_any(&self, ids: &[PlayerId]) -> bool;
    /// The player's nickname, if he is in memory. It is empty if he has none.
    fn nickname(&self, id: PlayerId) -> Option<Arc<str>>;
    /// Hands letters to the player's actor, if he has one.
    fn deliver(&self, id: PlayerId, delivery: Delivery);
    /// Loads a player for a moment, which applies his letters.
    fn fetch(self: Arc<Self>, id: PlayerId);
    /// How many players are in memory.
    fn len(&self) -> usize;
    /// For a node whose actors are gone: tells the holders of the remaining logins.
    fn clear(&self);
}

impl<S: PlayerState> Home<S> {
    pub(crate) fn new(
        root: Arc<Root>,
        services: Arc<Services>,
        policy: Policy<S>,
        last_login: Option<LastLogin>,
    ) -> Self {
        Self {
            root,
            residents: Mutex::default(),
            policy,
            last_login,
            moves: MoveCounters::new(),
            login_seconds: metrics::histogram!("gamenode_login_seconds"),
            logins: AtomicUsize::new(0),
            least_used_micros: AtomicI64::new(0),
            renewed_seconds: AtomicI64::new(services.clock.now_seconds()),
            unnoted_logins: Mutex::default(),
            finds: Lookups::default(),
            looks: Lookups::default(),
            services,
        }
    }

    /// Sends a visit to the player's actor, starting one if he has none.
    pub(super) fn visit(self: &Arc<Self>, id: PlayerId, visit: Visit<S>) {
        let mut residents = self.residents.lock();
        // Checked under the lock, so that a shut-down finds everybody who got in.
        if let Err(error) = self.services.check_running() {
            drop(residents);
            return visit.refuse(error);
        }
        let resident = residents.entry(id).or_insert_with(|| {
            let threads = &self.services.play_threads;
            let thread = &threads[id.cast_unsigned() as usize % threads.len()];
            let actor = PlayerActor::new(self.clone(), id);
            Resident {
                address: Arc::new(PlayerActor::start_in_arbiter(thread, |_| actor)),
                visits_sent: 0,
                login: None,
                cell: None,
            }
        });
        resident.visits_sent = resident.visits_sent.wrapping_add(1);
        let busy = resident.login.as_ref().map(|login| Busy::new(&login.cell));
        resident.address.do_send(Arrival { visit, busy });
    }

    /// Updates a player without logging him in.
    pub(super) fn update<R: Outcome + 'static>(
        self: &Arc<Self>,
        id: PlayerId,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        let services = self.services.clone();
        if let Err(error) = services.intake.admit() {
            return Pending::ready(Err(error.into()));
        }
        let (reply, pending) = Pending::channel();
        let errand = Box::new(move |host: Host<'_, S>| match host {
            Ok((actor, context)) => actor.update(edit, reply, context),
            Err(error) => services.refuse(reply, error),
        });
        self.visit(id, Visit { seen: false, errand });
        pending
    }

    pub(super) fn address_of(&self, id: PlayerId) -> Option<Address<S>> {
        Some(self.residents.lock().get(&id)?.address.clone())
    }

    pub(super) fn login_of(&self, id: PlayerId) -> Option<Arc<Login<S>>> {
        self.residents.lock().get(&id)?.login.clone()
    }

    pub(super) fn cell_of(&self, id: PlayerId) -> Option<Arc<Cell<S>>> {
        self.residents.lock().get(&id)?.cell.clone()
    }

    pub(super) fn set_cell(&self, id: PlayerId, cell: Option<Arc<Cell<S>>>) {
        if let Some(resident) = self.residents.lock().get_mut(&id) {
            resident.cell = cell;
        }
    }

    pub(super) fn set_login(&self, id: PlayerId, login: Option<Arc<Login<S>>>) {
        if let Some(resident) = self.residents.lock().get_mut(&id) {
            self.logins.fetch_add(login.is_some().into(), Relaxed);
            self.logins.fetch_sub(resident.login.is_some().into(), Relaxed);
            resident.login = login;
        }
    }

    /// Forgets an actor that holds nobody. If visits are on their way to it, it stays, and the
    /// number of the last is returned.
    pub(super) fn move_out(&self, id: PlayerId, visits_seen: u32) -> Option<u32> {
        let mut residents = self.residents.lock();
        let Entry::Occupied(resident) = residents.entry(id) else { return None };
        let visits_sent = resident.get().visits_sent;
        if visits_sent != visits_seen {
            return Some(visits_sent);
        }
        resident.remove();
        None
    }

    pub(super) fn login_ended(&self, id: PlayerId) -> Error {
        Error::new(
            ErrorKind::Closed,
            format_args!("this login of {} {id} has ended", self.root.name()),
        )
    }
}

impl<S: PlayerState> AnyHome for Home<S> {
    fn end_logins(&self, reason: LoginEnd) {
        for resident in self.residents.lock().values() {
            resident.address.do_send(End { login: None, reason, reply: None });
        }
    }

    fn edit_scores(self: Arc<Self>, id: PlayerId, edit: ScoreEdit) -> Pending<()> {
        self.update(id, |_, tx| edit(&mut tx.scores))
    }

    fn freeze(&self, id: PlayerId, refusal: Error) -> Pending<()> {
        let (reply, frozen) = Pending::channel();
        match self.residents.lock().get(&id) {
            Some(resident) => resident.address.do_send(Freeze { refusal, reply }),
            None => {
                self.services.intake.answer_in_turn(reply);
            }
        }
        frozen
    }

    fn records(self: Arc<Self>, tiers: Arc<Tiers>, threads: Arc<Threads>) -> Records {
        Players::new(self, tiers, threads).into()
    }

    fn holds_any(&self, ids: &[PlayerId]) -> bool {
        ids.iter().any(|id| self.residents.lock().contains_key(id))
    }

    fn nickname(&self, id: PlayerId) -> Option<Arc<str>> {
        let cell = self.cell_of(id)?;
        let name = self.root.nickname.map(|column| cell.state.read().part(0).cell(column));
        Some(name.as_ref().and_then(|name| name.as_text()).unwrap_or_default().into())
    }

    fn deliver(&self, id: PlayerId, delivery: Delivery) {
        if let Some(resident) = self.residents.lock().get(&id) {
            resident.address.do_send(delivery);
        }
    }

    fn fetch(self: Arc<Self>, id: PlayerId) {
        drop(self.update(id, |_, _| ()));
    }

    fn len(&self) -> usize {
        self.residents.lock().len()
    }

    fn clear(&self) {
        let residents = std::mem::take(&mut *self.residents.lock());
        for login in residents.into_values().filter_map(|resident| resident.login) {
            login.ended.set(LoginEnd::ShutDown).ok();
        }
    }
}

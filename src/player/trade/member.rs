//! One party of a trade on its way to it, behind a trait that hides the type of its state.

use std::sync::Arc;

use super::{
    Party,
    meeting::Attend,
    side::{AnySide, Side},
};
use crate::{
    data::{PlayerId, Root},
    error::{Error, Result},
    player::{
        Services,
        actor::{Host, Visit},
        cell::{Cell, Change},
        pin::Pin,
        turn::{Busy, Turn},
    },
    state::PlayerState,
};

/// Takes a member back once it is pinned.
pub(super) type Fetched = Box<dyn FnOnce(Result<Box<dyn AnyMember>>) + Send>;

pub(super) trait AnyMember: Send {
    fn services(&self) -> &Arc<Services>;
    fn root(&self) -> &Arc<Root>;
    /// Its place in the order that every node pins in.
    fn rank(&self) -> (&str, PlayerId);
    /// Its turn, if it is logged in and its actor is idle.
    fn borrow_turn(&mut self) -> Option<Box<dyn AnySide + '_>>;
    /// Its turn, while its actor is held. It fails if the login that it stands for has ended.
    fn take_turn(&mut self) -> Result<Box<dyn AnySide + '_>>;
    fn is_pinned(&self) -> bool;
    /// Pins it at once if it is logged in.
    fn pin_login(&mut self) -> Result<()>;
    /// Has its actor load and pin it.
    fn fetch(self: Box<Self>, then: Fetched);
    /// Calls the actor of a pinned member to the meeting.
    fn summon(&mut self, attend: Attend);
}

pub(super) struct Member<S: PlayerState> {
    party: Party<S>,
    cell: Option<Arc<Cell<S>>>,
    /// What the closure has made of it.
    change: Option<Change<S>>,
    busy: Option<Busy<S>>,
    pin: Option<Pin<S>>,
}

impl<S: PlayerState> Member<S> {
    pub(super) fn new(party: Party<S>) -> Self {
        if let Some((cell, _)) = &party.login {
            cell.mark_used(&party.home.services.clock);
        }
        Self { party, cell: None, change: None, busy: None, pin: None }
    }

    fn pinned(&mut self, pin: Pin<S>) {
        (self.cell, self.pin) = (Some(pin.cell.clone()), Some(pin));
    }

    /// Whether the current login, if he has one, is as good as the one that the caller named.
    fn check_login(party: &Party<S>, current: Option<u32>) -> Result<()> {
        let stands = party.login.as_ref().is_none_or(|(_, number)| current == Some(*number));
        if stands { Ok(()) } else { Err(party.home.login_ended(party.id)) }
    }
}

impl<S: PlayerState> AnyMember for Member<S> {
    fn services(&self) -> &Arc<Services> {
        &self.party.home.services
    }

    fn root(&self) -> &Arc<Root> {
        &self.party.home.root
    }

    fn rank(&self) -> (&str, PlayerId) {
        (self.root().name(), self.party.id)
    }

    fn borrow_turn(&mut self) -> Option<Box<dyn AnySide + '_>> {
        let Party { home, id, login } = &self.party;
        let current = || home.login_of(*id).map(|login| (login.cell.clone(), login.number));
        let (cell, number) = login.clone().or_else(current)?;
        let turn = Turn::borrow(self.cell.insert(cell), number)?;
        Some(Box::new(Side::new(turn, &mut self.change, &mut self.busy)))
    }

    fn take_turn(&mut self) -> Result<Box<dyn AnySide + '_>> {
        let turn = Turn::take(self.cell.as_ref().ok_or_else(Error::stopped)?);
        Self::check_login(&self.party, turn.state.login)?;
        Ok(Box::new(Side::new(turn, &mut self.change, &mut self.busy)))
    }

    fn is_pinned(&self) -> bool {
        self.pin.is_some()
    }

    fn pin_login(&mut self) -> Result<()> {
        let Party { home, id, login: named } = &self.party;
        let residents = home.residents.lock();
        let login = residents.get(id).and_then(|resident| resident.login.as_ref());
        // Numbers start again with each actor.
        let login = login
            .filter(|login| named.as_ref().is_none_or(|(cell, _)| Arc::ptr_eq(cell, &login.cell)));
        Self::check_login(&self.party, login.map(|login| login.number))?;
        // Made under the lock, so that the actor sees it before it can release him.
        let pin = login.map(|login| Pin::new(&login.cell, login.address.clone()));
        drop(residents);
        pin.into_iter().for_each(|pin| self.pinned(pin));
        Ok(())
    }

    fn fetch(mut self: Box<Self>, then: Fetched) {
        let (home, id) = (self.party.home.clone(), self.party.id);
        let errand = Box::new(move |host: Host<'_, S>| match host {
            Err(error) => then(Err(error)),
            Ok((actor, context)) => match actor.pin(context) {
                Some(pin) => {
                    self.pinned(pin);
                    then(Ok(self));
                }
                None => {
                    let retry = Box::new(move || self.fetch(then));
                    actor.waiting.get_or_insert_default().when_unpinned.push(retry);
                }
            },
        });
        home.visit(id, Visit { seen: false, errand });
    }

    fn summon(&mut self, attend: Attend) {
        if let Some(pin) = &self.pin {
            self.busy = Some(Busy::new(&pin.cell));
            pin.address.do_send(attend);
        }
    }
}

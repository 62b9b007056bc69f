//! The logins of one stream, which end with it.

use std::task::{Context, Poll};

use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};

use super::proto::{
    ChangeRequest, LoginEnded, Request, change_request::Who, login_ended::Reason, request::Call,
};
use crate::{
    error::{Error, ErrorKind, Result},
    records::{Records, Session},
};

/// Dropping it logs the player out.
pub(super) struct Login {
    pub(super) session: Session,
    pub(super) records: Records,
}

#[derive(Default)]
pub(super) struct Logins {
    current: HashMap<u64, Login>,
    ends: FuturesUnordered<BoxFuture<'static, LoginEnded>>,
    last_handle: u64,
}

impl Drop for Login {
    fn drop(&mut self) {
        drop(self.session.logout());
    }
}

impl Logins {
    /// The handles start anywhere, so that one from another stream does not name somebody here.
    pub(super) fn new() -> Result<Self> {
        let last_handle = getrandom::u64().map_err(Error::unavailable)? >> 2;
        Ok(Self { last_handle, ..Self::default() })
    }

    /// Returns its handle.
    pub(super) fn add(&mut self, login: Login) -> u64 {
        self.last_handle += 1;
        let (handle, id) = (self.last_handle, login.session.id());
        let event = move |end| LoginEnded { login: handle, id, reason: Reason::from(end).into() };
        self.ends.push(login.session.ended().map(event).boxed());
        self.current.insert(handle, login);
        handle
    }

    pub(super) fn get(&self, handle: u64) -> Result<&Login> {
        self.current.get(&handle).ok_or_else(|| {
            Error::new(ErrorKind::Closed, "this login has ended, or is another stream's")
        })
    }

    /// Fetches into the cache the players whom these requests will change.
    pub(super) fn warm_up<'a>(&self, requests: impl Iterator<Item = &'a Request>) {
        let session = |request: &Request| match &request.call {
            Some(Call::Change(ChangeRequest { who: Some(Who::Login(handle)), .. })) => {
                Some(&self.current.get(handle)?.session)
            }
            _ => None,
        };
        Session::warm_up(&Vec::from_iter(requests.filter_map(session)));
    }

    /// Takes out a login that has ended, if there is one.
    pub(super) fn next_ended(&mut self, context: &mut Context<'_>) -> Option<LoginEnded> {
        let Poll::Ready(Some(ended)) = self.ends.poll_next_unpin(context) else { return None };
        self.current.remove(&ended.login);
        Some(ended)
    }

    /// Logs everybody out.
    pub(super) fn end_all(&mut self, reason: Reason) -> impl Iterator<Item = LoginEnded> + use<> {
        self.ends.clear();
        let current = std::mem::take(&mut self.current).into_iter();
        current.map(move |(handle, login)| LoginEnded {
            login: handle,
            id: login.session.id(),
            reason: reason.into(),
        })
    }
}

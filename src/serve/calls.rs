//! Starts each request as a call of the library.

use futures_util::FutureExt;
use itertools::Itertools;

use super::{
    boards,
    convert::{self, each, required},
    logins::{Login, Logins},
    proto::{
        self, ChangeRequest, LoginRequest, LookRequest, TradeRequest, change_request,
        login_request, look_request, reply::Outcome, request::Call,
    },
    started::{Finished, Running, Started, failed},
};
use crate::{
    Board, Config, Node,
    error::{Error, ErrorKind, Result},
    records::Records,
};

/// What requests can reach.
pub(super) struct Calls {
    node: Node,
    roots: Vec<Records>,
    boards: foldhash::HashMap<String, Board>,
}

impl Calls {
    pub(super) fn new(node: &Node, config: &Config) -> Result<Self> {
        let board = |name: &String| Ok::<_, Error>((name.clone(), node.board(name)?));
        let boards = config.boards.keys().map(board).try_collect()?;
        Ok(Self { node: node.clone(), roots: node.all_records().collect(), boards })
    }

    pub(super) fn start(&self, call: Option<Call>, logins: &Logins) -> Started {
        self.try_start(call, logins).unwrap_or_else(|error| Started::Done(failed(error)))
    }

    fn try_start(&self, call: Option<Call>, logins: &Logins) -> Result<Started> {
        Ok(match required(call, "call")? {
            Call::Change(change) => {
                Started::Running(Running::Change(match required(change.who, "who")? {
                    change_request::Who::Login(handle) => {
                        logins.get(handle)?.session.patch(convert::patch(change)?)
                    }
                    change_request::Who::Id(id) => {
                        self.root(&change.root)?.patch(id, convert::patch(change)?)
                    }
                }))
            }
            Call::Query(query) => match self.boards.get(&query.board) {
                Some(board) => boards::query(board, query)?,
                None => boards::query(&self.node.board(&query.board)?, query)?,
            },
            Call::Login(login) => self.login(login)?,
            Call::Logout(logout) => {
                let done = Outcome::LoggedOut(proto::LoggedOut {});
                match logins.get(logout.login) {
                    Ok(login) => Started::from_pending(login.session.logout(), |()| done),
                    Err(_) => Started::Done(done),
                }
            }
            Call::Look(look) => self.look(look, logins)?,
            Call::Create(create) => {
                let created = self.root(&create.root)?.create(each(create.rows));
                Started::from_pending(created, |id| Outcome::Created(proto::Created { id }))
            }
            Call::Trade(trade) => self.trade(trade, logins)?,
            Call::Describe(_) => Started::Done(Outcome::Schema(self.schema())),
        })
    }

    fn root(&self, name: &str) -> Result<&Records> {
        let found = match &self.roots[..] {
            [only] if name.is_empty() => Some(only),
            roots => roots.iter().find(|records| records.root() == name),
        };
        found.ok_or_else(|| {
            let known = self.roots.iter().map(Records::root).join(", ");
            Error::new(ErrorKind::NotFound, format_args!("`root` must be one of: {known}"))
        })
    }

    fn login(&self, request: LoginRequest) -> Result<Started> {
        let records = self.root(&request.root)?.clone();
        let session = match (required(request.who, "who")?, request.sign_up.is_empty()) {
            (login_request::Who::Id(id), true) => records.login(id),
            (login_request::Who::Id(_), false) => {
                return Err(Error::invalid("`sign_up` needs an `account`, not an `id`"));
            }
            (login_request::Who::Account(account), true) => {
                records.login_by_account(&account, None)
            }
            (login_request::Who::Account(account), false) => {
                records.login_by_account(&account, Some(each(request.sign_up)))
            }
        };
        // A task of its own, so that he is logged out even if the stream has gone meanwhile.
        let login = tokio::spawn(async move { Ok(Login { session: session.await?, records }) });
        let finished = login.map(|login| match login.unwrap_or_else(|_| Err(Error::stopped())) {
            Ok(login) => Finished::Login(login),
            Err(error) => Finished::Outcome(failed(error)),
        });
        Ok(Started::Running(Running::Other(finished.boxed())))
    }

    fn look(&self, request: LookRequest, logins: &Logins) -> Result<Started> {
        let records = || self.root(&request.root).cloned();
        let (records, snapshot) = match required(request.who, "who")? {
            look_request::Who::Id(id) => (records()?, records()?.look(id).boxed()),
            look_request::Who::Account(account) => {
                let records = records()?;
                (
                    records.clone(),
                    async move { records.look(records.find(&account).await?).await }.boxed(),
                )
            }
            look_request::Who::Login(handle) => {
                let login = logins.get(handle)?;
                let player = convert::player(&login.records, login.session.snapshot());
                return Ok(Started::Done(Outcome::Player(player)));
            }
        };
        Ok(Started::later(snapshot, move |snapshot| {
            Outcome::Player(convert::player(&records, snapshot))
        }))
    }

    fn trade(&self, request: TradeRequest, logins: &Logins) -> Result<Started> {
        let party = |change: ChangeRequest| {
            let party = match required(change.who, "who")? {
                change_request::Who::Id(id) => self.root(&change.root)?.party(id),
                change_request::Who::Login(handle) => logins.get(handle)?.session.party(),
            };
            Ok::<_, Error>((party, convert::patch(change)?))
        };
        let parties = request.changes.into_iter().map(party).try_collect()?;
        let traded = |changes| Outcome::Traded(proto::Traded { changes: each(changes) });
        Ok(Started::from_pending(self.node.trade_patches(parties), traded))
    }

    fn schema(&self) -> proto::Schema {
        let root = |records: &Records| proto::RootSchema {
            name: records.root().into(),
            tables: each(records.tables().to_vec()),
        };
        let boards = self.boards.keys().cloned().sorted().collect();
        proto::Schema { roots: self.roots.iter().map(root).collect(), boards }
    }
}

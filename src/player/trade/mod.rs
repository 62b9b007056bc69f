//! One closure over several players, of any roots, as one change.
//!
//! If all are logged in and idle, the caller borrows their turns and runs it at once. Otherwise
//! their actors meet.

mod deal;
mod meeting;
mod member;
mod parties;
mod side;

use std::sync::Arc;

use itertools::Itertools;
use tokio::sync::watch;

pub(crate) use self::parties::{AnyParty, Each, States};
pub use self::parties::{IntoParty, Parties, Party};
use self::{deal::Sides, member::AnyMember, parties::Shape};
use super::{Outcome, Services, Tx};
use crate::{
    data::RowOp,
    error::{Error, Result},
    journal::Submission,
    pending::{Ack, Pending},
};

const MAX_PARTIES: usize = 256;

/// The game's closure and its caller. Returns whether the trade stands, and holds the answer.
type Job = Box<dyn FnOnce(&Services, Result<&mut Sides<'_>>) -> (bool, Ack) + Send>;

/// An admitted trade.
struct Trade {
    services: Arc<Services>,
    /// In the caller's order.
    members: Vec<Box<dyn AnyMember>>,
    job: Job,
    /// Dropping it lets the parties' actors go on.
    end: Option<watch::Sender<()>>,
}

/// A trade whose closure has run, and which SQL must judge.
struct Unjudged {
    ops: Vec<RowOp>,
    /// The last of the frames with the parties' earlier changes.
    last_frame: u64,
    ack: Ack,
    end: watch::Sender<()>,
}

/// See [`Node::trade_with`](crate::Node::trade_with).
pub(crate) fn trade<P: Shape, R: Outcome + 'static>(
    services: &Arc<Services>,
    parties: impl Parties<Shape = P>,
    edit: impl FnOnce(P::States<'_>, &mut P::Each<Tx<'_>>) -> R + Send + 'static,
) -> Pending<R::Value, R::Error> {
    let members = parties.into_members().0;
    if let Err(error) = check_members(services, &members).and_then(|()| services.intake.admit()) {
        return Pending::ready(Err(error.into()));
    }
    let (reply, pending) = Pending::channel();
    let job: Job = Box::new(move |services, sides| {
        let outcome = sides.map_err(R::Error::from).and_then(|sides| {
            deal::edit::<P, _, _>(services, sides, |states, txs| edit(states, txs).into_result())
        });
        (outcome.is_ok(), reply.hold(outcome))
    });
    Trade { services: services.clone(), members, job, end: None }.start();
    pending
}

fn check_members(services: &Arc<Services>, members: &[Box<dyn AnyMember>]) -> Result<()> {
    if !(1..=MAX_PARTIES).contains(&members.len()) {
        let count = members.len();
        return Err(Error::invalid(format_args!(
            "a trade takes 1 to {MAX_PARTIES} parties, not {count}"
        )));
    }
    for (index, member) in members.iter().enumerate() {
        let (root, id) = member.rank();
        if !Arc::ptr_eq(member.services(), services) {
            return Err(Error::invalid(format_args!(
                "{root} {id} was named through another node than the one that trades"
            )));
        }
        if members[..index].iter().any(|earlier| earlier.rank() == (root, id)) {
            return Err(Error::invalid(format_args!("{root} {id} is in the trade twice")));
        }
    }
    Ok(())
}

impl Trade {
    fn start(mut self) {
        let sides: Option<Vec<_>> = self.members.iter_mut().map(|m| m.borrow_turn()).collect();
        let (is_busy, sides) = (sides.is_none(), sides.unwrap_or_default());
        if is_busy {
            drop(sides);
            self.gather();
        } else if let Some(unjudged) = run(&self.services, self.job, Ok(sides), &mut self.end) {
            unjudged.judge(self.services, self.members);
        }
    }

    /// For when every party's actor waits.
    fn run_held(mut self) {
        let sides = self.members.iter_mut().map(|member| member.take_turn()).collect();
        if let Some(unjudged) = run(&self.services, self.job, sides, &mut self.end) {
            unjudged.judge(self.services, self.members);
        }
    }

    fn refuse(mut self, error: Error) {
        run(&self.services, self.job, Err(error), &mut self.end);
    }
}

/// Answers the caller, unless SQL must judge the trade. Then the parties stay held.
fn run(
    services: &Arc<Services>,
    job: Job,
    sides: Result<Vec<Box<dyn side::AnySide + '_>>>,
    end: &mut Option<watch::Sender<()>>,
) -> Option<Unjudged> {
    let mut sides = match sides.and_then(|sides| services.intake.check_backlog().map(|()| sides)) {
        Ok(sides) => sides,
        Err(error) => {
            services.intake.answered(1);
            job(services, Err(error)).1.release();
            return None;
        }
    };
    let (stands, mut ack) = job(services, Ok(&mut sides));
    if !stands {
        // Even an error is told after the changes that it saw.
        services.intake.submit(Submission { ack: Some(ack), admitted: true, ..Default::default() });
    } else if deal::is_sql_first(&sides) {
        let end = end.take().unwrap_or_default();
        sides.iter_mut().for_each(|side| side.hold(end.subscribe()));
        let ops = sides.iter().flat_map(|side| side.draft().ops()).cloned().collect();
        let last_frame = sides.iter().map(|side| side.last_frame()).max().unwrap_or_default();
        return Some(Unjudged { ops, last_frame, ack, end });
    } else {
        if sides.iter().any(|side| side.draft().needs().sql_commit) {
            ack = services.after_sql_commit(ack, sides.iter().map(|side| side.who()).collect());
        }
        deal::apply(services, &mut sides, false, ack);
    }
    None
}

impl Unjudged {
    fn judge(self, services: Arc<Services>, mut members: Vec<Box<dyn AnyMember>>) {
        let Self { ops, last_frame, ack, end } = self;
        let roots = members.iter().map(|member| member.root().clone());
        let verdict =
            services.commit_first(roots.unique_by(Arc::as_ptr).collect(), ops, last_frame);
        services.play_threads[0].clone().spawn(async move {
            let verdict = verdict.await;
            let turns = members.iter_mut().map(|member| member.take_turn());
            match verdict.and_then(|()| turns.collect::<Result<Vec<_>>>()) {
                Ok(mut sides) => deal::apply(&services, &mut sides, true, ack),
                Err(error) => {
                    services.intake.answered(1);
                    ack.fail(error);
                }
            }
            drop(end);
        });
    }
}

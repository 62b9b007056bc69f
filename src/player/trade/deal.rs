//! What a trade does once it has every party's turn: one closure, one change, one frame. No I/O.

use foldhash::HashSet;
use itertools::Itertools;
use smallvec::SmallVec;

use super::{parties::Shape, side::AnySide};
use crate::{
    data::{Edit, RowOp, Table, size::check_change},
    error::{Error, Result},
    journal::Submission,
    pending::Ack,
    player::{Services, Tx, cell::guarded},
};

pub(super) type Sides<'a> = [Box<dyn AnySide + 'a>];
type Few<T> = SmallVec<[T; 2]>;

/// Runs `edit` on a draft of each party, and checks them. No state is touched.
pub(super) fn edit<P: Shape, T, E: From<Error>>(
    services: &Services,
    sides: &mut Sides<'_>,
    edit: impl FnOnce(P::States<'_>, &mut P::Each<Tx<'_>>) -> Result<T, E>,
) -> Result<T, E> {
    guarded(|| {
        let (mut drafts, mut txs): (Few<_>, Vec<_>) =
            sides.iter_mut().map(|side| side.open(services)).unzip();
        let states = P::states(drafts.iter_mut().map(|draft| draft.state()));
        let value = edit(states, P::each(&mut txs))?;
        // The closure may have sorted them.
        for tx in txs {
            let owner = drafts.iter_mut().find(|draft| draft.owns(&tx));
            owner.ok_or_else(|| Error::invalid("a `Tx` belongs to its own trade"))?.compare(tx)?;
        }
        check_change(drafts.iter().flat_map(|draft| draft.ops()).map(RowOp::size_bytes).sum())?;
        Ok(value)
    })
}

/// Whether SQL must judge the trade. It need not judge a key that another party has just given up.
pub(super) fn is_sql_first(sides: &Sides<'_>) -> bool {
    let drafts = || sides.iter().map(|side| side.draft());
    if drafts().any(|draft| draft.needs().sql_verdict) {
        return true;
    }
    let taken =
        drafts().flat_map(|draft| draft.needs().free_keys.iter().map(|&op| &draft.ops()[op]));
    let mut taken = taken.peekable();
    taken.peek().is_some() && {
        let deletes = drafts().flat_map(|draft| draft.ops()).filter(|op| op.edit == Edit::Delete);
        let mut given_up: HashSet<_> = deletes.map(|op| (op.table, &op.key)).collect();
        !taken.all(|op| given_up.remove(&(op.table, &op.key)))
    }
}

/// Makes the drafts the states, at one instant for their readers, and hands the change on.
pub(super) fn apply(services: &Services, sides: &mut Sides<'_>, in_sql: bool, ack: Ack) {
    lock_all(sides);
    let (mut ops, mut events) = (Vec::new(), Vec::new());
    sides.iter_mut().for_each(|side| side.adopt(services, &mut ops, &mut events));
    sides.iter_mut().for_each(|side| side.unlock());

    let ops = if in_sql { &[] } else { &ops[..] };
    let roots: Few<&[Table]> = sides.iter().map(|side| &side.draft().root().tables[..]).collect();
    let submission =
        Submission { ops, events: &events, ack: Some(ack), admitted: true, ..Default::default() };
    let frame = services.intake.submit_across(&roots, submission);
    drop(roots);
    if !ops.is_empty() {
        sides.iter_mut().for_each(|side| side.stored_in(frame));
    }
}

/// A reader may hold one party while he waits for another, so this never waits with one locked.
fn lock_all(sides: &mut Sides<'_>) {
    while let Some((contended, _)) =
        sides.iter_mut().map(|side| side.lock(false)).find_position(|locked| !locked)
    {
        sides.iter_mut().for_each(|side| side.unlock());
        sides[contended].lock(true);
    }
}

//! The state of a player whose tables are known only at run time.

use smallvec::SmallVec;

use super::{Adopt, Describe, Diff, Load, Part, PlayerState, Rows, Stored, bare_row::BareRow};
use crate::{data::Shape, error::Result};

/// What the derive macro would make of the root's tables.
#[derive(Clone)]
pub(crate) struct BareState {
    root: BareRow,
    others: SmallVec<[BarePart; 1]>,
}

#[derive(Clone)]
enum BarePart {
    One(Option<BareRow>),
    Many(Rows<BareRow>),
}

impl PlayerState for BareState {
    /// The database describes its tables.
    fn describe(_: &mut Describe) {}

    fn load(rows: &mut Load<'_>) -> Result<Self> {
        let mut state = Self { root: rows.part()?, others: SmallVec::new() };
        while let Some(table) = rows.tables.as_slice().first() {
            state.others.push(match table.shape {
                Shape::One => BarePart::One(rows.part()?),
                Shape::Many => BarePart::Many(rows.part()?),
            });
        }
        Ok(state)
    }

    fn draft(&self) -> Self {
        self.clone()
    }

    fn diff(&mut self, before: Option<&Self>, diff: &mut Diff<'_>) -> Result<()> {
        diff.part(&mut self.root, before.map(|before| &before.root))?;
        for (index, part) in self.others.iter_mut().enumerate() {
            match (part, before.map(|before| &before.others[index])) {
                (BarePart::One(row), Some(BarePart::One(old))) => diff.part(row, Some(old)),
                (BarePart::One(row), _) => diff.part(row, None),
                (BarePart::Many(rows), Some(BarePart::Many(old))) => diff.part(rows, Some(old)),
                (BarePart::Many(rows), _) => diff.part(rows, None),
            }?;
        }
        Ok(())
    }

    fn adopt(&mut self, draft: Self, adopt: &mut Adopt<'_>) {
        adopt.part(&mut self.root, draft.root);
        for pair in self.others.iter_mut().zip(draft.others) {
            match pair {
                (BarePart::One(row), BarePart::One(new)) => adopt.part(row, new),
                (BarePart::Many(rows), BarePart::Many(new)) => adopt.part(rows, new),
                _ => unreachable!("a draft has the tables of its state"),
            }
        }
    }

    fn part(&self, index: usize) -> &dyn Stored {
        match index.checked_sub(1).map(|index| &self.others[index]) {
            None => self.root.stored(),
            Some(BarePart::One(row)) => row,
            Some(BarePart::Many(rows)) => rows,
        }
    }

    fn part_mut(&mut self, index: usize) -> &mut dyn Stored {
        match index.checked_sub(1).map(|index| &mut self.others[index]) {
            None => self.root.stored_mut(),
            Some(BarePart::One(row)) => row,
            Some(BarePart::Many(rows)) => rows,
        }
    }
}

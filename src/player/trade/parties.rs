//! How the game names the parties of a trade, and how its closure gets them back with their types.

use std::{any::Any, fmt, sync::Arc};

use super::member::{AnyMember, Member};
use crate::{
    data::PlayerId,
    player::{Home, Player, Players, cell::Cell},
    state::PlayerState,
};

/// One player or guild in a [`trade`](crate::Node::trade).
///
/// [`Players::party`] names anybody by id, and a `&Player` stands for that login.
pub struct Party<S: PlayerState> {
    pub(super) home: Arc<Home<S>>,
    pub(super) id: PlayerId,
    /// The login that must still be his when the trade runs.
    pub(super) login: Option<(Arc<Cell<S>>, u32)>,
}

impl<S: PlayerState> Players<S> {
    /// Names a player for a [`trade`](crate::Node::trade), whether he is logged in or not.
    pub fn party(&self, id: PlayerId) -> Party<S> {
        Party { home: self.home.clone(), id, login: None }
    }
}

impl<S: PlayerState> Player<S> {
    /// Names this login for a [`trade`](crate::Node::trade), which fails if it has ended by then.
    pub fn party(&self) -> Party<S> {
        let login = Some((self.cell.clone(), self.number));
        Party { home: self.home.clone(), id: self.id(), login }
    }
}

impl<S: PlayerState> fmt::Debug for Party<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Party({} {})", self.home.root.name(), self.id)
    }
}

/// A [`Party`] or a `&Player`.
pub trait IntoParty {
    /// What the closure of the trade changes.
    type State: PlayerState;

    /// Names the party.
    fn into_party(self) -> Party<Self::State>;
}

impl<S: PlayerState> IntoParty for Party<S> {
    type State = S;

    fn into_party(self) -> Self {
        self
    }
}

impl<S: PlayerState> IntoParty for &Player<S> {
    type State = S;

    fn into_party(self) -> Party<S> {
        self.party()
    }
}

/// Those who take part in a trade: a tuple of up to four of any roots, or an array or a `Vec` of
/// one root. The closure gets a `&mut` of each one's state, in the same shape.
pub trait Parties {
    #[doc(hidden)]
    type Shape: Shape;
    #[doc(hidden)]
    fn into_members(self) -> Members;
}

/// A [`Party`] of any root, whose state the closure gets as `dyn Any`.
pub(crate) struct AnyParty(Box<dyn AnyMember>);

/// The parties without their types, in the caller's order.
pub struct Members(pub(super) Vec<Box<dyn AnyMember>>);

/// The types of the parties' states, without the lifetimes of what named them.
pub trait Shape: 'static {
    /// A `&mut` of each state.
    type States<'a>;
    /// A `T` for each party.
    type Each<T>: ?Sized;

    /// Gives the drafts their types back.
    fn states<'a>(drafts: impl Iterator<Item = &'a mut dyn Any>) -> Self::States<'a>;
    /// Gives a list its length back.
    fn each<T>(list: &mut [T]) -> &mut Self::Each<T>;
}

/// The states that the closure of a trade between `P` gets.
pub(crate) type States<'a, P> = <<P as Parties>::Shape as Shape>::States<'a>;
/// An array of a `T` for each of `P`, or a slice if `P` is a `Vec`.
pub(crate) type Each<P, T> = <<P as Parties>::Shape as Shape>::Each<T>;

const SAME_SHAPE: &str = "the members were made from parties of this shape";

fn member(party: impl IntoParty) -> Box<dyn AnyMember> {
    Box::new(Member::new(party.into_party()))
}

fn typed<S: PlayerState>(draft: Option<&mut dyn Any>) -> &mut S {
    draft.and_then(|draft| draft.downcast_mut()).expect(SAME_SHAPE)
}

macro_rules! tuples {
    ($($count:literal: $($party:ident $index:tt)*;)*) => {$(
        impl<$($party: IntoParty),*> Parties for ($($party,)*) {
            type Shape = ($($party::State,)*);

            fn into_members(self) -> Members {
                Members(vec![$(member(self.$index)),*])
            }
        }

        impl<$($party: PlayerState),*> Shape for ($($party,)*) {
            type States<'a> = ($(&'a mut $party,)*);
            type Each<T> = [T; $count];

            fn states<'a>(mut drafts: impl Iterator<Item = &'a mut dyn Any>) -> Self::States<'a> {
                ($(typed::<$party>(drafts.next()),)*)
            }

            fn each<T>(list: &mut [T]) -> &mut [T; $count] {
                list.try_into().expect(SAME_SHAPE)
            }
        }
    )*};
}
tuples! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
}

impl<P: IntoParty, const N: usize> Parties for [P; N] {
    type Shape = [P::State; N];

    fn into_members(self) -> Members {
        Members(self.into_iter().map(member).collect())
    }
}

impl<S: PlayerState, const N: usize> Shape for [S; N] {
    type States<'a> = [&'a mut S; N];
    type Each<T> = [T; N];

    fn states<'a>(mut drafts: impl Iterator<Item = &'a mut dyn Any>) -> Self::States<'a> {
        std::array::from_fn(|_| typed(drafts.next()))
    }

    fn each<T>(list: &mut [T]) -> &mut [T; N] {
        list.try_into().expect(SAME_SHAPE)
    }
}

impl<P: IntoParty> Parties for Vec<P> {
    type Shape = Vec<P::State>;

    fn into_members(self) -> Members {
        Members(self.into_iter().map(member).collect())
    }
}

impl<S: PlayerState> Shape for Vec<S> {
    type States<'a> = Vec<&'a mut S>;
    type Each<T> = [T];

    fn states<'a>(drafts: impl Iterator<Item = &'a mut dyn Any>) -> Self::States<'a> {
        drafts.map(Some).map(typed).collect()
    }

    fn each<T>(list: &mut [T]) -> &mut [T] {
        list
    }
}

impl<S: PlayerState> From<Party<S>> for AnyParty {
    fn from(party: Party<S>) -> Self {
        Self(member(party))
    }
}

impl Parties for Vec<AnyParty> {
    type Shape = Members;

    fn into_members(self) -> Members {
        Members(self.into_iter().map(|party| party.0).collect())
    }
}

impl Shape for Members {
    type States<'a> = Vec<&'a mut dyn Any>;
    type Each<T> = [T];

    fn states<'a>(drafts: impl Iterator<Item = &'a mut dyn Any>) -> Self::States<'a> {
        drafts.collect()
    }

    fn each<T>(list: &mut [T]) -> &mut [T] {
        list
    }
}

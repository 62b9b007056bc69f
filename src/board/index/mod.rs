//! The in-memory index of a leaderboard: a counted B+tree, and a map from player to leaf.
//!
//! A key is `[u64; N]`, ordered word by word. Its last word is the player's id, and an id has
//! at most one key. An index holds fewer than 2³² keys.
//!
//! - `tree`: queries and updates.
//! - `balance`: keeps nodes nearly full.
//! - `node`: leaves, branches and the search within one.
//! - `leaf_map`: which leaf holds an id.
//! - `arena`: where nodes live.
//! - `builder`: bulk loading.

mod arena;
mod balance;
mod builder;
mod leaf_map;
mod node;
#[cfg(test)]
mod tests;
mod tree;

/// Places in a node. Between updates at least one is spare.
const NODE_WIDTH: usize = 64;

/// Keys in ascending order, reached by position or by id.
pub(crate) type Index<const N: usize> = tree::Tree<N, NODE_WIDTH>;

/// Builds an [`Index`] from keys in any order, faster than setting them one by one.
pub(crate) type IndexBuilder<const N: usize> = builder::Builder<N, NODE_WIDTH>;

//! A game data layer.

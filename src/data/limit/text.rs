//! Character sets, and the columns that take only certain texts.

use itertools::Itertools;
use sea_orm::prelude::Uuid;

use super::{Stored, excerpt, require};

/// Stands for all characters past the first 65,536: a character set has all of them or none.
const SUPPLEMENTARY: char = '\u{10000}';

/// A character set as the server defines it. Its `latin1`, for one, is not ISO's.
#[derive(Debug, PartialEq)]
pub(crate) struct Charset {
    name: String,
    /// By code point, up to [`SUPPLEMENTARY`].
    holds: Box<[bool]>,
    max_char_bytes: usize,
}

impl Charset {
    /// The text that a server must convert to a character set and back to reveal what it holds.
    pub(crate) fn probe() -> String {
        ('\0'..=SUPPLEMENTARY).collect()
    }

    /// `converted` is what became of the [probe](Self::probe).
    pub(crate) fn new(name: &str, max_char_bytes: usize, converted: &str) -> Self {
        let mut holds: Box<[bool]> = vec![false; SUPPLEMENTARY as usize + 1].into();
        for (sent, received) in ('\0'..=SUPPLEMENTARY).zip(converted.chars()) {
            holds[sent as usize] = sent == received;
        }
        Self { name: name.into(), holds, max_char_bytes }
    }

    /// The most that `text` takes in this character set.
    pub(super) fn size_bytes(&self, text: &str) -> Stored<usize> {
        let name = &self.name;
        match text.chars().find(|&letter| !self.holds[letter.min(SUPPLEMENTARY) as usize]) {
            Some(foreign) => Err(format!("is in {name}, which has no {foreign:?}")),
            None if name.starts_with("utf8") => Ok(text.len()),
            None => Ok(text.chars().count() * self.max_char_bytes),
        }
    }
}

pub(super) fn check_member(members: &[String], text: &str) -> Stored<()> {
    require(members.iter().any(|member| member == text), || {
        format!("holds {members:?}, not \"{}\"", excerpt(text))
    })
}

/// The server lists each member of a set once, in the order of the declaration.
pub(super) fn set(members: &[String], text: &str) -> Stored<String> {
    let chosen = || text.split(',').filter(|_| !text.is_empty());
    chosen().try_for_each(|member| check_member(members, member))?;
    Ok(members.iter().filter(|member| chosen().contains(member.as_str())).join(","))
}

pub(super) fn uuid(text: &str) -> Stored<String> {
    let uuid = Uuid::try_parse(text);
    uuid.map(|uuid| uuid.to_string())
        .map_err(|_| format!("holds a UUID, not \"{}\"", excerpt(text)))
}

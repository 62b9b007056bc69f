//! One letter, and its row. No I/O.

use crate::{
    data::{Cells, Edit, Key, PlayerId, Row, Value},
    error::{Error, ErrorKind},
};

/// An error fits its column in any script.
const MAX_ERROR_CHARS: usize = 1000;

/// How far a letter has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The nodes poll for these.
    Due = 0,
    /// Nobody holds the target, or his holder does not know the command. His next load wakes it.
    Resting = 1,
    Failed = 2,
    Applied = 3,
    Discarded = 4,
}

/// What tells one letter from all others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) token: String,
    pub(crate) root: String,
    pub(crate) id: PlayerId,
}

#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    /// Rises in the order of arrival. It is 0 until SQL has the letter.
    pub(crate) number: i64,
    pub(crate) address: Address,
    pub(crate) command: String,
    pub(crate) body: String,
    pub(crate) stage: Stage,
    pub(crate) outcome: String,
}

impl Address {
    /// The brackets keep it apart from generated tokens, and make MySQL count trailing spaces.
    pub(crate) fn token_of_key(key: &str) -> String {
        format!("[{key}]")
    }

    pub(crate) fn senders_key(&self) -> Option<&str> {
        self.token.strip_prefix('[')?.strip_suffix(']')
    }

    pub(crate) fn key(&self) -> Key {
        [self.token.as_str().into(), self.root.as_str().into(), self.id.into()]
            .into_iter()
            .collect()
    }
}

impl Envelope {
    pub(crate) fn new(address: Address, command: &str, body: String) -> Self {
        let (command, outcome) = (command.into(), String::new());
        Self { number: 0, address, command, body, stage: Stage::Due, outcome }
    }

    /// The row of a new letter.
    pub(crate) fn row(&self) -> Row {
        let text = [self.command.as_str().into(), self.body.as_str().into()];
        let rest = [Stage::Due.into(), "".into(), Value::Int(0)];
        self.address.key().into_iter().chain(text).chain(rest).collect()
    }

    pub(crate) fn applied(reply: String, expires_seconds: i64) -> Edit {
        let values = ["".into(), Stage::Applied.into(), reply.into(), expires_seconds.into()];
        Edit::Update((4..).zip(values).collect())
    }

    pub(crate) fn failed(error: &Error) -> Edit {
        Edit::Update(Cells::from_iter([(5, Stage::Failed.into()), (6, outcome_of(error))]))
    }

    /// Like `failed`, for a letter that nobody may retry.
    pub(crate) fn discarded(error: &Error, expires_seconds: i64) -> Edit {
        let values = [Stage::Discarded.into(), outcome_of(error), expires_seconds.into()];
        Edit::Update((5..).zip(values).collect())
    }

    /// Why it failed, if it did.
    pub(crate) fn failure(&self) -> Option<Error> {
        let (kind, message) = self.outcome.split_once(": ").unwrap_or_default();
        let kind = match kind {
            "NotFound" => ErrorKind::NotFound,
            "Conflict" => ErrorKind::Conflict,
            _ => ErrorKind::Invalid,
        };
        matches!(self.stage, Stage::Failed | Stage::Discarded).then(|| Error::new(kind, message))
    }
}

impl From<Stage> for Value {
    fn from(stage: Stage) -> Self {
        Self::Int(stage as i64)
    }
}

fn outcome_of(error: &Error) -> Value {
    format!("{error:?}").chars().take(MAX_ERROR_CHARS).collect::<String>().into()
}

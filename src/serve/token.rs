//! The secret that every client needs.

use std::{
    env, fmt, fs,
    io::{self, Write},
    path::Path,
    sync::Arc,
};

use subtle::ConstantTimeEq;

use crate::error::{Error, Result};

const VARIABLE: &str = "GAMENODE_TOKEN";
const MIN_CHARS: usize = 16;

/// The secret that every client sends as `authorization: Bearer TOKEN`. Printing it shows nothing.
#[derive(Clone)]
pub struct Token {
    secret: Arc<str>,
    source: Arc<str>,
}

impl Token {
    /// The secret itself.
    pub fn reveal(&self) -> &str {
        &self.secret
    }

    /// The path of its file, or the name of its environment variable.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// From the environment, else from the file, which is made if it is missing.
    pub(super) fn read_or_make(path: &Path) -> Result<Self> {
        if let Some(text) = env::var_os(VARIABLE).filter(|text| !text.is_empty()) {
            return Self::parse(&text.to_string_lossy(), VARIABLE);
        }
        let made = if path.exists() { Ok(()) } else { make_file(path) };
        let text = made.and_then(|()| fs::read_to_string(path)).map_err(|error| {
            let cure = format!("correct `token_file` under [serve], or set {VARIABLE}");
            Error::invalid(format_args!("cannot use {}: {error}; {cure}", path.display()))
        })?;
        Self::parse(&text, &path.to_string_lossy())
    }

    fn parse(text: &str, source: &str) -> Result<Self> {
        let text = text.trim();
        if text.len() < MIN_CHARS || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::invalid(format_args!(
                "the token in {source} must be at least {MIN_CHARS} printable ASCII characters, \
                 without spaces"
            )));
        }
        Ok(Self { secret: text.into(), source: source.into() })
    }

    /// The time that this takes tells nothing of how much of the token was right.
    pub(super) fn admits(&self, authorization: &[u8]) -> bool {
        authorization.split_at_checked("Bearer ".len()).is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case(b"Bearer ") && given.ct_eq(self.secret.as_bytes()).into()
        })
    }
}

/// The file appears whole or not at all, and a temporary file is for its owner alone.
fn make_file(path: &Path) -> io::Result<()> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    secret.iter().try_for_each(|byte| write!(file, "{byte:02x}"))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        // Another server has just made it.
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        persisted => Ok(persisted.map(drop)?),
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}

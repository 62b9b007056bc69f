//! The address of a store, which never prints its password.

use std::{fmt, path::Path, str::FromStr};

use serde::Deserialize;

use super::Faults;
use crate::error::{Error, Result};

/// The URL of a database or of Redis. Printing it hides the password.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ServerUrl(String, Option<Faults>);

impl ServerUrl {
    pub(crate) fn sqlite(path: &Path) -> Self {
        let path = path.to_string_lossy().replace('%', "%25").replace('?', "%3F");
        Self(format!("sqlite://{path}"), None)
    }

    /// The same database as a test's, which never waits for the disk and can be made to fail.
    pub(crate) fn for_a_test(self) -> Self {
        Self(self.0, Some(Faults::default()))
    }

    /// Only a test's database has them.
    pub(crate) fn faults(&self) -> Option<&Faults> {
        self.1.as_ref()
    }

    pub(crate) fn scheme(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// For a file of settings. The options go too, because they may hold a password.
    #[cfg(feature = "generate")]
    pub(crate) fn without_password(&self) -> String {
        let Ok(mut url) = url::Url::parse(&self.0) else { return self.to_string() };
        url.set_query(None);
        url.set_password(None).map_or_else(|()| self.to_string(), |()| url.into())
    }

    /// The whole URL, for a client library only.
    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for ServerUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.starts_with("sqlite:") {
            return Ok(Self(text.into(), None));
        }
        // An `@` after the host means that a `/`, `?` or `#` in the password ended it early, and
        // the client would then report a piece of the password as the host or the database.
        let problem = match url::Url::parse(text) {
            Ok(url) if url.cannot_be_a_base() => "it has no `://`".into(),
            Ok(url) if url[url::Position::BeforePath..].contains('@') => "a stray `@`".into(),
            Ok(_) => return Ok(Self(text.into(), None)),
            Err(error) => error.to_string(),
        };
        Err(Error::invalid(format_args!(
            "not a URL ({problem}); write it as mysql, redis or sqlite, then `://`, and \
             percent-encode any `/`, `?`, `#` or `%` in the password"
        )))
    }
}

impl TryFrom<String> for ServerUrl {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Options may hold a password too.
        f.write_str(&redact(self.0.split('?').next().unwrap_or_default()))
    }
}

impl fmt::Debug for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// Hides the credentials of any URL in `text`, however malformed.
pub(super) fn redact(text: &str) -> String {
    match (text.find("://"), text.rfind('@')) {
        (Some(scheme_end), Some(at)) if scheme_end < at => {
            format!("{}://***{}", &text[..scheme_end], &text[at..])
        }
        _ => text.into(),
    }
}

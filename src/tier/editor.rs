//! The safe way for other programs to write to a player's rows.

use std::{fmt, sync::Arc, time::Duration};

use super::Holds;
use crate::{
    config::Config,
    data::PlayerId,
    error::{Error, ErrorKind},
    pending::Pending,
    threads::Threads,
};

/// Lets a program that is not a node edit the players of one root in SQL.
///
/// It needs the database only, and works whether nodes are running or not. Cloning it is cheap.
///
/// ```no_run
/// # use std::time::Duration;
/// # use gamenode::{Config, Editor};
/// # async fn refund() -> gamenode::Result<()> {
/// let editor = Editor::connect(&Config::from_env()?, "player").await?;
/// let hold = editor.hold(42, Duration::from_secs(60)).await?;
/// // Change his rows, with any client.
/// hold.release().await
/// # }
/// ```
#[derive(Clone)]
pub struct Editor {
    holds: Arc<Holds>,
    threads: Arc<Threads>,
}

/// A player whom no node can load. SQL has every update of his that was acknowledged.
///
/// If it is dropped without a [`release`](Self::release), he stays held until its time is up.
#[must_use = "the player cannot log in until the hold is released or runs out"]
#[derive(Debug)]
pub struct Hold {
    editor: Editor,
    id: PlayerId,
    token: i64,
}

impl Editor {
    /// Connects to the database of `config`. `root` is the players' root table.
    pub fn connect(config: &Config, root: &str) -> Pending<Self> {
        let name = root.to_owned();
        Threads::launch(config.clone(), 0, |config, threads| async move {
            Ok(Self { holds: Arc::new(Holds::open(&config, name).await?), threads })
        })
    }

    /// Holds a player for `time` at most. If he is logged in, that login ends with
    /// [`Evicted`](crate::LoginEnd::Evicted).
    pub fn hold(&self, id: PlayerId, time: Duration) -> Pending<Hold> {
        let editor = self.clone();
        Pending::spawn(&self.threads.store, async move {
            let token = editor.holds.hold(id, time).await?;
            Ok(Hold { editor, id, token })
        })
    }

    /// Makes a player inactive after his rows were edited without a hold, so that his next login
    /// reads them from SQL. If he is logged in, that login ends.
    pub fn evict(&self, id: PlayerId) -> Pending<()> {
        let editor = self.clone();
        Pending::spawn(&self.threads.store, async move { editor.holds.evict(id).await })
    }
}

impl Hold {
    /// Lets the player log in again. His next login sees the edit.
    ///
    /// If the hold has run out, he is evicted and the error is a [`Conflict`](ErrorKind::Conflict):
    /// a node may have written over the edit.
    pub fn release(self) -> Pending<()> {
        Pending::spawn(&self.editor.threads.store.clone(), async move {
            let Self { editor, id, token } = self;
            if editor.holds.release(id, token, i64::MAX).await? {
                return Ok(());
            }
            editor.holds.evict(id).await?;
            let message = format!(
                "the hold on {} {id} ran out before it was released, so the game may have written \
                 over the edit; check his rows, and hold him for longer",
                editor.holds.name
            );
            Err(Error::new(ErrorKind::Conflict, message))
        })
    }
}

impl fmt::Debug for Editor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor").field("root", &self.holds.name).finish_non_exhaustive()
    }
}

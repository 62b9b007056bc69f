//! Takes players into memory, and lets them go.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Tiers, presence::Presence};
use crate::{
    data::{PlayerId, Root, Row, Table},
    error::{Error, ErrorKind, Result},
    hashes::Version,
    pending::Reply,
    store::{Query, Select},
};

/// Asks for a player's rows, which the asker then holds.
pub(crate) struct Claim {
    pub(crate) root: Arc<Root>,
    pub(crate) id: PlayerId,
    /// Whether he is logging in, and not just being worked on.
    pub(crate) seen: bool,
    pub(crate) reply: Reply<Loaded>,
}

/// Gives up a player whose changes are all in SQL.
pub(crate) struct Release {
    pub(crate) root: Arc<Root>,
    pub(crate) id: PlayerId,
    /// What his hashes carry, if they are current.
    pub(crate) version: Option<Version>,
    pub(crate) seen_seconds: i64,
    pub(crate) reply: Reply<()>,
}

pub(crate) struct Loaded {
    /// For each of the game's tables.
    pub(crate) rows: Vec<Vec<Row>>,
    pub(crate) scores: Vec<Row>,
    /// The version of his hashes, if he came from them.
    pub(crate) version: Option<Version>,
    pub(crate) seen_seconds: i64,
}

/// Each player's rows by table. A row that cannot be read fails only its own player.
pub(super) type RowsByPlayer = HashMap<PlayerId, Result<Vec<Vec<Row>>>>;

impl Tiers {
    /// `claims` are of one root.
    pub(super) async fn claim(&self, root: &Root, claims: Vec<Claim>) {
        let wanted: Vec<_> = claims.iter().map(|claim| (claim.id, claim.seen)).collect();
        let mut loaded = self.load(root, &wanted).await;
        for Claim { id, reply, .. } in claims {
            let missing = || {
                Error::new(ErrorKind::NotFound, format_args!("there is no {} {id}", root.name()))
            };
            reply.send(match &mut loaded {
                Ok(loaded) => loaded.remove(&id).unwrap_or_else(|| Err(missing())),
                // A claim that may have committed changes nothing that a caller can see.
                Err(error) if error.kind() == ErrorKind::Unknown => Err(Error::unavailable(error)),
                Err(error) => Err(error.clone()),
            });
        }
    }

    async fn load(
        &self,
        root: &Root,
        wanted: &[(PlayerId, bool)],
    ) -> Result<HashMap<PlayerId, Result<Loaded>>> {
        let ids: Vec<PlayerId> = wanted.iter().map(|(id, _)| *id).sorted().collect();
        let txn = self.seat.sql.begin().await?;
        let known = Presence::fetch(&txn, root, &ids).await?;
        let mut cached = self.read_hashes(root, &known).await;
        let uncached: Vec<_> = ids.iter().copied().filter(|id| !cached.contains_key(id)).collect();
        let mut stored = read_players(&txn, root, &uncached).await?;
        metrics::counter!("gamenode_loads_total", "from" => "redis").increment(cached.len() as u64);
        metrics::counter!("gamenode_loads_total", "from" => "sql").increment(stored.len() as u64);

        let mut scores: RowsByPlayer = ids.iter().map(|&id| (id, Ok(Vec::new()))).collect();
        if let Some(select) = self.rules.select_scores(root) {
            read_table(&txn, root.scores_table(), &select, &ids, &mut scores).await?;
        }

        let known: HashMap<_, _> = known.into_iter().map(|player| (player.id, player)).collect();
        let (mut loaded, mut held) = (HashMap::default(), Vec::new());
        let now = self.clock.now_seconds();
        for &(id, seen) in wanted {
            let before = known.get(&id);
            let (rows, version) = match (cached.remove(&id), stored.remove(&id)) {
                (Some(rows), _) => (Ok(rows), before.and_then(|before| before.version)),
                (None, Some(rows)) => (rows, None),
                (None, None) => continue,
            };
            let seen_seconds =
                if seen { now } else { before.map_or(0, |before| before.seen_seconds) };
            let scores = scores.remove(&id).unwrap_or(Ok(Vec::new()));
            let player = rows.and_then(|rows| {
                Ok(Loaded {
                    rows,
                    scores: scores?.pop().unwrap_or_default(),
                    version,
                    seen_seconds,
                })
            });
            if player.is_ok() {
                held.push(Presence { id, holder: self.seat.epoch, version: None, seen_seconds });
            }
            loaded.insert(id, player);
        }
        if !held.is_empty() {
            Presence::store(&txn, root, held).await?;
            self.seat.commit(txn).await?;
        }
        Ok(loaded)
    }

    /// The players whose hashes are current. While Redis is down, nobody's are.
    pub(super) async fn read_hashes(
        &self,
        root: &Root,
        players: &[Presence],
    ) -> HashMap<PlayerId, Vec<Vec<Row>>> {
        let Some(hashes) = &self.hashes else { return HashMap::default() };
        let versions: Vec<_> =
            players.iter().filter_map(|player| Some((player.id, player.version?))).collect();
        let found = hashes.read(root, &versions).await.unwrap_or_default();
        versions.iter().zip(found).filter_map(|((id, _), rows)| Some((*id, rows?))).collect()
    }

    /// `releases` are of one root.
    pub(super) async fn release(&self, root: &Root, releases: Vec<Release>) {
        let free = releases.iter().map(|&Release { id, version, seen_seconds, .. }| Presence {
            id,
            holder: 0,
            version,
            seen_seconds,
        });
        let free = free.collect();
        let outcome = self.store_presence(root, free).await;
        releases.into_iter().for_each(|release| release.reply.send(outcome.clone()));
    }

    pub(super) async fn store_presence(&self, root: &Root, players: Vec<Presence>) -> Result<()> {
        let txn = self.seat.sql.begin().await?;
        Presence::store(&txn, root, players).await?;
        self.seat.commit(txn).await
    }
}

/// Reads from SQL those of `ids` who exist.
pub(super) async fn read_players(
    db: &impl Query,
    root: &Root,
    ids: &[PlayerId],
) -> Result<RowsByPlayer> {
    let mut players: RowsByPlayer = ids.iter().map(|&id| (id, Ok(Vec::new()))).collect();
    for table in root.game_tables() {
        let ids: Vec<PlayerId> = players.keys().copied().sorted().collect();
        read_table(db, table, &Select::table(table, "TRUE", Vec::new()), &ids, &mut players)
            .await?;
        players.retain(|_, tables| !tables.as_ref().is_ok_and(|tables| tables[0].is_empty()));
    }
    Ok(players)
}

/// Adds one table to each of `players`.
async fn read_table(
    db: &impl Query,
    table: &Table,
    select: &Select,
    ids: &[PlayerId],
    players: &mut RowsByPlayer,
) -> Result<()> {
    players.values_mut().flatten().for_each(|tables| tables.push(Vec::new()));
    for found in select.fetch(db, ids).await? {
        let owner = Select::read_id(&found, table.layout.owner.into())?;
        let Some(player) = players.get_mut(&owner) else { continue };
        match (player.as_mut().map(|tables| tables.last_mut()), Select::read_row(table, &found)) {
            (Ok(Some(rows)), Ok(row)) => rows.push(row),
            (_, Err(error)) => *player = Err(error.during(format_args!("player {owner}"))),
            _ => {}
        }
    }
    Ok(())
}

//! The log of what operators have done to players.

use gamenode_entities::edit;
pub use gamenode_entities::edit::Model as Edit;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::{
    clock::Clock,
    config::Config,
    data::{PlayerId, Value},
    error::{Error, Result},
    pending::Pending,
    store::{Query, Sql},
};

/// Fits MySQL's `TEXT` in any script.
const MAX_TEXT_CHARS: usize = 16_000;

/// One player's lines in `gamenode_edits`.
///
/// A line is written before its act and completed after it, so no act goes unlogged.
#[derive(Clone, Debug)]
pub struct EditLog {
    config: Config,
    root: String,
    id: PlayerId,
}

impl EditLog {
    /// The log of the player `id` of the table `root`.
    pub fn new(config: &Config, root: &str, id: PlayerId) -> Self {
        Self { config: config.clone(), root: root.into(), id }
    }

    /// Logs an act that is about to begin, with the outcome "unknown".
    pub fn begin(&self, operator: &str, action: &str, reason: &str) -> Pending<Edit> {
        self.write(Edit {
            root: self.root.clone(),
            player: self.id,
            begun_micros: Clock::default().now_micros(),
            operator: operator.into(),
            action: action.into(),
            reason: reason.into(),
            outcome: "unknown".into(),
        })
    }

    /// Says what came of it. The line is written again if the act has erased it.
    pub fn finish(&self, edit: Edit, outcome: &str) -> Pending<Edit> {
        self.write(Edit { outcome: outcome.into(), ..edit })
    }

    /// All of his lines, the oldest first.
    pub fn list(&self) -> Pending<Vec<Edit>> {
        let his = edit::Entity::find()
            .filter(edit::Column::Root.eq(&self.root))
            .filter(edit::Column::Player.eq(self.id))
            .order_by_asc(edit::Column::BegunMicros);
        super::run(&self.config, |config| async move {
            Ok(his.all(connect(&config).await?.orm()).await?)
        })
    }

    fn write(&self, edit: Edit) -> Pending<Edit> {
        super::run(&self.config, |config| async move {
            let Edit { root, player, begun_micros, operator, action, reason, outcome } = &edit;
            let key = [root.as_str().into(), (*player).into(), (*begun_micros).into()];
            let cut = |text: &String| text.chars().take(MAX_TEXT_CHARS).collect::<String>();
            let texts = [operator, action, reason, outcome].map(|text| Value::from(cut(text)));
            let replace = "REPLACE INTO gamenode_edits (root, player, begun_micros, operator, \
                           action, reason, outcome) VALUES (?, ?, ?, ?, ?, ?, ?)";
            let sql = connect(&config).await?;
            sql.write(&[(replace, &[&key[..], &texts].concat())]).await?;
            tracing::info!(root, player, ?operator, ?action, ?outcome, "an operator's edit");
            Ok(edit)
        })
    }
}

async fn connect(config: &Config) -> Result<Sql> {
    let url = &config.database_url;
    let sql = Sql::connect_existing(url).await?;
    if sql.describe("gamenode_edits").await?.is_none() {
        return Err(Error::invalid(format_args!(
            "{url} has no log of edits; run `gamenode migrate`"
        )));
    }
    Ok(sql)
}

//! Sub-agents' errands. Each is a message in a lane of its own, whose name is also the message's key.

use rusqlite::params;

use super::sql::{Sql, json};
use super::{Change, Result, Store};
use crate::message::*;

/// Errands that start together or not at all.
pub struct Batch {
    pub errands: Vec<(Inbound, ModelChoice)>,
    pub audience: Audience,
    pub home: LaneId,
    pub root: InboxId,
    pub most_running: u32,
    pub most_per_request: u32,
}

pub enum Started {
    Now,
    /// Before a restart.
    Earlier,
    /// With how many are running.
    TooManyAtOnce(usize),
    TooManyInAll,
}

impl Store {
    pub async fn start_errands(&self, batch: Batch) -> Result<Started> {
        let lanes: Vec<LaneId> = batch.errands.iter().map(|(inbound, _)| LaneId::new(&inbound.key)).collect();
        let watchers = self.watchers.clone();
        let wake = move || lanes.iter().for_each(|lane| watchers.tell_of_lane(lane));
        self.submit(true, move |sql| start(sql, batch), wake).await
    }

    /// None for one whose row has been deleted.
    pub async fn errand(&self, platform: &PlatformName, lane: &LaneId) -> Result<Option<(InboxId, Fate)>> {
        let select = "SELECT id, fate FROM inbox WHERE platform = $1 AND account = '' AND event_key = $2";
        let (platform, lane) = (platform.clone(), lane.clone());
        self.read(move |sql| sql.first(select, params![platform, lane], |row| row.try_into())).await
    }

    /// Whether a message has a fate, and whether it was stopped.
    pub async fn is_over_or_stopped(&self, message: InboxId) -> Result<(bool, bool)> {
        let select = "SELECT fate <> 'pending', stopped FROM inbox WHERE id = $1";
        self.read(move |sql| Ok(sql.first(select, params![message], |row| row.try_into())?.unwrap_or((true, false))))
            .await
    }

    /// The last reply with words in a lane's conversation, or the note that came after it.
    pub async fn last_words(&self, lane: &LaneId) -> Result<Option<Event>> {
        let select = "SELECT body FROM events WHERE conversation = (SELECT conversation FROM lanes WHERE id = $1)
            AND (body LIKE '{\"note\"%' OR body -> 'replied' ->> 'text' <> '') ORDER BY seq DESC LIMIT 1";
        let lane = lane.clone();
        self.read(move |sql| sql.first(select, params![lane], |row| json(row, 0))).await
    }
}

fn start(sql: &Sql, batch: Batch) -> Result<Started> {
    let Batch { errands, audience, home, root, most_running, most_per_request } = batch;
    let count = |select: &str, name: &str| sql.one(select, params![name], |row| row.get::<_, u32>(0));
    let first = errands.first().map_or("", |(inbound, _)| inbound.key.as_str());
    // The lane outlasts its message's row.
    if count("SELECT COUNT(*) FROM lanes WHERE id = $1", first)? > 0 {
        return Ok(Started::Earlier);
    }
    let so_far = count("SELECT COUNT(*) FROM lanes WHERE id > $1 AND id < $1 || 'z'", &home.errands_for(root))?;
    let running = "SELECT COUNT(*) FROM inbox WHERE fate = 'pending' AND lane > $1 AND lane < $1 || 'z'";
    let running = count(running, &home.errand_prefix())? as usize;
    if so_far as usize + errands.len() > most_per_request as usize {
        return Ok(Started::TooManyInAll);
    }
    if running + errands.len() > most_running as usize {
        return Ok(Started::TooManyAtOnce(running));
    }
    for (inbound, choice) in errands {
        let (lane, at) = (LaneId::new(&inbound.key), Recipient { reply_to: None, ..inbound.recipient() });
        Change::OpenLane { lane: lane.clone(), audience: audience.clone(), at }.write(sql)?;
        Change::Choose { lane: lane.clone(), choice }.write(sql)?;
        Change::Inject { lane, inbound }.write(sql)?;
    }
    Ok(Started::Now)
}

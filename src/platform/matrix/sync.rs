//! The sync loop. Its position is stored after the events before it, so a crash can only repeat some.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::timeline::{Reader, event_filter};
use super::{Matrix, decode};
use crate::message::{Cursors, Inbound, Inbox};
use crate::platform::kit::web::PATIENCE;
use crate::platform::{Fault, LinkError, Platform};

const SINCE: &str = "since";
/// A room is passed over after this many failures in a row, so that it cannot hold up the others for ever.
const MOST_FAILURES: u32 = 4;
const LEAST_GRACE: Duration = Duration::from_secs(5);

pub async fn listen(matrix: &Matrix, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let identity = matrix.identify().await?;
    let (account, me) = (&identity.account, identity.account.as_str());
    let nothing = json!({"not_types": ["*"]});
    let room = json!({"timeline": event_filter(me), "state": nothing, "ephemeral": nothing, "account_data": nothing});
    let filter = json!({"presence": nothing, "account_data": nothing, "room": room}).to_string();
    let advance = |since: &str| inbox.advance(account, Cursors::from([(SINCE.into(), since.into())]));
    let mut since = match inbox.cursors(account).await?.remove(SINCE) {
        Some(since) => since,
        None => {
            let since = matrix.skip_history(&filter).await?;
            advance(&since).await?;
            since
        }
    };
    let mut reader = Reader { api: &matrix.api, me, rooms: HashMap::new() };
    // The first sync does not wait, so that a working link is known at once.
    let mut batch = matrix.sync(&filter, Some(&since), 0).await?;
    inbox.connected(&identity).await;
    loop {
        let mut events = Vec::new();
        for (id, _) in rooms(&batch, "leave") {
            reader.rooms.remove(id);
        }
        for (id, news) in rooms(&batch, "join") {
            events.extend(matrix.contain(id, reader.timeline(id, &news["timeline"], &since).await)?);
        }
        for (id, _) in rooms(&batch, "invite") {
            events.extend(matrix.contain(id, reader.invitation(id).await)?);
        }
        if !events.is_empty() {
            inbox.accept(account, events).await?;
        }
        let next = next_batch(&batch)?;
        if next != since {
            advance(&next).await?;
            since = next;
        }
        batch = matrix.sync(&filter, Some(&since), matrix.poll_seconds).await?;
    }
}

fn rooms<'a>(batch: &'a Value, section: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    batch["rooms"][section].as_object().into_iter().flatten()
}

fn next_batch(batch: &Value) -> Result<String, Fault> {
    let next = batch["next_batch"].as_str().map(str::to_owned);
    next.ok_or_else(|| Fault::outage(super::KIND.title, "its sync has no position"))
}

impl Matrix {
    async fn sync(&self, filter: &str, since: Option<&str>, seconds: u32) -> Result<Value, Fault> {
        let wait = Duration::from_secs(seconds.into());
        let patience = if wait.is_zero() { PATIENCE * 4 } else { wait + wait.clamp(LEAST_GRACE, PATIENCE) };
        let timeout = wait.as_millis().to_string();
        let query = [("filter", Some(filter)), ("since", since), ("timeout", Some(&timeout))];
        self.api.call(|| self.api.request(Method::GET, &["sync"]).query(&query).timeout(patience)).await
    }

    /// Takes up the invitations that wait, and returns a position after all that their rooms hold.
    async fn skip_history(&self, filter: &str) -> Result<String, Fault> {
        let first = self.sync(filter, None, 0).await?;
        let mut since = next_batch(&first)?;
        for (id, _) in rooms(&first, "invite") {
            self.contain(id, self.api.join(id).await.map(|()| Vec::new()))?;
        }
        if rooms(&first, "invite").next().is_some() {
            let second = self.sync(filter, Some(&since), 0).await?;
            for (id, _) in rooms(&second, "invite") {
                self.contain(id, self.api.join(id).await.map(|()| Vec::new()))?;
            }
            since = next_batch(&second)?;
        }
        Ok(since)
    }

    /// Turns one room's lasting trouble into a fate.
    fn contain(&self, room: &str, read: Result<Vec<Inbound>, Fault>) -> Result<Vec<Inbound>, Fault> {
        let mut failures = self.failures.lock();
        let problem = match read {
            Ok(events) => {
                failures.remove(room);
                return Ok(events);
            }
            Err(Fault::Refused(problem)) => problem,
            Err(Fault::Passing(problem)) => {
                let count = failures.entry(room.into()).or_default();
                *count = count.saturating_add(1);
                if *count < MOST_FAILURES {
                    return Err(Fault::Passing(problem));
                }
                problem
            }
            Err(fault) => return Err(fault),
        };
        tracing::warn!(%room, "a Matrix room is passed over: {}", problem.cause);
        Ok(vec![decode::missed(room, format!("news of a room that cannot be joined or read ({})", problem.cause))])
    }
}

//! Reading what was written before.

use jiff::Timestamp;
use serde_json::Value;

use super::api::{Api, Arguments};
use super::decode;
use crate::platform::Fault;
use crate::platform::kit::Loose;
use crate::platform::team::{Event, Found, Source, text_of};

const PAGE: &str = "200";
const MOST_PAGES: usize = 10;

impl Api {
    pub async fn channels(&self) -> Result<Found, Fault> {
        let arguments = [("types", "im,mpim,private_channel,public_channel"), ("exclude_archived", "true")];
        let channels = self.pages("users.conversations", &arguments, "channels", |_| false).await?;
        let more = channels.iter().filter_map(|channel| text_of(&channel["id"])).map(Source::Channel).collect();
        Ok(Found { more, ..Found::default() })
    }

    /// The history leaves replies out. So it is read from before `since` too, for the threads that have new ones.
    pub async fn channel_since(&self, channel: &str, since: Timestamp) -> Result<Found, Fault> {
        let is_new = |ts: &Value| decode::time(ts).is_some_and(|at| at > since);
        let is_enough = |last: &Value| !is_new(&last["ts"]);
        let messages = self.pages("conversations.history", &[("channel", channel)], "messages", is_enough).await?;
        let roots =
            messages.iter().filter(|root| is_new(&root["latest_reply"])).filter_map(|root| text_of(&root["ts"]));
        let more = roots.map(|root| Source::Thread { channel: channel.to_owned(), root }).collect();
        Ok(Found { events: events(channel, &messages, since), more })
    }

    pub async fn thread_since(&self, channel: &str, root: &str, since: Timestamp) -> Result<Found, Fault> {
        let oldest = format!("{}.{:06}", since.as_second(), since.subsec_microsecond());
        let arguments = [("channel", channel), ("ts", root), ("oldest", &oldest)];
        let messages = self.pages("conversations.replies", &arguments, "messages", |_| false).await?;
        Ok(Found { events: events(channel, &messages, since), ..Found::default() })
    }

    /// Outside a thread, a message is its own `root`.
    pub async fn message(&self, channel: &str, root: &str, ts: &str) -> Result<Option<Value>, Fault> {
        let arguments = [("channel", channel), ("ts", root), ("oldest", ts), ("inclusive", "true"), ("limit", "2")];
        let said = self.call("conversations.replies", &arguments).await?;
        Ok(said["messages"].items().iter().find(|message| message["ts"] == ts).cloned())
    }

    async fn pages(
        &self,
        method: &str,
        arguments: &Arguments<'_>,
        list: &str,
        is_enough: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, Fault> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        for _ in 0..MOST_PAGES {
            let paging = [("limit", PAGE), ("cursor", cursor.as_str())];
            let page = self.call(method, &[arguments, paging.as_slice()].concat()).await?;
            all.extend(page[list].items().iter().cloned());
            match text_of(&page["response_metadata"]["next_cursor"]).filter(|_| !all.last().is_some_and(&is_enough)) {
                Some(next) => cursor = next,
                None => return Ok(all),
            }
        }
        tracing::warn!("slack: catching up stops after {} {list} of {method}", all.len());
        Ok(all)
    }
}

fn events(channel: &str, messages: &[Value], since: Timestamp) -> Vec<Event> {
    let events = messages.iter().filter_map(|message| decode::message(channel, message));
    events.flat_map(|event| event.with_edit_since(since)).collect()
}

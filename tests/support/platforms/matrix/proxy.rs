//! Stands between the bot and Synapse, to cause faults and to learn which events the people should read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;

use super::{SYNAPSE, act, client};
use crate::support::platforms::{Place, Seen, Who};
use crate::support::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    Cut,
    Silence,
    /// The next sync is from the first position.
    Rewind,
    Throttle,
    LoseReceipt,
}

#[derive(Default)]
pub struct World {
    pub people: HashMap<Who, Value>,
    pub rooms: HashMap<String, Place>,
    /// Each with its room.
    pub seen: Vec<(String, Seen)>,
    pub typing: Vec<Place>,
    pub troubles: Vec<Trouble>,
    /// While it is set, the bot hears nothing.
    pub holds_syncs: bool,
    /// Every request about this room fails.
    pub broken_room: Option<String>,
    first_position: Option<String>,
    /// When the last message left for the bot, moved on by Synapse's time over the bot's requests since.
    handed_over: Option<Instant>,
    pub last_round_trip: Duration,
}

pub type Shared = Arc<Mutex<World>>;

pub async fn relay(State(world): State<Shared>, head: Parts, body: Bytes) -> Response {
    let (arrived, path) = (Instant::now(), head.uri.path());
    let (is_sync, is_send) = (path.ends_with("/sync"), path.contains("/send/"));
    let strikes = |trouble| {
        let troubles = &mut world.lock().troubles;
        troubles.iter().position(|due| *due == trouble).map(|index| troubles.remove(index)).is_some()
    };
    if is_send && strikes(Trouble::Throttle) {
        let refusal = json!({"errcode": "M_LIMIT_EXCEEDED", "error": "Too Many Requests", "retry_after_ms": 1000});
        return (StatusCode::TOO_MANY_REQUESTS, axum::Json(refusal)).into_response();
    }
    if world.lock().broken_room.as_ref().is_some_and(|room| path.contains(room)) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    let mut url: url::Url = format!("{}{}", std::env::var(SYNAPSE).unwrap(), head.uri).parse().unwrap();
    let mut query: HashMap<String, String> = url.query_pairs().into_owned().collect();
    if let Some(since) = query.get_mut("since") {
        let first = world.lock().first_position.get_or_insert_with(|| since.clone()).clone();
        if strikes(Trouble::Rewind) {
            *since = first;
            url.query_pairs_mut().clear().extend_pairs(&query);
        }
    }
    let request = client().request(head.method.clone(), url).headers(head.headers.clone()).body(body.clone());
    let Ok(answer) = request.send().await else { return StatusCode::BAD_GATEWAY.into_response() };
    let (status, media_type) = (answer.status(), answer.headers()["content-type"].clone());
    let content = answer.bytes().await.unwrap();
    let said: Value = serde_json::from_slice(&content).unwrap_or_default();
    let room = path.split("/rooms/").nth(1).and_then(|rest| rest.split('/').next()).unwrap_or_default();
    if is_sync {
        while world.lock().holds_syncs {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        if strikes(Trouble::Silence) {
            return std::future::pending().await;
        } else if strikes(Trouble::Cut) {
            let broken = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))]);
            return Body::from_stream(broken).into_response();
        } else if said["rooms"].is_object() {
            world.lock().handed_over = Some(Instant::now());
        }
    } else if is_send && status.is_success() {
        {
            let mut world = world.lock();
            world.last_round_trip = world.handed_over.map(|at| arrived - at).unwrap_or_default();
        }
        read(&world, room, &said["event_id"]).await;
        if strikes(Trouble::LoseReceipt) {
            return StatusCode::BAD_GATEWAY.into_response();
        }
    } else if path.ends_with("/createRoom") && status.is_success() {
        let invited = serde_json::from_slice::<Value>(&body).unwrap()["invite"][0].take();
        let (who, person) =
            world.lock().people.clone().into_iter().find(|(_, person)| person["id"] == invited).unwrap();
        act(&person, "join", json!({"room": said["room_id"]})).await;
        world.lock().rooms.insert(said["room_id"].as_str().unwrap().into(), Place::Private(who));
    } else {
        let mut world = world.lock();
        world.handed_over = world.handed_over.map(|at| at + arrived.elapsed());
        let typed_in = world.rooms.get(room).copied().filter(|_| path.contains("/typing/") && status.is_success());
        world.typing.extend(typed_in);
    }
    (status, [(HeaderName::from_static("content-type"), media_type)], content).into_response()
}

/// Someone in the room fetches the event from Synapse.
async fn read(world: &Shared, room: &str, id: &Value) {
    let reader = {
        let world = world.lock();
        world.people[&if let Place::Private(who) = world.rooms[room] { who } else { Who::Ana }].clone()
    };
    let content = act(&reader, "read", json!({"room": room, "event": id})).await["content"].take();
    let (relation, mut seen) = (&content["m.relates_to"], shown(content.get("m.new_content").unwrap_or(&content)));
    if let Some(url) = content.get("url") {
        let bytes = serde_json::from_value(act(&reader, "download", json!({"url": url})).await).unwrap();
        seen.file = Some((content["filename"].as_str().unwrap().into(), bytes));
    }
    let all = &mut world.lock().seen;
    if relation["rel_type"] == "m.replace" {
        let (_, old) = all.iter_mut().find(|(place, old)| place == room && relation["event_id"] == old.id).unwrap();
        *old = Seen { id: old.id.clone(), thread: old.thread.clone(), revisions: old.revisions + 1, ..seen };
    } else if all.iter().all(|(_, old)| *id != old.id) {
        let thread = relation["event_id"].as_str().filter(|_| relation["rel_type"] == "m.thread").map(str::to_owned);
        all.push((room.into(), Seen { id: id.as_str().unwrap().into(), thread, ..seen }));
    }
}

fn shown(content: &Value) -> Seen {
    let mut seen = Seen::new("", content["body"].as_str().unwrap());
    seen.pings_everyone =
        content.get("m.mentions").map_or(seen.text.contains("@room"), |mentions| mentions["room"] == true);
    if let Some(html) = content["formatted_body"].as_str() {
        let page = dom_query::Document::from(html.replace("<br>", "\n"));
        assert!(!page.select("img").exists(), "an image in {html}");
        seen.text = page.select("body").text().to_string();
        seen.code = page.select("code").iter().map(|code| code.text().to_string()).collect();
    }
    seen
}

//! API v2, with QQ's ration of replies and its error codes.

use std::mem::take;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use md5::{Digest, Md5};

use super::*;

type Outcome = Result<Value, u32>;

const BLOCK: usize = 30_000;

pub async fn answer(
    State(cell): State<Arc<OnceLock<Qq>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let (server, path) = (cell.wait(), Vec::from_iter(uri.path().split('/').skip(1)));
    let (mut world, body) = (server.world.lock(), serde_json::from_slice::<Value>(&bytes).unwrap_or_default());
    let authorization = headers.get("authorization").map(|value| value.to_str().unwrap().to_owned());
    let outcome = match (method.as_str(), &path[..]) {
        ("GET", ["download", name]) => return world.files[*name].clone().into_response(),
        ("PUT", ["bucket", upload]) if authorization.is_none() => {
            world.uploads[upload.parse::<usize>().unwrap()].1.extend(&bytes);
            Ok(json!({}))
        }
        ("POST", ["app", "getAppAccessToken"]) => {
            let token = world.authorization().filter(|_| body["appId"] == APP_ID && body["clientSecret"] == SECRET);
            let granted = |token: String| json!({"access_token": token.strip_prefix("QQBot "), "expires_in": "7200"});
            Ok(token.map_or(json!({"code": 100_016, "message": "invalid appid or secret"}), granted))
        }
        _ if authorization.is_none() || authorization != world.authorization() => Err(11244),
        ("GET", ["users", "@me"]) => Ok(bot()),
        ("GET", ["gateway"] | ["gateway", "bot"]) => Ok(json!({
            "url": server.url.replace("http", "ws") + "/websocket", "shards": 1,
            "session_start_limit": {"total": 1500, "remaining": 1500, "reset_after": 1000, "max_concurrency": 1},
        })),
        ("PUT", ["interactions", _]) if body["code"] == 0 => {
            world.answered_presses += 1;
            Ok(json!({}))
        }
        ("POST", ["v2", chats, id, resource]) => {
            let places = [Who::Olga, Who::Ana, Who::Stranger].map(Place::Private).into_iter().chain([Place::Group]);
            let mut places =
                places.filter(|place| openid(*place) == *id && (*place == Place::Group) == (*chats == "groups"));
            places.next().ok_or(40_054_004).and_then(|place| world.call(&server.url, place, resource, body))
        }
        _ => Err(11001),
    };
    let (status, code) = match outcome {
        Ok(answer) => return Json(answer).into_response(),
        Err(code @ 11244) => (StatusCode::UNAUTHORIZED, code),
        Err(code @ 50002) => (StatusCode::TOO_MANY_REQUESTS, code),
        Err(code) => (StatusCode::BAD_REQUEST, code),
    };
    (status, Json(json!({"message": "refused", "code": code, "err_code": code}))).into_response()
}

fn unless(is_wrong: bool, code: u32) -> Result<(), u32> {
    if is_wrong { Err(code) } else { Ok(()) }
}

impl World {
    fn call(&mut self, url: &str, place: Place, resource: &str, body: Value) -> Outcome {
        let upload = body["upload_id"].as_str().map(|id| &self.uploads[id.parse::<usize>().unwrap()]);
        let md5 = |bytes: &[u8]| hex::encode(Md5::digest(bytes));
        match (resource, upload) {
            ("messages", _) => self.message(place, &body),
            ("stream_messages", _) if place != Place::Group => self.stream(place, &body),
            ("upload_prepare", _) => {
                let (id, count) = (self.uploads.len(), (body["file_size"].as_u64().unwrap() as usize).div_ceil(BLOCK));
                let parts =
                    (0..count).map(|index| json!({"index": index, "presigned_url": format!("{url}/bucket/{id}")}));
                self.uploads.push((body, Vec::new()));
                Ok(
                    json!({"upload_id": id.to_string(), "block_size": BLOCK.to_string(), "parts": Vec::from_iter(parts)}),
                )
            }
            ("upload_part_finish", Some((_, content))) => {
                let part = content.chunks(BLOCK).nth(body["part_index"].as_u64().unwrap() as usize).unwrap();
                unless(body["md5"] != md5(part) || body["block_size"] != part.len(), 850_019).map(|()| json!({}))
            }
            ("files", Some((file, content))) => {
                unless(file["md5"] != md5(content), 850_019).map(|()| json!({"file_info": body["upload_id"], "ttl": 0}))
            }
            _ => Err(11001),
        }
    }

    /// Takes one reply of the ration, or counts an unasked message.
    fn admit(&mut self, place: Place, body: &Value) -> Result<(), u32> {
        let Some(id) = body["msg_id"].as_str().or(body["event_id"].as_str()) else {
            unless(self.refuses_unasked, self.other_refusal.unwrap_or(40_034_105))?;
            self.unasked += 1;
            return Ok(());
        };
        let (window, seq) = (self.windows.get_mut(id).ok_or(40_034_005_u32)?, body["msg_seq"].as_u64().unwrap_or(1));
        unless(window.place != place || u32::try_from(seq).is_err(), 40_034_024)?;
        unless(window.used.contains(&seq), 40_054_005)?;
        unless(window.used.len() == if place == Place::Group { 5 } else { 4 }, 40_034_128)?;
        window.used.insert(seq);
        Ok(())
    }

    fn show(&self, id: &str, source: &str, is_markdown: bool) -> Result<Seen, u32> {
        unless(source.encode_utf16().count() > 4000, 40_054_007)?;
        unless(is_markdown && self.lacks_markdown, 40_034_127)?;
        unless(self.refuses_links && source.contains("://"), 40_054_010)?;
        let pings_everyone = source.contains("<qqbot-at-everyone") || source.contains("@everyone");
        Ok(Seen { pings_everyone, ..if is_markdown { Seen::of_markdown(id, source) } else { Seen::new(id, source) } })
    }

    fn message(&mut self, place: Place, body: &Value) -> Outcome {
        let (id, content) = (self.seen.len().to_string(), body["content"].as_str().unwrap_or_default());
        let mut seen = match (body["msg_type"].as_u64(), body["markdown"]["content"].as_str()) {
            (Some(0), None) if !content.is_empty() && body["keyboard"].is_null() => self.show(&id, content, false)?,
            (Some(2), Some(source)) if content.is_empty() => self.show(&id, source, true)?,
            (Some(6), None) if place != Place::Group => {
                self.admit(place, body)?;
                self.typing.push(place);
                return Ok(json!({}));
            }
            (Some(7), None) => {
                let (file, content) =
                    &self.uploads[body["media"]["file_info"].as_str().unwrap().parse::<usize>().unwrap()];
                Seen { file: Some((file["file_name"].as_str().unwrap().into(), content.clone())), ..Seen::new(&id, "") }
            }
            _ => return Err(22006),
        };
        let rows = body["keyboard"]["content"]["rows"].as_array().into_iter().flatten();
        let rows = Vec::from_iter(rows.map(|row| row["buttons"].as_array().unwrap().clone()));
        unless(self.lacks_buttons && !rows.is_empty(), 304_057)?;
        unless(rows.len() > 5 || rows.iter().any(|row| row.len() > 5), 40_034_029)?;
        unless(take(&mut self.throttles), 50002)?;
        self.admit(place, body)?;
        seen.buttons =
            rows.iter().flatten().map(|button| button["render_data"]["label"].as_str().unwrap().into()).collect();
        self.keyboards.insert(id.clone(), rows.concat());
        self.seen.push((place, seen));
        unless(take(&mut self.loses_receipt), 50_055_002)?;
        Ok(json!({"id": id, "timestamp": jiff::Timestamp::now(), "ext_info": {"ref_idx": format!("REFIDX_{id}")}}))
    }

    fn stream(&mut self, place: Place, body: &Value) -> Outcome {
        let (source, index) = (body["content_raw"].as_str().unwrap(), body["index"].as_u64().unwrap());
        let id = body["stream_msg_id"].as_str().map_or_else(|| self.seen.len().to_string(), str::to_owned);
        let seen = self.show(&id, source, true)?;
        if body["stream_msg_id"].is_null() {
            unless(index != 0, 22006).and_then(|()| self.admit(place, body))?;
            self.seen.push((place, seen));
        } else {
            let (shown, last) = self.open_streams.get(&id).ok_or(22006_u32)?;
            unless(index != last + 1 || !source.starts_with(shown), 40007)?;
            let (_, old) = &mut self.seen[id.parse::<usize>().unwrap()];
            *old = Seen { revisions: old.revisions + 1, at: old.at, ..seen };
        }
        self.open_streams.insert(id.clone(), (source.into(), index));
        self.open_streams.retain(|open, _| *open != id || body["input_state"] != 10);
        Ok(json!({ "id": id }))
    }
}

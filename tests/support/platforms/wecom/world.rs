//! What the stand-in does with a bot's frames.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};

use crate::support::platforms::Seen;
use crate::support::platforms::line::Line;
use crate::support::{Value, json};

pub const BOT_ID: &str = "aib-demo";
pub const SECRET: &str = "made-up-wecom-secret";
const INVALID: i64 = 40058;
const UNKNOWN_REQUEST: i64 = 846605;
const TOO_FAST: i64 = 846607;
const STREAM_EXPIRED: i64 = 846608;

#[derive(Default)]
pub struct World {
    pub line: Option<Line>,
    pub logins: usize,
    pub replies_tried: usize,
    pub is_revoked: bool,
    pub throttles_next: bool,
    pub streams_have_expired: bool,
    pub refuses_unasked: bool,
    /// The callbacks on this connection, by the id that a reply must bear: the command for that, and the chat.
    pub requests: HashMap<String, (&'static str, String)>,
    pub written_from: HashSet<String>,
    pub said: Vec<Said>,
    /// By id: the plan, and what has arrived.
    pub uploads: HashMap<String, (Value, Vec<Vec<u8>>)>,
    /// By id: the name and the sealed content.
    pub files: HashMap<String, (String, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Said {
    pub chat: String,
    pub command: String,
    pub body: Value,
    pub seen: Seen,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn require(holds: bool, code: i64) -> Result<(), i64> {
    if holds { Ok(()) } else { Err(code) }
}

impl World {
    pub fn hear(&mut self, line: &Line, frame: &[u8]) {
        let frame: Value = serde_json::from_slice(frame).unwrap();
        let (command, body) = (text(&frame["cmd"]), &frame["body"]);
        let outcome = match command {
            "aibot_subscribe" => self.subscribe(line, body).map(|()| Value::Null),
            _ if !self.line.as_ref().is_some_and(|current| current.is(line)) => Err(846609),
            "ping" => Ok(Value::Null),
            _ if command.starts_with("aibot_upload_media_") => self.upload(command, body),
            _ => self.take(command, text(&frame["headers"]["req_id"]), body).map(|()| Value::Null),
        };
        let answer = match outcome {
            Ok(body) => json!({"headers": frame["headers"], "errcode": 0, "errmsg": "ok", "body": body}),
            Err(code) => json!({"headers": frame["headers"], "errcode": code, "errmsg": "refused"}),
        };
        line.send(answer.to_string());
    }

    fn subscribe(&mut self, line: &Line, body: &Value) -> Result<(), i64> {
        require(body["bot_id"] == BOT_ID && body["secret"] == SECRET && !self.is_revoked, 853000)?;
        self.evict();
        self.line = Some(line.clone());
        self.logins += 1;
        Ok(())
    }

    pub fn evict(&mut self) {
        let body = json!({"msgid": "bye", "aibotid": BOT_ID, "msgtype": "event", "event": {"eventtype": "disconnected_event"}});
        if let Some(line) = self.line.take() {
            line.send(json!({"cmd": "aibot_event_callback", "headers": {"req_id": "bye"}, "body": body}).to_string());
            line.close(1000);
        }
        self.requests.clear();
    }

    fn upload(&mut self, command: &str, body: &Value) -> Result<Value, i64> {
        if command == "aibot_upload_media_init" {
            let id = format!("upload-{}", self.uploads.len());
            self.uploads.insert(id.clone(), (body.clone(), Vec::new()));
            return Ok(json!({ "upload_id": id }));
        }
        let (plan, chunks) = self.uploads.get_mut(text(&body["upload_id"])).ok_or(INVALID)?;
        if command == "aibot_upload_media_chunk" {
            let chunk = BASE64_STANDARD.decode(text(&body["base64_data"])).map_err(|_| INVALID)?;
            require(chunk.len() <= 512 << 10 && body["chunk_index"] == chunks.len(), INVALID)?;
            chunks.push(chunk);
            return Ok(Value::Null);
        }
        let content = chunks.concat();
        require(plan["total_chunks"] == chunks.len() && plan["total_size"] == content.len(), INVALID)?;
        require(plan["md5"] == hex::encode(Md5::digest(content)), INVALID)?;
        Ok(json!({"type": plan["type"], "media_id": body["upload_id"]}))
    }

    fn take(&mut self, command: &str, request: &str, body: &Value) -> Result<(), i64> {
        self.replies_tried += usize::from(command == "aibot_respond_msg");
        require(!std::mem::take(&mut self.throttles_next), TOO_FAST)?;
        let chat = match command {
            "aibot_send_msg" if self.refuses_unasked => return Err(INVALID),
            "aibot_send_msg" => self.written_from.get(text(&body["chatid"])).ok_or(TOO_FAST)?,
            _ => &self.requests.get(request).filter(|(expected, _)| *expected == command).ok_or(UNKNOWN_REQUEST)?.1,
        };
        let kind = body["msgtype"].as_str().unwrap_or("template_card");
        let content = &body[kind];
        let mut seen = match kind {
            "stream" | "markdown" => {
                require(kind == "markdown" || command == "aibot_respond_msg", INVALID)?;
                require(kind == "markdown" || !self.streams_have_expired, STREAM_EXPIRED)?;
                let source = text(&content["content"]);
                require(source.len() <= 20_480, INVALID)?;
                Seen { pings_everyone: source.contains("<@all>"), ..Seen::of_markdown(text(&content["id"]), source) }
            }
            "template_card" => {
                let buttons = content["button_list"].as_array().cloned().unwrap_or_default();
                let keys: HashSet<_> = buttons.iter().map(|button| text(&button["key"])).collect();
                require(buttons.len() <= 6 && keys.len() == buttons.len(), INVALID)?;
                let buttons = buttons.iter().map(|button| text(&button["text"]).into()).collect();
                Seen { buttons, ..Seen::new(text(&content["task_id"]), text(&content["main_title"]["title"])) }
            }
            _ => {
                let upload = self.uploads.get(text(&content["media_id"])).filter(|(plan, _)| plan["type"] == kind);
                let (plan, chunks) = upload.ok_or(INVALID)?;
                Seen { file: Some((text(&plan["filename"]).into(), chunks.concat())), ..Seen::new("", "") }
            }
        };
        let earlier = self.said.iter().position(|said| !seen.id.is_empty() && said.seen.id == seen.id);
        require(earlier.is_none_or(|at| self.said[at].body["stream"]["finish"] != true), INVALID)?;
        seen.revisions = earlier.map_or(0, |at| self.said[at].seen.revisions + 1);
        let said = Said { chat: chat.clone(), command: command.into(), body: body.clone(), seen };
        match earlier {
            Some(at) => self.said[at] = said,
            None => self.said.push(said),
        }
        Ok(())
    }
}

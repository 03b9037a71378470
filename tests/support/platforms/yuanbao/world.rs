//! The stand-in's bots, and what it does with their frames.

use std::collections::HashMap;

use md5::{Digest, Md5};

use super::codec::{decode, encode, frame, unframe};
use super::{GROUP, id_of, text, vector};
use crate::support::platforms::line::Line;
use crate::support::platforms::{Place, Seen, Who};
use crate::support::{Value, json, merge};

const LONGEST_TEXT: usize = 3000;
const INVALID: i64 = 40011;

#[derive(Default)]
pub struct World {
    pub bots: Vec<Bot>,
    pub files: HashMap<String, Vec<u8>>,
    pub recalled: Vec<Value>,
    pub count: u32,
}

#[derive(Default)]
pub struct Bot {
    pub id: String,
    pub name: String,
    pub app_id: String,
    pub secret: String,
    pub token: String,
    pub tokens_issued: usize,
    pub wants_another_signature: bool,
    pub line: Option<Line>,
    pub heard: Vec<Heard>,
    /// With the chat's id.
    pub said: Vec<(String, Seen)>,
    /// The status in the head and the code in the data with which the next sends are answered, the last first.
    pub refusals: Vec<(i64, i64)>,
}

/// A frame from a bot.
#[derive(Clone)]
pub struct Heard {
    pub head: Value,
    pub kind: &'static str,
    pub data: Value,
    pub frame: Vec<u8>,
}

fn kind_of(head: &Value) -> &'static str {
    match (text(&head["module"]), text(&head["cmd"])) {
        _ if head["cmd_type"] == 3 => "PingReq",
        ("conn_access", "auth-bind") => "AuthBindReq",
        ("conn_access", "ping") => "PingReq",
        ("yuanbao_openclaw_proxy", "send_c2c_message") => "SendC2CMessageReq",
        ("yuanbao_openclaw_proxy", "send_group_message") => "SendGroupMessageReq",
        ("yuanbao_openclaw_proxy", "send_private_heartbeat") => "SendPrivateHeartbeatReq",
        ("yuanbao_openclaw_proxy", "send_group_heartbeat") => "SendGroupHeartbeatReq",
        ("yuanbao_openclaw_proxy", "get_group_member_list") => "GetGroupMemberListReq",
        ("yuanbao_openclaw_proxy", "query_bot_info") => "QueryBotInfoReq",
        ("yuanbao_openclaw_proxy", "sync_information") => "SyncInformationReq",
        _ => panic!("no such request: {head}"),
    }
}

fn outcome(code: i64) -> Vec<u8> {
    encode("SendGroupMessageRsp", &if code == 0 { json!({}) } else { json!({"code": code, "message": "refused"}) })
}

impl World {
    pub fn next(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    pub fn push(&mut self, bot: usize, data: &[u8]) {
        let mut head = vector("dm_text")["head"].clone();
        head["msg_id"] = format!("push-{}", self.next()).into();
        self.bots[bot].line.iter().for_each(|line| line.send(frame(head.clone(), data)));
    }

    /// A group's message reaches every bot in it, its own sender too.
    pub fn deliver(&mut self, bot: usize, message: &Value) {
        let bots = if message["group_code"].is_null() { bot..bot + 1 } else { 0..self.bots.len() };
        bots.for_each(|bot| self.push(bot, &encode("InboundMessagePush", message)));
    }

    pub fn hear(&mut self, line: &Line, bytes: &[u8]) {
        let (mut head, data) = unframe(bytes);
        let kind = kind_of(&head);
        let data = decode(kind, &data);
        let is_sender = |bot: &Bot| match kind {
            "AuthBindReq" => data["auth_info"]["uid"] == bot.id,
            _ => bot.line.as_ref().is_some_and(|bound| bound.is(line)),
        };
        let Some(bot) = self.bots.iter().position(is_sender) else { return line.cut() };
        self.bots[bot].heard.push(Heard { head: head.clone(), kind, data: data.clone(), frame: bytes.into() });
        if head["cmd_type"] == 3 {
            return;
        }
        let (status, answer) = match kind {
            "AuthBindReq" => self.bind(bot, line, &data),
            "PingReq" => (0, encode("PingRsp", &vector("ping_reply")["data"])),
            "QueryBotInfoReq" => {
                let maker = id_of(Place::Private(Who::Olga));
                (
                    0,
                    encode(
                        "QueryBotInfoRsp",
                        &json!({"bot_info": {"bot_id": data["bot_id"], "encrypt_owner_id": maker}}),
                    ),
                )
            }
            "GetGroupMemberListReq" => (0, encode("GetGroupMemberListRsp", &json!({"member_list": self.members()}))),
            "SendC2CMessageReq" | "SendGroupMessageReq" => match self.bots[bot].refusals.pop() {
                Some((status, code)) => (status, outcome(code)),
                None => (0, outcome(if self.take(bot, &data).is_some() { 0 } else { INVALID })),
            },
            _ => (0, outcome(0)),
        };
        merge(&mut head, json!({"cmd_type": 1, "status": status}));
        line.send(frame(head, &answer));
    }

    fn bind(&mut self, bot: usize, line: &Line, request: &Value) -> (i64, Vec<u8>) {
        let bot = &mut self.bots[bot];
        let is_valid = request["biz_id"] == "ybBot" && request["auth_info"]["token"] == bot.token;
        if is_valid && let Some(earlier) = bot.line.replace(line.clone()) {
            earlier.close(4014);
        }
        let answer = vector(if is_valid { "auth_bind_ok" } else { "auth_bind_refused" });
        (answer["head"]["status"].as_i64().unwrap(), encode("AuthBindRsp", &answer["data"]))
    }

    fn members(&self) -> Vec<Value> {
        let people = [Who::Olga, Who::Ana, Who::Stranger].map(|who| (id_of(Place::Private(who)), who.name(), 1));
        let bots = self.bots.iter().map(|bot| (bot.id.clone(), bot.name.clone(), 3));
        let member = |(id, name, kind)| json!({"user_id": id, "nick_name": name, "user_type": kind});
        people.into_iter().chain(bots).map(member).collect()
    }

    /// None refuses it.
    fn take(&mut self, bot: usize, send: &Value) -> Option<()> {
        let (number, chat) =
            (self.next(), send.get("to_account").filter(|to| *to != "").unwrap_or(&send["group_code"]));
        let (id, mut source, mut file, mut pings) = (format!("m{number}"), String::new(), None, false);
        for element in send["msg_body"].as_array()? {
            let parts = &element["msg_content"];
            match text(&element["msg_type"]) {
                "TIMTextElem" => source += text(&parts["text"]),
                "TIMCustomElem" => {
                    let mention: Value = serde_json::from_str(text(&parts["data"])).ok()?;
                    pings |= self.members().iter().all(|member| member["user_id"] != mention["user_id"]);
                    source += &format!("{} ", text(&mention["text"]));
                }
                _ => {
                    let url = parts.get("url").unwrap_or(&parts["image_info_array"][0]["url"]);
                    let content = self.files.get(text(url).split_once("resourceId=")?.1)?;
                    let content = Some(content).filter(|content| parts["uuid"] == hex::encode(Md5::digest(content)))?;
                    file = Some((text(&parts["file_name"]).into(), content.clone()));
                }
            }
        }
        let is_gone = self.recalled.contains(&send["ref_msg_id"]);
        if source.encode_utf16().count() > LONGEST_TEXT || send["from_account"] != self.bots[bot].id || is_gone {
            return None;
        }
        let seen = Seen { file, pings_everyone: pings, ..Seen::of_markdown(&id, &source) };
        self.bots[bot].said.push((text(chat).into(), seen));
        if chat == GROUP {
            let mut echo = vector("group_mention_with_quote")["data"].clone();
            let Bot { id: from, name, .. } = &self.bots[bot];
            merge(&mut echo, json!({"from_account": from, "sender_nickname": name, "msg_id": id, "msg_seq": number}));
            merge(&mut echo, json!({"msg_body": send["msg_body"], "cloud_custom_data": null}));
            self.deliver(bot, &echo);
        }
        Some(())
    }
}

//! The messages that carry what is said. A push may also be JSON, with the same names or those of Tencent IM.

use std::collections::BTreeMap;

use prost::Message;
use serde::Deserialize;

/// Some pushes come inside this.
#[derive(Clone, Message)]
pub struct Wrapped {
    #[prost(string, tag = "1")]
    pub cmd: String,
    #[prost(bytes = "vec", tag = "4")]
    pub data: Vec<u8>,
}

/// Others come as JSON inside this.
#[derive(Clone, Message)]
pub struct Directed {
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    #[prost(string, tag = "2")]
    pub content: String,
}

#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub struct Push {
    #[prost(string, tag = "1")]
    #[serde(alias = "CallbackCommand")]
    pub callback_command: String,
    #[prost(string, tag = "2")]
    #[serde(alias = "From_Account")]
    pub from_account: String,
    #[prost(string, tag = "4")]
    pub sender_nickname: String,
    #[prost(string, tag = "6")]
    #[serde(alias = "GroupId")]
    pub group_code: String,
    #[prost(string, tag = "7")]
    pub group_name: String,
    #[prost(uint32, tag = "8")]
    #[serde(alias = "MsgSeq")]
    pub msg_seq: u32,
    #[prost(uint32, tag = "10")]
    pub msg_time: u32,
    #[prost(string, tag = "11")]
    #[serde(alias = "MsgKey")]
    pub msg_key: String,
    #[prost(string, tag = "12")]
    pub msg_id: String,
    #[prost(message, repeated, tag = "13")]
    #[serde(alias = "MsgBody")]
    pub msg_body: Vec<Element>,
    #[prost(string, tag = "14")]
    #[serde(alias = "CloudCustomData")]
    pub cloud_custom_data: String,
    #[prost(string, tag = "16")]
    pub bot_owner_id: String,
    #[prost(message, repeated, tag = "17")]
    pub recall_msg_seq_list: Vec<Recalled>,
    #[prost(int32, tag = "18")]
    pub claw_msg_type: i32,
    #[prost(string, tag = "19")]
    pub private_from_group_code: String,
}

#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub struct Recalled {
    #[prost(uint64, tag = "1")]
    pub msg_seq: u64,
    #[prost(string, tag = "2")]
    pub msg_id: String,
}

#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub struct Element {
    #[prost(string, tag = "1")]
    #[serde(alias = "MsgType")]
    pub msg_type: String,
    #[prost(message, optional, tag = "2")]
    #[serde(alias = "MsgContent")]
    pub msg_content: Option<Parts>,
}

/// What an element of any type may hold.
#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub struct Parts {
    #[prost(string, tag = "1")]
    pub text: String,
    #[prost(string, tag = "2")]
    pub uuid: String,
    #[prost(uint32, tag = "3")]
    pub image_format: u32,
    #[prost(string, tag = "4")]
    pub data: String,
    #[prost(message, repeated, tag = "8")]
    pub image_info_array: Vec<Picture>,
    #[prost(string, tag = "10")]
    pub url: String,
    #[prost(uint32, tag = "11")]
    pub file_size: u32,
    #[prost(string, tag = "12")]
    pub file_name: String,
    #[prost(btree_map = "string, string", tag = "999")]
    pub ext_map: BTreeMap<String, String>,
}

/// One size of an image.
#[derive(Clone, Message, Deserialize)]
#[serde(default)]
pub struct Picture {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "type")]
    pub kind: u32,
    #[prost(uint32, tag = "2")]
    pub size: u32,
    #[prost(uint32, tag = "3")]
    pub width: u32,
    #[prost(uint32, tag = "4")]
    pub height: u32,
    #[prost(string, tag = "5")]
    pub url: String,
}

#[derive(Clone, Message)]
pub struct PrivateSend {
    #[prost(string, tag = "2")]
    pub to_account: String,
    #[prost(string, tag = "3")]
    pub from_account: String,
    #[prost(uint32, tag = "4")]
    pub msg_random: u32,
    #[prost(message, repeated, tag = "5")]
    pub msg_body: Vec<Element>,
    #[prost(string, tag = "6")]
    pub group_code: String,
}

#[derive(Clone, Message)]
pub struct GroupSend {
    #[prost(string, tag = "1")]
    pub msg_id: String,
    #[prost(string, tag = "2")]
    pub group_code: String,
    #[prost(string, tag = "3")]
    pub from_account: String,
    #[prost(string, tag = "5")]
    pub random: String,
    #[prost(message, repeated, tag = "6")]
    pub msg_body: Vec<Element>,
    #[prost(string, tag = "7")]
    pub ref_msg_id: String,
}

#[derive(Clone, Message)]
pub struct PrivateTyping {
    #[prost(string, tag = "1")]
    pub from_account: String,
    #[prost(string, tag = "2")]
    pub to_account: String,
    #[prost(int32, tag = "3")]
    pub heartbeat: i32,
}

#[derive(Clone, Message)]
pub struct GroupTyping {
    #[prost(string, tag = "1")]
    pub from_account: String,
    #[prost(string, tag = "2")]
    pub to_account: String,
    #[prost(string, tag = "3")]
    pub group_code: String,
    #[prost(int64, tag = "4")]
    pub send_time: i64,
    #[prost(int32, tag = "5")]
    pub heartbeat: i32,
}

/// A chat that was forwarded from WeChat.
#[derive(Clone, Message)]
pub struct History {
    #[prost(message, repeated, tag = "5")]
    pub messages: Vec<HistoryLine>,
}

#[derive(Clone, Message)]
pub struct HistoryLine {
    #[prost(string, tag = "1")]
    pub sender: String,
    #[prost(string, tag = "3")]
    pub plain_text: String,
    #[prost(message, repeated, tag = "4")]
    pub pieces: Vec<HistoryPiece>,
}

#[derive(Clone, Message)]
pub struct HistoryPiece {
    #[prost(string, tag = "2")]
    pub text: String,
}

impl Element {
    pub fn new(kind: &str, parts: Parts) -> Self {
        Self { msg_type: kind.into(), msg_content: Some(parts) }
    }
}

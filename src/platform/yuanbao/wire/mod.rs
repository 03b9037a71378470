//! The fields of Yuanbao's protobuf messages that talaria uses, under Tencent's names. Here are the connection's own.

mod chat;

use prost::Message;

pub use chat::*;

/// One binary WebSocket message.
#[derive(Clone, Message)]
pub struct Envelope {
    #[prost(message, optional, tag = "1")]
    pub head: Option<Head>,
    #[prost(bytes = "vec", tag = "2")]
    pub data: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct Head {
    #[prost(uint32, tag = "1")]
    pub cmd_type: u32,
    #[prost(string, tag = "2")]
    pub cmd: String,
    #[prost(uint32, tag = "3")]
    pub seq_no: u32,
    #[prost(string, tag = "4")]
    pub msg_id: String,
    #[prost(string, tag = "5")]
    pub module: String,
    #[prost(bool, tag = "6")]
    pub need_ack: bool,
    #[prost(int32, tag = "10")]
    pub status: i32,
}

#[derive(Clone, Message)]
pub struct Bind {
    #[prost(string, tag = "1")]
    pub biz_id: String,
    #[prost(message, optional, tag = "2")]
    pub auth_info: Option<AuthInfo>,
    #[prost(message, optional, tag = "3")]
    pub device_info: Option<DeviceInfo>,
    #[prost(string, tag = "5")]
    pub env_name: String,
}

#[derive(Clone, Message)]
pub struct AuthInfo {
    #[prost(string, tag = "1")]
    pub uid: String,
    #[prost(string, tag = "2")]
    pub source: String,
    #[prost(string, tag = "3")]
    pub token: String,
}

#[derive(Clone, Message)]
pub struct DeviceInfo {
    #[prost(string, tag = "1")]
    pub app_version: String,
    #[prost(string, tag = "2")]
    pub app_operation_system: String,
    #[prost(string, tag = "10")]
    pub instance_id: String,
    #[prost(string, tag = "24")]
    pub bot_version: String,
}

/// How every answer but a ping's begins.
#[derive(Clone, Message)]
pub struct Outcome {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
}

#[derive(Clone, Message)]
pub struct Pong {
    #[prost(uint32, tag = "1")]
    pub heart_interval: u32,
}

#[derive(Clone, Message)]
pub struct Kickout {
    #[prost(int32, tag = "1")]
    pub status: i32,
    #[prost(string, tag = "2")]
    pub reason: String,
    #[prost(string, tag = "3")]
    pub other_device_name: String,
}

#[derive(Clone, Message)]
pub struct BotInfoAnswer {
    #[prost(message, optional, tag = "3")]
    pub bot_info: Option<BotInfo>,
}

#[derive(Clone, Message)]
pub struct BotInfo {
    #[prost(string, tag = "2")]
    pub encrypt_owner_id: String,
}

#[derive(Clone, Message)]
pub struct MemberList {
    #[prost(message, repeated, tag = "3")]
    pub members: Vec<Member>,
}

#[derive(Clone, Message)]
pub struct Member {
    #[prost(string, tag = "1")]
    pub user_id: String,
    #[prost(string, tag = "2")]
    pub nick_name: String,
    #[prost(int32, tag = "3")]
    pub user_type: i32,
}

/// Asks about one bot or one group.
#[derive(Clone, Message)]
pub struct Query {
    #[prost(string, tag = "1")]
    pub id: String,
}

#[derive(Clone, Message)]
pub struct Menu {
    #[prost(int32, tag = "1")]
    pub sync_type: i32,
    #[prost(string, tag = "2")]
    pub bot_version: String,
    #[prost(string, tag = "3")]
    pub plugin_version: String,
    #[prost(message, optional, tag = "11")]
    pub command_data: Option<Commands>,
}

#[derive(Clone, Message)]
pub struct Commands {
    #[prost(message, repeated, tag = "1")]
    pub bot_commands: Vec<Command>,
}

#[derive(Clone, Message)]
pub struct Command {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub description: String,
}

//! Yuanbao's protobuf messages as JSON, by a table. It shares nothing with the adapter's types.

use prost::encoding::{decode_varint, encode_varint};

use crate::support::{Value, json};

/// A field is a string unless it names a type: a number (`#`), a flag (`?`), bytes as hex, or a message. `*` repeats.
const SCHEMA: &str = "
ConnMsg 1:head:Head 2:data:hex
Head 1:cmd_type:# 2:cmd 3:seq_no:# 4:msg_id 5:module 6:need_ack:? 10:status:#
AuthBindReq 1:biz_id 2:auth_info:AuthInfo 3:device_info:DeviceInfo 5:env_name
AuthInfo 1:uid 2:source 3:token
DeviceInfo 1:app_version 2:app_operation_system 10:instance_id 24:bot_version
AuthBindRsp 1:code:# 2:message 3:connect_id
PingReq
PingRsp 1:heart_interval:# 2:timestamp:#
KickoutMsg 1:status:# 2:reason 3:other_device_name
PushMsg 1:cmd 2:module 3:msg_id 4:data:hex
DirectedPush 1:type:# 2:content
InboundMessagePush 1:callback_command 2:from_account 3:to_account 4:sender_nickname 6:group_code 7:group_name \
    8:msg_seq:# 9:msg_random:# 10:msg_time:# 11:msg_key 12:msg_id 13:msg_body:*Elem 14:cloud_custom_data \
    16:bot_owner_id 17:recall_msg_seq_list:*Seq 18:claw_msg_type:# 19:private_from_group_code 20:log_ext:Log
Seq 1:msg_seq:# 2:msg_id
Log 1:trace_id
Elem 1:msg_type 2:msg_content:Content
Content 1:text 2:uuid 3:image_format:# 4:data 8:image_info_array:*Image 10:url 11:file_size:# 12:file_name \
    999:ext_map:*Entry
Entry 1:key 2:value
Image 1:type:# 2:size:# 3:width:# 4:height:# 5:url
ForwardMsgData 1:sub_type:# 5:msg:*Forwarded
Forwarded 1:sender 3:plain_text
SendC2CMessageReq 1:msg_id 2:to_account 3:from_account 4:msg_random:# 5:msg_body:*Elem 6:group_code
SendGroupMessageReq 1:msg_id 2:group_code 3:from_account 4:to_account 5:random 6:msg_body:*Elem 7:ref_msg_id
SendGroupMessageRsp 1:code:# 2:message
SendPrivateHeartbeatReq 1:from_account 2:to_account 3:heartbeat:#
SendGroupHeartbeatReq 1:from_account 2:to_account 3:group_code 4:send_time:# 5:heartbeat:#
GetGroupMemberListReq 1:group_code
GetGroupMemberListRsp 3:member_list:*Member
Member 1:user_id 2:nick_name 3:user_type:#
QueryBotInfoReq 1:bot_id
QueryBotInfoRsp 3:bot_info:BotInfo
BotInfo 1:bot_id 2:encrypt_owner_id
SyncInformationReq 1:sync_type:# 2:bot_version 3:plugin_version 11:command_data:Commands
Commands 1:bot_commands:*Command
Command 1:name 2:description
";

/// Number, name and type.
fn fields(message: &str) -> Vec<(u64, &'static str, &'static str)> {
    let line = SCHEMA.lines().find(|line| line.split(' ').next() == Some(message)).expect(message);
    let field = |field: &'static str| {
        let mut parts = field.split(':');
        (parts.next().unwrap().parse().unwrap(), parts.next().unwrap(), parts.next().unwrap_or(""))
    };
    line.split_whitespace().skip(1).map(field).collect()
}

pub fn encode(message: &str, value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    for (number, name, kind) in fields(message) {
        let items = value[name].as_array().map_or(std::slice::from_ref(&value[name]), Vec::as_slice);
        for item in items.iter().filter(|item| !item.is_null()) {
            let bytes = match kind {
                "#" | "?" => {
                    encode_varint(number << 3, &mut out);
                    encode_varint(item.as_i64().unwrap_or((*item == true).into()) as u64, &mut out);
                    continue;
                }
                "" => item.as_str().unwrap().into(),
                "hex" => hex::decode(item.as_str().unwrap()).unwrap(),
                inner => encode(inner.trim_start_matches('*'), item),
            };
            encode_varint(number << 3 | 2, &mut out);
            encode_varint(bytes.len() as u64, &mut out);
            out.extend(bytes);
        }
    }
    out
}

/// A field that the table lacks fails.
pub fn decode(message: &str, mut bytes: &[u8]) -> Value {
    let (fields, mut out) = (fields(message), json!({}));
    while !bytes.is_empty() {
        let (tag, number) = (decode_varint(&mut bytes).unwrap(), decode_varint(&mut bytes).unwrap());
        let (_, name, kind) = *fields.iter().find(|field| field.0 == tag >> 3).expect(message);
        assert_eq!(tag & 7, if matches!(kind, "#" | "?") { 0 } else { 2 }, "{message}.{name}");
        let mut inner = || bytes.split_off(..number as usize).unwrap();
        out[name] = match kind {
            "#" => json!(number as i64),
            "?" => json!(number != 0),
            "" => str::from_utf8(inner()).unwrap().into(),
            "hex" => hex::encode(inner()).into(),
            _ if kind.starts_with('*') => {
                let earlier = out[name].as_array().cloned().unwrap_or_default();
                earlier.into_iter().chain([decode(kind.trim_start_matches('*'), inner())]).collect()
            }
            _ => decode(kind, inner()),
        };
    }
    out
}

pub fn frame(head: Value, data: &[u8]) -> Vec<u8> {
    encode("ConnMsg", &json!({"head": head, "data": hex::encode(data)}))
}

/// Its head, with the defaults filled in, and its data.
pub fn unframe(frame: &[u8]) -> (Value, Vec<u8>) {
    let mut message = decode("ConnMsg", frame);
    let mut head = json!({"cmd_type": 0, "seq_no": 0, "need_ack": false, "status": 0});
    crate::support::merge(&mut head, message["head"].take());
    (head, hex::decode(message["data"].as_str().unwrap_or_default()).unwrap())
}

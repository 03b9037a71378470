//! The long connection: protobuf frames, each sent back as its own acknowledgement once its event is stored.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::time::{Duration, Instant};

use prost::Message;
use reqwest::header::HeaderMap;
use serde_json::Value;
use url::Url;

use super::{APP_ID, Feishu, KIND};
use crate::message::{Inbox, Problem};
use crate::platform::LinkError;
use crate::platform::kit::web::quoted;
use crate::platform::kit::{Frame, Loose, Socket};

const CONTROL: i32 = 0;
const USUAL_PING_SECONDS: u64 = 120;
/// Past either, the oldest unfinished event is dropped unacknowledged, and so comes again.
const MOST_UNFINISHED: usize = 16;
const LARGEST_EVENT: usize = 16 << 20;

#[derive(Clone, PartialEq, Message)]
struct Packet {
    #[prost(uint64, required, tag = "1")]
    sequence: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    new_log_id: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Packet {
    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    fn with(mut self, key: &str, value: impl ToString) -> Frame {
        self.headers.push(Header { key: key.into(), value: value.to_string() });
        Frame::binary(self.encode_to_vec())
    }
}

/// The pieces of large events, by message id and number.
#[derive(Default)]
struct Unfinished(VecDeque<(String, BTreeMap<usize, Vec<u8>>)>);

impl Unfinished {
    /// The whole payload, once this packet completes it.
    fn join(&mut self, packet: &mut Packet) -> Option<Vec<u8>> {
        let (payload, id) = (packet.payload.take().unwrap_or_default(), packet.header("message_id"));
        let count: usize = packet.header("sum").parse().unwrap_or(1);
        if count <= 1 {
            return Some(payload);
        }
        let begun = self.0.iter().position(|(known, _)| known == id).and_then(|at| self.0.remove(at));
        let mut pieces = begun.map(|(_, pieces)| pieces).unwrap_or_default();
        pieces.insert(packet.header("seq").parse().ok()?, payload);
        if pieces.len() == count {
            return Some(pieces.into_values().flatten().collect());
        }
        self.0.push_back((id.to_owned(), pieces));
        let held: usize = self.0.iter().flat_map(|(_, pieces)| pieces.values()).map(Vec::len).sum();
        if self.0.len() > MOST_UNFINISHED || held > LARGEST_EVENT {
            self.0.pop_front();
        }
        None
    }
}

impl Feishu {
    pub async fn hold_connection(&self, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
        let identity = self.identity().await?;
        let endpoint = self.api.endpoint().await?;
        let address = endpoint["data"]["URL"].text();
        let mut socket = open(address).await?;
        let service = service_of(address).unwrap_or_default();
        let ping = Packet { service, method: CONTROL, ..Packet::default() }.with("type", "ping");
        let keep = |socket: &Socket, seconds: u64| {
            let ping = ping.clone();
            socket.beat(self.heartbeat.unwrap_or(Duration::from_secs(seconds)), move || ping.clone());
        };
        let interval = |config: &Value| config["PingInterval"].as_u64().filter(|seconds| *seconds > 0);
        keep(&socket, interval(&endpoint["data"]["ClientConfig"]).unwrap_or(USUAL_PING_SECONDS));
        socket.send(ping.clone());
        inbox.connected(&identity).await;

        let mut unfinished = Unfinished::default();
        loop {
            let frames = socket.batch().await?;
            let (began, mut events, mut packets) = (Instant::now(), Vec::new(), Vec::new());
            for frame in frames {
                let Ok(mut packet) = Packet::decode(frame.into_data()) else {
                    tracing::warn!("feishu: a frame is not in the protocol's form");
                    continue;
                };
                let Some(payload) = unfinished.join(&mut packet) else { continue };
                let payload: Value = serde_json::from_slice(&payload).unwrap_or_default();
                if packet.method != CONTROL {
                    events.push(payload);
                    packets.push(packet);
                } else if let Some(seconds) = interval(&payload) {
                    keep(&socket, seconds);
                }
            }
            self.hand_in(inbox, &events).await?;
            for packet in packets {
                let stored = Packet { payload: Some(br#"{"code":200}"#.to_vec()), ..packet };
                socket.send(stored.with("biz_rt", began.elapsed().as_millis()));
            }
        }
    }
}

fn service_of(address: &str) -> Option<i32> {
    Url::parse(address).ok()?.query_pairs().find(|(name, _)| name == "service_id")?.1.parse().ok()
}

async fn open(address: &str) -> Result<Socket, LinkError> {
    Socket::connect(KIND.title, address, HeaderMap::new()).await.map_err(|rejection| {
        let header = |name: &str| rejection.answer.as_ref()?.1.get(name)?.to_str().ok();
        let said = quoted(header("handshake-msg").unwrap_or_default());
        match (header("handshake-status"), header("handshake-autherrcode")) {
            (Some("403"), _) => LinkError::Fatal(Problem::new(
                format!("the app in {APP_ID} may not open a long connection: {said}"),
                "check that it is a custom app, and enabled",
            )),
            (_, Some("1000040350")) => {
                Problem::new("the app has too many long connections", "stop the other programs that use it").into()
            }
            _ => rejection.into(),
        }
    })
}

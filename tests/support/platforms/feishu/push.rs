//! Delivery. An event is kept, and sent again, until it is acknowledged.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockEncryptMut, KeyIvInit};
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message as _;
use ring::digest::{SHA256, digest};

use super::*;

pub const SERVICE: i32 = 33_554_678;
/// Far less than Feishu's, so that most events come in pieces.
const PIECE: usize = 500;

/// The first four are required. They are optional here, to show whether they were written.
#[derive(Clone, PartialEq, prost::Message)]
struct Frame {
    #[prost(uint64, optional, tag = "1")]
    sequence: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    log: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    method: Option<i32>,
    #[prost(btree_map = "string, string", tag = "5")]
    headers: std::collections::BTreeMap<String, String>,
    #[prost(bytes = "vec", tag = "8")]
    payload: Vec<u8>,
}

fn frame(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Message {
    let headers = headers.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let (sequence, log, service, method) = (Some(0), Some(0), Some(SERVICE), Some(method));
    Message::binary(Frame { sequence, log, service, method, headers, payload: payload.into() }.encode_to_vec())
}

pub fn client_config() -> Value {
    json!({"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120})
}

pub async fn connect(State(world): State<Shared>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(|socket| async move {
        converse(world, socket).await;
    })
}

async fn converse(world: Shared, mut socket: WebSocket) -> Option<()> {
    let (mut news, mut latest) = (world.lock().news.subscribe(), 0);
    loop {
        let due = Vec::from_iter(world.lock().unacknowledged.iter().filter(|(number, _)| *number > latest).cloned());
        for (number, event) in due {
            let (id, payload) = (number.to_string(), event.to_string().into_bytes());
            let sum = payload.len().div_ceil(PIECE);
            for seq in (0..sum).rev() {
                let (sum, index) = (sum.to_string(), seq.to_string());
                let headers =
                    [("type", "event"), ("message_id", &id), ("trace_id", &id), ("sum", &sum), ("seq", &index)];
                socket.send(frame(1, &headers, payload.chunks(PIECE).nth(seq)?)).await.ok()?;
            }
            latest = number;
        }
        let heard = tokio::select! {
            _ = news.changed() => continue,
            heard = socket.recv() => heard?.ok()?,
        };
        let Message::Binary(heard) = heard else { continue };
        let heard = Frame::decode(heard).unwrap();
        assert!(heard.sequence.is_some() && heard.log.is_some() && heard.service == Some(SERVICE));
        if heard.method.unwrap() == 0 {
            assert_eq!(heard.headers["type"], "ping");
            world.lock().pings += 1;
            socket.send(frame(0, &[("type", "pong")], client_config().to_string().as_bytes())).await.ok()?;
        } else if serde_json::from_slice::<Value>(&heard.payload).unwrap()["code"] == 200 {
            assert!(heard.headers.contains_key("biz_rt"));
            world.lock().unacknowledged.retain(|(number, _)| number.to_string() != heard.headers["message_id"]);
        }
    }
}

impl World {
    pub fn encrypted(&self, event: &Value) -> String {
        let (key, iv) = (digest(&SHA256, self.keys[1].as_bytes()), fastrand::u128(..).to_be_bytes());
        let mut data = event.to_string().into_bytes();
        let length = data.len();
        data.resize(length + 16, 0);
        let cipher = cbc::Encryptor::<aes::Aes256>::new_from_slices(key.as_ref(), &iv).unwrap();
        let sealed = [&iv, cipher.encrypt_padded_mut::<Pkcs7>(&mut data, length).unwrap()].concat();
        json!({"encrypt": BASE64_STANDARD.encode(sealed)}).to_string()
    }

    pub fn signed(&self, request: reqwest::RequestBuilder, second: i64, body: String) -> reqwest::RequestBuilder {
        let nonce = fresh("");
        let signature = hex::encode(digest(&SHA256, format!("{second}{nonce}{}{body}", self.keys[1]).as_bytes()));
        let request = request.header("X-Lark-Request-Timestamp", second).header("X-Lark-Request-Nonce", nonce);
        request.header("X-Lark-Signature", signature).body(body)
    }
}

pub fn client() -> reqwest::Client {
    talaria::config::net::choose_cryptography();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// After a failure it waits to be told the address again, since another test may get the port of a daemon that has died.
pub async fn post_events(world: Shared) {
    let (mut news, mut made) = (world.lock().news.subscribe(), None);
    loop {
        let next = {
            let world = world.lock();
            world.webhook_url.clone().zip(world.unacknowledged.first().cloned())
        };
        let Some((url, (number, event))) = next else {
            news.changed().await.unwrap();
            continue;
        };
        let request = {
            let (world, request) = (world.lock(), made.get_or_insert_with(client).post(&url));
            world.signed(request, jiff::Timestamp::now().as_second(), world.encrypted(&event))
        };
        if request.send().await.is_ok_and(|answer| answer.status() == 200) {
            world.lock().unacknowledged.retain(|(waiting, _)| *waiting != number);
        } else {
            world.lock().webhook_url.take_if(|current| *current == url);
        }
    }
}

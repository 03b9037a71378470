//! A stand-in for WhatsApp's Cloud API, which signs its webhook's calls and repeats each until it gets 200.

mod graph;

use std::sync::Arc;
use std::time::Duration;

use graph::{Cloud, Shared, addressee};
use parking_lot::Mutex;
use reqwest::StatusCode;
use ring::hmac;

use super::*;
use crate::support::{Value, json, merge, serve};

const PHONE: &str = "106540352242922";
const TOKEN: &str = "EAAG-a-system-users-token-0123456789";
const VERIFY_TOKEN: &str = "a-verify-token-0123456789";
pub const APP_SECRET: &str = "5ec2e70f7bea99005ec2e70f7bea9900";

pub struct WhatsApp {
    pub cloud: Shared,
    pub client: reqwest::Client,
}

pub fn notice(mut value: Value) -> Value {
    let metadata = json!({"display_phone_number": "15550100", "phone_number_id": PHONE});
    merge(&mut value, json!({"messaging_product": "whatsapp", "metadata": metadata}));
    json!({"object": "whatsapp_business_account", "entry": [{"id": "1", "changes": [{"field": "messages", "value": value}]}]})
}

impl WhatsApp {
    pub async fn call_webhook(&self, notice: &Value, secret: &str) -> Option<StatusCode> {
        let (url, body) = (self.cloud.lock().webhook.clone(), notice.to_string());
        let signature = hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes()));
        let request = self.client.post(url).header("x-hub-signature-256", format!("sha256={signature}"));
        Some(request.header("content-type", "application/json").body(body).send().await.ok()?.status())
    }

    /// `fields` are laid over the usual ones. Returns the notice.
    pub fn write(&self, who: Who, fields: Value) -> Value {
        let (number, scoped) = (self.id_of(Place::Private(who)), format!("US.{}", who as u8));
        let (id, now) = (format!("wamid.in{}", fastrand::u64(..)), jiff::Timestamp::now().as_second().to_string());
        let mut message = json!({"from": number, "from_user_id": scoped, "id": id, "timestamp": now});
        merge(&mut message, fields);
        let contact = json!({"profile": {"name": who.name()}, "wa_id": message["from"], "user_id": scoped});
        let (mut cloud, second) = (self.cloud.lock(), message["timestamp"].as_str().unwrap().parse().unwrap());
        cloud.heard.extend([(number, second), (scoped, second)]);
        let notice = notice(json!({"contacts": [contact], "messages": [message]}));
        cloud.notices.send(notice.clone()).unwrap();
        notice
    }

    pub fn seen_by(&self, id: &str) -> Vec<Seen> {
        self.cloud
            .lock()
            .sent
            .iter()
            .filter(|(request, _)| addressee(request) == id)
            .map(|(_, seen)| seen.clone())
            .collect()
    }
}

fn id_in(posted: &Posted) -> &Value {
    posted.handle.pointer("/entry/0/changes/0/value/messages/0/id").unwrap()
}

impl Server for WhatsApp {
    const NAME: &str = "whatsapp";
    const LACKS: &[Feature] = &[
        Feature::Groups,
        Feature::Observing,
        Feature::Replies,
        Feature::Threads,
        Feature::Streaming,
        Feature::SendOnce,
    ];

    async fn start() -> Self {
        let (notices, mut waiting) = tokio::sync::mpsc::unbounded_channel();
        let (url, webhook, heard, sent, read, media, is_revoked, refusal, failure, check_hangs) = Default::default();
        let permissions = vec!["whatsapp_business_management", "whatsapp_business_messaging"];
        let cloud = Cloud {
            url,
            webhook,
            notices,
            heard,
            sent,
            read,
            media,
            is_revoked,
            permissions,
            refusal,
            failure,
            check_hangs,
        };
        let cloud = Arc::new(Mutex::new(cloud));
        let url = serve(graph::routes(cloud.clone())).await;
        cloud.lock().url = url;
        talaria::config::net::choose_cryptography();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let courier = Self { cloud: cloud.clone(), client: client.clone() };
        tokio::spawn(async move {
            while let Some(notice) = waiting.recv().await {
                while courier.call_webhook(&notice, APP_SECRET).await != Some(StatusCode::OK) {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        });
        Self { cloud, client }
    }

    fn settings(&self) -> Value {
        json!({"api_url": self.cloud.lock().url, "sends_per_second": 1_000_000, "heartbeat_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("WHATSAPP_CLOUD_ACCESS_TOKEN", TOKEN.into()),
            ("WHATSAPP_CLOUD_PHONE_NUMBER_ID", PHONE.into()),
            ("WHATSAPP_CLOUD_APP_SECRET", APP_SECRET.into()),
            ("WHATSAPP_CLOUD_VERIFY_TOKEN", VERIFY_TOKEN.into()),
        ]
    }

    fn secrets(&self) -> Vec<String> {
        vec![TOKEN.into(), APP_SECRET.into(), VERIFY_TOKEN.into()]
    }

    fn id_of(&self, place: Place) -> String {
        let Place::Private(who) = place else { unreachable!() };
        format!("1555011{}", who as u8)
    }

    async fn daemon_is_at(&self, url: &str) {
        let webhook = format!("{}/platforms/whatsapp", url.trim_end_matches('/'));
        let challenge =
            format!("{webhook}?hub.mode=subscribe&hub.verify_token={VERIFY_TOKEN}&hub.challenge=1158201444");
        assert_eq!(self.client.get(challenge).send().await.unwrap().text().await.unwrap(), "1158201444");
        self.cloud.lock().webhook = webhook;
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mut message = json!({"type": "text", "text": {"body": writing.text}});
        if let Some((name, content)) = &writing.file {
            let media = &mut self.cloud.lock().media;
            let document = json!({"filename": name, "mime_type": "text/plain", "id": media.len().to_string()});
            message = json!({"type": "document", "document": document});
            media.push(content.clone());
        }
        Posted { handle: self.write(writing.from, message), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        self.seen_by(&self.id_of(place))
    }

    async fn drop_link(&self) {
        self.cloud.lock().check_hangs = Some(false);
    }

    async fn go_silent(&self) {
        self.cloud.lock().check_hangs = Some(true);
    }

    async fn revoke(&self) {
        self.cloud.lock().is_revoked = true;
    }

    async fn edit(&self, posted: &Posted, text: &str) {
        let edit = json!({"original_message_id": id_in(posted), "message": {"type": "text", "text": {"body": text}}});
        self.write(posted.writing.from, json!({"type": "edit", "edit": edit}));
    }

    async fn recall(&self, posted: &Posted) {
        self.write(posted.writing.from, json!({"type": "revoke", "revoke": {"original_message_id": id_in(posted)}}));
    }

    async fn redeliver(&self, posted: &Posted) {
        self.cloud.lock().notices.send(posted.handle.clone()).unwrap();
    }

    async fn press(&self, who: Who, _: Place, message: &Seen, label: &str) {
        let (request, _) = self.cloud.lock().sent.iter().find(|(_, seen)| seen.id == message.id).unwrap().clone();
        let index = message.buttons.iter().position(|button| button == label).unwrap();
        let reply = json!({"type": "button_reply", "button_reply": request["interactive"]["action"]["buttons"][index]["reply"]});
        self.write(who, json!({"type": "interactive", "interactive": reply, "context": {"id": message.id}}));
    }

    fn has_shown_typing(&self, _: Place) -> bool {
        let is_typing = |read: &Value| read["typing_indicator"]["type"] == "text" && read["message_id"].is_string();
        self.cloud.lock().read.iter().any(is_typing)
    }

    async fn throttle_next_send(&self) {
        self.cloud.lock().refusal = Some(130_429);
    }
}

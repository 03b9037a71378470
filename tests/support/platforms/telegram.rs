//! The Telegram stand-in, as the conformance suite sees it.

use super::*;
use crate::support::{ANA, Fault, GROUP, OWNER, STRANGER, Sent, TOKEN_SECRET, Telegram, Value, dm, json, user};

fn number(place: Place) -> i64 {
    match place {
        Place::Private(Who::Olga) => OWNER,
        Place::Private(Who::Ana) => ANA,
        Place::Private(Who::Stranger) => STRANGER,
        Place::Group => GROUP,
    }
}

fn seen(sent: &Sent) -> Seen {
    let code = sent.styled().into_iter().filter(|(style, _)| style == "pre" || style == "code");
    Seen {
        code: code.map(|(_, text)| text).collect(),
        revisions: sent.drafts.len(),
        buttons: sent.buttons().map(|button| button["text"].as_str().unwrap().to_owned()).collect(),
        thread: sent.params.get("message_thread_id").map(Value::to_string),
        at: sent.at,
        ..Seen::new(sent.id, &sent.text)
    }
}

impl Server for Telegram {
    const NAME: &str = "telegram";
    const LACKS: &[Feature] = &[Feature::Recalls, Feature::SendOnce];

    async fn start() -> Self {
        Self::start().await
    }

    fn settings(&self) -> Value {
        json!({"api_url": self.url, "sends_per_second": 100_000, "poll_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("TELEGRAM_BOT_TOKEN", self.token())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![TOKEN_SECRET.into()]
    }

    fn id_of(&self, place: Place) -> String {
        number(place).to_string()
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mention = if writing.mentions_bot { format!("{} ", crate::support::BOT) } else { String::new() };
        let from = number(Place::Private(writing.from));
        let mut post = dm(from, &(mention + &writing.text)).in_chat(number(writing.place));
        if let Some(Seen { id, text, .. }) = &writing.reply_to {
            let quoted = json!({"message_id": id.parse::<i64>().unwrap(), "date": 1, "chat": post.0["chat"], "from": self.bot_user(), "text": text});
            post = post.with(json!({ "reply_to_message": quoted }));
        }
        if let Some(topic) = &writing.thread {
            post = post.in_topic(topic.parse().unwrap());
        }
        if let Some((name, content)) = &writing.file {
            post = post.attached("document", self.hold(content, json!({ "file_name": name })));
        }
        Posted { handle: self.post(post.with(json!({"from": user(from)}))), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let files = self.uploads().into_iter().filter(|upload| upload.params["chat_id"] == number(place));
        let files = files.map(|upload| Seen { file: Some((upload.name, upload.content)), ..Seen::new("", "") });
        self.sent(number(place)).iter().map(seen).chain(files).collect()
    }

    async fn drop_link(&self) {
        self.fail_once("getUpdates", Fault::Page);
    }

    async fn go_silent(&self) {
        self.fail_once("getUpdates", Fault::Hang);
    }

    async fn revoke(&self) {
        self.become_another_bot(1);
    }

    async fn start_thread(&self) -> String {
        fastrand::u32(2..).to_string()
    }

    async fn edit(&self, posted: &Posted, text: &str) {
        let mut message = posted.handle["message"].clone();
        (message["text"], message["edit_date"]) = (text.into(), jiff::Timestamp::now().as_second().into());
        self.push(json!({ "edited_message": message }));
    }

    async fn redeliver(&self, posted: &Posted) {
        self.push(posted.handle.clone());
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let sent = self.sent(number(place)).into_iter().find(|sent| sent.id.to_string() == message.id).unwrap();
        self.press(number(Place::Private(who)), &sent, label);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        self.calls("sendChatAction").iter().any(|(params, _)| params["chat_id"] == number(place))
    }

    async fn throttle_next_send(&self) {
        self.fail_once("sendMessage", Fault::flood(1));
    }
}

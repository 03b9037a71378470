//! A stand-in for the Telegram Bot API that keeps its rules on offsets, lengths, entities and topics.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{FromRequest, Multipart, Path, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{GROUP, Value, json, merge, samples, serve};

pub const BOT: &str = "@tour_bot";
pub const TOKEN_SECRET: &str = "AAStandInTokenForLoopbackOnly000";

/// A message from a person, as Telegram would deliver it.
#[derive(Clone)]
pub struct Post(pub Value);

pub fn dm(from: i64, text: &str) -> Post {
    Post(json!({"from": user(from), "chat": chat(from)})).text(text)
}

pub fn in_group(from: i64, text: &str) -> Post {
    dm(from, text).in_chat(GROUP)
}

/// In the group, with the bot mentioned.
pub fn to_bot(from: i64, text: &str) -> Post {
    in_group(from, &format!("{BOT} {text}"))
}

pub fn user(id: i64) -> Value {
    let name = match id {
        super::OWNER => "Olga".into(),
        super::ANA => "Ana".into(),
        super::BEN => "Ben".into(),
        _ => format!("User{id}"),
    };
    json!({"id": id, "is_bot": false, "first_name": name})
}

fn chat(id: i64) -> Value {
    if id > 0 {
        json!({"id": id, "type": "private"})
    } else {
        json!({"id": id, "type": "supergroup", "title": "Harbour"})
    }
}

fn utf16(text: &str) -> usize {
    text.encode_utf16().count()
}

impl Post {
    /// Marks mentions and a leading command, as Telegram does.
    fn text(self, text: &str) -> Self {
        let (mut entities, mut offset) = (Vec::new(), 0);
        for word in text.split(' ') {
            let name: String =
                word.chars().skip(1).take_while(|c| c.is_ascii_alphanumeric() || "_@".contains(*c)).collect();
            let kind = if word.starts_with('@') {
                Some("mention")
            } else {
                (offset == 0 && word.starts_with('/')).then_some("bot_command")
            };
            entities.extend(kind.map(|kind| json!({"type": kind, "offset": offset, "length": name.len() + 1})));
            offset += utf16(word) + 1;
        }
        self.with(json!({"text": text, "entities": entities}))
    }

    pub fn with(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }

    pub fn in_chat(self, id: i64) -> Self {
        self.with(json!({"chat": chat(id)}))
    }

    pub fn in_topic(self, topic: i64) -> Self {
        self.with(json!({"message_thread_id": topic, "is_topic_message": true, "chat": {"is_forum": true}}))
    }

    /// The text becomes the caption of an attachment.
    pub fn attached(self, field: &str, attachment: Value) -> Self {
        let caption = Some(self.0["text"].clone()).filter(|text| text != "");
        let entities = self.0["entities"].clone();
        self.with(json!({field: attachment, "text": null, "entities": null, "caption": caption, "caption_entities": entities}))
    }

    pub fn photo(self) -> Self {
        self.attached("photo", json!([{"file_id": "p", "file_unique_id": "p", "width": 90, "height": 90}]))
    }

    pub fn chat(&self) -> i64 {
        self.0["chat"]["id"].as_i64().unwrap()
    }
}

/// A message of the bot's as it now stands.
#[derive(Clone, Debug)]
pub struct Sent {
    pub id: i64,
    pub text: String,
    /// Of the `sendMessage` call, with the latest edit's entities.
    pub params: Value,
    /// What it said before each edit.
    pub drafts: Vec<String>,
    pub at: Instant,
}

impl Sent {
    pub fn buttons(&self) -> impl Iterator<Item = &Value> {
        self.params["reply_markup"]["inline_keyboard"]
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|row| row.as_array().unwrap())
    }

    /// Each entity's type and the text that it covers.
    pub fn styled(&self) -> Vec<(String, String)> {
        let units: Vec<u16> = self.text.encode_utf16().collect();
        let covered = |entity: &Value| {
            let (offset, length) =
                (entity["offset"].as_u64().unwrap() as usize, entity["length"].as_u64().unwrap() as usize);
            (entity["type"].as_str().unwrap().to_owned(), String::from_utf16(&units[offset..offset + length]).unwrap())
        };
        self.params["entities"].as_array().into_iter().flatten().map(covered).collect()
    }
}

/// A file that the bot has sent.
#[derive(Clone, Debug)]
pub struct Uploaded {
    /// `photo`, `voice` or `document`.
    pub kind: String,
    pub name: String,
    pub content: Vec<u8>,
    pub params: Value,
}

type FormFiles = HashMap<String, (String, Vec<u8>)>;

/// A form's fields, as JSON where they are that, and each of its files with its name.
pub async fn fields_and_files(mut form: Multipart) -> (Value, FormFiles) {
    let (mut fields, mut files) = (json!({}), HashMap::new());
    while let Some(field) = form.next_field().await.unwrap() {
        let key = field.name().unwrap().to_owned();
        if let Some(name) = field.file_name().map(str::to_owned) {
            files.insert(key, (name, field.bytes().await.unwrap().into()));
        } else {
            let text = field.text().await.unwrap();
            fields[key] = serde_json::from_str(&text).unwrap_or(text.into());
        }
    }
    (fields, files)
}

/// What the server does in the place of a call.
pub enum Fault {
    Refuse(u16, &'static str, Value),
    /// A proxy's page, which echoes the path and so the token.
    Page,
    Hang,
}

impl Fault {
    pub fn flood(seconds: u32) -> Self {
        Self::Refuse(429, "Too Many Requests", json!({"retry_after": seconds}))
    }

    pub fn refuse(status: u16, description: &'static str) -> Self {
        Self::Refuse(status, description, Value::Null)
    }
}

type FaultRule = Box<dyn FnMut(&str, &Value) -> Option<Fault> + Send>;

#[derive(Default)]
struct State {
    bot: i64,
    next_update: i64,
    pending: Vec<Value>,
    numbers: HashMap<i64, i64>,
    sent: HashMap<i64, Vec<Sent>>,
    calls: Vec<(String, Value, Instant)>,
    fault: Option<FaultRule>,
    files: HashMap<String, Vec<u8>>,
    uploads: Vec<Uploaded>,
}

#[derive(Clone)]
pub struct Telegram {
    pub url: String,
    state: Arc<Mutex<State>>,
    news: watch::Sender<()>,
}

impl Telegram {
    pub async fn start() -> Self {
        static BOTS: std::sync::atomic::AtomicI64 = std::sync::atomic::AtomicI64::new(700_000_000);
        let state = State {
            bot: BOTS.fetch_add(10, std::sync::atomic::Ordering::Relaxed),
            next_update: 900_000,
            ..State::default()
        };
        let telegram = Self { url: String::new(), state: Arc::new(Mutex::new(state)), news: watch::Sender::new(()) };
        telegram.state.lock().files.insert("p".into(), samples::png());
        let (server, file_server) = (telegram.clone(), telegram.clone());
        let handler = async move |Path((bot, method)): Path<(String, String)>, request: Request| {
            let (params, files) = if request.headers()["content-type"].as_bytes().starts_with(b"multipart/") {
                fields_and_files(Multipart::from_request(request, &()).await.unwrap()).await
            } else {
                (Json::from_request(request, &()).await.unwrap().0, HashMap::new())
            };
            server.handle(&bot, &method, params, files).await
        };
        let download = async move |Path((bot, path)): Path<(String, String)>| file_server.download(&bot, &path);
        let routes = Router::new().route("/{bot}/{method}", post(handler)).route("/file/{bot}/{*path}", get(download));
        Self { url: serve(routes).await, ..telegram }
    }

    /// Keeps a file for the bot to download, and returns its description with `fields` laid over it.
    pub fn hold(&self, content: impl AsRef<[u8]>, fields: Value) -> Value {
        let (files, content) = (&mut self.state.lock().files, content.as_ref());
        let id = format!("f{}", files.len());
        let mut description = json!({"file_id": id, "file_unique_id": id, "file_size": content.len()});
        merge(&mut description, fields);
        files.insert(id, content.to_vec());
        description
    }

    pub fn uploads(&self) -> Vec<Uploaded> {
        self.state.lock().uploads.clone()
    }

    pub fn token(&self) -> String {
        format!("{}:{TOKEN_SECRET}", self.state.lock().bot)
    }

    /// Another bot, with a token and numbering of its own.
    pub fn become_another_bot(&self, first_update: i64) {
        let mut state = self.state.lock();
        (state.bot, state.next_update, state.numbers) = (state.bot + 1, first_update, HashMap::new());
    }

    pub fn renumber_updates(&self, next: i64) {
        self.state.lock().next_update = next;
    }

    pub fn bot_user(&self) -> Value {
        json!({"id": self.state.lock().bot, "is_bot": true, "first_name": "Bot", "username": BOT.trim_start_matches('@')})
    }

    /// Returns the update.
    pub fn post(&self, post: Post) -> Value {
        let mut message =
            json!({"message_id": self.state.lock().number_in(post.chat()), "date": jiff::Timestamp::now().as_second()});
        merge(&mut message, post.0);
        self.push(json!({ "message": message }))
    }

    pub fn post_all(&self, posts: impl IntoIterator<Item = Post>) {
        for post in posts {
            self.post(post);
        }
    }

    pub fn press(&self, from: i64, on: &Sent, label: &str) {
        let (chat, markup) = (chat(on.params["chat_id"].as_i64().unwrap()), &on.params["reply_markup"]);
        let mut message = json!({"message_id": on.id, "date": 1, "from": self.bot_user(), "chat": chat, "text": on.text, "reply_markup": markup});
        if let Some(topic) = on.params.get("message_thread_id").filter(|topic| !topic.is_null()) {
            super::merge(&mut message, json!({"message_thread_id": topic, "is_topic_message": true}));
        }
        let data = &on.buttons().find(|button| button["text"] == label).unwrap()["callback_data"];
        self.push(json!({"callback_query": {"id": fastrand::u64(..).to_string(), "from": user(from), "message": message, "data": data}}));
    }

    /// Gives an update the next number, whatever it had.
    pub fn push(&self, mut update: Value) -> Value {
        let mut state = self.state.lock();
        update["update_id"] = state.next_update.into();
        state.next_update += 1;
        state.pending.push(update.clone());
        self.news.send_replace(());
        update
    }

    pub fn unconfirmed(&self) -> usize {
        self.state.lock().pending.len()
    }

    pub fn sent(&self, chat: i64) -> Vec<Sent> {
        self.state.lock().sent.get(&chat).cloned().unwrap_or_default()
    }

    pub fn count(&self, chat: i64) -> usize {
        self.state.lock().sent.get(&chat).map_or(0, Vec::len)
    }

    pub fn last(&self, chat: i64) -> Sent {
        self.state.lock().sent[&chat].last().unwrap().clone()
    }

    pub fn texts(&self, chat: i64) -> Vec<String> {
        self.sent(chat).into_iter().map(|sent| sent.text).collect()
    }

    pub fn delete(&self, chat: i64, id: i64) {
        self.state.lock().sent.get_mut(&chat).unwrap().retain(|sent| sent.id != id);
    }

    /// The parameters and time of each call of a method, refused ones too.
    pub fn calls(&self, method: &str) -> Vec<(Value, Instant)> {
        let state = self.state.lock();
        state
            .calls
            .iter()
            .filter(|(called, ..)| called.eq_ignore_ascii_case(method))
            .map(|(_, params, at)| (params.clone(), *at))
            .collect()
    }

    /// `rule` is given each call's method, in lower case, and its parameters.
    pub fn fail(&self, rule: impl FnMut(&str, &Value) -> Option<Fault> + Send + 'static) {
        self.state.lock().fault = Some(Box::new(rule));
        self.news.send_replace(());
    }

    pub fn fail_once(&self, method: &'static str, fault: Fault) {
        let mut fault = Some(fault);
        self.fail(move |called, _| fault.take_if(|_| called.eq_ignore_ascii_case(method)));
    }

    pub fn recover(&self) {
        self.state.lock().fault = None;
    }

    /// To a rule for `fail`, this is the method `download`.
    fn download(&self, bot: &str, path: &str) -> Response {
        if self.fault("download", &Value::Null).is_err() {
            return (StatusCode::PROXY_AUTHENTICATION_REQUIRED, format!("No /file/{bot}/{path}")).into_response();
        }
        let id = path.strip_prefix("files/").filter(|_| bot == format!("bot{}", self.token()));
        id.and_then(|id| self.state.lock().files.get(id).cloned()).ok_or(StatusCode::NOT_FOUND).into_response()
    }

    async fn handle(&self, bot: &str, method: &str, params: Value, files: FormFiles) -> Response {
        let method = method.to_lowercase();
        self.state.lock().calls.push((method.clone(), params.clone(), Instant::now()));
        let answer = match method.as_str() {
            _ if bot != format!("bot{}", self.token()) => Err(Fault::refuse(401, "Unauthorized")),
            "getupdates" => self.poll(&params).await,
            _ => self.fault(&method, &params).and_then(|()| self.call(&method, params, files)),
        };
        match answer {
            Ok(result) => Json(json!({"ok": true, "result": result})).into_response(),
            Err(Fault::Refuse(status, description, parameters)) => {
                let mut body = json!({"ok": false, "error_code": status, "description": description});
                merge(&mut body, json!({ "parameters": parameters }));
                (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
            }
            Err(Fault::Page) => {
                (StatusCode::PROXY_AUTHENTICATION_REQUIRED, format!("No /{bot}/{method}")).into_response()
            }
            Err(Fault::Hang) => std::future::pending().await,
        }
    }

    fn fault(&self, method: &str, params: &Value) -> Result<(), Fault> {
        self.state.lock().fault.as_mut().and_then(|rule| rule(method, params)).map_or(Ok(()), Err)
    }

    /// An update is forgotten only once a later offset confirms it.
    async fn poll(&self, params: &Value) -> Result<Value, Fault> {
        let deadline = tokio::time::Instant::now() + Duration::from_secs(params["timeout"].as_u64().unwrap_or(0));
        let mut news = self.news.subscribe();
        loop {
            self.fault("getupdates", params)?;
            let updates: Value = {
                let mut state = self.state.lock();
                state.pending.retain(|update| update["update_id"].as_i64() >= params["offset"].as_i64());
                state.pending.iter().take(100).cloned().collect()
            };
            if updates != json!([]) || tokio::time::timeout_at(deadline, news.changed()).await.is_err() {
                return Ok(updates);
            }
        }
    }

    fn call(&self, method: &str, params: Value, files: FormFiles) -> Result<Value, Fault> {
        match method {
            "getme" => {
                let mut me = self.bot_user();
                me["can_read_all_group_messages"] = true.into();
                Ok(me)
            }
            "deletewebhook" | "setmycommands" | "sendchataction" | "answercallbackquery" => Ok(json!(true)),
            "editmessagereplymarkup" => {
                let mut state = self.state.lock();
                let messages = state.sent.entry(params["chat_id"].as_i64().unwrap()).or_default();
                messages
                    .iter_mut()
                    .filter(|sent| params["message_id"] == sent.id)
                    .for_each(|sent| sent.params["reply_markup"] = Value::Null);
                Ok(json!(true))
            }
            "getfile" => match params["file_id"].as_str().filter(|id| self.state.lock().files.contains_key(*id)) {
                Some(id) => Ok(json!({"file_id": id, "file_unique_id": id, "file_path": format!("files/{id}")})),
                None => Err(Fault::refuse(400, "Bad Request: invalid file_id")),
            },
            "sendphoto" | "sendvoice" | "senddocument" => {
                self.state.lock().upload(method.trim_start_matches("send"), params, files)
            }
            "sendmessage" | "editmessagetext" => self.state.lock().put(method == "editmessagetext", params),
            _ => Err(Fault::refuse(404, "Not Found: method not found")),
        }
    }
}

impl State {
    /// Telegram numbers messages per chat.
    fn number_in(&mut self, chat: i64) -> i64 {
        *self.numbers.entry(chat).and_modify(|number| *number += 1).or_insert(1)
    }

    /// The file is the field itself, or the part that the field names.
    fn upload(&mut self, kind: &str, params: Value, mut files: FormFiles) -> Result<Value, Fault> {
        let part = params[kind].as_str().and_then(|value| value.strip_prefix("attach://")).unwrap_or(kind);
        let file = files.remove(part).filter(|(_, content)| !content.is_empty());
        let (name, content) = file.ok_or(Fault::refuse(400, "Bad Request: file must be non-empty"))?;
        let to = params["chat_id"].as_i64().unwrap();
        self.uploads.push(Uploaded { kind: kind.into(), name, content, params });
        Ok(json!({"message_id": self.number_in(to), "date": jiff::Timestamp::now().as_second(), "chat": chat(to)}))
    }

    fn put(&mut self, is_edit: bool, params: Value) -> Result<Value, Fault> {
        let (to, text) = (params["chat_id"].as_i64().unwrap(), params["text"].as_str().unwrap().to_owned());
        let is_outside = |entity: &Value| {
            entity["length"] == 0
                || entity["offset"].as_u64().unwrap() + entity["length"].as_u64().unwrap() > utf16(&text) as u64
        };
        let faults = [
            (text.trim().is_empty(), "Bad Request: message text is empty"),
            (utf16(&text) > 4096, "Bad Request: message is too long"),
            (
                params["entities"].as_array().into_iter().flatten().any(is_outside),
                "Bad Request: entity begins after the end of the text",
            ),
            (params["message_thread_id"] == 1, "Bad Request: message thread not found"),
        ];
        if let Some((_, description)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(Fault::refuse(400, description));
        }
        let id = if is_edit { params["message_id"].as_i64().unwrap() } else { self.number_in(to) };
        let messages = self.sent.entry(to).or_default();
        if is_edit {
            let sent = messages
                .iter_mut()
                .find(|sent| sent.id == id)
                .ok_or(Fault::refuse(400, "Bad Request: message to edit not found"))?;
            if sent.text == text && sent.params["entities"] == params["entities"] {
                return Err(Fault::refuse(400, "Bad Request: message is not modified"));
            }
            sent.drafts.push(std::mem::replace(&mut sent.text, text.clone()));
            (sent.params["entities"], sent.at) = (params["entities"].clone(), Instant::now());
        } else {
            messages.push(Sent { id, text: text.clone(), params, drafts: Vec::new(), at: Instant::now() });
        }
        Ok(json!({"message_id": id, "date": jiff::Timestamp::now().as_second(), "chat": chat(to), "text": text}))
    }
}

//! A scripted model server that is as strict as a hosted one. Unscripted, it answers `re: ` and what it was last told.

mod answer;
mod anthropic;
mod chat;
mod gemini;
mod responses;
mod rules;

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use parking_lot::Mutex;
use tokio::sync::mpsc;

pub use answer::*;
use rules::*;

use super::{Value, json, serve};

/// A provider for each wire format: Chat Completions, Responses, Messages and Gemini's.
pub const FORMATS: [&str; 4] = ["custom", "openai", "anthropic", "gemini"];

const DIALECTS: &[&dyn Dialect] = &[&chat::Chat, &responses::Responses, &anthropic::Anthropic, &gemini::Gemini];

/// One vendor's side of a wire format.
trait Dialect: Sync {
    fn serves(&self, path: &str) -> bool;

    /// Fails, as the vendor would, on a request that breaks one of its rules.
    fn read(&self, call: &mut Call) -> Result<(), String>;

    fn writer(&self, call: &Call) -> Box<dyn Writer>;

    /// The vendor's status and body for it.
    fn trouble(&self, trouble: &Trouble) -> (u16, Value);
}

/// Writes one reply as server-sent events.
trait Writer: Send {
    fn text(&mut self, text: &str) -> String;
    /// Signed, where the vendor signs, so that only this model will take it back.
    fn reasoning(&mut self, text: &str) -> String;
    fn call(&mut self, name: &str, arguments: &str) -> String;
    fn end(&mut self, end: End, usage: Usage) -> String;
    /// `body` is what the vendor would have answered before the stream began.
    fn error(&mut self, body: Value) -> String;
}

/// One request, with its messages in terms that all formats share.
#[derive(Clone, Debug)]
pub struct Call {
    /// Counts from one over the server's life.
    pub number: usize,
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub size: usize,
    pub model: String,
    pub key: String,
    pub system: String,
    pub tools: Vec<String>,
    pub max_output: u64,
    pub messages: Vec<Heard>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    User {
        text: String,
        images: usize,
    },
    /// `calls` are names and arguments. `reasoning` is what came back of the model's own.
    Assistant {
        text: String,
        calls: Vec<(String, Value)>,
        reasoning: Vec<String>,
    },
    Result(String),
}

impl Call {
    pub fn everything(&self) -> String {
        self.body.to_string()
    }

    /// The last user message, whole.
    pub fn said(&self) -> &str {
        self.messages
            .iter()
            .rev()
            .find_map(|heard| if let Heard::User { text, .. } = heard { Some(text.as_str()) } else { None })
            .unwrap_or("")
    }

    /// What people wrote in the last user message, without the times.
    pub fn question(&self) -> String {
        let written = self.said().split("\n\n").filter_map(|part| part.split_once(" UTC</time>\n"));
        written.map(|(_, text)| text).collect::<Vec<_>>().join(" + ")
    }

    pub fn results(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|heard| if let Heard::Result(text) = heard { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn is_summary(&self) -> bool {
        self.said().contains("</transcript>")
    }

    /// Whether a provider's cache of `earlier` would serve this.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.system == earlier.system
            && self.body["tools"] == earlier.body["tools"]
            && self.messages.starts_with(&earlier.messages)
    }
}

type Rule = Box<dyn FnMut(&Call) -> Option<Answer> + Send>;

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    script: VecDeque<Answer>,
    rule: Option<Rule>,
    pages: HashMap<String, Value>,
    complaints: Vec<String>,
}

#[derive(Clone)]
pub struct Model {
    /// The base URL, ending in `/v1`.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub async fn start() -> Self {
        let model = Self { url: String::new(), state: Arc::default() };
        let server = model.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            server.handle(&method, &uri, headers, &body).await
        };
        Self { url: serve(Router::new().fallback(handler)).await + "/v1", ..model }
    }

    /// A `model` entry for the config that points here.
    pub fn settings(&self, name: &str) -> Value {
        self.settings_for("custom", name)
    }

    pub fn settings_for(&self, provider: &str, name: &str) -> Value {
        json!({"provider": provider, "name": name, "base_url": self.url, "api_key_env": "MODEL_API_KEY", "context_length": 128_000})
    }

    /// The next answers, in order.
    pub fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        self.state.lock().script.extend(answers);
    }

    /// Is asked before the script, and replaces any earlier rule.
    pub fn rule(&self, rule: impl FnMut(&Call) -> Option<Answer> + Send + 'static) {
        self.state.lock().rule = Some(Box::new(rule));
    }

    pub fn script_is_used_up(&self) -> bool {
        self.state.lock().script.is_empty()
    }

    pub fn recover(&self) {
        let mut state = self.state.lock();
        (state.rule, state.script) = (None, VecDeque::new());
    }

    /// Answers a GET.
    pub fn page(&self, path: &str, content: Value) {
        self.state.lock().pages.insert(path.to_owned(), content);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().calls.clone()
    }

    pub fn count(&self) -> usize {
        self.state.lock().calls.len()
    }

    pub fn last(&self) -> Call {
        self.state.lock().calls.last().expect("the model has not been called").clone()
    }

    /// Keeps a long run's memory flat.
    pub fn forget_calls(&self) {
        self.state.lock().calls.clear();
    }

    pub fn complaints(&self) -> Vec<String> {
        self.state.lock().complaints.clone()
    }

    async fn handle(&self, method: &Method, uri: &Uri, headers: HeaderMap, body: &[u8]) -> Response {
        let Some(dialect) = DIALECTS.iter().find(|dialect| method == Method::POST && dialect.serves(uri.path())) else {
            let page = self.state.lock().pages.get(uri.path()).cloned();
            return page.map_or(StatusCode::NOT_FOUND.into_response(), |page| axum::Json(page).into_response());
        };
        let (call, answer) = self.hear(*dialect, uri, headers, body);
        if let Some(gate) = &answer.held_by {
            gate.pass().await;
        }
        match answer.kind {
            Kind::Trouble(trouble) => {
                let (status, body) = dialect.trouble(&trouble);
                let wait = if let Trouble::RateLimit(Some(seconds)) = trouble {
                    vec![("retry-after", seconds.to_string())]
                } else {
                    Vec::new()
                };
                respond(status, wait, body)
            }
            Kind::Http(status, headers, body) => respond(status, headers, body),
            Kind::Stream(steps, end, usage) => {
                let usage = usage.unwrap_or(Usage { input: call.size as u64 / 4, cached: 0, output: 5 });
                events(*dialect, &call, steps, end, usage)
            }
        }
    }

    fn hear(&self, dialect: &dyn Dialect, uri: &Uri, headers: HeaderMap, body: &[u8]) -> (Call, Answer) {
        let mut state = self.state.lock();
        let (number, at, path, size) = (state.calls.len() + 1, Instant::now(), uri.to_string(), body.len());
        let (model, key, system, tools, max_output, messages) = Default::default();
        let body = serde_json::from_slice(body).unwrap();
        let mut call = Call { number, at, path, headers, body, size, model, key, system, tools, max_output, messages };
        let answer = match dialect.read(&mut call) {
            Err(complaint) => {
                state.complaints.push(format!("{complaint}: {}", call.body));
                fails(Trouble::Invalid)
            }
            Ok(()) => {
                let planned = state.rule.as_mut().and_then(|rule| rule(&call)).or_else(|| state.script.pop_front());
                planned.unwrap_or_else(|| {
                    says(&if call.is_summary() { "A summary.".into() } else { format!("re: {}", call.question()) })
                })
            }
        };
        state.calls.push(call.clone());
        (call, answer)
    }
}

fn respond(status: u16, headers: Vec<(&'static str, String)>, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::response::AppendHeaders(headers), axum::Json(body)).into_response()
}

fn events(dialect: &'static dyn Dialect, call: &Call, steps: Vec<Step>, end: Option<End>, usage: Usage) -> Response {
    let mut writer = dialect.writer(call);
    let (chunks, mut waiting) = mpsc::unbounded_channel::<Vec<u8>>();
    tokio::spawn(async move {
        for step in steps {
            let _ = chunks.send(match step {
                Step::Text(text) => writer.text(&text).into(),
                Step::Reasoning(text) => writer.reasoning(&text).into(),
                Step::Call(name, arguments) => writer.call(&name, &arguments).into(),
                Step::Trouble(trouble) => writer.error(dialect.trouble(&trouble).1).into(),
                Step::Bytes(bytes) => bytes,
                Step::Wait(gate) => {
                    gate.pass().await;
                    continue;
                }
            });
        }
        end.map(|end| chunks.send(writer.end(end, usage).into()))
    });
    let body = stream::poll_fn(move |context| waiting.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>)));
    ([("content-type", "text/event-stream")], Body::from_stream(body)).into_response()
}

fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

fn header(call: &Call, name: &str) -> String {
    call.headers.get(name).map_or("", |value| value.to_str().unwrap()).trim_start_matches("Bearer ").to_owned()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", text_of(&event["type"]))
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
